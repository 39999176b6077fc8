#include "functions/apply.h"

#include "base/cpu.h"
#include "data/builder.h"

const char MULTIVALUE_PROBLEM[] = "single-value function encountered multi-value";

VECTORIZED(void, add_nulls, (uint8_t *restrict nulls, const uint8_t *restrict more, uint32_t rows),
           (nulls, more, rows)) {
    for (uint32_t row = 0; row < rows; row++) {
        nulls[row] |= more[row];
    }
}

// Gives the slots of nulls the harmless values that a vector promises.
static void clear_null_slots(Type type, void *values, const uint8_t *nulls, uint32_t rows) {
    if (type_storage(type) == STORAGE_BOOL) {
        uint8_t *booleans = values;
        for (uint32_t row = 0; row < rows; row++) {
            booleans[row] &= nulls[row] ^ 1;
            booleans[row] &= 1;
        }
    } else if (type_storage(type) == STORAGE_STR) {
        for (const uint8_t *at = nulls; (at = memchr(at, 1, (size_t)(nulls + rows - at))); at++) {
            ((Str *)values)[at - nulls] = STR_EMPTY;
        }
    }
}

// One value a row, with the rows that have none or several marked null in the call.
static Status single_values(Call *call, const Vector *flat, const Vector **single) {
    void *values;
    TRY_ALLOC(*single = vector_new(flat->type, call->rows, call->arena, &values));
    Value harmless = harmless_value(flat->type);
    for (uint32_t row = 0; row < call->rows; row++) {
        Cell cell = vector_cell(flat, row);
        if (cell.count > 1) {
            call_fail(call, row, MULTIVALUE_PROBLEM);
        }
        call->nulls[row] |= cell.count == 0;
        values_set(flat->type, values, row, cell.count ? cell_value(cell, 0) : harmless);
    }
    return STATUS_OK;
}

static Status run_kernel(bool whole_cells, Kernel kernel, Call *call) {
    const Vector **args;
    Vector *result;
    TRY_ALLOC(args = ARENA_ARRAY(call->arena, const Vector *, call->arg_count));
    TRY_ALLOC(call->nulls = ARENA_ZEROED(call->arena, uint8_t, call->rows));
    TRY_ALLOC(result = vector_new(call->type, call->rows, call->arena, &call->values));
    call->constant_args = 0;
    for (size_t i = 0; i < call->arg_count; i++) {
        if (i < 64 && call->args[i]->form == VECTOR_CONSTANT) {
            call->constant_args |= (uint64_t)1 << i;
        }
        TRY_ALLOC(args[i] = vector_flatten(call->args[i], call->arena));
        if (!whole_cells && args[i]->offsets) {
            TRY(single_values(call, args[i], &args[i]));
        } else if (!whole_cells && args[i]->nulls) {
            add_nulls(call->nulls, args[i]->nulls, call->rows);
        }
    }
    call->args = args;
    call->result = NULL;
    if (!memchr(call->nulls, 0, call->rows)) {
        TRY_ALLOC(call->result = vector_constant(call->type, NULL, call->rows, call->arena));
        return STATUS_OK;
    }
    TRY(kernel(call));
    if (!call->result) {
        if (memchr(call->nulls, 1, call->rows)) {
            result->nulls = call->nulls;
            clear_null_slots(call->type, call->values, call->nulls, call->rows);
        }
        call->result = result;
    }
    return STATUS_OK;
}

// The same call on other rows: `replaced` stands for argument `index`, and the other arguments are
// taken from `sources`.
static Status derive_call(const Call *call, size_t index, const Vector *replaced, Selection sources,
                          Call *derived) {
    const Vector **args;
    TRY_ALLOC(args = ARENA_ARRAY(call->arena, const Vector *, call->arg_count));
    for (size_t i = 0; i < call->arg_count; i++) {
        TRY_ALLOC(args[i] =
                      i == index ? replaced : vector_take(call->args[i], sources, call->arena));
    }
    *derived = *call;
    derived->args = args;
    derived->rows = sources.count;
    return STATUS_OK;
}

static Status run_on_each_value(Kernel kernel, Call *call) {
    const Vector *flat;
    const Vector *values;
    Selection sources;
    Call inner;
    TRY_ALLOC(flat = vector_flatten(call->args[0], call->arena));
    TRY_ALLOC(values = vector_expand(flat, false, call->arena, &sources));
    TRY(derive_call(call, 0, values, sources, &inner));
    TRY(run_kernel(false, kernel, &inner));
    call->problem = inner.problem;

    const Vector *mapped = inner.result;
    if (mapped->form == VECTOR_FLAT && !mapped->nulls && !mapped->offsets) {
        Vector *result;
        TRY_ALLOC(call->result = result = ARENA_NEW(call->arena, Vector));
        *result = (Vector){.type = call->type,
                           .rows = call->rows,
                           .values = mapped->values,
                           .offsets = flat->offsets};
        return STATUS_OK;
    }
    VectorBuilder builder;
    TRY(builder_start(&builder, call->type, call->rows, call->arena));
    for (uint32_t row = 0; row < call->rows; row++) {
        for (uint32_t i = flat->offsets[row]; i < flat->offsets[row + 1]; i++) {
            TRY(builder_add_cell(&builder, vector_cell(mapped, i)));
        }
        builder_end_row(&builder);
    }
    TRY_ALLOC(call->result = builder_finish(&builder));
    return STATUS_OK;
}

