// The groups of a composite aggregation as a source, with a split for each page of them.
#pragma once

#include "tables/elasticsearch/indices.h"

enum { GROUPS_PER_PAGE = 2 * PAGE_ROWS };

// The source lives in the arena of the indices.
MUST_USE Status groups_open(Indices *indices, const Summary *summary, json_t *query,
                            Source **source);
