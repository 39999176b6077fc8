// A data file of a scan, with its deletes. It is open only while someone holds it, and until all
// its rows have been read. Thread-safe.
#pragma once

#include "equality.h"
#include "positions.h"

typedef struct {
    const Projection *projection;
    const PlannedFile *planned;
    DeletedRows deleted;
    KeySets key_sets;
    bool needs_opening; // some column of it is read

    pthread_mutex_t lock;
    size_t holders;
    int64_t rows_left; // to be read
    Arena arena;
    InputFile *input; // or NULL
    RowGroups groups; // none until it is open
} DataFile;

// Opens the file if need be, and keeps it open. It counts as held even after a failure.
MUST_USE Status data_file_hold(DataFile *file, Error *error);

// Starts to fetch all of a small remote file.
MUST_USE Status data_file_prefetch(DataFile *file, Prefetch **prefetch, Error *error);

// Reads a range of the file's rows, which it numbers from `origin`.
MUST_USE Status data_file_read(DataFile *file, RowRange range, int64_t origin, Reader **reader,
                               Error *error);
