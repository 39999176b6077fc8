// Opens a table's files where they are now, which need not be where its metadata says.
#pragma once

#include "base/parallel.h"
#include "esqlake/plugin.h"

// The options for the locations that start with a prefix.
typedef struct {
    Str prefix;
    Options options;
    Lender *lender; // where they expire; else NULL
} Grant;

// All zeros but the config is storage that has not moved. Thread-safe.
typedef struct {
    const SourceConfig *config;
    Str recorded_root;
    Str actual_root;
    LIST(Grant) grants; // the longest prefix wins; without one, the config's options apply
} TableStorage;

static inline bool is_on_web(Str location) {
    return str_starts_with(location, STR("http://")) || str_starts_with(location, STR("https://"));
}

// `path` is as the metadata has it.
MUST_USE Status storage_resolve(const TableStorage *storage, Str path, Arena *arena,
                                const char **location, Store **store, Error *error);

MUST_USE Status storage_name(const TableStorage *storage, Str path, Arena *arena,
                             const char **location);

// Runs tasks that open files, on as many threads as suits the store of `some_path`.
MUST_USE Status storage_for_each(const TableStorage *storage, Str some_path, size_t count,
                                 Task task, void *shared, Error *error);

MUST_USE Status storage_is_remote(const TableStorage *storage, Str path, bool *is_remote,
                                  Error *error);

// The file is closed with the arena. A `size` other than COUNT_UNKNOWN spares a remote store a
// request, but may be stale: after a failure, try storage_reopen().
MUST_USE Status storage_open(const TableStorage *storage, Str path, int64_t size, Arena *arena,
                             InputFile **file, Error *error);

// Opens the file again if its size was wrong. Otherwise returns `failure`.
MUST_USE Status storage_reopen(const TableStorage *storage, Status failure, Arena *arena,
                               InputFile **file, Error *error);

// All the bytes of a file.
MUST_USE Status storage_read(const TableStorage *storage, Str path, int64_t size, Arena *arena,
                             Str *bytes, Error *error);

// Puts the file's name on a failure; those above that open one do not.
MUST_USE Status storage_blame(const TableStorage *storage, Str path, Status status, Error *error);
