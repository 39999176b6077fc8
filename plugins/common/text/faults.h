// What becomes of malformed rows and values: a failure, or a count and one warning. Thread-safe.
#pragma once

#include "common/text/block.h"

typedef enum {
    ERRORS_FAIL_FAST,
    ERRORS_SKIP_ROW,
    ERRORS_NULL_FIELD, // a row that cannot be split into fields is still skipped
} ErrorMode;

typedef struct {
    ErrorMode mode;
    int64_t max_errors;
    double max_error_ratio;
} ErrorPolicy;

MUST_USE Status error_policy_read(const Options *options, ErrorPolicy *policy, Error *error);

typedef enum {
    FAULT_ROW_SKIPPED,
    FAULT_VALUE_NULLED,
    FAULT_FATAL, // in every mode
} FaultKind;

typedef struct {
    int64_t count;
    int64_t first_offset;
    int64_t first_line; // or COUNT_UNKNOWN
    char first_reason[256];
} FaultTally;

typedef struct {
    const TextInput *input;
    ErrorPolicy policy;
    pthread_mutex_t lock;
    FaultTally tallies[FAULT_FATAL];
} FaultLog;

static inline FaultLog fault_log(const TextInput *input, ErrorPolicy policy) {
    return (FaultLog){.input = input, .policy = policy, .lock = PTHREAD_MUTEX_INITIALIZER};
}

// Reports a fault at a byte of a block, whose reason is in `error`, worded to follow "line 3, ".
// Returns STATUS_OK if reading goes on.
MUST_USE Status fault_report(FaultLog *log, FaultKind kind, const Block *block, size_t position,
                             Error *error);

// Once all the input is read, of which `rows` were kept.
MUST_USE Status fault_log_check_ratio(const FaultLog *log, int64_t rows, Error *error);

void fault_log_warn(const FaultLog *log);

// Warns about a file, naming it.
void text_warn(const TextInput *input, const char *format, ...) PRINTF_LIKE(2);
