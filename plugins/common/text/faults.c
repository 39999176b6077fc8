// Error modes, and the messages that go with them.
#include "common/text/faults.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/number.h"

Status error_policy_read(const Options *options, ErrorPolicy *policy, Error *error) {
    static const char *const modes[] = {"fail_fast", "skip_row", "null_field", NULL};
    int mode = ERRORS_FAIL_FAST;
    TRY(options_choice(options, "error_mode", modes, &mode, error));
    *policy = (ErrorPolicy){.mode = (ErrorMode)mode, .max_errors = INT64_MAX, .max_error_ratio = 1};
    TRY(options_integer(options, "max_errors", 0, INT64_MAX, &policy->max_errors, error));
    const char *ratio = options_get(options, "max_error_ratio");
    if (ratio && (!parse_double(str_from(ratio), &policy->max_error_ratio) ||
                  policy->max_error_ratio < 0 || policy->max_error_ratio > 1)) {
        return FAIL(error, STATUS_BAD_QUERY,
                    "option [max_error_ratio] must be a number from 0 to 1, not [%s]", ratio);
    }
    if (mode == ERRORS_FAIL_FAST && (ratio || options_get(options, "max_errors"))) {
        return FAIL(error, STATUS_BAD_QUERY,
                    "a cap on errors needs \"error_mode\": \"skip_row\" or \"null_field\"");
    }
    return STATUS_OK;
}

static Status fail_at(const TextInput *input, const Block *block, size_t position, Error *error) {
    int64_t line = block_line(block, position, input->splitter->newline);
    if (line == COUNT_UNKNOWN) {
        TRY(text_input_line(input, block->offset + (int64_t)position, &line, error));
    }
    return error_prefix(error, STATUS_BAD_DATA, "line %" PRId64 ", ", line);
}

static int64_t fault_count(const FaultLog *log) {
    return log->tallies[FAULT_ROW_SKIPPED].count + log->tallies[FAULT_VALUE_NULLED].count;
}

Status fault_report(FaultLog *log, FaultKind kind, const Block *block, size_t position,
                    Error *error) {
    if (kind == FAULT_FATAL || log->policy.mode == ERRORS_FAIL_FAST) {
        return fail_at(log->input, block, position, error);
    }
    int64_t offset = block->offset + (int64_t)position;
    FaultTally *tally = &log->tallies[kind];
    pthread_mutex_lock(&log->lock);
    if (tally->count++ == 0 || offset < tally->first_offset) {
        tally->first_offset = offset;
        tally->first_line = block_line(block, position, log->input->splitter->newline);
        (void)snprintf(tally->first_reason, sizeof tally->first_reason, "%.*s",
                       (int)sizeof tally->first_reason - 1, error->message);
    }
    bool too_many = fault_count(log) > log->policy.max_errors;
    pthread_mutex_unlock(&log->lock);
    if (too_many) {
        return error_prefix(
            error, fail_at(log->input, block, position, error),
            "more errors than max_errors (%" PRId64 ") allows: ", log->policy.max_errors);
    }
    return STATUS_OK;
}

Status fault_log_check_ratio(const FaultLog *log, int64_t rows, Error *error) {
    rows += log->tallies[FAULT_ROW_SKIPPED].count;
    if ((double)MIN(fault_count(log), rows) > log->policy.max_error_ratio * (double)rows) {
        return FAIL(error, STATUS_BAD_DATA,
                    "%" PRId64 " errors in %" PRId64
                    " rows are more than max_error_ratio (%g) allows",
                    fault_count(log), rows, log->policy.max_error_ratio);
    }
    return STATUS_OK;
}

void fault_log_warn(const FaultLog *log) {
    static const char *const outcomes[FAULT_FATAL][2] = {
        [FAULT_ROW_SKIPPED] = {"malformed row was skipped", "malformed rows were skipped"},
        [FAULT_VALUE_NULLED] = {"value was read as null", "values were read as null"},
    };
    for (int kind = 0; kind < FAULT_FATAL; kind++) {
        const FaultTally *tally = &log->tallies[kind];
        if (tally->count == 0) {
            continue;
        }
        const char *outcome = outcomes[kind][tally->count > 1];
        int64_t line = tally->first_line;
        Error ignored;
        if (line == COUNT_UNKNOWN &&
            text_input_line(log->input, tally->first_offset, &line, &ignored)) {
            text_warn(log->input, "%" PRId64 " %s", tally->count, outcome);
        } else {
            text_warn(log->input, "%" PRId64 " %s, %s line %" PRId64 ", %s", tally->count, outcome,
                      tally->count > 1 ? "the first at" : "at", line, tally->first_reason);
        }
    }
}

// A URL's authority and query can hold secrets, so it goes by its path alone.
static Str public_name(const InputFile *file) {
    const char *name = file->info.location;
    if (!strstr(name, "://")) {
        return str_from(name);
    }
    name = strstr(name, "://") + strlen("://");
    name += strcspn(name, "/?#");
    return (Str){name, strcspn(name, "?#")};
}

void text_warn(const TextInput *input, const char *format, ...) {
    Warning warning;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(warning.message, sizeof warning.message, format, arguments);
    va_end(arguments);
    Str name = public_name(input->file);
    context_warn(input->context, "%.*s: %s", STR_ARGS(name), warning.message);
}
