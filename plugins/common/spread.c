// Spreads dense values over rows, without a branch for each.
#include "common/spread.h"

static ALWAYS_INLINE void spread_items(const char *dense, size_t width, const uint8_t *nulls,
                                       size_t rows, char *values) {
    for (size_t row = 0, next = 0; row < rows; row++) {
        memcpy(values + row * width, dense + next * width, width);
        next += nulls[row] ^ 1;
    }
}

// A null is an empty string where the previous one ends.
static void spread_strings(const Str *dense, const uint8_t *nulls, size_t rows, Str *values) {
    const char *end = dense->data;
    for (size_t row = 0, next = 0; row < rows; row++) {
        values[row] = nulls[row] ? (Str){end, 0} : dense[next];
        end = values[row].data + values[row].length;
        next += nulls[row] ^ 1;
    }
}

const void *spread_values(Type type, const void *dense, const uint8_t *nulls, uint32_t rows,
                          Arena *arena) {
    void *values = arena_alloc(arena, rows * type_width(type));
    if (!values) {
        return NULL;
    }
    switch (type_width(type)) {
    case 1:
        for (size_t row = 0, next = 0; row < rows; row++) {
            uint8_t present = nulls[row] ^ 1;
            ((uint8_t *)values)[row] = ((const uint8_t *)dense)[next] & present;
            next += present;
        }
        break;
    case 4:
        spread_items(dense, 4, nulls, rows, values);
        break;
    case 8:
        spread_items(dense, 8, nulls, rows, values);
        break;
    default:
        spread_strings(dense, nulls, rows, values);
    }
    return values;
}

const uint32_t *spread_codes(const uint32_t *dense, uint32_t null_code, const uint8_t *nulls,
                             uint32_t rows, Arena *arena) {
    uint32_t *codes = ARENA_ARRAY(arena, uint32_t, rows);
    for (size_t row = 0, next = 0; codes && row < rows; row++) {
        uint32_t is_null = 0U - nulls[row];
        codes[row] = (dense[next] & ~is_null) | (null_code & is_null);
        next += nulls[row] ^ 1;
    }
    return codes;
}
