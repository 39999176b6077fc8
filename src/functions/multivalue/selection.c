// Multivalue functions that count, pick, reorder or join the values of a row.
#include "data/builder.h"
#include "functions/multivalue/cells.h"
#include "functions/strings/parameters.h"
#include "functions/strings/writer.h"

static void mark_empty_rows(Call *call) {
    const Vector *input = call->args[0];
    const uint32_t *offsets = input->offsets;
    uint8_t *restrict nulls = call->nulls;
    for (size_t row = 0, rows = call->rows; offsets && row < rows; row++) {
        nulls[row] = offsets[row] == offsets[row + 1];
    }
    if (input->nulls) {
        memcpy(nulls, input->nulls, call->rows);
    }
}

static Status mv_count(Call *call) {
    const uint32_t *offsets = call->args[0]->offsets;
    int32_t *restrict counts = call->values;
    mark_empty_rows(call);
    for (size_t row = 0, rows = call->rows; row < rows; row++) {
        counts[row] = offsets ? (int32_t)(offsets[row + 1] - offsets[row]) : 1;
    }
    return STATUS_OK;
}

typedef enum {
    PICK_FIRST,
    PICK_LAST,
    PICK_LEAST,
    PICK_GREATEST,
} Pick;

// For each value, the position of the least or greatest so far in its row. `leaders` comes with a 1
// where a row starts.
static ALWAYS_INLINE void track_extremes(Storage storage, const Vector *input, bool least,
                                         uint32_t *restrict leaders) {
    const void *values = input->values;
    uint64_t best_key = 0;
    for (uint32_t i = 0, best = 0, count = vector_value_count(input); i < count; i++) {
        uint64_t key = order_word(storage, values, i);
        bool leads = least ? value_precedes(storage, values, i, key, best, best_key)
                           : value_precedes(storage, values, best, best_key, i, key);
        uint64_t take = -(uint64_t)(leads | leaders[i]);
        best ^= (best ^ i) & (uint32_t)take;
        best_key ^= (best_key ^ key) & take;
        leaders[i] = best;
    }
}

// Changes the position of the last value of each row to that of its extreme.
static Status find_extremes(const Vector *input, bool least, Arena *arena, uint32_t *picked) {
    uint32_t *leaders;
    TRY_ALLOC(leaders = ARENA_ZEROED(arena, uint32_t, (size_t)vector_value_count(input) + 1));
    for (uint32_t row = 0, rows = input->rows; row < rows; row++) {
        leaders[input->offsets[row]] = true;
    }
    if (least) {
        WITH_STORAGE(type_storage(input->type), track_extremes, input, true, leaders);
    } else {
        WITH_STORAGE(type_storage(input->type), track_extremes, input, false, leaders);
    }
    for (uint32_t row = 0, rows = input->rows; row < rows; row++) {
        picked[row] = leaders[picked[row]];
    }
    return STATUS_OK;
}

// An empty row picks a neighbour's value, or padding, and is then made null.
static ALWAYS_INLINE Status pick(Call *call, Pick which) {
    const Vector *input = call->args[0];
    const uint32_t *offsets = input->offsets;
    if (!offsets) {
        return call_pass_through(call);
    }
    uint32_t *picked;
    TRY_ALLOC(picked = ARENA_ARRAY(call->arena, uint32_t, call->rows));
    if (which != PICK_FIRST) {
        for (size_t row = 0, rows = call->rows; row < rows; row++) {
            picked[row] = offsets[row + 1] - (offsets[row + 1] > 0);
        }
    }
    if (which == PICK_LEAST || which == PICK_GREATEST) {
        TRY(find_extremes(input, which == PICK_LEAST, call->arena, picked));
    }
    gather(call->values, input->values, type_width(input->type),
           which == PICK_FIRST ? offsets : picked, call->rows);
    mark_empty_rows(call);
    return STATUS_OK;
}

static Status mv_first(Call *call) {
    return pick(call, PICK_FIRST);
}

static Status mv_last(Call *call) {
    return pick(call, PICK_LAST);
}

static Status mv_min(Call *call) {
    return pick(call, PICK_LEAST);
}

static Status mv_max(Call *call) {
    return pick(call, PICK_GREATEST);
}

static Status sort_values(Call *call, bool descending) {
    Vector *sorted;
    TRY_ALLOC(call->result = sorted = cells_sorted(call->args[0], descending, call->arena));
    sorted->type = call->type;
    return STATUS_OK;
}

static Status sort_ascending(Call *call) {
    return sort_values(call, false);
}

static Status sort_descending(Call *call) {
    return sort_values(call, true);
}

static Status bind_sort(Binding *binding, Error *error) {
    Str order = STR("asc");
    if (binding->arg_count > 1 &&
        !(binding_string(binding, 1, &order) && (str_is(order, "asc") || str_is(order, "desc")))) {
        return FAIL_AT(error, binding->place, "the order of MV_SORT must be \"ASC\" or \"DESC\"");
    }
    binding->kernel = str_is(order, "asc") ? sort_ascending : sort_descending;
    binding->input_count = 1;
    return STATUS_OK;
}

