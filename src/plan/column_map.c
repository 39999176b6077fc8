// Open addressing with linear probing, at most half full.
#include "plan/column_map.h"

#include "base/hash.h"

static ColumnMapEntry *probe(const ColumnMap *map, const Column *column) {
    size_t mask = map->capacity - 1;
    size_t slot = hash_word((uintptr_t)column) & mask;
    while (map->entries[slot].column && map->entries[slot].column != column) {
        slot = (slot + 1) & mask;
    }
    return &map->entries[slot];
}

const void *column_map_get(const ColumnMap *map, const Column *column) {
    return map->capacity ? probe(map, column)->value : NULL;
}

static Status grow(ColumnMap *map, Arena *arena) {
    ColumnMap grown = {.capacity = MAX(map->capacity * 2, 8), .count = map->count};
    TRY_ALLOC(grown.entries = ARENA_ZEROED(arena, ColumnMapEntry, grown.capacity));
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->entries[i].column) {
            *probe(&grown, map->entries[i].column) = map->entries[i];
        }
    }
    *map = grown;
    return STATUS_OK;
}

Status column_map_put(ColumnMap *map, Arena *arena, const Column *column, const void *value) {
    if (map->count * 2 >= map->capacity) {
        TRY(grow(map, arena));
    }
    ColumnMapEntry *entry = probe(map, column);
    map->count += !entry->column;
    *entry = (ColumnMapEntry){column, value};
    return STATUS_OK;
}

Status column_set_add_list(ColumnSet *set, Arena *arena, const ColumnList *columns) {
    for (size_t i = 0; i < columns->count; i++) {
        TRY(column_set_add(set, arena, columns->items[i]));
    }
    return STATUS_OK;
}

Status column_set_add_reads(ColumnSet *set, Arena *arena, const Expr *expr) {
    if (expr->kind == EXPR_COLUMN) {
        return column_set_add(set, arena, expr->column);
    }
    for (size_t i = 0; i < expr->arg_count; i++) {
        TRY(column_set_add_reads(set, arena, expr->args[i]));
    }
    return STATUS_OK;
}

static bool reads_column_whose_membership_is(const Expr *expr, const ColumnSet *set, bool member) {
    if (expr->kind == EXPR_COLUMN) {
        return column_set_has(set, expr->column) == member;
    }
    for (size_t i = 0; i < expr->arg_count; i++) {
        if (reads_column_whose_membership_is(expr->args[i], set, member)) {
            return true;
        }
    }
    return false;
}

bool expr_reads_any(const Expr *expr, const ColumnSet *set) {
    return reads_column_whose_membership_is(expr, set, true);
}

bool expr_reads_only(const Expr *expr, const ColumnSet *set) {
    return !reads_column_whose_membership_is(expr, set, false);
}
