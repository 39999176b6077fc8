// Entries are only appended, so that a name's position is its order. The table finds the latest
// entry of a name.
#include "plan/scope.h"

#include "base/hash.h"

static uint32_t *probe(const Scope *scope, Str name) {
    size_t mask = scope->slot_count - 1;
    size_t slot = hash_str(name) & mask;
    while (scope->slots[slot] &&
           !str_equal(scope->entries.items[scope->slots[slot] - 1].name, name)) {
        slot = (slot + 1) & mask;
    }
    return &scope->slots[slot];
}

static ScopeEntry *find_entry(const Scope *scope, Str name) {
    uint32_t position = scope->slot_count ? *probe(scope, name) : 0;
    return position ? &scope->entries.items[position - 1] : NULL;
}

Column *scope_find(const Scope *scope, Str name) {
    const ScopeEntry *entry = find_entry(scope, name);
    return entry ? entry->column : NULL;
}

Status scope_require(const Scope *scope, Str name, Span place, Column **column, Error *error) {
    *column = scope_find(scope, name);
    if (*column) {
        return STATUS_OK;
    }
    Suggestion suggestion = {.typed = name};
    FOR_EACH_NAME (scope, entry) {
        suggestion_offer(&suggestion, entry->name);
    }
    return suggestion_add(&suggestion,
                          FAIL_AT(error, place, "unknown column [%.*s]", STR_ARGS(name)), error);
}

// A rename takes a slot without adding an entry, so slots are counted apart from entries.
static Status make_room(Scope *scope, Arena *arena) {
    if (scope->slots_taken * 2 < scope->slot_count) {
        return STATUS_OK;
    }
    size_t slot_count = 32;
    while (slot_count < scope->entries.count * 4) {
        slot_count *= 2;
    }
    TRY_ALLOC(scope->slots = ARENA_ZEROED(arena, uint32_t, slot_count));
    scope->slot_count = slot_count;
    scope->slots_taken = 0;
    FOR_EACH_NAME (scope, entry) {
        *probe(scope, entry->name) = (uint32_t)entry_index + 1;
        scope->slots_taken++;
    }
    return STATUS_OK;
}

static void index_entry(Scope *scope, size_t position) {
    uint32_t *slot = probe(scope, scope->entries.items[position].name);
    scope->slots_taken += !*slot;
    *slot = (uint32_t)position + 1;
}

void scope_drop(Scope *scope, Str name) {
    ScopeEntry *entry = find_entry(scope, name);
    if (entry) {
        entry->column = NULL;
    }
}

Status scope_define(Scope *scope, Arena *arena, Str name, Column *column) {
    TRY(make_room(scope, arena));
    scope_drop(scope, name);
    TRY(LIST_PUSH(arena, &scope->entries, (ScopeEntry){name, column}));
    index_entry(scope, scope->entries.count - 1);
    return STATUS_OK;
}

Status scope_replace(Scope *scope, Arena *arena, Str old_name, Str name, Column *column) {
    if (!scope_find(scope, old_name)) {
        return scope_define(scope, arena, name, column);
    }
    TRY(make_room(scope, arena));
    size_t position = *probe(scope, old_name) - 1;
    scope_drop(scope, name);
    scope->entries.items[position] = (ScopeEntry){name, column};
    index_entry(scope, position);
    return STATUS_OK;
}

Status scope_extend(Scope *scope, Arena *arena, const Scope *more) {
    FOR_EACH_NAME (more, entry) {
        TRY(scope_define(scope, arena, entry->name, entry->column));
    }
    return STATUS_OK;
}