// What lies from `start` to `end`, both included. They count from 0, or back from -1.
static Cell slice_of(Call *call, uint32_t row, Cell cell, int64_t start, int64_t end) {
    if (start > end) {
        call_fail(call, row, "the start offset is greater than the end offset");
    } else if (start < 0 && end >= 0) {
        call_fail(call, row, "the start and end offsets have different signs");
    }
    int64_t shift = start < 0 ? cell.count : 0;
    start = MAX(start + shift, 0);
    end = MIN(end + shift + 1, cell.count);
    bool empty = call->nulls[row] || start >= end;
    return (Cell){cell.owner, cell.first + (empty ? 0 : (uint32_t)start),
                  empty ? 0 : (uint32_t)(end - start)};
}

static Status mv_slice(Call *call) {
    VectorBuilder builder;
    TRY(builder_start(&builder, call->type, call->rows, call->arena));
    for (uint32_t row = 0; row < call->rows; row++) {
        Cell cell = vector_cell(call->args[0], row);
        Value start;
        Value end;
        if (cell.count && call_single_value(call, 1, row, &start) &&
            call_single_value(call, call->arg_count - 1, row, &end)) {
            TRY(builder_add_cell(&builder, slice_of(call, row, cell, start.int32, end.int32)));
        }
        builder_end_row(&builder);
    }
    TRY_ALLOC(call->result = builder_finish(&builder));
    return STATUS_OK;
}

enum { MAX_APPENDED_VALUES = 10000000 };

static Status mv_append(Call *call) {
    VectorBuilder builder;
    TRY(builder_start(&builder, call->type, call->rows, call->arena));
    TRY(builder_reserve(&builder, (size_t)vector_value_count(call->args[0]) +
                                      vector_value_count(call->args[1])));
    for (uint32_t row = 0; row < call->rows; row++) {
        Cell first = vector_cell(call->args[0], row);
        Cell second = vector_cell(call->args[1], row);
        if ((size_t)first.count + second.count > MAX_APPENDED_VALUES) {
            return FAIL(call->error, STATUS_BAD_QUERY,
                        "MV_APPEND would pass the limit of %d values in one row",
                        MAX_APPENDED_VALUES);
        }
        if (first.count && second.count) {
            TRY(builder_add_cell(&builder, first));
            TRY(builder_add_cell(&builder, second));
        }
        builder_end_row(&builder);
    }
    TRY_ALLOC(call->result = builder_finish(&builder));
    return STATUS_OK;
}

// Writes all the values, each with the delimiter after it; a row's result is a stretch of that.
static Status concat_at_once(Call *call, Str delimiter, size_t size) {
    const Str *texts = CALL_ARG(call, 0, Str);
    const uint32_t *offsets = call->args[0]->offsets;
    uint32_t count = offsets[call->rows];
    char *joined;
    uint32_t *starts;
    TRY_ALLOC(joined = arena_alloc(call->arena, size + COPY_STRIDE));
    TRY_ALLOC(starts = ARENA_ARRAY(call->arena, uint32_t, (size_t)count + 1));
    size_t at = 0;
    for (uint32_t i = 0; i < count; i++) {
        size_t length = texts[i].length;
        starts[i] = (uint32_t)at;
        padded_copy(joined + at, texts[i].data, length);
        padded_copy(joined + at + length, delimiter.data, delimiter.length);
        at += length + delimiter.length;
    }
    starts[count] = (uint32_t)at;
    Str *results = call->values;
    for (uint32_t row = 0, rows = call->rows; row < rows; row++) {
        uint32_t start = starts[offsets[row]];
        results[row] = (Str){joined + start, starts[offsets[row + 1]] - start - delimiter.length};
    }
    mark_empty_rows(call);
    return STATUS_OK;
}

static Status mv_concat(Call *call) {
    const Str *texts = CALL_ARG(call, 0, Str);
    Cell shared = vector_cell(call->args[1], 0);
    if (call_arg_is_constant(call, 1) && shared.count == 1) {
        Str delimiter = cell_value(shared, 0).str;
        if (!call->args[0]->offsets) {
            return call_pass_through(call);
        }
        size_t size = 0;
        for (uint32_t i = 0, count = vector_value_count(call->args[0]); i < count; i++) {
            size += texts[i].length + delimiter.length;
        }
        if (size <= MAX_STRING_BYTES) {
            return concat_at_once(call, delimiter, size);
        }
    }
    Str *results = call->values;
    TextWriter writer = text_writer(call);
    for (uint32_t row = 0; row < call->rows; row++) {
        Cell cell = vector_cell(call->args[0], row);
        Value delimiter;
        if (!cell.count || !call_single_value(call, 1, row, &delimiter)) {
            call->nulls[row] = 1;
            continue;
        }
        TRY(text_append(&writer, texts[cell.first]));
        for (uint32_t i = 1; i < cell.count; i++) {
            TRY(text_append(&writer, delimiter.str));
            TRY(text_append(&writer, texts[cell.first + i]));
        }
        results[row] = text_finish(&writer);
    }
    return STATUS_OK;
}

