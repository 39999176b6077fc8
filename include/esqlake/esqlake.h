// esqlake's C API: open an engine, create a query, run it, read what it reports.
//
//     esqlake_open                              once; any number of queries may run at a time
//       esqlake_query_create
//         esqlake_query_configure, _bind_*      settings and parameters
//         esqlake_query_write | _stream         one run; or _describe, which only plans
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
    ESQLAKE_DENIED,    // a restricted engine may not read what the query names
    ESQLAKE_TOO_LARGE, // the result has more rows than `max_rows`
} EsqlakeStatus;

// Filled in by a call that fails. A pointer to one may be NULL.
typedef struct {
    // The cause. If it has a place in the query, this starts with "line 1:12: " and goes on, in two
    // more lines, with that part of the query and a caret under it.
    char message[2048];
    uint32_t line; // both count from 1, and are 0 without a place; columns are code points
    uint32_t column;
    bool is_syntax; // the text could not be parsed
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

    const char *es;             // the URL of the cluster for bare names that the catalog lacks
    EsqlakeSettings es_options; // for each of its indices, such as api_key or ca_file

    const char *
        total_memory_limit; // for all running queries together; default: none, or 80% if restricted

    // For queries from people who may not read all that the process can. They reach only the
    // catalog's datasets, the cluster, and what lies under `allow`: paths and URLs, then NULL.
    bool restricted;
    const char *const *allow;

    // Data nodes, as URLs with commas between, and their token, token_file and ca_file.
    const char *nodes;
    EsqlakeSettings node_options;
} EsqlakeConfig;

// `config` may be NULL.
EsqlakeStatus esqlake_open(const EsqlakeConfig *config, EsqlakeEngine **engine,
                           EsqlakeError *error);
void esqlake_close(EsqlakeEngine *engine);

typedef enum {
    ESQLAKE_NAMES_OF_COMMANDS,
    ESQLAKE_NAMES_OF_FUNCTIONS,
    ESQLAKE_NAMES_OF_SOURCES, // the catalog's datasets, then the cluster's indices
} EsqlakeNames;

// A name on each line. The caller passes `*text` to free().
EsqlakeStatus esqlake_list_names(EsqlakeEngine *engine, EsqlakeNames kind, char **text,
                                 EsqlakeError *error);

// ---- Queries. One thread at a time uses a query, except to cancel it.

// The text is ES|QL, or an SQL SELECT. It is first looked at when the query runs.
EsqlakeStatus esqlake_query_create(EsqlakeEngine *engine, const char *text, EsqlakeQuery **query,
                                   EsqlakeError *error);
void esqlake_query_free(EsqlakeQuery *query);

// Settings of one query:
//
//     time_zone    as SET time_zone, which overrules it
//     locale       the default of the functions that read and write dates
//     filter       Query DSL, as JSON, that the rows of each FROM must match
//     profile      true or false
//     max_rows     a larger result fails with ESQLAKE_TOO_LARGE
//     pragma.NAME  overrules the engine's pragma
EsqlakeStatus esqlake_query_configure(EsqlakeQuery *query, EsqlakeSettings settings,
                                      EsqlakeError *error);

// Each adds the next parameter: the value of a `?`, a `?1` and, unless `name` is NULL, a `?name`.
// The JSON is null, a boolean, a number, a string, or an array of values of one kind.
EsqlakeStatus esqlake_query_bind_text(EsqlakeQuery *query, const char *name, const char *text,
                                      EsqlakeError *error);
EsqlakeStatus esqlake_query_bind_json(EsqlakeQuery *query, const char *name, const char *json,
                                      EsqlakeError *error);

// The same for a parameter that stands for a column's name, or for a pattern of names.
EsqlakeStatus esqlake_query_bind_name(EsqlakeQuery *query, const char *name, const char *text,
                                      bool is_pattern, EsqlakeError *error);

// Plans the query in place of running it, and gives the schema that a stream of it would have, but
// for text files, whose types are a guess from a sample. The metadata of each field has its ES|QL
// type.
//
// Parameters that are not bound count as null. `parameters`, unless NULL, gets a field for each, of
// the type that its place calls for, or else of the null type. It is filled in after a failure too,
// unless its `release` is NULL.
EsqlakeStatus esqlake_query_describe(EsqlakeQuery *query, struct ArrowSchema *schema,
                                     struct ArrowSchema *parameters, EsqlakeError *error);

typedef struct {
    const char *format; // table, json, ndjson, csv, tsv, arrow, arrow_file, parquet
    EsqlakeSettings options;

    // Takes all the bytes and returns 0, or returns an errno value; EPIPE ends the query with
    // success. Calls come one at a time, from any thread, and none before there are rows to write
    // or the query has succeeded.
    int (*write)(void *user, const void *bytes, size_t size);
    void *user;

    // Optional. Empties the output, and returns 0 or an errno value. A query that plans on a guess
    // can then start again if the guess fails, rather than read its input twice to be sure.
    int (*rewind)(void *user);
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

typedef struct {
    uint64_t rows_read;
    uint64_t bytes_read;
    uint64_t rows_out;
    double done; // from 0 to 1; negative while the size of the input is unknown
} EsqlakeProgress;

// Safe in any thread, at any time.
EsqlakeProgress esqlake_query_progress(const EsqlakeQuery *query);

// Whether a run that has given rows, or ended, reads a pipe: its text, run again, would miss them.
bool esqlake_query_reads_pipe(const EsqlakeQuery *query);

// These report on a run that has ended: its write has returned, or its stream has ended, failed or
// been released. The strings live as long as the query.

// NULL past the last warning.
const char *esqlake_query_warning(const EsqlakeQuery *query, size_t index);

// Whether rows are missing, as only the pragma allow_partial_results permits. A warning says which.
bool esqlake_query_is_partial(const EsqlakeQuery *query);

// One line of JSON. NULL unless profiling is on and the run succeeded.
const char *esqlake_query_profile(const EsqlakeQuery *query);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
