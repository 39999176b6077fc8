// From a mark for each value to a mark for each row.
#include "functions/multivalue/any.h"

#include "functions/multivalue/cells.h"

Status call_any_value(Call *call, ValueTest test) {
    const Vector *input = call->args[0];
    uint8_t *results = call->values;
    uint32_t rows = call->rows;
    if (input->type == TYPE_NULL) {
        memset(results, 0, rows);
        return STATUS_OK;
    }
    if (!input->offsets) {
        TRY(test(call, results));
        for (uint32_t row = 0; input->nulls && row < rows; row++) {
            results[row] &= !input->nulls[row];
        }
        return STATUS_OK;
    }
    uint32_t count = vector_value_count(input);
    uint8_t *marks;
    uint32_t *marked_before;
    TRY_ALLOC(marks = arena_alloc(call->arena, count));
    TRY_ALLOC(marked_before = ARENA_ARRAY(call->arena, uint32_t, (size_t)count + 1));
    TRY(test(call, marks));
    marked_before[0] = 0;
    for (uint32_t i = 0, total = 0; i < count; i++) {
        total += marks[i];
        marked_before[i + 1] = total;
    }
    const uint32_t *offsets = input->offsets;
    for (uint32_t row = 0; row < rows; row++) {
        results[row] = marked_before[offsets[row + 1]] != marked_before[offsets[row]];
    }
    return STATUS_OK;
}

static ALWAYS_INLINE void mark_equal(Storage storage, const Vector *input, Value wanted,
                                     uint8_t *restrict marks) {
    uint64_t print = value_print(storage, &wanted, 0);
    for (uint32_t i = 0, count = vector_value_count(input); i < count; i++) {
        marks[i] =
            value_print(storage, input->values, i) == print &&
            (storage != STORAGE_STR || str_equal(((const Str *)input->values)[i], wanted.str));
    }
}

Status mark_equal_values(Call *call, uint8_t *marks) {
    const Vector *input = call->args[0];
    WITH_STORAGE(type_storage(input->type), mark_equal, input, *(const Value *)call->bound, marks);
    return STATUS_OK;
}
