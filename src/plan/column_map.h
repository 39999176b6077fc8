// A hash table keyed by a column's address, so that planning stays linear on wide sources. It also
// serves as a set. All zeros is an empty one.
#pragma once

#include "expr/expr.h"

typedef struct {
    const Column *column;
    const void *value;
} ColumnMapEntry;

typedef struct {
    ColumnMapEntry *entries;
    size_t capacity;
    size_t count;
} ColumnMap;

typedef ColumnMap ColumnSet;

// NULL if the column is absent.
const void *column_map_get(const ColumnMap *map, const Column *column);
MUST_USE Status column_map_put(ColumnMap *map, Arena *arena, const Column *column,
                               const void *value);

static inline bool column_set_has(const ColumnSet *set, const Column *column) {
    return column_map_get(set, column) != NULL;
}

MUST_USE static inline Status column_set_add(ColumnSet *set, Arena *arena, const Column *column) {
    return column_map_put(set, arena, column, column);
}

MUST_USE Status column_set_add_list(ColumnSet *set, Arena *arena, const ColumnList *columns);
MUST_USE Status column_set_add_reads(ColumnSet *set, Arena *arena, const Expr *expr);

bool expr_reads_any(const Expr *expr, const ColumnSet *set);
bool expr_reads_only(const Expr *expr, const ColumnSet *set);
