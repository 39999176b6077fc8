#include "pruning.h"

enum { MILLIS_PER_SECOND = 1000 };

static void describe(const Statistics *self, uint32_t column, ColumnStatistics *known) {
    const Pruner *pruner = (const Pruner *)self;
    if (pruner->wanted->slots[column] >= 0) {
        *known = pruner->known[pruner->wanted->slots[column]];
    }
}

static Status may_contain(const Statistics *self, uint32_t column, const Value *values,
                          size_t count, bool *possible, UNUSED Error *error) {
    const Pruner *pruner = (const Pruner *)self;
    const Columns *columns = pruner->wanted->columns;
    *possible = false;
    for (size_t v = 0; v < count && !*possible; v++) {
        *possible = true;
        for (size_t i = 0; i < pruner->partition->count && *possible; i++) {
            const PartitionField *field = &pruner->spec->fields.items[i];
            if (field->source_id == columns->schema.items[column].id) {
                TRY(partition_may_hold(field, &columns->details.items[column].stored,
                                       &pruner->partition->items[i], values[v], pruner->arena,
                                       possible));
            }
        }
    }
    return STATUS_OK;
}

static Status judge(const Pruner *pruner, SkipMethod method, bool *ruled_out, Error *error) {
    Match match = MATCH_SOME;
    if (pruner->request->filter && (pruner->request->skip_methods & method)) {
        TRY(predicate_judge(pruner->request->filter, &pruner->statistics, &match, error));
    }
    *ruled_out = match == MATCH_NONE;
    return STATUS_OK;
}

static bool may_be_nan(const StoredType *type) {
    return type->kind == KIND_FLOAT || type->kind == KIND_DOUBLE;
}

Status prune_by_partition(Pruner *pruner, const PartitionRanges *partition, int64_t rows,
                          bool *ruled_out, Error *error) {
    const Columns *columns = pruner->wanted->columns;
    bool lacks_summary = rows == COUNT_UNKNOWN && !partition->count;
    if (partition->count != pruner->spec->fields.count && !lacks_summary) {
        return FAIL(error, STATUS_BAD_DATA, "a partition does not fit its spec");
    }
    pruner->statistics =
        (Statistics){.rows = rows, .describe = describe, .may_contain = may_contain};
    pruner->partition = partition;
    for (size_t i = 0; i < pruner->request->column_count; i++) {
        uint32_t column = pruner->request->columns[i];
        pruner->known[i] = (ColumnStatistics){
            .multivalued = columns->schema.items[column].multivalued,
            .null_count = COUNT_UNKNOWN,
            .nan_count = may_be_nan(&columns->details.items[column].stored) ? COUNT_UNKNOWN : 0};
    }
    for (size_t i = 0; i < partition->count; i++) {
        const PartitionField *field = &pruner->spec->fields.items[i];
        int32_t column = columns_find(columns, field->source_id);
        if (column >= 0 && pruner->wanted->slots[column] >= 0) {
            TRY(partition_describe(field, &columns->details.items[column].stored,
                                   &partition->items[i], rows, pruner->arena,
                                   &pruner->known[pruner->wanted->slots[column]]));
        }
    }
    return judge(pruner, SKIP_BY_PARTITION, ruled_out, error);
}

// Strings may be cut short, UUIDs and binaries sort otherwise than their text, a zero has two
// signs, and ORC rounds its timestamps' bounds to milliseconds.
static void add_bounds(const StoredType *type, const Metrics *metrics, bool is_orc,
                       ColumnStatistics *known) {
    Value min, max;
    if (!metrics->lower.data || !metrics->upper.data || type->kind > KIND_STRING || known->exact ||
        value_from_bytes(type, metrics->lower, NULL, &min) ||
        value_from_bytes(type, metrics->upper, NULL, &max)) {
        return;
    }
    if (is_orc && (type->kind == KIND_TIMESTAMP || type->kind == KIND_TIMESTAMP_NS)) {
        int64_t slack = type_ticks_per_second(type->type) / MILLIS_PER_SECOND;
        min.int64 = MAX(min.int64, INT64_MIN + slack) - slack;
        max.int64 = MIN(max.int64, INT64_MAX - slack) + slack;
    }
    bounds_narrow(known, type->type, min, max);
    known->exact = known->has_bounds && !is_orc && !may_be_nan(type) &&
                   value_compare(type->type, known->min, min) == 0 &&
                   value_compare(type->type, known->max, max) == 0 &&
                   (type->kind != KIND_STRING || str_equal(min.str, max.str));
}

Status prune_by_metrics(Pruner *pruner, const Entry *entry, const Metrics *metrics, bool *ruled_out,
                        Error *error) {
    const Columns *columns = pruner->wanted->columns;
    bool is_orc = str_is(entry->format, "orc");
    for (size_t i = 0; i < pruner->request->column_count; i++) {
        const Column *column = &columns->details.items[pruner->request->columns[i]];
        ColumnStatistics *known = &pruner->known[i];
        if (known->multivalued || column->stored.kind == KIND_JSON) {
            continue;
        }
        // Some writers leave out the rows in which a struct above is null.
        bool counts_every_row = !column->parent || metrics[i].values == entry->rows;
        if (known->null_count == COUNT_UNKNOWN && counts_every_row && metrics[i].nulls >= 0 &&
            metrics[i].nulls <= entry->rows) {
            known->null_count = metrics[i].nulls;
        }
        if (known->nan_count == COUNT_UNKNOWN && metrics[i].nans >= 0) {
            known->nan_count = metrics[i].nans;
        }
        if (known->null_count != entry->rows) {
            add_bounds(&column->stored, &metrics[i], is_orc, known);
        }
    }
    return judge(pruner, SKIP_BY_STATISTICS, ruled_out, error);
}
