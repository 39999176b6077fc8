// The external sort behind SORT and top-N. Each driver sorts cache-sized runs of its rows, and
// merges them into one on disk when memory is tight. Then all drivers produce parts of the merge of
// all runs.
//
// A row is the step's carried columns, the keys that are not among them, and the rank of its split.
// The rank is the last key; within a split, stable sorting keeps the order.
#pragma once

#include "exec/operator.h"
#include "exec/runs.h"

typedef struct RunMaker RunMaker;

// It comes first in its operator's state.
typedef struct {
    ColumnList columns; // all but the rank
    SortLayout layout;
    size_t fair_size; // a driver's share of the memory limit
    atomic_bool has_spilled;
    RunMaker *makers; // by driver
    Merge merge;
    size_t claimed_parts;
} Sorter;

typedef struct {
    size_t part;
    Arena arena;
    Arena scratch;
} SorterOutput;

MUST_USE Status sorter_create(Operator *op, uint64_t limit);

// Loads the columns of a page, and adds the rank.
MUST_USE Status sorter_load_page(Stage *stage, Page *page, Piece *rows);

MUST_USE Status sorter_add(Stage *stage, Piece rows);

// The driver's runs in memory.
const RunList *sorter_runs(const Stage *stage);

// Entries for an OperatorClass, whose producer's state is a SorterOutput.
Status sorter_end_split(Stage *stage);
Status sorter_drain(Stage *stage);
Status sorter_finish(Operator *op, Error *error);
void sorter_destroy(Operator *op);
size_t sorter_split_count(Operator *op);
Status sorter_open_producer(Stage *stage);
Status sorter_claim(Stage *stage, bool *claimed);
Status sorter_produce(Stage *stage);
void sorter_close_producer(Stage *stage);
