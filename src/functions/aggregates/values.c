// VALUES. The engine has removed the repeats, so a state is just a list.
#include "functions/aggregates/summaries.h"
#include "functions/aggregates/value_list.h"

static Status values_add(Accumulator *accumulator, GroupIds ids, const Vector *const *args) {
    ValueList *lists = accumulator->states;
    for (uint32_t row = 0; row < ids.rows; row++) {
        Cell cell = vector_cell(args[0], row);
        for (uint32_t i = 0; i < cell.count; i++) {
            TRY(value_list_add(&lists[group_of(ids, row)], accumulator->input, cell_value(cell, i),
                               accumulator->heap));
        }
    }
    return STATUS_OK;
}

static Status values_save(Accumulator *accumulator, Readout *readout, const Vector **partials) {
    return value_lists_read(accumulator->states, sizeof(ValueList), accumulator->input, readout,
                            partials);
}

static Status values_finish(Accumulator *accumulator, Readout *readout, const Vector **result) {
    TRY(value_lists_read(accumulator->states, sizeof(ValueList), readout->type, readout, result));
    return value_lists_sort(result, *result, false, readout->arena);
}

const Aggregate values_aggregate = {
    .state_size = sizeof(ValueList),
    .distinct = true,
    .partial_count = 1,
    .add = values_add,
    .merge = values_add,
    .save = values_save,
    .finish = values_finish,
};
