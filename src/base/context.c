#include "base/context.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/utf8.h"

const char *counter_name(Counter counter) {
    static const char *const names[COUNTER_COUNT] = {
        [COUNTER_FILES_TOTAL] = "files_total",
        [COUNTER_FILES_READ] = "files_read",
        [COUNTER_ROW_GROUPS_TOTAL] = "row_groups_total",
        [COUNTER_ROW_GROUPS_READ] = "row_groups_read",
        [COUNTER_ROWS_READ] = "rows_read",
        [COUNTER_BYTES_READ] = "bytes_read",
        [COUNTER_REQUESTS] = "requests",
        [COUNTER_FOLDERS_SKIPPED_BY_PARTITION] = "folders_skipped_by_partition",
        [COUNTER_FILES_SKIPPED_BY_PARTITION] = "files_skipped_by_partition",
        [COUNTER_FILES_SKIPPED_BY_STATISTICS] = "files_skipped_by_statistics",
        [COUNTER_ROW_GROUPS_SKIPPED_BY_STATISTICS] = "row_groups_skipped_by_statistics",
        [COUNTER_ROW_GROUPS_SKIPPED_BY_DICTIONARY] = "row_groups_skipped_by_dictionary",
        [COUNTER_ROW_GROUPS_SKIPPED_BY_BLOOM_FILTER] = "row_groups_skipped_by_bloom_filter",
        [COUNTER_ROW_GROUPS_ANSWERED_BY_STATISTICS] = "row_groups_answered_by_statistics",
        [COUNTER_ROWS_SKIPPED_BY_PAGE_INDEX] = "rows_skipped_by_page_index",
        [COUNTER_BYTES_SPILLED] = "bytes_spilled",
    };
    return names[counter];
}

bool rule_enabled(const Context *context, const char *name) {
    const char *disabled = options_get(&context->pragmas, "disable");
    if (!disabled) {
        return true;
    }
    Str rest = str_from(disabled);
    for (Str item; str_split(&rest, ',', &item);) {
        if (str_is(str_trim(item), name) || str_is(str_trim(item), "all")) {
            return false;
        }
    }
    return true;
}

void context_warn(Context *context, const char *format, ...) {
    Warning warning;
    va_list args;
    va_start(args, format);
    vsnprintf(warning.message, sizeof warning.message, format, args);
    va_end(args);

    pthread_mutex_lock(&context->warnings_lock);
    bool dropped = context->warning_count == MAX_WARNINGS;
    for (size_t i = 0; i < context->warning_count && !dropped; i++) {
        dropped = strcmp(context->warnings[i].message, warning.message) == 0;
    }
    if (!dropped) {
        static const Warning overflow = {"there were more warnings, which are not shown"};
        size_t index = context->warning_count++;
        context->warnings[index] = index + 1 < MAX_WARNINGS ? warning : overflow;
    }
    pthread_mutex_unlock(&context->warnings_lock);
}

void context_warn_at(Context *context, Span place, const char *reason) {
    char excerpt[160];
    const char *source = context->query.data + place.offset;
    size_t length = utf8_truncate((Str){source, place.length}, sizeof excerpt).length;
    // A warning is one line.
    for (size_t i = 0; i < length; i++) {
        excerpt[i] = (char)((unsigned char)source[i] < ' ' ? ' ' : source[i]);
    }
    LineColumn at = span_locate(context->query, place);
    context_warn(context, "line %u:%u: evaluation of [%.*s%s] failed, treating result as null: %s",
                 at.line, at.column, (int)length, excerpt, length < place.length ? "..." : "",
                 reason);
}

LineColumn span_locate(Str query, Span place) {
    LineColumn at = {1, 1};
    for (size_t i = 0; i < MIN(place.offset, query.length); i++) {
        if (query.data[i] == '\n') {
            at = (LineColumn){at.line + 1, 1};
        } else {
            at.column += !utf8_is_continuation(query.data[i]);
        }
    }
    return at;
}

Status access_check(const Access *access, const char *location, Error *error) {
    if (!access || access->permits(access, location)) {
        return STATUS_OK;
    }
    return FAIL(error, STATUS_DENIED, "access is denied: it leads outside what this server allows");
}
