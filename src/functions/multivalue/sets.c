// Multivalue functions that treat a row's values as a set. Results keep the order of first sight.
#include "base/hash.h"
#include "base/search.h"
#include "data/builder.h"
#include "functions/kernel.h"
#include "functions/multivalue/any.h"
#include "functions/multivalue/cells.h"

enum { LARGEST_UNHASHED_SET = 12, LOOK_BACK = 8, MOST_PASSES = 4 };

// Small sets are searched from end to end; larger ones through `slots`.
typedef struct {
    Type type;
    Arena *arena;
    Value *members;
    uint32_t count;
    size_t capacity;
    uint32_t *slots;  // positions among the members, plus one
    size_t slot_mask; // 0 while the slots are not in use
} ValueSet;

static Status set_clear(ValueSet *set, size_t most) {
    if (most >= set->capacity) {
        set->capacity = 2 * most + LARGEST_UNHASHED_SET;
        TRY_ALLOC(set->members = ARENA_ARRAY(set->arena, Value, set->capacity));
        TRY_ALLOC(set->slots = ARENA_ARRAY(set->arena, uint32_t, 4 * set->capacity));
    }
    set->count = 0;
    set->slot_mask = 0;
    if (most > LARGEST_UNHASHED_SET) {
        set->slot_mask = SIZE_MAX >> __builtin_clzll(2 * most);
        memset(set->slots, 0, (set->slot_mask + 1) * sizeof(uint32_t));
    }
    return STATUS_OK;
}

static inline bool are_equal(Storage storage, Value a, Value b) {
    return storage == STORAGE_STR
               ? a.str.length == b.str.length && padded_equal(a.str.data, b.str.data, a.str.length)
               : value_print(storage, &a, 0) == value_print(storage, &b, 0);
}

// Whether the value was there. If not, and `adding`, it is now.
static inline bool set_probe(ValueSet *set, Value value, bool adding) {
    Storage storage = type_storage(set->type);
    if (set->slot_mask) {
        size_t at = storage == STORAGE_STR ? hash_str(value.str)
                                           : hash_word(value_print(storage, &value, 0));
        for (; set->slots[at & set->slot_mask]; at++) {
            if (are_equal(storage, set->members[set->slots[at & set->slot_mask] - 1], value)) {
                return true;
            }
        }
        set->slots[at & set->slot_mask] = adding ? set->count + 1 : 0;
    } else {
        for (uint32_t i = 0; i < set->count; i++) {
            if (are_equal(storage, set->members[i], value)) {
                return true;
            }
        }
    }
    if (adding) {
        set->members[set->count++] = value;
    }
    return false;
}

// Makes the set that of an argument's row. A constant is read once.
static Status set_load(ValueSet *set, const Call *call, size_t index, uint32_t row) {
    if (row && call_arg_is_constant(call, index)) {
        return STATUS_OK;
    }
    Cell cell = vector_cell(call->args[index], row);
    TRY(set_clear(set, cell.count));
    for (uint32_t i = 0; i < cell.count; i++) {
        set_probe(set, cell_value(cell, i), true);
    }
    return STATUS_OK;
}

static ValueSet set_for(const Call *call) {
    return (ValueSet){.type = call->args[0]->type, .arena = call->arena};
}

// Adds the values not `seen` before; with a `filter`, only those whose being in it is as `wanted`.
static Status add_distinct(VectorBuilder *builder, Cell cell, ValueSet *seen, ValueSet *filter,
                           bool wanted) {
    for (uint32_t i = 0; i < cell.count; i++) {
        Value value = cell_value(cell, i);
        if ((!filter || set_probe(filter, value, false) == wanted) &&
            !set_probe(seen, value, true)) {
            TRY(builder_add(builder, value));
        }
    }
    return STATUS_OK;
}

static Status mv_union(Call *call) {
    ValueSet seen = set_for(call);
    VectorBuilder builder;
    TRY(builder_start(&builder, call->type, call->rows, call->arena));
    for (uint32_t row = 0; row < call->rows; row++) {
        Cell first = vector_cell(call->args[0], row);
        Cell second = vector_cell(call->args[1], row);
        TRY(set_clear(&seen, (size_t)first.count + second.count));
        TRY(add_distinct(&builder, first, &seen, NULL, true));
        TRY(add_distinct(&builder, second, &seen, NULL, true));
        builder_end_row(&builder);
    }
    TRY_ALLOC(call->result = builder_finish(&builder));
    return STATUS_OK;
}

