// A hash table that finds equal expressions. All zeros is an empty one.
#pragma once

#include "expr/expr.h"

typedef struct {
    const Expr *expr;
    uint64_t hash;
    size_t uses; // this and `value` start as zeros, and are the caller's
    void *value;
} ExprEntry;

typedef struct {
    ExprEntry *entries;
    size_t capacity;
    size_t count;
} ExprTable;

// NULL if there is none.
ExprEntry *expr_table_find(const ExprTable *table, const Expr *expr);

// Adds the entry if there is none. It may move at the next call.
MUST_USE Status expr_table_entry(ExprTable *table, Arena *arena, const Expr *expr,
                                 ExprEntry **entry);
