// Builds the small results of the metadata calls, value by value, in types that the engine lacks.
#pragma once

#include "server/flight/request.h"

// A field of a constant schema, and its children.
#define FIELD(title, type, nullable) \
    (&(struct ArrowSchema){.name = title, .format = type, .flags = (nullable)*ARROW_FLAG_NULLABLE})
#define NESTED(title, type, nullable, ...)                                    \
    (&(struct ArrowSchema){.name = title,                                     \
                           .format = type,                                    \
                           .flags = (nullable)*ARROW_FLAG_NULLABLE,           \
                           .children = (struct ArrowSchema *[]){__VA_ARGS__}, \
                           .n_children = COUNT_OF(((struct ArrowSchema *[]){__VA_ARGS__}))})
#define SCHEMA(...) NESTED("", "+s", false, __VA_ARGS__)

// An array in the making. A table is a column that is a struct.
typedef struct Column Column;
struct Column {
    const struct ArrowSchema *field;
    Arena *arena;
    Column *children;
    int64_t length;
    int64_t null_count;
    LIST(uint8_t) buffers[3];
};

MUST_USE Status column_start(Column *column, const struct ArrowSchema *field, Arena *arena);

// An integer or a boolean.
MUST_USE Status column_add_number(Column *column, int64_t number);
MUST_USE Status column_add_text(Column *column, Str text);
MUST_USE Status column_add_null(Column *column);

// Ends a list or a map, whose items were added to its child.
MUST_USE Status column_end_list(Column *column);

// Starts a value of a union, which is then added to that child.
MUST_USE Status column_choose(Column *column, int8_t child);

// Sends the rows, but not the schema.
MUST_USE Status table_send(Request *request, Column *table);
