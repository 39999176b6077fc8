// The named columns that a command sees, in the order of a result. Several names may stand for one
// column. Each operation on one name takes constant time. All zeros is an empty scope.
#pragma once

#include "expr/expr.h"

typedef struct {
    Str name;
    Column *column; // NULL once the name is dropped or has moved
} ScopeEntry;

typedef struct {
    LIST(ScopeEntry) entries;
    uint32_t *slots; // a hash table of positions in `entries`, plus one
    size_t slot_count;
    size_t slots_taken;
} Scope;

// The entries that still have a column, in order.
#define FOR_EACH_NAME(scope, entry)                                                         \
    for (size_t entry##_index = 0; entry##_index < (scope)->entries.count; entry##_index++) \
        for (const ScopeEntry *entry = &(scope)->entries.items[entry##_index];              \
             (entry) && (entry)->column; (entry) = NULL)

// NULL if there is no such name.
Column *scope_find(const Scope *scope, Str name);

// The same, but fails with a suggestion.
MUST_USE Status scope_require(const Scope *scope, Str name, Span place, Column **column,
                              Error *error);

// Puts the name last, in place of any earlier use.
MUST_USE Status scope_define(Scope *scope, Arena *arena, Str name, Column *column);

// Gives the place of `old_name`, or the last if there is no such name, to a name and a column.
MUST_USE Status scope_replace(Scope *scope, Arena *arena, Str old_name, Str name, Column *column);

void scope_drop(Scope *scope, Str name);

// Defines each name of `more` in turn.
MUST_USE Status scope_extend(Scope *scope, Arena *arena, const Scope *more);
