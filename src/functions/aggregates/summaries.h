// The aggregates of summaries.c's table, and the checks of their constants.
#pragma once

#include "functions/aggregate.h"

extern const Aggregate values_aggregate, top_aggregate, first_aggregate, last_aggregate,
    present_aggregate, absent_aggregate, quantile_aggregate, variance_aggregate, std_dev_aggregate,
    weighted_avg_aggregate;

Status top_bind(Binding *binding, Error *error);
Status sample_bind(Binding *binding, Error *error);
Status percentile_bind(Binding *binding, Error *error);
Status median_bind(Binding *binding, Error *error);
Status median_deviation_bind(Binding *binding, Error *error);
Status weighted_avg_bind(Binding *binding, Error *error);

// The one value of a constant argument; false if it is null or a multivalue.
static inline bool binding_single_value(const Binding *binding, size_t index, Value *value) {
    Cell cell = vector_cell(binding->constants[index], 0);
    *value = cell.count == 1 ? cell_value(cell, 0) : (Value){0};
    return cell.count == 1;
}
