// The columns that METADATA can ask for.
#pragma once

#include "source/dataset.h"

typedef struct {
    const char *name;
    Type type;
    // False for a null. NULL for what only an index has.
    bool (*get)(const Member *member, Value *value);
} MetadataColumn;

typedef LIST(const MetadataColumn *) MetadataList;

// The names may have wildcards.
MUST_USE Status metadata_find(const SourceNameList *names, Arena *arena, MetadataList *columns,
                              Error *error);