// A constant or a dictionary may repeat a long multivalue in every row.
static bool is_too_long_to_flatten(const Call *call) {
    enum { MOST_VALUES = 256 * 1024 };
    size_t values = 0;
    for (size_t i = 0; i < call->arg_count && call->rows > 1; i++) {
        const Vector *arg = call->args[i];
        const uint32_t *offsets = vector_owner(arg)->offsets;
        if (offsets && arg->form == VECTOR_CONSTANT) {
            values += (size_t)(offsets[1] - offsets[0]) * call->rows;
        }
        for (uint32_t row = 0; offsets && arg->form == VECTOR_DICTIONARY && row < call->rows;
             row++) {
            values += offsets[arg->codes[row] + 1] - offsets[arg->codes[row]];
        }
    }
    return values > MOST_VALUES;
}

static Status run_on_rows(InputMode input, Kernel kernel, Call *call);

// Works in `scratch`, and copies only the result to the call's arena.
static Status run_on_part(InputMode input, Kernel kernel, Call *call, uint32_t first,
                          uint32_t count, Arena *scratch, const Vector **result) {
    TRY(context_check(call->session->context));
    const Vector **args;
    Call part = *call;
    TRY_ALLOC(part.args = args = ARENA_ARRAY(scratch, const Vector *, call->arg_count));
    for (size_t i = 0; i < call->arg_count; i++) {
        TRY_ALLOC(args[i] = vector_slice(call->args[i], first, count, scratch));
    }
    part.arena = scratch;
    part.rows = count;
    TRY(run_on_rows(input, kernel, &part));
    if (part.problem && !call->problem) {
        TRY_ALLOC(call->problem = arena_c_string(call->arena, str_from(part.problem)));
    }
    TRY_ALLOC(*result = vector_copy(part.result, call->arena));
    return STATUS_OK;
}

static Status run_in_parts(InputMode input, Kernel kernel, Call *call) {
    enum { PARTS = 16 };
    const Vector *results[PARTS];
    size_t count = 0;
    uint32_t step = (call->rows + PARTS - 1) / PARTS;
    Arena scratch = {.budget = call->arena->budget};
    Status status = STATUS_OK;
    for (uint32_t first = 0; !status && first < call->rows; first += step) {
        arena_reset(&scratch);
        status = run_on_part(input, kernel, call, first, MIN(step, call->rows - first), &scratch,
                             &results[count++]);
    }
    arena_free(&scratch);
    TRY(status);
    TRY_ALLOC(call->result = vector_concat(results, count, call->arena));
    return STATUS_OK;
}

static Status run_on_rows(InputMode input, Kernel kernel, Call *call) {
    if (is_too_long_to_flatten(call)) {
        return run_in_parts(input, kernel, call);
    }
    if (input == TAKES_EACH_VALUE && vector_owner(call->args[0])->offsets) {
        return run_on_each_value(kernel, call);
    }
    return run_kernel(input == TAKES_WHOLE_CELLS, kernel, call);
}

static Status run_once(InputMode input, Kernel kernel, Call *call) {
    Call inner;
    TRY(derive_call(call, SIZE_MAX, NULL, (Selection){NULL, 1}, &inner));
    TRY(run_on_rows(input, kernel, &inner));
    call->problem = inner.problem;
    TRY_ALLOC(call->result = vector_repeat(inner.result, call->rows, call->arena));
    return STATUS_OK;
}

// For the small dictionaries that kernels make; the evaluator sees to those of columns.
static Status run_on_entries(InputMode input, Kernel kernel, size_t index, Call *call) {
    const Vector *coded = call->args[index];
    const Vector *entries = coded->dictionary;
    Call inner;
    TRY(derive_call(call, index, entries, (Selection){NULL, entries->rows}, &inner));
    Status status = run_on_rows(input, kernel, &inner);
    if (status == STATUS_BAD_DATA || status == STATUS_BAD_QUERY || (!status && inner.problem)) {
        // Only the rows can tell whether the entry that failed is in use.
        return run_on_rows(input, kernel, call);
    }
    TRY(status);
    TRY_ALLOC(entries = vector_flatten(inner.result, call->arena));
    TRY_ALLOC(call->result = vector_dictionary(entries, coded->codes, call->rows, call->arena));
    return STATUS_OK;
}

Status function_apply(InputMode input, Kernel kernel, Call *call) {
    TRY(context_check(call->session->context));
    size_t varying_count = 0;
    size_t varying = 0;
    for (size_t i = 0; i < call->arg_count; i++) {
        if (call->args[i]->form != VECTOR_CONSTANT) {
            varying_count++;
            varying = i;
        }
    }
    if (varying_count == 0) {
        return run_once(input, kernel, call);
    }
    const Vector *arg = call->args[varying];
    if (varying_count == 1 && arg->form == VECTOR_DICTIONARY &&
        arg->dictionary->rows <= call->rows / 4) {
        return run_on_entries(input, kernel, varying, call);
    }
    return run_on_rows(input, kernel, call);
}
