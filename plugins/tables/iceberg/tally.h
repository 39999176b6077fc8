// Notices a manifest list that was cut between two blocks, and so is good Avro still, by the totals
// in the snapshot's summary.
#pragma once

#include "common/json_tree.h"
#include "manifest.h"

// All zeros to start with. Each pair is of data files, then of delete files.
typedef struct {
    int64_t files[2];
    int64_t rows[2];
} Tally;

void tally_add(Tally *tally, const Manifest *manifest);

// Once every manifest of the snapshot has been added.
MUST_USE Status tally_check(const Tally *tally, const json_t *snapshot, Error *error);
