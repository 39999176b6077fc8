// Columns whose values stand in the names of folders: `year=2024/month=5`, or `2024/5` under the
// template `{year}/{month}`.
#pragma once

#include "source/resolver.h"

typedef struct {
    Str key;
    Str text; // its data is NULL for a null
} PartitionValue;

typedef LIST(PartitionValue) Partition;

// Both add to an empty partition. The template describes the last folders of the path.
MUST_USE Status partition_from_hive(Str folder, Arena *arena, Partition *partition);
MUST_USE Status partition_from_template(Str folder, Str template, Arena *arena,
                                        Partition *partition, Error *error);

const PartitionValue *partition_find(const Partition *partition, Str key);
bool partition_same_keys(const Partition *a, const Partition *b);

typedef struct {
    Str name;
    TypeSet types; // that fit every value seen
} PartitionKey;

typedef LIST(PartitionKey) PartitionKeys;

MUST_USE Status partition_keys_observe(PartitionKeys *keys, const Partition *partition,
                                       Arena *arena);
Type partition_key_type(const PartitionKey *key);

// False only if no row of the partition can pass the hint, whatever types its keys turn out to
// have.
bool partition_may_match(const Partition *partition, const ListingHint *hint,
                         const Schema *declared);
