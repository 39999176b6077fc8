// == != < <= > >= and =~. Doubles compare as IEEE 754 says: of NaN, only != is true.
#include <utf8proc.h>

#include "base/calendar.h"
#include "base/utf8.h"
#include "data/order.h"
#include "functions/kernel.h"

// Instantiates X(..., role, name, operator) for each comparison.
#define FOR_EACH_COMPARISON(X, ...)                 \
    X(__VA_ARGS__, ROLE_EQUAL, equal, ==)           \
    X(__VA_ARGS__, ROLE_NOT_EQUAL, not_equal, !=)   \
    X(__VA_ARGS__, ROLE_LESS, less, <)              \
    X(__VA_ARGS__, ROLE_LESS_EQUAL, less_equal, <=) \
    X(__VA_ARGS__, ROLE_GREATER, greater, >)        \
    X(__VA_ARGS__, ROLE_GREATER_EQUAL, greater_equal, >=)

typedef struct {
    Role role;
    bool has_constant; // on the right, and not passed to the kernel
    Value constant;
} Comparison;

// ---- Numbers

#define COMPARE_ROWS(left, right, role, name, operator) \
    case role:                                          \
        for (size_t row = 0; row < rows; row++) {       \
            out[row] = (left) operator(right);          \
        }                                               \
        break;

#define COMPARISON_SWITCH(role, left, right)           \
    switch (role) {                                    \
        FOR_EACH_COMPARISON(COMPARE_ROWS, left, right) \
    default:                                           \
        break;                                         \
    }

#define COMPARISON_KERNEL(storage, suffix, T)                                                     \
    VECTORIZED(void, compare_arrays_##suffix,                                                     \
               (Role role, const T *a, const T *b, size_t rows, uint8_t *restrict out),           \
               (role, a, b, rows, out)){                                                          \
        COMPARISON_SWITCH(role, a[row], b[row])} VECTORIZED(void, compare_constant_##suffix,      \
                                                            (Role role, const T *a, T b,          \
                                                             size_t rows, uint8_t *restrict out), \
                                                            (role, a, b, rows, out)) {            \
        COMPARISON_SWITCH(role, a[row], b)                                                        \
    }                                                                                             \
    static Status compare_##suffix(Call *call) {                                                  \
        const Comparison *test = call->bound;                                                     \
        const T *a = CALL_ARG(call, 0, T);                                                        \
        if (test->has_constant) {                                                                 \
            T b;                                                                                  \
            memcpy(&b, &test->constant, sizeof b);                                                \
            compare_constant_##suffix(test->role, a, b, call->rows, call->values);                \
        } else {                                                                                  \
            compare_arrays_##suffix(test->role, a, CALL_ARG(call, 1, T), call->rows,              \
                                    call->values);                                                \
        }                                                                                         \
        return STATUS_OK;                                                                         \
    }

FOR_EACH_SCALAR_STORAGE(COMPARISON_KERNEL)

// Bit 0, 1 or 2 says whether the comparison holds when the left side is less, equal or greater.
static unsigned accepted_orders(Role role) {
#define ACCEPTED(unused, role, name, sign) [role] = (0 sign 1) | (1 sign 1) << 1 | (2 sign 1) << 2,
    static const uint8_t accepted[] = {FOR_EACH_COMPARISON(ACCEPTED, 0)};
    return accepted[role];
}

static inline __int128_t widen(const Vector *vector, uint32_t row, int64_t scale) {
    Value value = values_get(vector->type, vector->values, row);
    return vector->type == TYPE_UNSIGNED_LONG ? (__int128_t)value.uint64
           : vector->type == TYPE_INTEGER     ? (__int128_t)value.int32
                                              : (__int128_t)value.int64 * scale;
}

static int64_t nanos_per_tick(Type type) {
    return type_in(type, TYPES_INSTANT) ? NANOS_PER_SECOND / type_ticks_per_second(type) : 1;
}

// Signed with unsigned, or dates in two units: neither type holds all values of the other.
static Status compare_mixed(Call *call) {
    unsigned accepted = accepted_orders(((const Comparison *)call->bound)->role);
    Vector a = *call->args[0];
    Vector b = *call->args[1];
    int64_t scale_a = nanos_per_tick(a.type);
    int64_t scale_b = nanos_per_tick(b.type);
    uint8_t *out = call->values;
    for (uint32_t row = 0, rows = call->rows; row < rows; row++) {
        __int128_t left = widen(&a, row, scale_a);
        __int128_t right = widen(&b, row, scale_b);
        out[row] = accepted >> (COMPARE(left, right) + 1) & 1;
    }
    return STATUS_OK;
}

// ---- Strings

VECTORIZED(void, mark_empty, (const Str *texts, size_t rows, bool negate, uint8_t *restrict out),
           (texts, rows, negate, out)) {
    for (size_t row = 0; row < rows; row++) {
        out[row] = (texts[row].length == 0) != negate;
    }
}

