// Run-time choice between AVX2 and portable code. ESQLAKE_SIMD=off forces the portable path.
#pragma once

#include "base/compiler.h"

extern bool cpu_avx2_enabled;

static inline bool cpu_has_avx2(void) {
    return cpu_avx2_enabled;
}

// Code with intrinsics stands inside `#if CPU_X86`, in a TARGET_AVX2 function that is called only
// when cpu_has_avx2().
#if defined(__x86_64__)
#define CPU_X86 1
#define TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt,pclmul")))
#else
#define CPU_X86 0
#define TARGET_AVX2
#endif

// Defines a static function whose plain C body is compiled once for each path:
//     VECTORIZED(void, negate, (int *values, size_t count), (values, count)) { ... }
#define VECTORIZED(Result, name, parameters, arguments)                            \
    static ALWAYS_INLINE Result name##_portable parameters;                        \
    TARGET_AVX2 static Result name##_avx2 parameters {                             \
        return name##_portable arguments;                                          \
    }                                                                              \
    static Result name parameters {                                                \
        return cpu_has_avx2() ? name##_avx2 arguments : name##_portable arguments; \
    }                                                                              \
    static ALWAYS_INLINE Result name##_portable parameters
