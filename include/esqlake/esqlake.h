// esqlake's C API: open an engine, create a query, run it, read what it reports.
//
//     esqlake_open                              once; any number of queries may run at a time
//       esqlake_query_create
//         esqlake_query_bind_*                  parameters
//         esqlake_query_write | _stream         one run
//         esqlake_query_warning, _profile       once the run has ended
//       esqlake_query_free
//     esqlake_close
//
// Each object keeps alive what it needs, so they may be freed in any order. Strings are UTF-8, and
// are copied. Structs are meant for designated initialisers: a zero field takes its default.
#ifndef ESQLAKE_H
#define ESQLAKE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "esqlake/arrow_abi.h"

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct EsqlakeEngine EsqlakeEngine;
typedef struct EsqlakeQuery EsqlakeQuery;

typedef enum {
    ESQLAKE_OK,
    ESQLAKE_BAD_USAGE, // a setting, a parameter, a format or the order of calls is wrong
    ESQLAKE_BAD_QUERY,
    ESQLAKE_BAD_DATA, // an input is damaged, or uses a feature that is not supported
    ESQLAKE_IO,
    ESQLAKE_NO_MEMORY,
    ESQLAKE_CANCELLED,
} EsqlakeStatus;

// Filled in by a call that fails. A pointer to one may be NULL.
typedef struct {
    // The cause. If it has a place in the query, this starts with "line 1:12: " and goes on, in two
    // more lines, with that part of the query and a caret under it.
    char message[2048];
    uint32_t line; // both count from 1, and are 0 without a place; columns are code points
    uint32_t column;
} EsqlakeError;

const char *esqlake_version(void);

// The signatures and description of a function; for a NULL name, of all of them, as Markdown. The
// caller passes `*text` to free().
EsqlakeStatus esqlake_function_help(const char *name, char **text, EsqlakeError *error);

// ---- Engines

// A list of settings is "key=value" strings, then NULL. The list may itself be NULL.
typedef const char *const *EsqlakeSettings;

typedef struct {
    const char *catalog;      // the path of a catalog file
    const char *plugin_path;  // folders, with colons between; default: plugins/ beside the library
    unsigned threads;         // for each query; default: every core that the memory allows
    const char *memory_limit; // for each query, such as "512MB"; default: 80% of what there is
    EsqlakeSettings pragmas;
    bool profile; // time each operator
} EsqlakeConfig;

// `config` may be NULL.
EsqlakeStatus esqlake_open(const EsqlakeConfig *config, EsqlakeEngine **engine,
                           EsqlakeError *error);
void esqlake_close(EsqlakeEngine *engine);

// ---- Queries. One thread at a time uses a query, except to cancel it.

// The text is first looked at when the query runs.
EsqlakeStatus esqlake_query_create(EsqlakeEngine *engine, const char *text, EsqlakeQuery **query,
                                   EsqlakeError *error);
void esqlake_query_free(EsqlakeQuery *query);

// Each adds the next parameter: the value of a `?`, a `?1` and, unless `name` is NULL, a `?name`.
// The JSON is null, a boolean, a number, a string, or an array of values of one kind.
EsqlakeStatus esqlake_query_bind_text(EsqlakeQuery *query, const char *name, const char *text,
                                      EsqlakeError *error);
EsqlakeStatus esqlake_query_bind_json(EsqlakeQuery *query, const char *name, const char *json,
                                      EsqlakeError *error);

typedef struct {
    const char *format; // table, json, ndjson, csv, tsv, arrow, arrow_file, parquet
    EsqlakeSettings options;

    // Takes all the bytes and returns 0, or returns an errno value; EPIPE ends the query with
    // success. Calls come one at a time, from any thread, and none before there are rows to write
    // or the query has succeeded.
    int (*write)(void *user, const void *bytes, size_t size);
    void *user;
} EsqlakeOutput;

// Runs the query to its end.
EsqlakeStatus esqlake_query_write(EsqlakeQuery *query, const EsqlakeOutput *output,
                                  EsqlakeError *error);

// Starts the query on threads of its own, and returns once its schema is final: at its first rows,
// or its end. It then runs a bounded way ahead of the reader. Releasing the stream cancels it.
// The arrays are the caller's: they may outlive everything else, and the memory limit does not
// cover them.
EsqlakeStatus esqlake_query_stream(EsqlakeQuery *query, struct ArrowArrayStream *stream,
                                   EsqlakeError *error);

// Makes the run fail soon with ESQLAKE_CANCELLED, even if it has yet to start. Safe in any thread
// and in a signal handler.
void esqlake_query_cancel(EsqlakeQuery *query);

// These report on a run that has ended: its write has returned, or its stream has ended, failed or
// been released. The strings live as long as the query.

// NULL past the last warning.
const char *esqlake_query_warning(const EsqlakeQuery *query, size_t index);

// One line of JSON. NULL unless the engine profiles and the run succeeded.
const char *esqlake_query_profile(const EsqlakeQuery *query);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
