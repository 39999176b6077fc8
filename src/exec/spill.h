// Temporary files of vectors. See base/temp_file.h for where they lie and when they vanish.
#pragma once

#include "base/context.h"
#include "data/vector.h"

typedef struct SpillFile SpillFile;

// Where one batch of vectors lies in the file.
typedef struct {
    uint64_t offset;
    uint64_t size;
} SpillExtent;

// Cheap: the file itself is made by the first write.
MUST_USE Status spill_create(Context *context, SpillFile **file);
void spill_destroy(SpillFile *file);

// Both are thread-safe. The vectors may be of any form, and come back flat or constant.
MUST_USE Status spill_write(SpillFile *file, const Vector *const *vectors, size_t count,
                            SpillExtent *extent, Error *error);
MUST_USE Status spill_read(SpillFile *file, SpillExtent extent, Arena *arena,
                           const Vector **vectors, size_t count, Error *error);
