// Reads slices on threads of their own, into one short queue that the drivers take pages from.
#pragma once

#include "tables/elasticsearch/indices.h"

// Its splits are Hits. The retrieval outlives it.
MUST_USE Status scan_open(Indices *indices, const Retrieval *retrieval, const atomic_bool *unwanted,
                          Scan **scan, Error *error);
