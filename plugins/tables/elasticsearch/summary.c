#include "tables/elasticsearch/summary.h"

#include "tables/elasticsearch/groups.h"
#include "tables/elasticsearch/probe.h"

// A cluster aggregates in doubles.
#define EXACT_BELOW 0x1p53

// Each page of groups takes a pass over the documents, so past this many a scan is cheaper.
enum { MOST_GROUPS = 15 * GROUPS_PER_PAGE };

static const IndexField *field_at(const Indices *indices, uint32_t column) {
    return &indices->mapping.fields.items[column];
}

static Status list_tested(const Predicate *filter, Arena *arena, ColumnNumbers *columns) {
    for (size_t i = 0; i < filter->child_count; i++) {
        TRY(list_tested(&filter->children[i], arena, columns));
    }
    return filter->child_count || !filter->kind ? STATUS_OK
                                                : columns_add(columns, filter->column, arena);
}

static Status list_columns(const Summary *summary, Arena *arena, ColumnNumbers *columns) {
    for (size_t i = 0; i < summary->keys.count; i++) {
        TRY(columns_add(columns, summary->keys.items[i].column, arena));
    }
    for (size_t i = 0; i < summary->measures.count; i++) {
        const Measure *measure = &summary->measures.items[i];
        TRY(measure->kind == MEASURE_ROWS ? STATUS_OK
                                          : columns_add(columns, measure->column, arena));
    }
    return STATUS_OK;
}

static bool mapping_allows(const Indices *indices, const Summary *summary,
                           const ColumnNumbers *columns) {
    for (size_t i = 0; i < columns->count; i++) {
        const IndexField *field = field_at(indices, columns->items[i]);
        if (!field_is_exact(field) || !field->has_doc_values || field->type == TYPE_DATE_NANOS) {
            return false;
        }
    }
    for (size_t i = 0; i < summary->measures.count; i++) {
        const Measure *measure = &summary->measures.items[i];
        if (measure->kind >= MEASURE_SUM && !type_in(field_at(indices, measure->column)->type,
                                                     TYPES_SIGNED | TYPE_BIT(TYPE_DATE))) {
            return false;
        }
    }
    return true;
}

static Status list_questions(const Summary *summary, const ColumnNumbers *columns, Arena *arena,
                             Findings *findings) {
    Finding *finding;
    for (size_t i = 0; i < columns->count; i++) {
        TRY(findings_add(findings, columns->items[i], arena, &finding));
    }
    for (size_t i = 0; i < summary->keys.count; i++) {
        TRY(findings_add(findings, summary->keys.items[i].column, arena, &finding));
        finding->counts_distinct = !summary->keys.items[i].step;
    }
    return STATUS_OK;
}

static const Finding *finding_of(const Findings *findings, uint32_t column) {
    const Finding *finding = findings->fields.items;
    while (finding->column != column) {
        finding++;
    }
    return finding;
}

// ES|QL compares no multivalue, and counts the repeats that the doc values of a keyword lack. It
// puts a row in each of its groups once, as the cluster does for keywords.
static bool data_allows(const Indices *indices, const Summary *summary,
                        const ColumnNumbers *compared, const Findings *findings) {
    bool allows = !findings->is_weighted;
    for (size_t i = 0; i < compared->count; i++) {
        allows &= finding_of(findings, compared->items[i])->is_single;
    }
    double groups = 1, values = 0;
    for (size_t i = 0; i < summary->keys.count; i++) {
        uint32_t column = summary->keys.items[i].column;
        const Finding *key = finding_of(findings, column);
        const Field *planned = &indices->source.schema.items[column];
        allows &= key->is_single || (planned->type == TYPE_KEYWORD && planned->multivalued);
        int64_t step = summary->keys.items[i].step;
        groups *= 1 + (step ? key->span / (double)step : key->distinct);
        values = MAX(values, key->values);
    }
    for (size_t i = 0; i < summary->measures.count; i++) {
        const Measure *measure = &summary->measures.items[i];
        if (measure->kind == MEASURE_ROWS) {
            continue;
        }
        const Finding *input = finding_of(findings, measure->column);
        Type type = field_at(indices, measure->column)->type;
        double largest = input->largest * (measure->kind == MEASURE_SUM ? input->values : 1);
        allows &= measure->kind == MEASURE_COUNT
                      ? input->is_single || type_storage(type) != STORAGE_STR
                      : type == TYPE_DOUBLE || largest < EXACT_BELOW;
    }
    return allows && MIN(groups, values) <= MOST_GROUPS;
}

Status summary_open(Source *source, const Summary *summary, Source **result, Error *error) {
    Indices *indices = (Indices *)source;
    Arena *arena = &indices->arena;
    ColumnNumbers columns = {0}, touched = {0};
    Translation filter;
    if (!indices->mapping.shard_count || indices->portions.count) {
        return STATUS_OK;
    }
    TRY(list_columns(summary, arena, &columns));
    TRY(LIST_APPEND(arena, &touched, &columns));
    TRY(summary->filter ? list_tested(summary->filter, arena, &touched) : STATUS_OK);
    TRY(probe_ignored(indices, &touched, error));
    TRY(query_from_filter(&indices->mapping, summary->filter, arena, &filter));
    if (!filter.is_exact || !mapping_allows(indices, summary, &columns)) {
        return STATUS_OK;
    }
    for (size_t i = 0; i < filter.compared.count; i++) {
        if (!field_at(indices, filter.compared.items[i])->has_doc_values) {
            return STATUS_OK;
        }
        TRY(columns_add(&columns, filter.compared.items[i], arena));
    }
    Findings findings = {0};
    TRY(list_questions(summary, &columns, arena, &findings));
    TRY(probe_fields(indices, filter.query, &findings, error));
    return data_allows(indices, summary, &filter.compared, &findings)
               ? groups_open(indices, summary, filter.query, result)
               : STATUS_OK;
}