static Status zip_cells(Cell left, Cell right, Str delimiter, TextWriter *writer,
                        VectorBuilder *builder) {
    for (uint32_t i = 0; i < MAX(left.count, right.count); i++) {
        TRY(text_append(writer, i < left.count ? cell_value(left, i).str : STR_EMPTY));
        TRY(text_append(writer, i < MIN(left.count, right.count) ? delimiter : STR_EMPTY));
        TRY(text_append(writer, i < right.count ? cell_value(right, i).str : STR_EMPTY));
        TRY(builder_add(builder, (Value){.str = text_finish(writer)}));
    }
    return STATUS_OK;
}

static Status mv_zip(Call *call) {
    static const char comma[MEMORY_PADDING] = ",";
    VectorBuilder builder;
    TRY(builder_start(&builder, call->type, call->rows, call->arena));
    TextWriter writer = text_writer(call);
    for (uint32_t row = 0; row < call->rows; row++) {
        Value delimiter = {.str = {comma, 1}};
        if (call->arg_count == 2 || call_single_value(call, 2, row, &delimiter)) {
            TRY(zip_cells(vector_cell(call->args[0], row), vector_cell(call->args[1], row),
                          delimiter.str, &writer, &builder));
        }
        builder_end_row(&builder);
    }
    TRY_ALLOC(call->result = builder_finish(&builder));
    return STATUS_OK;
}

#define OF_ANY_VALUES(function) \
    SIGNATURES({.parameters = {VALUES_PARAMETER}, .kernel = (function)}), .input = TAKES_WHOLE_CELLS

static const Function functions[] = {
    {
        .name = "mv_append",
        .usage = "MV_APPEND(values, more)",
        .doc = "The values of both, in order; null if either is null.",
        SIGNATURES({.parameters = {UNIFIED_VALUES_PARAMETER, UNIFIED_VALUES_PARAMETER},
                    .kernel = mv_append}),
        .input = TAKES_WHOLE_CELLS,
        .yields = YIELDS_MANY,
    },
    {
        .name = "mv_concat",
        .usage = "MV_CONCAT(texts, delimiter)",
        .doc = "The values joined into one string.",
        SIGNATURES({.parameters = {STRING_PARAMETER, STRING_PARAMETER},
                    .returns = TYPE_KEYWORD,
                    .kernel = mv_concat}),
        .input = TAKES_WHOLE_CELLS,
    },
    {
        .name = "mv_count",
        .usage = "MV_COUNT(values)",
        .doc = "The number of values; null for none.",
        SIGNATURES({.parameters = {VALUES_PARAMETER}, .returns = TYPE_INTEGER, .kernel = mv_count}),
        .input = TAKES_WHOLE_CELLS,
    },
    {
        .name = "mv_first",
        .usage = "MV_FIRST(values)",
        .doc = "The first value.",
        OF_ANY_VALUES(mv_first),
    },
    {
        .name = "mv_last",
        .usage = "MV_LAST(values)",
        .doc = "The last value.",
        OF_ANY_VALUES(mv_last),
    },
    {
        .name = "mv_max",
        .usage = "MV_MAX(values)",
        .doc = "The greatest value.",
        OF_ANY_VALUES(mv_max),
    },
    {
        .name = "mv_min",
        .usage = "MV_MIN(values)",
        .doc = "The least value.",
        OF_ANY_VALUES(mv_min),
    },
    {
        .name = "mv_slice",
        .usage = "MV_SLICE(values, start[, end])",
        .doc = "The values from one offset to another, both included, from 0 or back from -1.",
        SIGNATURES({.parameters = {VALUES_PARAMETER, INTEGER_PARAMETER, OPTIONAL_INTEGER_PARAMETER},
                    .kernel = mv_slice}),
        .input = TAKES_WHOLE_CELLS,
        .yields = YIELDS_AS_ARGUMENTS,
    },
    {
        .name = "mv_sort",
        .usage = "MV_SORT(values[, order])",
        .doc = "The values in \"ASC\" or \"DESC\" order.",
        SIGNATURES({.parameters = {VALUES_PARAMETER,
                                   {.types = TYPES_STRING, .constant = true, .optional = true}},
                    .kernel = sort_ascending}),
        .input = TAKES_WHOLE_CELLS,
        .yields = YIELDS_AS_ARGUMENTS,
        .bind = bind_sort,
    },
    {
        .name = "mv_zip",
        .usage = "MV_ZIP(texts, texts[, delimiter])",
        .doc = "The values of both joined in pairs, by default with a comma.",
        SIGNATURES({.parameters = {STRING_PARAMETER,
                                   STRING_PARAMETER,
                                   {.types = TYPES_STRING, .optional = true}},
                    .returns = TYPE_KEYWORD,
                    .kernel = mv_zip}),
        .input = TAKES_WHOLE_CELLS,
        .yields = YIELDS_AS_ARGUMENTS,
    },
};

const FunctionFamily multivalue_selection_functions = FUNCTION_FAMILY("Multivalues", functions);
