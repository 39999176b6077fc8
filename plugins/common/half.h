// IEEE 754 half precision.
#pragma once

#include <math.h>

#include "base/compiler.h"

static inline double half_to_double(uint16_t half) {
    unsigned exponent = half >> 10 & 0x1F;
    unsigned fraction = half & 0x3FF;
    double magnitude = fraction * 0x1p-24;
    if (exponent == 0x1F) {
        magnitude = fraction ? NAN : INFINITY;
    } else if (exponent) {
        magnitude = (fraction + 0x400) * 0x1p-25 * (1U << exponent);
    }
    return half >> 15 ? -magnitude : magnitude;
}