static ALWAYS_INLINE void print_values(Storage storage, const Vector *input, const uint32_t *rows,
                                       uint32_t *restrict prints) {
    for (uint32_t i = 0, count = vector_value_count(input); i < count; i++) {
        prints[i] =
            (uint32_t)(value_print(storage, input->values, i) * 0x9E3779B97F4A7C15 >> 32) + rows[i];
    }
}

// Marks the values that are surely the first of their kind in their rows. `prints` has LOOK_BACK
// more before it.
VECTORIZED(void, mark_novel,
           (const uint32_t *prints, const uint32_t *rows, size_t count, uint8_t *restrict marks),
           (prints, rows, count, marks)) {
    for (size_t i = 0; i < count; i++) {
        uint32_t repeats = 0;
        for (size_t back = 1; back < LOOK_BACK; back++) {
            repeats |= prints[i] == *(prints + i - back);
        }
        marks[i] = !repeats;
    }
    for (size_t i = LOOK_BACK; i < count; i++) {
        marks[i] &= rows[i] != rows[i - LOOK_BACK];
    }
}

// Only the rows that may have repeats go through a set.
static Status mv_dedupe(Call *call) {
    const Vector *input = call->args[0];
    if (!input->offsets) {
        return call_pass_through(call);
    }
    uint32_t count = vector_value_count(input);
    const uint32_t *rows;
    uint32_t *prints;
    uint8_t *marks;
    TRY_ALLOC(rows = cells_value_rows(input, call->arena));
    TRY_ALLOC(prints = ARENA_ZEROED(call->arena, uint32_t, (size_t)count + LOOK_BACK));
    TRY_ALLOC(marks = arena_alloc(call->arena, count));
    WITH_STORAGE(type_storage(input->type), print_values, input, rows, prints + LOOK_BACK);
    mark_novel(prints + LOOK_BACK, rows, count, marks);
    ValueSet seen = set_for(call);
    for (uint8_t *doubt = marks; (doubt = memchr(doubt, 0, (size_t)(marks + count - doubt)));) {
        Cell cell = vector_cell(input, rows[doubt - marks]);
        TRY(set_clear(&seen, cell.count));
        for (uint32_t i = 0; i < cell.count; i++) {
            marks[cell.first + i] = !set_probe(&seen, cell_value(cell, i), true);
        }
        doubt = marks + cell.first + cell.count;
    }
    TRY_ALLOC(call->result = cells_keep(input, marks, call->type, call->arena));
    if (call->type == TYPE_BOOLEAN) {
        // Elasticsearch puts false first.
        TRY_ALLOC(call->result = cells_sorted(call->result, false, call->arena));
    }
    return STATUS_OK;
}

static Status filter_values(Call *call, bool shared) {
    ValueSet seen = set_for(call);
    ValueSet others = set_for(call);
    VectorBuilder builder;
    TRY(builder_start(&builder, call->type, call->rows, call->arena));
    for (uint32_t row = 0; row < call->rows; row++) {
        Cell cell = vector_cell(call->args[0], row);
        TRY(set_load(&others, call, 1, row));
        TRY(set_clear(&seen, cell.count));
        TRY(!shared && !others.count ? builder_add_cell(&builder, cell)
                                     : add_distinct(&builder, cell, &seen, &others, shared));
        builder_end_row(&builder);
    }
    TRY_ALLOC(call->result = builder_finish(&builder));
    return STATUS_OK;
}

static Status mv_intersection(Call *call) {
    return filter_values(call, true);
}

static Status mv_difference(Call *call) {
    return filter_values(call, false);
}

// One pass over the first argument for each of a few constants.
static Status test_constants(Call *call, Cell constants, bool all) {
    uint8_t *results = call->values;
    uint8_t *found;
    TRY_ALLOC(found = arena_alloc(call->arena, call->rows));
    memset(results, all, call->rows);
    for (uint32_t i = 0; i < constants.count; i++) {
        Value constant = cell_value(constants, i);
        Call inner = *call;
        inner.bound = &constant;
        inner.values = found;
        TRY(call_any_value(&inner, mark_equal_values));
        for (uint32_t row = 0, rows = call->rows; row < rows; row++) {
            results[row] = all ? results[row] & found[row] : results[row] | found[row];
        }
    }
    return STATUS_OK;
}

// Whether the first argument holds all, or any, of the second's values.
static Status test_overlap(Call *call, bool all) {
    Cell constants = vector_cell(call->args[1], 0);
    if (call_arg_is_constant(call, 1) && constants.count <= MOST_PASSES) {
        return test_constants(call, constants, all);
    }
    ValueSet sought = set_for(call);
    ValueSet found = set_for(call);
    uint8_t *results = call->values;
    for (uint32_t row = 0; row < call->rows; row++) {
        Cell cell = vector_cell(call->args[0], row);
        TRY(set_load(&sought, call, 1, row));
        TRY(set_clear(&found, MIN(cell.count, sought.count)));
        uint32_t needed = all ? sought.count : 1;
        for (uint32_t i = 0; i < cell.count && found.count < needed; i++) {
            if (set_probe(&sought, cell_value(cell, i), false)) {
                set_probe(&found, cell_value(cell, i), true);
            }
        }
        results[row] = found.count == needed;
    }
    return STATUS_OK;
}

