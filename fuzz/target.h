// What the fuzzer can be aimed at. A target runs in its scratch folder, which seeds.py has filled.
#pragma once

#include "base/str.h"

typedef struct Target Target;
struct Target {
    const char *name;
    void (*run)(const Target *self, Str input);

    // For a format: the file that an input becomes, and queries over it, then NULL.
    const char *file;
    const char *const *queries;

    // Optional. Writes seeds that only the engine can make into a folder.
    void (*record_seeds)(const Target *self, const char *folder);
};

// Each ends with an entry without a name.
extern const Target language_targets[], format_targets[], codec_targets[], server_targets[],
    cluster_targets[];