// Length and first word decide without a branch; only a long match reads on.
static void equal_to_constant(const Str *texts, size_t rows, Str wanted, bool negate,
                              uint8_t *restrict out) {
    uint64_t mask = wanted.length >= 8 ? UINT64_MAX : ((uint64_t)1 << wanted.length * 8) - 1;
    uint64_t head = load_u64(wanted.data) & mask;
    for (size_t row = 0; row < rows; row++) {
        Str text = texts[row];
        bool equal = (text.length == wanted.length) & ((load_u64(text.data) & mask) == head);
        if (wanted.length > 8 && equal) {
            equal =
                load_u64(text.data + text.length - 8) == load_u64(wanted.data + text.length - 8) &&
                (wanted.length <= 16 || str_equal(text, wanted));
        }
        out[row] = equal != negate;
    }
}

static Status compare_strings(Call *call) {
    const Comparison *test = call->bound;
    const Str *a = CALL_ARG(call, 0, Str);
    const Str *b = test->has_constant ? &test->constant.str : CALL_ARG(call, 1, Str);
    size_t step = !test->has_constant;
    size_t rows = call->rows;
    uint8_t *out = call->values;
    bool negate = test->role == ROLE_NOT_EQUAL;
    if (test->role != ROLE_EQUAL && !negate) {
        unsigned accepted = accepted_orders(test->role);
        for (size_t row = 0; row < rows; row++) {
            out[row] = accepted >> (order_strings(a[row], b[row * step]) + 1) & 1;
        }
    } else if (test->has_constant && b->length == 0) {
        mark_empty(a, rows, negate, out);
    } else if (test->has_constant) {
        equal_to_constant(a, rows, *b, negate, out);
    } else {
        for (size_t row = 0; row < rows; row++) {
            out[row] =
                (a[row].length == b[row].length && order_strings(a[row], b[row]) == 0) != negate;
        }
    }
    return STATUS_OK;
}

static inline uint32_t next_folded(Str text, size_t *offset) {
    uint32_t code = utf8_next(text, offset);
    return code < 0x80 ? code | (uint32_t)(code - 'A' < 26) << 5
                       : (uint32_t)utf8proc_tolower(utf8proc_toupper((int32_t)code));
}

static Status equal_ignoring_case(Call *call) {
    uint8_t *out = call->values;
    for (uint32_t row = 0; row < call->rows; row++) {
        Str a = CALL_ARG(call, 0, Str)[row];
        Str b = CALL_ARG(call, 1, Str)[row];
        size_t i = 0;
        size_t j = 0;
        bool equal = true;
        while (equal && i < a.length && j < b.length) {
            equal = next_folded(a, &i) == next_folded(b, &j);
        }
        out[row] = equal && i == a.length && j == b.length;
    }
    return STATUS_OK;
}

// ---- Table

static Status bind_comparison(Binding *binding, UNUSED Error *error) {
#define BY_STORAGE(storage, suffix, T) [storage] = compare_##suffix,
    static const Kernel kernels[] = {[STORAGE_STR] = compare_strings,
                                     FOR_EACH_SCALAR_STORAGE(BY_STORAGE)};
    Comparison test = {.role = binding->function->role};
    bool alike = binding->types[0] == binding->types[1];
    binding->kernel = alike ? kernels[type_storage(binding->types[0])] : compare_mixed;
    if (alike && binding->constants[1]) {
        test.has_constant = true;
        test.constant = binding_value(binding, 1);
        binding->input_count = 1;
    }
    return binding_keep(binding, &test, sizeof test);
}

enum {
    WHOLE = TYPE_BIT(TYPE_INTEGER) | TYPE_BIT(TYPE_LONG),
    UNSIGNED = TYPE_BIT(TYPE_UNSIGNED_LONG),
};

static const Signature comparable[] = {
    {{{UNSIGNED}, {WHOLE}}, .returns = TYPE_BOOLEAN},
    {{{WHOLE}, {UNSIGNED}}, .returns = TYPE_BOOLEAN},
    {{{TYPES_INSTANT}, {TYPES_INSTANT}}, .returns = TYPE_BOOLEAN},
    {{{TYPES_ANY, .unify = true}, {TYPES_ANY, .unify = true}}, .returns = TYPE_BOOLEAN},
};

#define COMPARISON(symbol, its_role, text)                                                    \
    {                                                                                         \
        .name = (symbol), .usage = "a " symbol " b", .doc = (text), .signatures = comparable, \
        .signature_count = COUNT_OF(comparable), .role = (its_role), .bind = bind_comparison, \
    }

static const Function functions[] = {
    COMPARISON("==", ROLE_EQUAL, "Whether a equals b."),
    COMPARISON("!=", ROLE_NOT_EQUAL, "Whether a differs from b."),
    COMPARISON("<", ROLE_LESS, "Whether a is less than b."),
    COMPARISON("<=", ROLE_LESS_EQUAL, "Whether a is at most b."),
    COMPARISON(">", ROLE_GREATER, "Whether a is greater than b."),
    COMPARISON(">=", ROLE_GREATER_EQUAL, "Whether a is at least b."),
    {
        .name = "=~",
        .usage = "a =~ b",
        .doc = "Whether two strings are equal, ignoring case.",
        SIGNATURES({{{TYPES_STRING}, {TYPES_STRING}},
                    .returns = TYPE_BOOLEAN,
                    .kernel = equal_ignoring_case}),
    },
};

const FunctionFamily comparison_operators = FUNCTION_FAMILY("Operators", functions);
