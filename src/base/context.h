// What all the threads and plugins of one query share. Every function here is thread-safe.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/options.h"

// What --profile reports. A "row group" is any split: a stripe, or a block of a text file.
typedef enum {
    COUNTER_FILES_TOTAL,
    COUNTER_FILES_READ,
    COUNTER_ROW_GROUPS_TOTAL,
    COUNTER_ROW_GROUPS_READ,
    COUNTER_ROWS_READ,
    COUNTER_BYTES_READ,
    COUNTER_REQUESTS,
    COUNTER_FOLDERS_SKIPPED_BY_PARTITION,
    COUNTER_FILES_SKIPPED_BY_PARTITION,
    COUNTER_FILES_SKIPPED_BY_STATISTICS,
    COUNTER_ROW_GROUPS_SKIPPED_BY_STATISTICS,
    COUNTER_ROW_GROUPS_SKIPPED_BY_DICTIONARY,
    COUNTER_ROW_GROUPS_SKIPPED_BY_BLOOM_FILTER,
    COUNTER_ROW_GROUPS_ANSWERED_BY_STATISTICS,
    COUNTER_ROWS_SKIPPED_BY_PAGE_INDEX,
    COUNTER_BYTES_SPILLED,
    COUNTER_COUNT,
} Counter;

const char *counter_name(Counter counter);

enum { MAX_WARNINGS = 20, MAX_THREADS = 1024 };

typedef struct {
    char message[512];
} Warning;

// What a restricted query may read; see source/access.h.
typedef struct Access Access;
struct Access {
    bool (*permits)(const Access *self, const char *location);
};

// Stores are checked already. This is for an address that a peer gives, such as a redirect. A NULL
// access permits everything.
MUST_USE Status access_check(const Access *access, const char *location, Error *error);

typedef struct {
    Budget *budget;
    unsigned threads;
    const Access *access; // or NULL
    Options pragmas;
    Str query;           // the text that spans point into
    bool result_is_text; // so a source that cannot tell may call every field multivalued
    atomic_bool cancelled;
    _Atomic uint64_t counters[COUNTER_COUNT];
    _Atomic uint64_t last_identity;

    // Progress. A source that knows its size adds it to the total, in rows or bytes, and then
    // counts up to it.
    _Atomic uint64_t work_total;
    _Atomic uint64_t work_done;
    _Atomic uint64_t input_bytes; // of files that count no work, to compare with the bytes read
    _Atomic uint64_t rows_out;
    uint64_t max_rows; // of the result; 0 for any number

    atomic_bool is_partial; // some splits were lost, and the user allows that

    pthread_mutex_t warnings_lock;
    Warning warnings[MAX_WARNINGS];
    size_t warning_count;
} Context;

static inline void context_count(Context *context, Counter counter, uint64_t amount) {
    atomic_fetch_add_explicit(&context->counters[counter], amount, memory_order_relaxed);
}

// Long loops call this now and then.
MUST_USE static inline Status context_check(const Context *context) {
    return atomic_load_explicit(&context->cancelled, memory_order_relaxed) ? STATUS_CANCELLED
                                                                           : STATUS_OK;
}

// A number that this query has not used yet, and never zero. See Vector.identity.
static inline uint64_t context_new_identity(Context *context) {
    return atomic_fetch_add_explicit(&context->last_identity, 1, memory_order_relaxed) + 1;
}

// The pragma `disable` lists the optimizations to leave out, or says "all".
bool rule_enabled(const Context *context, const char *name);

// Repeats are dropped. The last place is kept for a note that there were more.
void context_warn(Context *context, const char *format, ...) PRINTF_LIKE(2);

// Warns that the expression at `place` gave null, and why.
void context_warn_at(Context *context, Span place, const char *reason);

// Both count from 1; columns are code points.
typedef struct {
    uint32_t line;
    uint32_t column;
} LineColumn;

LineColumn span_locate(Str query, Span place);
