// Division by a number that is known ahead of a loop, as a multiplication and a shift.
#pragma once

#include "base/compiler.h"

typedef struct {
    uint64_t magic;
    unsigned shift;
} Divider;

// The divisor is 2 to 2^63.
static inline Divider divider_of(uint64_t divisor) {
    unsigned bits = 64 - (unsigned)__builtin_clzll(divisor - 1);
    __uint128_t scale = (__uint128_t)1 << (63 + bits);
    return (Divider){(uint64_t)((scale + divisor - 1) / divisor), bits - 1};
}

// The dividend is at most 2^63.
static inline uint64_t divider_divide(Divider divider, uint64_t dividend) {
    return (uint64_t)((__uint128_t)dividend * divider.magic >> 64) >> divider.shift;
}

// The same where both are at most 2^31, in a form that vectorizes.
static inline uint32_t divider_divide_small(Divider divider, uint32_t dividend) {
    uint32_t magic = (uint32_t)((divider.magic + UINT32_MAX) >> 32);
    return (uint32_t)((uint64_t)dividend * magic >> 32) >> divider.shift;
}

// Rounds toward negative infinity.
static inline int64_t divider_floor(Divider divider, int64_t dividend) {
    uint64_t sign = (uint64_t)(dividend >> 63);
    return (int64_t)(divider_divide(divider, (uint64_t)dividend ^ sign) ^ sign);
}
