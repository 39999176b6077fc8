// What the scan and fetch operators share: splits, and lazy pages over a reader.
#pragma once

#include "exec/operator.h"
#include "exec/read_ahead.h"

// A split of a random-access scan that the filter has not ruled out.
typedef struct {
    Split *split;
    atomic_bool counted; // as read, or as answered
    Prefetch *prefetch;
    atomic_size_t pieces_left; // that the prefetch is kept for
} ListedSplit;

// A row's id is its split's position in the list, above this many bits of row number.
enum { ROW_ID_BITS = 36 };

// The splits of a scan that makes row ids. They stay open until the query ends.
ListedSplit *scan_listed_splits(Operator *scan);

typedef struct {
    Stage *stage;
    const ScanNode *node;
    Reader *reader;
    Reading *reading; // of a remote split; or NULL
} PageSource;

// Starts the driver's page on the reader's present batch, with every column lazy.
MUST_USE Status page_source_start(PageSource *source, Batch batch, Page *page);
