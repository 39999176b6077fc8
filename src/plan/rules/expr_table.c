// Open addressing with linear probing, at most half full.
#include "plan/rules/expr_table.h"

#include "base/hash.h"

static uint64_t hash_constant(const Vector *constant) {
    Cell cell = vector_cell(constant, 0);
    if (cell.count == 0) {
        return 0;
    }
    Value value = cell_value(cell, 0);
    switch (type_storage(constant->type)) {
    case STORAGE_STR:
        return hash_str(value.str);
    case STORAGE_BOOL:
        return value.boolean;
    case STORAGE_INT32:
        return (uint32_t)value.int32;
    default:
        return value.uint64;
    }
}

static uint64_t hash_expr(const Expr *expr) {
    uint64_t hash = expr->kind == EXPR_CONSTANT ? hash_constant(expr->constant)
                    : expr->kind == EXPR_COLUMN ? (uintptr_t)expr->column
                                                : (uintptr_t)expr->function;
    hash = hash_word(hash);
    for (size_t i = 0; i < expr->arg_count; i++) {
        hash = hash_combine(hash, hash_expr(expr->args[i]));
    }
    return hash;
}

static ExprEntry *probe(const ExprTable *table, const Expr *expr, uint64_t hash) {
    size_t mask = table->capacity - 1;
    for (size_t slot = hash & mask;; slot = (slot + 1) & mask) {
        ExprEntry *entry = &table->entries[slot];
        if (!entry->expr || (entry->hash == hash && expr_equal(entry->expr, expr))) {
            return entry;
        }
    }
}

ExprEntry *expr_table_find(const ExprTable *table, const Expr *expr) {
    ExprEntry *entry = table->capacity ? probe(table, expr, hash_expr(expr)) : NULL;
    return entry && entry->expr ? entry : NULL;
}

static Status grow(ExprTable *table, Arena *arena) {
    ExprTable grown = {.capacity = MAX(table->capacity * 2, 16), .count = table->count};
    TRY_ALLOC(grown.entries = ARENA_ZEROED(arena, ExprEntry, grown.capacity));
    for (size_t i = 0; i < table->capacity; i++) {
        ExprEntry entry = table->entries[i];
        if (entry.expr) {
            *probe(&grown, entry.expr, entry.hash) = entry;
        }
    }
    *table = grown;
    return STATUS_OK;
}

Status expr_table_entry(ExprTable *table, Arena *arena, const Expr *expr, ExprEntry **entry) {
    if (table->count * 2 >= table->capacity) {
        TRY(grow(table, arena));
    }
    uint64_t hash = hash_expr(expr);
    *entry = probe(table, expr, hash);
    if (!(*entry)->expr) {
        **entry = (ExprEntry){.expr = expr, .hash = hash};
        table->count++;
    }
    return STATUS_OK;
}
