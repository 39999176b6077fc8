// Decides in what pieces, and in what order, the drivers read a list of splits.
#pragma once

#include "exec/scan.h"

typedef struct {
    uint32_t split; // a position in the list
    RowRange range;
    uint64_t rank; // the piece's position in row order
    bool has_best;
    Value best; // under a top-N: no first key of its rows is better
} ScanPiece;

typedef LIST(ScanPiece) ScanPieceList;

// Whether a limit or a top-N may leave splits unread.
bool scan_may_stop_early(const Operator *scan);

MUST_USE Status scan_schedule(Operator *scan, const ListedSplit *splits, size_t count,
                              ScanPieceList *pieces);

// How many of the first pieces a scan that may stop early is likely to read all the same.
size_t scan_likely_pieces(const Operator *scan, const ListedSplit *splits,
                          const ScanPieceList *pieces);
