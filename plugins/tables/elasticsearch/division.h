// Shares the slices of a scan among data nodes. They borrow the coordinator's point in time.
#pragma once

#include "tables/elasticsearch/indices.h"

// As Source.divide.
MUST_USE Status division_make(Source *self, const ScanRequest *request, Arena *arena,
                              Division *division, Error *error);

// Makes new indices what that saw.
MUST_USE Status division_adopt(Indices *indices, const SourceConfig *config,
                               const Division *division, Error *error);
