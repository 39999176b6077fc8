// The half of the scan operator that deals with splits before they are read.
#pragma once

#include "exec/scan.h"
#include "exec/scan_schedule.h"

typedef struct {
    Scan *scan;
    LIST(ListedSplit) listed; // under random access
    ScanPieceList pieces;
    size_t next_piece;
    bool exhausted;

    ReadAhead ahead;
    size_t claims;
    size_t likely_pieces;
    bool is_guess_corrected;
    size_t next_to_prepare; // both are pieces
    size_t next_to_prefetch;
    LIST(ListedSplit) queue; // without random access, the splits ahead
    size_t queue_start;
} ScanState;

typedef struct {
    Evaluator **conditions;
    bool *holds; // for each condition: in every row of the split in hand
    const ScanPiece *piece;
    ListedSplit streamed; // without random access, the split in hand
    Reading reading;
    int64_t fruitful_lead; // pages in which a row passed the conditions, less the others
} ScanStage;

// These are entries of the operator.
MUST_USE Status scan_create(Operator *op, Error *error);
void scan_destroy(Operator *op);
size_t scan_split_count(Operator *op);
MUST_USE Status scan_claim(Stage *stage, bool *claimed);

void scan_close_split(ScanState *shared, ListedSplit *listed);

// Whether the statistics answer the aggregate that follows. Also notes which conditions hold
// throughout.
MUST_USE Status scan_statistics_answer(Stage *stage, const Statistics *statistics, bool *answer);

MUST_USE Status scan_cannot_reach_top(Stage *stage, const ScanPiece *piece, bool *hopeless);
