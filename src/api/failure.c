#include "api/failure.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/utf8.h"
#include "lang/secrets.h"
#include "output/display.h"

// How many bytes of a long line are shown on each side of the place.
enum { EXCERPT_REACH = 72 };

// Messages are built in place, since memory may be what ran out.
PRINTF_LIKE(2) static void add(EsqlakeError *error, const char *format, ...) {
    size_t length = strlen(error->message);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->message + length, sizeof error->message - length, format, arguments);
    va_end(arguments);
}

// Messages quote data, which must not get to steer a terminal. Returns the width on screen.
static size_t add_displayed(EsqlakeError *error, Str text) {
    return display_append(error->message, sizeof error->message, text);
}

static bool ends_line(char byte) {
    return byte == '\n' || byte == '\r';
}

// A copy of part of the query, whose secrets are to be starred out.
typedef struct {
    size_t start;
    size_t end;
    char text[2 * (EXCERPT_REACH + 4)];
} Excerpt;

static void hide_in_excerpt(void *state, UNUSED SecretKind kind, size_t start, size_t end) {
    Excerpt *excerpt = state;
    for (size_t i = MAX(start, excerpt->start); i < MIN(end, excerpt->end); i++) {
        excerpt->text[i - excerpt->start] = '*';
    }
}

static void add_excerpt(EsqlakeError *error, Str query, Span place) {
    size_t at = MIN(place.offset, query.length);
    size_t start = at;
    while (start > 0 && !ends_line(query.data[start - 1]) &&
           at - start < EXCERPT_REACH + (utf8_is_continuation(query.data[start]) ? 4U : 0)) {
        start--;
    }
    size_t end = at;
    while (end < query.length && !ends_line(query.data[end]) &&
           end - at < EXCERPT_REACH + (utf8_is_continuation(query.data[end]) ? 4U : 0)) {
        end++;
    }
    bool cut_before = start > 0 && !ends_line(query.data[start - 1]);
    bool cut_after = end < query.length && !ends_line(query.data[end]);
    while (start < at && query.data[start] == '\t') {
        start++;
    }
    Excerpt excerpt = {.start = start, .end = end};
    Str shown = {memcpy(excerpt.text, query.data + start, end - start), end - start};
    secrets_find(query, hide_in_excerpt, &excerpt);
    at -= start;
    size_t marked_end = MIN(at + place.length, shown.length);

    add(error, "\n  ");
    size_t indent = add_displayed(error, cut_before ? STR("...") : STR_EMPTY);
    indent += add_displayed(error, str_slice(shown, 0, at));
    size_t marked = add_displayed(error, str_slice(shown, at, marked_end));
    add_displayed(error, str_slice(shown, marked_end, shown.length));
    add(error, "%s\n  %*s^", cut_after ? "..." : "", (int)indent, "");
    for (size_t i = 1; i < marked; i++) {
        add(error, "~");
    }
}

typedef struct {
    Str query;
    Error cause;
} Message;

// A message quotes an option's value on purpose, unless it is a syntax error at that value.
static void hide_in_message(void *state, SecretKind kind, size_t start, size_t end) {
    enum { SHORTEST_SECRET = 4 };
    Message *message = state;
    size_t place = message->cause.place.offset;
    bool is_at_fault = message->cause.has_place && place + 1 >= start && place < end;
    if (end < start + SHORTEST_SECRET || (kind == SECRET_IN_OPTIONS && !is_at_fault)) {
        return;
    }
    char *text = message->cause.message;
    while ((text = memmem(text, strlen(text), message->query.data + start, end - start))) {
        text = (char *)memset(text, '*', end - start) + (end - start);
    }
}

static void add_cause(EsqlakeError *error, const Error *cause, const Context *context) {
    bool placed = cause->has_place && context;
    if (placed) {
        LineColumn where = span_locate(context->query, cause->place);
        error->line = where.line;
        error->column = where.column;
        add(error, "line %u:%u: ", where.line, where.column);
    }
    Message message = {context ? context->query : STR_EMPTY, *cause};
    secrets_find(message.query, hide_in_message, &message);
    add_displayed(error, str_from(message.cause.message));
    if (placed) {
        add_excerpt(error, context->query, cause->place);
    }
}

static void add_out_of_memory(EsqlakeError *error, const Context *context) {
    if (context && budget_was_crowded(context->budget) && !budget_was_exceeded(context->budget)) {
        add(error, "out of memory: the running queries together need more than their limit");
        return;
    }
    if (!context || !budget_was_exceeded(context->budget)) {
        add(error, "out of memory: the system has no more to give");
        return;
    }
    static const char *const units[] = {"bytes", "KB", "MB", "GB", "TB"};
    double limit = (double)budget_limit(context->budget);
    size_t unit = 0;
    for (; limit >= 1024 && unit + 1 < COUNT_OF(units); unit++) {
        limit /= 1024;
    }
    add(error, "out of memory: the query needs more than its memory limit of %.4g %s", limit,
        units[unit]);
}

EsqlakeStatus failure_report(Status status, const Error *cause, const Context *context,
                             EsqlakeError *error) {
    if (status == STATUS_OK || status == STATUS_ENOUGH) {
        return ESQLAKE_OK;
    }
    EsqlakeError ignored;
    error = error ? error : &ignored;
    *error = (EsqlakeError){0};
    switch (status) {
    case STATUS_NO_MEMORY:
        add_out_of_memory(error, context);
        return ESQLAKE_NO_MEMORY;
    case STATUS_CANCELLED:
        add(error, "the query was cancelled");
        return ESQLAKE_CANCELLED;
    default:
        add_cause(error, cause, context);
        error->is_syntax = cause->is_syntax;
        return status == STATUS_BAD_QUERY   ? ESQLAKE_BAD_QUERY
               : status == STATUS_DENIED    ? ESQLAKE_DENIED
               : status == STATUS_TOO_LARGE ? ESQLAKE_TOO_LARGE
               : status == STATUS_IO        ? ESQLAKE_IO
                                            : ESQLAKE_BAD_DATA;
    }
}

EsqlakeStatus failure_report_usage(Status status, const Error *cause, const Context *context,
                                   EsqlakeError *error) {
    EsqlakeStatus reported = failure_report(status, cause, context, error);
    return reported == ESQLAKE_BAD_QUERY ? ESQLAKE_BAD_USAGE : reported;
}