static Status mv_contains(Call *call) {
    return test_overlap(call, true);
}

static Status mv_intersects(Call *call) {
    return test_overlap(call, false);
}

typedef struct {
    bool lower;
    bool upper;
} Inclusion;

static Status bind_range(Binding *binding, Error *error) {
    Inclusion included = {true, true};
    TRY(options_bool(&binding->options, "include_lower", &included.lower, error));
    TRY(options_bool(&binding->options, "include_upper", &included.upper, error));
    return binding_keep(binding, &included, sizeof included);
}

static Status mv_in_range(Call *call) {
    const Inclusion *included = call->bound;
    Type type = call->args[0]->type;
    uint8_t *results = call->values;
    for (uint32_t row = 0; row < call->rows; row++) {
        Cell cell = vector_cell(call->args[0], row);
        Cell lower = vector_cell(call->args[1], row);
        Cell upper = vector_cell(call->args[2], row);
        bool inside = false;
        for (uint32_t i = 0; lower.count == 1 && upper.count == 1 && i < cell.count && !inside;
             i++) {
            inside =
                value_compare(type, cell_value(lower, 0), cell_value(cell, i)) < included->lower &&
                value_compare(type, cell_value(cell, i), cell_value(upper, 0)) < included->upper;
        }
        results[row] = inside;
    }
    return STATUS_OK;
}

#define OF_TWO_SETS(type, function)                                                 \
    SIGNATURES({.parameters = {UNIFIED_VALUES_PARAMETER, UNIFIED_VALUES_PARAMETER}, \
                .returns = (type),                                                  \
                .kernel = (function)}),                                             \
        .input = TAKES_WHOLE_CELLS

static const Function functions[] = {
    {
        .name = "mv_contains",
        .usage = "MV_CONTAINS(values, wanted)",
        .doc = "Whether the first holds every value of the second; null is the empty set.",
        OF_TWO_SETS(TYPE_BOOLEAN, mv_contains),
    },
    {
        .name = "mv_dedupe",
        .usage = "MV_DEDUPE(values)",
        .doc = "The values without repeats.",
        SIGNATURES({.parameters = {VALUES_PARAMETER}, .kernel = mv_dedupe}),
        .input = TAKES_WHOLE_CELLS,
        .yields = YIELDS_AS_ARGUMENTS,
    },
    {
        .name = "mv_difference",
        .usage = "MV_DIFFERENCE(values, unwanted)",
        .doc = "The distinct values of the first that the second lacks.",
        OF_TWO_SETS(TYPE_NULL, mv_difference),
        .yields = YIELDS_AS_ARGUMENTS,
    },
    {
        .name = "mv_in_range",
        .usage = "MV_IN_RANGE(values, lower, upper[, options])",
        .doc = "Whether any value lies between the bounds; false for null.",
        SIGNATURES({.parameters = {UNIFIED_VALUES_PARAMETER, UNIFIED_VALUES_PARAMETER,
                                   UNIFIED_VALUES_PARAMETER},
                    .returns = TYPE_BOOLEAN,
                    .kernel = mv_in_range}),
        .options = (const char *const[]){"include_lower", "include_upper", NULL},
        .input = TAKES_WHOLE_CELLS,
        .bind = bind_range,
    },
    {
        .name = "mv_intersection",
        .usage = "MV_INTERSECTION(values, others)",
        .doc = "The distinct values that both hold.",
        OF_TWO_SETS(TYPE_NULL, mv_intersection),
        .yields = YIELDS_AS_ARGUMENTS,
    },
    {
        .name = "mv_intersects",
        .usage = "MV_INTERSECTS(values, others)",
        .doc = "Whether they share a value; null is the empty set.",
        OF_TWO_SETS(TYPE_BOOLEAN, mv_intersects),
    },
    {
        .name = "mv_union",
        .usage = "MV_UNION(values, others)",
        .doc = "The distinct values that either holds; null is the empty set.",
        OF_TWO_SETS(TYPE_NULL, mv_union),
        .yields = YIELDS_MANY,
    },
};

const FunctionFamily multivalue_set_functions = FUNCTION_FAMILY("Multivalues", functions);
