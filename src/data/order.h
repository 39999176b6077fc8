// Puts rows in the order of SORT.
#pragma once

#include "data/vector.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

// A multivalue sorts by its least value when ascending, and by its greatest when descending.
typedef struct {
    uint32_t column; // a position among the vectors that are given with it
    bool descending;
    bool nulls_first;
} OrderKey;

typedef struct {
    const OrderKey *keys;
    size_t count;
} Ordering;

// By the first column alone.
#define ASCENDING ((Ordering){&(const OrderKey){.column = 0}, 1})

// The first `limit` rows in order, of columns of any form. Ties keep their order. Takes linear
// time, and is fastest while 24 bytes a row fit in a core's cache.
MUST_USE Status order_rows(Ordering ordering, const Vector *const *columns, uint32_t rows,
                           uint64_t limit, Arena *arena, Selection *order);

// Negative when row `a_row` of `a` comes before row `b_row` of `b`, and zero for a tie.
int order_compare(Ordering ordering, const Vector *const *a, uint32_t a_row, const Vector *const *b,
                  uint32_t b_row);

// The value that a cell, which is not null, sorts by.
Value order_value(Cell cell, bool descending);

// A flat vector of the value that each row sorts by. NULL when memory runs out.
MUST_USE const Vector *order_values(const Vector *vector, bool descending, Arena *arena);

// Doubles as integers that order as compare_doubles() does.
static inline int64_t order_double(double value) {
    double canonical = value != value ? __builtin_nan("") : value + 0.0;
    int64_t bits = (int64_t)load_u64(&canonical);
    return bits ^ (bits >> 63 & INT64_MAX);
}

static inline double double_from_order(int64_t ordered) {
    return (Value){.int64 = ordered ^ (ordered >> 63 & INT64_MAX)}.real;
}

// The 8 bytes of a vector's string from `depth` on, padded with zeros, as an integer that orders as
// they do.
static inline uint64_t order_string(Str text, size_t depth) {
    size_t start = MIN(depth, text.length);
    // Arithmetic, because a compiler would turn MIN(left, 8) into a branch that mispredicts.
    size_t left = text.length - start;
    uint64_t past_end = UINT64_MAX >> left * 8 % 64 & -(uint64_t)(left < 8);
    return __builtin_bswap64(load_u64(text.data + start)) & ~past_end;
}

// -1, 0 or 1, for strings of a vector. URLs and paths share long prefixes, so the first difference
// among as many bytes as the padding has is found without a branch.
static inline int order_strings(Str a, Str b) {
#ifdef __SSE2__
    uint64_t equal = 0;
    for (size_t at = 0; at < MEMORY_PADDING; at += 16) {
        __m128i same = _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)(a.data + at)),
                                      _mm_loadu_si128((const __m128i *)(b.data + at)));
        equal |= (uint64_t)_mm_movemask_epi8(same) << at;
    }
    size_t first = ~equal ? (size_t)__builtin_ctzll(~equal) : SIZE_MAX;
    if (first < MIN(a.length, b.length)) {
        return COMPARE((uint8_t)a.data[first], (uint8_t)b.data[first]);
    }
#endif
    int order = str_compare(a, b);
    return COMPARE(order, 0);
}

// Whether two strings that share their first `depth` bytes are equal. Quick for short ones.
static ALWAYS_INLINE bool order_rest_is_equal(Str a, Str b, size_t depth) {
    bool equal = (a.length == b.length) & (order_string(a, depth) == order_string(b, depth));
    for (depth += 8; equal && depth < a.length; depth += 8) {
        equal = order_string(a, depth) == order_string(b, depth);
    }
    return equal;
}

// An integer that orders as a value does; for a string, as its first 8 bytes do.
static ALWAYS_INLINE uint64_t order_word(Storage storage, const void *values, size_t index) {
    const uint64_t sign_bit = (uint64_t)1 << 63;
    switch (storage) {
    case STORAGE_BOOL:
        return ((const uint8_t *)values)[index];
    case STORAGE_INT32:
        return (uint64_t)((const int32_t *)values)[index] ^ sign_bit;
    case STORAGE_INT64:
        return ((const uint64_t *)values)[index] ^ sign_bit;
    case STORAGE_UINT64:
        return ((const uint64_t *)values)[index];
    case STORAGE_DOUBLE:
        return (uint64_t)order_double(((const double *)values)[index]) ^ sign_bit;
    default:
        return order_string(((const Str *)values)[index], 0);
    }
}
