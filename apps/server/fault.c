#include "server/fault.h"

#include <stdarg.h>
#include <stdio.h>

void fault_describe(EsqlakeError *error, const char *format, ...) {
    *error = (EsqlakeError){0};
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

Fault fault_of(EsqlakeStatus status, const EsqlakeError *error) {
    static const Fault faults[] = {
        [ESQLAKE_OK] = FAULT_NONE,
        [ESQLAKE_BAD_USAGE] = FAULT_BAD_REQUEST,
        [ESQLAKE_BAD_QUERY] = FAULT_BAD_QUERY,
        [ESQLAKE_BAD_DATA] = FAULT_BAD_DATA,
        [ESQLAKE_IO] = FAULT_IO,
        [ESQLAKE_NO_MEMORY] = FAULT_NO_MEMORY,
        [ESQLAKE_CANCELLED] = FAULT_CANCELLED,
        [ESQLAKE_DENIED] = FAULT_DENIED,
        [ESQLAKE_TOO_LARGE] = FAULT_RESULT_TOO_LARGE,
    };
    return status == ESQLAKE_BAD_QUERY && error->is_syntax ? FAULT_SYNTAX : faults[status];
}

const char *fault_name(Fault fault) {
    static const char *const names[FAULT_COUNT] = {
        [FAULT_NONE] = "ok",
        [FAULT_BAD_REQUEST] = "bad_request",
        [FAULT_SYNTAX] = "syntax",
        [FAULT_BAD_QUERY] = "bad_query",
        [FAULT_BAD_DATA] = "bad_data",
        [FAULT_IO] = "io",
        [FAULT_NO_MEMORY] = "no_memory",
        [FAULT_UNAUTHENTICATED] = "unauthenticated",
        [FAULT_DENIED] = "denied",
        [FAULT_NOT_FOUND] = "not_found",
        [FAULT_REQUEST_TOO_LARGE] = "request_too_large",
        [FAULT_RESULT_TOO_LARGE] = "result_too_large",
        [FAULT_BUSY] = "busy",
        [FAULT_TIMED_OUT] = "timed_out",
        [FAULT_CANCELLED] = "cancelled",
        [FAULT_SHUTTING_DOWN] = "shutting_down",
    };
    return names[fault];
}
