// Tells a remote file which of a row group's bytes will be read.
#pragma once

#include "footer.h"

MUST_USE Status row_group_prefetch(const RowGroup *group, Demand demand, bool is_filtered,
                                   Prefetch **prefetch, Error *error);
