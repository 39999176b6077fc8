// Finding fields by name.
#pragma once

#include "data/schema.h"

// A plain search, for short schemas. NULL when there is none.
const Field *field_named(const Schema *schema, Str name);

// A schema with a hash table over its names. All zeros is an empty one.
typedef struct {
    Schema schema;
    uint32_t *slots; // a position plus one, or zero
    size_t slot_count;
} IndexedSchema;

// NULL when there is none.
Field *indexed_schema_find(const IndexedSchema *indexed, Str name);

// The name must be there.
uint32_t indexed_schema_position(const IndexedSchema *indexed, Str name);

// The name must be new.
MUST_USE Status indexed_schema_add(IndexedSchema *indexed, Field field, Arena *arena);
