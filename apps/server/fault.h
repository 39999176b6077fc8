// Why a request failed, in terms that each protocol maps to a status of its own.
#pragma once

#include "base/compiler.h"
#include "esqlake/esqlake.h"

typedef enum {
    FAULT_NONE,
    FAULT_BAD_REQUEST,
    FAULT_SYNTAX,
    FAULT_BAD_QUERY,
    FAULT_BAD_DATA,
    FAULT_IO,
    FAULT_NO_MEMORY,
    FAULT_UNAUTHENTICATED,
    FAULT_DENIED,
    FAULT_NOT_FOUND,
    FAULT_REQUEST_TOO_LARGE,
    FAULT_RESULT_TOO_LARGE,
    FAULT_BUSY, // worth another try
    FAULT_TIMED_OUT,
    FAULT_CANCELLED,
    FAULT_SHUTTING_DOWN,
    FAULT_COUNT,
} Fault;

// Describe a failure and yield its kind: `return REFUSE(error, FAULT_BUSY, "...", ...);`.
#define REFUSE(error, fault, ...) (fault_describe(error, __VA_ARGS__), (fault))
#define REFUSE_NO_MEMORY(error) REFUSE(error, FAULT_NO_MEMORY, "the server is out of memory")

#define TRY_FAULT(call)            \
    do {                           \
        Fault try_fault = (call);  \
        if (UNLIKELY(try_fault)) { \
            return try_fault;      \
        }                          \
    } while (0)

void fault_describe(EsqlakeError *error, const char *format, ...) PRINTF_LIKE(2);

// For what a call of the API returned.
Fault fault_of(EsqlakeStatus status, const EsqlakeError *error);

const char *fault_name(Fault fault);
