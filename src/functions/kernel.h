// Kernels made from a step: an inline function that computes one row, and says whether it could.
//
// The loop runs on every row, nulls too, without a branch, so that it vectorizes. Only a page with
// a failure is gone through again to find it.
#pragma once

#include "base/cpu.h"
#include "functions/function.h"

// `bool step(In value, Out *result)`. `problem` is the warning, an expression of `a`.
#define UNARY_KERNEL(name, In, Out, step, problem)                                     \
    VECTORIZED(bool, name##_rows, (const In *in, size_t rows, Out *restrict out),      \
               (in, rows, out)) {                                                      \
        unsigned failed = 0;                                                           \
        for (size_t row = 0; row < rows; row++) {                                      \
            failed |= !step(in[row], &out[row]);                                       \
        }                                                                              \
        return !failed;                                                                \
    }                                                                                  \
    static Status name(Call *call) {                                                   \
        if (UNLIKELY(!name##_rows(CALL_ARG(call, 0, In), call->rows, call->values))) { \
            FOR_EACH_ROW (call, row) {                                                 \
                In a = CALL_ARG(call, 0, In)[row];                                     \
                if (!step(a, (Out *)call->values + row)) {                             \
                    call_fail(call, row, problem);                                     \
                }                                                                      \
            }                                                                          \
        }                                                                              \
        return STATUS_OK;                                                              \
    }

// `bool step(A a, B b, Out *result)`. `problem` is an expression of `a` and `b`.
#define BINARY_KERNEL(name, A, B, Out, step, problem)                                       \
    VECTORIZED(bool, name##_rows, (const A *a, const B *b, size_t rows, Out *restrict out), \
               (a, b, rows, out)) {                                                         \
        unsigned failed = 0;                                                                \
        for (size_t row = 0; row < rows; row++) {                                           \
            failed |= !step(a[row], b[row], &out[row]);                                     \
        }                                                                                   \
        return !failed;                                                                     \
    }                                                                                       \
    static Status name(Call *call) {                                                        \
        const A *left = CALL_ARG(call, 0, A);                                               \
        const B *right = CALL_ARG(call, 1, B);                                              \
        if (UNLIKELY(!name##_rows(left, right, call->rows, call->values))) {                \
            FOR_EACH_ROW (call, row) {                                                      \
                A a = left[row];                                                            \
                B b = right[row];                                                           \
                if (!step(a, b, (Out *)call->values + row)) {                               \
                    call_fail(call, row, problem);                                          \
                }                                                                           \
            }                                                                               \
        }                                                                                   \
        return STATUS_OK;                                                                   \
    }

// The result is the first argument, which has the result's storage.
static inline Status copy_first_argument(Call *call) {
    memcpy(call->values, call->args[0]->values, call->rows * type_width(call->type));
    return STATUS_OK;
}

// Copies `size` bytes to be the binding's `bound`.
MUST_USE static inline Status binding_keep(Binding *binding, const void *object, size_t size) {
    TRY_ALLOC(binding->bound = arena_copy(binding->arena, object, size));
    return STATUS_OK;
}
