// Merges the schemas of many files into one, and says where each file has each column.
#pragma once

#include "source/metadata.h"

typedef enum {
    BINDING_ABSENT, // null, unless a sampled file turns out to have it
    BINDING_NULL,
    BINDING_STORED,    // `index` is a column of the member's source
    BINDING_PARTITION, // `index` is a key of the member's dataset
    BINDING_METADATA,  // `index` is in the merged metadata
} BindingKind;

typedef struct {
    BindingKind kind;
    uint32_t index;
} FieldBinding;

// Splits of a file, by their numbers.
typedef struct {
    uint32_t first;
    uint32_t end;
} SplitRange;

typedef LIST(SplitRange) SplitRanges;

typedef struct {
    Member *member;
    const FieldBinding *bindings; // one for each merged column; like files share them
    const Value **partition;   // in the merged types, for each key of the dataset; NULL for a null
    bool shapes_schema;        // a column that it gains would be one of the table's
    const SplitRanges *splits; // on a node, the only ones to read, ascending; else NULL
} Part;

typedef struct {
    Schema schema;
    LIST(Part) parts;
    MetadataList metadata;
} Merged;

typedef LIST(Dataset) DatasetList;

MUST_USE Status merge_datasets(const DatasetList *datasets, MetadataList metadata, Arena *arena,
                               Merged *merged, Error *error);

// Fails where a stored column cannot be converted to the table's type.
MUST_USE Status merge_check_types(const Schema *stored, const Schema *table,
                                  const FieldBinding *bindings, Error *error);

// The value of a column that is not stored. False for a null.
bool part_constant(const Merged *merged, const Part *part, uint32_t column, Value *value);
