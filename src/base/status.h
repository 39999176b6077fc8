// Errors. A function that can fail returns a Status and describes the failure in its caller's
// Error. Out-of-memory and cancellation carry no text, so code that can only run out of memory
// takes no Error at all.
#pragma once

#include "base/compiler.h"

typedef enum {
    STATUS_OK,
    STATUS_BAD_QUERY,      // the query or an option is wrong
    STATUS_BAD_DATA,       // an input is damaged, or uses a feature that we refuse
    STATUS_IO,             // the system or a peer failed
    STATUS_DENIED,         // a restricted engine may not read that
    STATUS_TOO_LARGE,      // the result has more rows than the query may return
    STATUS_NO_MEMORY,      // the budget or the machine is exhausted
    STATUS_CANCELLED,      // the user gave up, or another thread failed first
    STATUS_SCHEMA_CHANGED, // a value does not fit the planned type: settle the source, plan again
    STATUS_ENOUGH,         // not a failure: the consumer wants no more rows
} Status;

// A stretch of the query's text, in bytes.
typedef struct {
    uint32_t offset;
    uint32_t length;
} Span;

typedef struct {
    char message[1024];
    bool has_place;
    bool is_syntax;
    Span place;
} Error;

#define TRY(call)                   \
    do {                            \
        Status try_status = (call); \
        if (UNLIKELY(try_status)) { \
            return try_status;      \
        }                           \
    } while (0)

// Checks the pointer that an allocation returned: TRY_ALLOC(rows = ARENA_ARRAY(arena, int, n)).
#define TRY_ALLOC(pointer)           \
    do {                             \
        if (UNLIKELY(!(pointer))) {  \
            return STATUS_NO_MEMORY; \
        }                            \
    } while (0)

// Describe a failure and yield its status: `return FAIL(error, STATUS_IO, "...", ...);`.
#define FAIL(error, status, ...) (error_set(error, __VA_ARGS__), (status))
#define FAIL_AT(error, place, ...) (error_set_at(error, place, __VA_ARGS__), STATUS_BAD_QUERY)

void error_set(Error *error, const char *format, ...) PRINTF_LIKE(2);
void error_set_at(Error *error, Span place, const char *format, ...) PRINTF_LIKE(3);

// Adds to the end of the message.
void error_append(Error *error, const char *format, ...) PRINTF_LIKE(2);

// Gives a fault in the query a place, unless it has one. Returns `status`.
static inline Status error_locate(Error *error, Status status, Span place) {
    if (status == STATUS_BAD_QUERY && !error->has_place) {
        error->has_place = true;
        error->place = place;
    }
    return status;
}

// Puts a place, such as a file's name, before the message of a failure. Returns `status`.
#define error_prefix(error, status, ...)                       \
    __extension__({                                            \
        Status prefixed_status = (status);                     \
        error_add_prefix(error, prefixed_status, __VA_ARGS__); \
        prefixed_status;                                       \
    })

void error_add_prefix(Error *error, Status status, const char *format, ...) PRINTF_LIKE(3);
