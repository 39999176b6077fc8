// Decides which fields are lists, which a mapping does not say but Arrow and Parquet must know.
//
// For a result in text, any may be. Otherwise the option `arrays` tells; or a sample gives a guess,
// which is settled before rows leave for good.
#pragma once

#include "tables/elasticsearch/indices.h"

MUST_USE Status lists_guess(Indices *indices, Error *error);
