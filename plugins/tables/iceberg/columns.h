// An Iceberg schema as flat columns, and the ways to find one: by field id, or by the name that it
// has in a file without ids.
#pragma once

#include "shapes.h"

// A struct or list above some columns.
typedef struct Group Group;
struct Group {
    const Group *parent;
    bool is_required; // and so is every group above it
    bool has_default; // in a file without it, it is not null
    uint32_t first_column;
    uint32_t end_column;
};

typedef struct {
    StoredType stored;
    const Group *parent;           // or NULL
    const json_t *initial_default; // or NULL
    Shape *shape;                  // of a map; else NULL
} Column;

typedef struct {
    int32_t id;
    uint32_t column;
} ColumnId;

typedef struct {
    Str name;
    int32_t id;
} Alias;

typedef struct {
    Schema schema;
    LIST(Column) details; // for each field
    LIST(ColumnId) ids;   // in order
    LIST(Alias) aliases;  // in order
    ShapeMembers members; // inside maps
} Columns;

// Appends the columns of a schema's JSON, which must outlive them.
MUST_USE Status columns_parse(Columns *columns, const json_t *schema, Arena *arena, Error *error);

// Takes the aliases from the JSON of a name mapping.
MUST_USE Status columns_map_names(Columns *columns, const json_t *mapping, Arena *arena,
                                  Error *error);

// A copy that columns can be added to.
MUST_USE Status columns_copy(const Columns *columns, Arena *arena, Columns *copy);

// Appends a column of another set, which the set in hand lacks.
MUST_USE Status columns_add(Columns *columns, const Columns *from, uint32_t column, Arena *arena);

// Both give -1 when there is none.
int32_t columns_find(const Columns *columns, int64_t id);
int32_t columns_find_stored(const Columns *columns, const Field *in_file);
