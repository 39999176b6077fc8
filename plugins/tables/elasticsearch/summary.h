// Has the cluster group its own rows, by a composite aggregation, where that is exact.
#pragma once

#include "tables/elasticsearch/indices.h"

// As Delegate.summarize.
MUST_USE Status summary_open(Source *source, const Summary *summary, Source **result, Error *error);
