// A temporary file that only grows. It has no name, so it vanishes however the process ends. It is
// made in the folder of the pragma `temp_directory`, else $TMPDIR, else /var/tmp.
#pragma once

#include "base/context.h"

typedef struct {
    Context *context;
    pthread_mutex_t lock;
    int descriptor;
    uint64_t size;
} TempFile;

// Cheap: the file itself is made by the first append.
void temp_file_init(TempFile *file, Context *context);
void temp_file_close(TempFile *file);

// Both are thread-safe. Appended bytes are counted as spilled.
MUST_USE Status temp_file_append(TempFile *file, const void *bytes, size_t size, uint64_t *offset,
                                 Error *error);
MUST_USE Status temp_file_read(TempFile *file, uint64_t offset, size_t size, void *bytes,
                               Error *error);
