// Sorting and filtering within rows.
#include "functions/multivalue/cells.h"

#include <stdlib.h>

#include "data/builder.h"

enum { LONGEST_INSERTION_SORT = 24 };

typedef struct {
    const Vector *flat;
    bool descending;
} CellOrder;

static int compare_positions(const void *a, const void *b, void *argument) {
    const CellOrder *ordering = argument;
    Type type = ordering->flat->type;
    int order = value_compare(type, values_get(type, ordering->flat->values, *(const uint32_t *)a),
                              values_get(type, ordering->flat->values, *(const uint32_t *)b));
    return ordering->descending ? -order : order;
}

static ALWAYS_INLINE void order_cells(Storage storage, CellOrder ordering, uint32_t *positions) {
    const Vector *flat = ordering.flat;
    const void *values = flat->values;
    for (uint32_t row = 0, rows = flat->rows; row < rows; row++) {
        uint32_t first = flat->offsets[row];
        uint32_t end = flat->offsets[row + 1];
        bool is_short = end - first <= LONGEST_INSERTION_SORT;
        uint64_t keys[LONGEST_INSERTION_SORT];
        uint32_t *sorted = positions + first;
        for (uint32_t next = first; next < end; next++) {
            uint64_t key = order_word(storage, values, next);
            uint32_t at = next - first;
            for (; is_short && at > 0 &&
                   (ordering.descending
                        ? value_precedes(storage, values, sorted[at - 1], keys[at - 1], next, key)
                        : value_precedes(storage, values, next, key, sorted[at - 1], keys[at - 1]));
                 at--) {
                sorted[at] = sorted[at - 1];
                keys[at] = keys[at - 1];
            }
            sorted[at] = next;
            keys[is_short ? at : 0] = key;
        }
        if (!is_short) {
            qsort_r(sorted, end - first, sizeof(uint32_t), compare_positions, &ordering);
        }
    }
}

Vector *cells_sorted(const Vector *flat, bool descending, Arena *arena) {
    uint32_t count = vector_value_count(flat);
    Vector *sorted = ARENA_NEW(arena, Vector);
    uint32_t *positions = ARENA_ARRAY(arena, uint32_t, count);
    void *values = arena_alloc(arena, count * type_width(flat->type));
    if (!sorted || !positions || !values) {
        return NULL;
    }
    *sorted = (Vector){.type = flat->type,
                       .rows = flat->rows,
                       .values = values,
                       .nulls = flat->nulls,
                       .offsets = flat->offsets};
    if (!flat->offsets) {
        memcpy(values, flat->values, count * type_width(flat->type));
        return sorted;
    }
    CellOrder ordering = {flat, descending};
    WITH_STORAGE(type_storage(flat->type), order_cells, ordering, positions);
    gather(values, flat->values, type_width(flat->type), positions, count);
    return sorted;
}

const uint32_t *cells_value_rows(const Vector *flat, Arena *arena) {
    uint32_t count = vector_value_count(flat);
    uint32_t *rows = ARENA_ZEROED(arena, uint32_t, (size_t)count + 1);
    if (!rows) {
        return NULL;
    }
    // Empty rows are overwritten by the next that is not.
    for (uint32_t row = 0, end = flat->rows; row < end; row++) {
        rows[flat->offsets[row]] = row;
    }
    for (uint32_t i = 0, row = 0; i < count; i++) {
        row = MAX(row, rows[i]);
        rows[i] = row;
    }
    return rows;
}

const Vector *cells_keep(const Vector *flat, const uint8_t *marks, Type type, Arena *arena) {
    uint32_t count = vector_value_count(flat);
    uint32_t *positions = ARENA_ARRAY(arena, uint32_t, count);
    uint32_t *kept_before = ARENA_ARRAY(arena, uint32_t, (size_t)count + 1);
    VectorBuilder builder;
    if (!positions || !kept_before || builder_start(&builder, type, flat->rows, arena) ||
        builder_reserve(&builder, count)) {
        return NULL;
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        kept_before[i] = kept;
        positions[kept] = i;
        kept += marks[i];
    }
    kept_before[count] = kept;
    gather(builder.values, flat->values, type_width(type), positions, kept);
    gather(builder.offsets, kept_before, sizeof(uint32_t), flat->offsets, (size_t)flat->rows + 1);
    builder.value_count = kept;
    builder.rows = flat->rows;
    return builder_finish(&builder);
}
