// Partition specs, and what a partition value tells of the column that it was made from. Running
// the transforms backwards, into bounds, lets the engine's own evaluator judge any filter.
#pragma once

#include "columns.h"

typedef enum {
    TRANSFORM_UNKNOWN,
    TRANSFORM_VOID,
    TRANSFORM_IDENTITY,
    TRANSFORM_BUCKET,
    TRANSFORM_TRUNCATE,
    TRANSFORM_YEAR,
    TRANSFORM_MONTH,
    TRANSFORM_DAY,
    TRANSFORM_HOUR,
} Transform;

typedef struct {
    Transform transform;
    int64_t width; // or the number of buckets
    int64_t source_id;
} PartitionField;

typedef struct {
    int64_t id;
    LIST(PartitionField) fields;
    bool is_partitioned;
} Spec;

// The values of one partition field, over a manifest or in one file. Bounds are in the binary
// spelling, and have NULL data where unknown or where there is no value.
typedef struct {
    Str lower;
    Str upper;
    bool may_be_null;
    bool may_be_nan;
    bool is_null; // in every row
} PartitionRange;

MUST_USE Status spec_parse(int64_t id, const json_t *fields, Arena *arena, Spec *spec);

// Adds to what is known of the field's source column over `rows` rows.
MUST_USE Status partition_describe(const PartitionField *field, const StoredType *source,
                                   const PartitionRange *range, int64_t rows, Arena *arena,
                                   ColumnStatistics *known);

// Whether a value of the source column may fall into the range of buckets.
MUST_USE Status partition_may_hold(const PartitionField *field, const StoredType *source,
                                   const PartitionRange *range, Value value, Arena *arena,
                                   bool *possible);

// Keeps the tighter of the known and the given bounds. NaN bounds nothing.
void bounds_narrow(ColumnStatistics *known, Type type, Value min, Value max);
