// Where a LIMIT takes just any few groups, the rows of the others need not be grouped. The first
// rows to come settle which values of one key are let in; every row of those groups then is.
#pragma once

#include "exec/grouper.h"

typedef struct {
    Budget *budget;
    uint32_t wanted; // groups
    pthread_mutex_t lock;
    atomic_bool is_settled;
    size_t key;
    Grouper *values; // those that are let in; NULL for all
} Gate;

// Only for as many groups as a page's rows can make; otherwise it is settled, and open.
void gate_init(Gate *gate, Budget *budget, int64_t wanted);
void gate_free(Gate *gate);

// A key that may not be chosen is NULL. Thread-safe, and does nothing the second time.
MUST_USE Status gate_settle(Gate *gate, const Vector *const *keys, size_t key_count,
                            Arena *scratch);

// For a gate that has values: the rows that the values of its key let in.
MUST_USE Status gate_admit(const Gate *gate, const Vector *key, Arena *scratch, Selection *rows);
