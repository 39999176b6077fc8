// AND, OR, NOT, IN and the tests for null.
#include "functions/kernel.h"
#include "functions/operators/membership.h"

static inline bool opposite(uint8_t value, uint8_t *result) {
    *result = !value;
    return true;
}

UNARY_KERNEL(invert, uint8_t, uint8_t, opposite, NULL)

VECTORIZED(void, test_for_null, (const Vector *vector, bool negate, uint8_t *restrict out),
           (vector, negate, out)) {
    size_t rows = vector->rows;
    const uint32_t *offsets = vector->offsets;
    const uint8_t *nulls = vector->nulls;
    if (offsets) {
        for (size_t row = 0; row < rows; row++) {
            out[row] = (offsets[row] == offsets[row + 1]) ^ negate;
        }
    } else if (nulls) {
        for (size_t row = 0; row < rows; row++) {
            out[row] = nulls[row] ^ negate;
        }
    } else {
        memset(out, negate, rows);
    }
}

static Status is_null(Call *call) {
    test_for_null(call->args[0], false, call->values);
    return STATUS_OK;
}

static Status is_not_null(Call *call) {
    test_for_null(call->args[0], true, call->values);
    return STATUS_OK;
}

enum { BOOLEAN = TYPE_BIT(TYPE_BOOLEAN) };

static const Function functions[] = {
    {
        .name = "and",
        .usage = "a AND b",
        .doc = "False if either is false; otherwise null if either is null.",
        SIGNATURES({{{BOOLEAN}, {BOOLEAN}}, .variadic = true, .returns = TYPE_BOOLEAN}),
        .input = TAKES_WHOLE_CELLS,
        .role = ROLE_AND,
    },
    {
        .name = "or",
        .usage = "a OR b",
        .doc = "True if either is true; otherwise null if either is null.",
        SIGNATURES({{{BOOLEAN}, {BOOLEAN}}, .variadic = true, .returns = TYPE_BOOLEAN}),
        .input = TAKES_WHOLE_CELLS,
        .role = ROLE_OR,
    },
    {
        .name = "not",
        .usage = "NOT a",
        .doc = "The opposite of a; null stays null.",
        SIGNATURES({{{BOOLEAN}}, .returns = TYPE_BOOLEAN, .kernel = invert}),
        .role = ROLE_NOT,
    },
    {
        .name = "in",
        .usage = "a IN (b, ...)",
        .doc = "Whether a equals an item of the list. With a null item, no match gives null.",
        SIGNATURES({{{TYPES_ANY, .unify = true}, {TYPES_ANY, .unify = true}},
                    .variadic = true,
                    .returns = TYPE_BOOLEAN}),
        .role = ROLE_IN,
        .bind = bind_membership,
    },
    {
        .name = "is null",
        .usage = "a IS NULL",
        .doc = "Whether a has no value.",
        SIGNATURES({{{TYPES_ANY}}, .returns = TYPE_BOOLEAN, .kernel = is_null}),
        .input = TAKES_WHOLE_CELLS,
        .role = ROLE_IS_NULL,
    },
    {
        .name = "is not null",
        .usage = "a IS NOT NULL",
        .doc = "Whether a has a value, or several.",
        SIGNATURES({{{TYPES_ANY}}, .returns = TYPE_BOOLEAN, .kernel = is_not_null}),
        .input = TAKES_WHOLE_CELLS,
        .role = ROLE_NOT_NULL,
    },
};

const FunctionFamily logical_operators = FUNCTION_FAMILY("Operators", functions);
