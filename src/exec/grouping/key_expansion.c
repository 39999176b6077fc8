// Puts a row with multivalued keys in every one of its groups, once.
#include <stdlib.h>

#include "exec/grouper.h"

enum { FEW_VALUES = 16, MAX_COMBINATIONS = 4000000 };

static int compare_at(const Vector *values, uint32_t a, uint32_t b) {
    return value_compare(values->type, values_get(values->type, values->values, a),
                         values_get(values->type, values->values, b));
}

static int compare_positions(const void *left, const void *right, void *values) {
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    int order = compare_at(values, a, b);
    return order ? order : COMPARE(a, b);
}

static bool same_at(const Vector *values, uint32_t a, uint32_t b) {
    const Str *strings = values->values;
    return type_storage(values->type) == STORAGE_STR ? str_equal(strings[a], strings[b])
                                                     : compare_at(values, a, b) == 0;
}

// Clears `keep` for each of the values in [first, end) that repeats an earlier one.
static Status drop_repeats(const Vector *values, uint32_t first, uint32_t end, Arena *arena,
                           uint8_t *keep) {
    if (end - first <= FEW_VALUES) {
        for (uint32_t i = first + 1; i < end; i++) {
            for (uint32_t earlier = first; earlier < i && keep[i]; earlier++) {
                keep[i] = !same_at(values, earlier, i);
            }
        }
        return STATUS_OK;
    }
    uint32_t *order;
    TRY_ALLOC(order = ARENA_ARRAY(arena, uint32_t, end - first));
    for (uint32_t i = first; i < end; i++) {
        order[i - first] = i;
    }
    qsort_r(order, end - first, sizeof *order, compare_positions, (void *)values);
    for (uint32_t i = 1; i < end - first; i++) {
        keep[order[i]] = !same_at(values, order[i - 1], order[i]);
    }
    return STATUS_OK;
}

static Status expand_distinct(const Vector *key, Arena *arena, const Vector **values,
                              Selection *sources) {
    TRY_ALLOC(key = vector_flatten(key, arena));
    TRY_ALLOC(*values = vector_expand(key, true, arena, sources));
    uint8_t *keep;
    TRY_ALLOC(keep = ARENA_ARRAY(arena, uint8_t, sources->count));
    memset(keep, 1, sources->count);
    for (uint32_t row = 0, first = 0; row < key->rows; row++) {
        uint32_t count = key->offsets[row + 1] - key->offsets[row];
        if (count > 1) {
            TRY(drop_repeats(*values, first, first + count, arena, keep));
        }
        first += MAX(count, 1);
    }
    Selection kept;
    TRY(selection_from_mask(keep, sources->count, arena, &kept));
    TRY_ALLOC(*values = vector_take(*values, kept, arena));
    return selection_compose(*sources, kept, arena, sources);
}

Status keys_count_combinations(const Vector *const *keys, size_t key_count, uint32_t rows,
                               uint64_t *total, Error *error) {
    size_t multivalued = 0;
    for (size_t i = 0; i < key_count; i++) {
        multivalued += vector_owner(keys[i])->offsets != NULL;
    }
    *total = 0;
    for (uint32_t row = 0; multivalued > 1 && row < rows; row++) {
        uint64_t product = 1;
        for (size_t i = 0; i < key_count; i++) {
            uint64_t count = MAX(vector_cell(keys[i], row).count, 1);
            if (product > 1 && count > 1 && product * count > MAX_COMBINATIONS) {
                return FAIL(error, STATUS_BAD_QUERY,
                            "the multivalued keys of one row make more than %d combinations; "
                            "reduce a key with MV_DEDUPE, MV_FIRST or MV_CONCAT",
                            MAX_COMBINATIONS);
            }
            product *= count;
        }
        *total += product;
    }
    return STATUS_OK;
}

Status keys_expand(const Vector **keys, size_t key_count, uint32_t rows, Arena *arena,
                   Selection *sources) {
    *sources = (Selection){NULL, rows};
    for (size_t i = 0; i < key_count; i++) {
        if (!vector_owner(keys[i])->offsets) {
            continue;
        }
        Selection step;
        TRY(expand_distinct(keys[i], arena, &keys[i], &step));
        for (size_t other = 0; other < key_count; other++) {
            if (other != i) {
                TRY_ALLOC(keys[other] = vector_take(keys[other], step, arena));
            }
        }
        TRY(selection_compose(*sources, step, arena, sources));
    }
    if (sources->count == rows) {
        sources->rows = NULL;
    }
    return STATUS_OK;
}
