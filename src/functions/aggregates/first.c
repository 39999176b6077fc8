// FIRST and LAST: the whole cell in the row with the least or greatest key. A row with a null key
// loses to any other. Among equal keys the least cell wins, with null last, so that the result does
// not depend on the order of rows.
#include "data/builder.h"
#include "data/order.h"
#include "functions/aggregates/summaries.h"
#include "functions/aggregates/value_list.h"

typedef struct {
    ValueList cell; // its capacity is in bytes, and covers the strings, which follow the values
    int64_t key;
    bool has_key;
} Pick;

static int compare_cells(Cell a, const ValueList *b) {
    Type type = a.owner->type;
    for (uint32_t i = 0; i < a.count && i < b->count; i++) {
        int order = value_compare(type, cell_value(a, i), values_get(type, b->values, i));
        if (order) {
            return order;
        }
    }
    return COMPARE(b->count, a.count);
}

// Reuses the room of the cell before, which may be replaced in every row.
static Status store_cell(ValueList *kept, Cell cell, Arena *heap) {
    Type type = cell.owner->type;
    bool are_strings = type_storage(type) == STORAGE_STR;
    size_t values_size = cell.count * type_width(type);
    size_t size = values_size;
    for (uint32_t i = 0; are_strings && i < cell.count; i++) {
        size += cell_value(cell, i).str.length;
    }
    if (size > kept->capacity) {
        size_t capacity = round_up(MAX(size, (size_t)kept->capacity * 2), sizeof(Value));
        TRY_ALLOC(kept->values = capacity <= UINT32_MAX ? arena_alloc(heap, capacity) : NULL);
        kept->capacity = (uint32_t)capacity;
    }
    kept->count = cell.count;
    size_t used = values_size;
    for (uint32_t i = 0; i < cell.count; i++) {
        Value value = cell_value(cell, i);
        if (are_strings) {
            value.str.data = memcpy((char *)kept->values + used, value.str.data, value.str.length);
            used += value.str.length;
        }
        values_set(type, kept->values, i, value);
    }
    return STATUS_OK;
}

static ALWAYS_INLINE Status pick_rows(Accumulator *accumulator, GroupIds ids,
                                      const Vector *const *args, bool greatest) {
    Pick *picks = accumulator->states;
    const Vector *keys;
    TRY_ALLOC(keys = order_values(args[1], greatest, accumulator->scratch));
    size_t width = type_width(keys->type);
    for (uint32_t i = 0; i < ids.rows; i++) {
        // Rows mostly come in time order, so the winner of a page is met first.
        uint32_t row = greatest ? ids.rows - 1 - i : i;
        Pick *pick = &picks[group_of(ids, row)];
        bool has_key = keys->type != TYPE_NULL && !(keys->nulls && keys->nulls[row]);
        int64_t key = !has_key     ? 0
                      : width == 4 ? ((const int32_t *)keys->values)[row]
                                   : ((const int64_t *)keys->values)[row];
        int lead = has_key != pick->has_key ? has_key - pick->has_key
                   : greatest               ? COMPARE(key, pick->key)
                                            : COMPARE(pick->key, key);
        if (lead < 0) {
            continue;
        }
        Cell cell = vector_cell(args[0], row);
        if (lead > 0 || compare_cells(cell, &pick->cell) < 0) {
            pick->key = key;
            pick->has_key = has_key;
            TRY(store_cell(&pick->cell, cell, accumulator->heap));
        }
    }
    return STATUS_OK;
}

static Status first_add(Accumulator *accumulator, GroupIds ids, const Vector *const *args) {
    return pick_rows(accumulator, ids, args, false);
}

static Status last_add(Accumulator *accumulator, GroupIds ids, const Vector *const *args) {
    return pick_rows(accumulator, ids, args, true);
}

static Status pick_save(Accumulator *accumulator, Readout *readout, const Vector **partials) {
    const Pick *picks = accumulator->states;
    TRY(value_lists_read(&picks->cell, sizeof *picks, accumulator->input, readout, &partials[0]));
    VectorBuilder keys;
    TRY(builder_start(&keys, TYPE_LONG, readout->count, readout->arena));
    for (uint32_t group = readout->first; group < readout->first + readout->count; group++) {
        if (picks[group].has_key) {
            TRY(builder_add(&keys, (Value){.int64 = picks[group].key}));
        }
        builder_end_row(&keys);
    }
    TRY_ALLOC(partials[1] = builder_finish(&keys));
    return STATUS_OK;
}

static Status pick_finish(Accumulator *accumulator, Readout *readout, const Vector **result) {
    const Pick *picks = accumulator->states;
    return value_lists_read(&picks->cell, sizeof *picks, readout->type, readout, result);
}

// A saved state is a row like any other.
#define PICK_AGGREGATE(add_rows)                                                                \
    {                                                                                           \
        .state_size = sizeof(Pick), .input_count = 2, .takes_whole_cells = true,                \
        .saves_multivalues = true, .partial_count = 2, .partial_types = {TYPE_NULL, TYPE_LONG}, \
        .add = (add_rows), .merge = (add_rows), .save = pick_save, .finish = pick_finish,       \
    }

const Aggregate first_aggregate = PICK_AGGREGATE(first_add);
const Aggregate last_aggregate = PICK_AGGREGATE(last_add);
