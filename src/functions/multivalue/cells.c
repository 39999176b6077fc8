// Sorting within rows.
#include "functions/multivalue/cells.h"

#include <stdlib.h>

enum { LONGEST_INSERTION_SORT = 24 };

typedef struct {
    const Vector *flat;
    bool descending;
} Ordering;

static int compare_positions(const void *a, const void *b, void *argument) {
    const Ordering *ordering = argument;
    Type type = ordering->flat->type;
    int order = value_compare(type, values_get(type, ordering->flat->values, *(const uint32_t *)a),
                              values_get(type, ordering->flat->values, *(const uint32_t *)b));
    return ordering->descending ? -order : order;
}

static ALWAYS_INLINE void order_rows(Storage storage, Ordering ordering, uint32_t *positions) {
    const Vector *flat = ordering.flat;
    const void *values = flat->values;
    for (uint32_t row = 0, rows = flat->rows; row < rows; row++) {
        uint32_t first = flat->offsets[row];
        uint32_t end = flat->offsets[row + 1];
        bool is_short = end - first <= LONGEST_INSERTION_SORT;
        for (uint32_t next = first; next < end; next++) {
            uint32_t at = next;
            for (; is_short && at > first &&
                   (ordering.descending ? values_precede(storage, values, positions[at - 1], next)
                                        : values_precede(storage, values, next, positions[at - 1]));
                 at--) {
                positions[at] = positions[at - 1];
            }
            positions[at] = next;
        }
        if (!is_short) {
            qsort_r(positions + first, end - first, sizeof(uint32_t), compare_positions, &ordering);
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
    Ordering ordering = {flat, descending};
    WITH_STORAGE(type_storage(flat->type), order_rows, ordering, positions);
    gather(values, flat->values, type_width(flat->type), positions, count);
    return sorted;
}
