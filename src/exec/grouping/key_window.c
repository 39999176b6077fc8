#include "exec/grouping/key_window.h"

#include "base/cpu.h"

// The slots of nulls are left out: they often hold a zero that is far from all the values.
#define DEFINE_LOOPS(suffix, T, Unsigned, LEAST, MOST)                                        \
    VECTORIZED(IntegerRange, range_of_##suffix,                                               \
               (const T *values, const uint8_t *nulls, size_t rows), (values, nulls, rows)) { \
        T least = MOST;                                                                       \
        T most = LEAST;                                                                       \
        for (size_t row = 0; row < rows; row++) {                                             \
            T value = values[row];                                                            \
            T null = (T)(nulls ? -nulls[row] : 0);                                            \
            T low = (T)((value & ~null) | (MOST & null));                                     \
            T high = (T)((value & ~null) | (LEAST & null));                                   \
            least = MIN(least, low);                                                          \
            most = MAX(most, high);                                                           \
        }                                                                                     \
        return least <= most ? (IntegerRange){least, most} : (IntegerRange){0, 0};            \
    }                                                                                         \
    VECTORIZED(bool, groups_of_##suffix,                                                      \
               (KeyWindow window, const T *values, const uint8_t *nulls, size_t rows,         \
                uint32_t *restrict groups),                                                   \
               (window, values, nulls, rows, groups)) {                                       \
        uint32_t outside = 0;                                                                 \
        for (size_t row = 0; row < rows; row++) {                                             \
            Unsigned offset = (Unsigned)values[row] - (Unsigned)window.origin;                \
            uint32_t group = (uint32_t)(offset - 1 < window.size - 1 ? offset : window.size); \
            groups[row] = group & (nulls ? nulls[row] - 1U : UINT32_MAX);                     \
            outside |= groups[row] == window.size;                                            \
        }                                                                                     \
        return !outside;                                                                      \
    }

DEFINE_LOOPS(bytes, uint8_t, uint32_t, 0, UINT8_MAX)
DEFINE_LOOPS(int32, int32_t, uint32_t, INT32_MIN, INT32_MAX)
DEFINE_LOOPS(int64, int64_t, uint64_t, INT64_MIN, INT64_MAX)

IntegerRange integer_range(const Vector *flat, uint32_t rows) {
    switch (type_width(flat->type)) {
    case 1:
        return range_of_bytes(flat->values, flat->nulls, rows);
    case 4:
        return range_of_int32(flat->values, flat->nulls, rows);
    default:
        return range_of_int64(flat->values, flat->nulls, rows);
    }
}

KeyWindow key_window_around(IntegerRange range) {
    uint64_t margin = range_spread(range) / 16;
    return (KeyWindow){(uint64_t)range.least - margin - 1,
                       (uint32_t)(range_spread(range) + 2 * margin + 2)};
}

bool key_window_groups(KeyWindow window, const Vector *flat, uint32_t *groups) {
    switch (type_width(flat->type)) {
    case 1:
        return groups_of_bytes(window, flat->values, flat->nulls, flat->rows, groups);
    case 4:
        return groups_of_int32(window, flat->values, flat->nulls, flat->rows, groups);
    default:
        return groups_of_int64(window, flat->values, flat->nulls, flat->rows, groups);
    }
}

Status key_window_keys(KeyWindow window, Type type, uint32_t first, uint32_t count, Arena *arena,
                       const Vector **keys) {
    void *values;
    Vector *vector;
    TRY_ALLOC(*keys = vector = vector_new(type, count, arena, &values));
    uint64_t start = window.origin + first;
    for (size_t i = 0; type_width(type) == 4 && i < count; i++) {
        ((uint32_t *)values)[i] = (uint32_t)(start + i);
    }
    for (size_t i = 0; type_width(type) == 8 && i < count; i++) {
        ((uint64_t *)values)[i] = start + i;
    }
    if (first == 0) {
        uint8_t *nulls;
        TRY_ALLOC(vector->nulls = nulls = ARENA_ZEROED(arena, uint8_t, count));
        nulls[0] = 1;
    }
    return STATUS_OK;
}
