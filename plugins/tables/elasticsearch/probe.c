#include "tables/elasticsearch/probe.h"

#include <math.h>

typedef struct {
    char text[32];
} Label;

static Label label(const char *kind, uint32_t column) {
    Label name;
    (void)snprintf(name.text, sizeof name.text, "%s%u", kind, column);
    return name;
}

Status findings_add(Findings *findings, uint32_t column, Arena *arena, Finding **finding) {
    size_t i = 0;
    while (i < findings->fields.count && findings->fields.items[i].column != column) {
        i++;
    }
    TRY(i < findings->fields.count
            ? STATUS_OK
            : LIST_PUSH(arena, &findings->fields, (Finding){.column = column}));
    *finding = &findings->fields.items[i];
    return STATUS_OK;
}

static bool has_magnitude(const IndexField *field) {
    return type_in(field->type, TYPES_NUMERIC | TYPES_INSTANT);
}

static Status ask_about(const IndexField *field, const Finding *finding, json_t *aggregations) {
    uint32_t column = finding->column;
    TRY(json_put(aggregations, label("holders", column).text,
                 json_pack("{s{s{ss}}}", "filter", "exists", "field", field->name)));
    TRY(json_put(aggregations, label("values", column).text,
                 json_pack("{s{ss}}", has_magnitude(field) ? "stats" : "value_count", "field",
                           field->name)));
    return finding->counts_distinct ? json_put(aggregations, label("distinct", column).text,
                                               json_pack("{s{sssi}}", "cardinality", "field",
                                                         field->name, "precision_threshold", 100))
                                    : STATUS_OK;
}

static void read_finding(const IndexField *field, const json_t *answers, Finding *finding) {
    uint32_t column = finding->column;
    const json_t *values = json_object_get(answers, label("values", column).text);
    const json_t *count = json_object_get(values, has_magnitude(field) ? "count" : "value");
    const json_t *holders = JSON_AT(answers, label("holders", column).text, "doc_count");
    finding->values = json_number_value(count);
    finding->is_single = count && holders && finding->values == json_number_value(holders);
    double least = json_number_value(json_object_get(values, "min"));
    double most = json_number_value(json_object_get(values, "max"));
    finding->largest = MAX(fabs(least), fabs(most));
    finding->span = most - least;
    finding->distinct =
        json_number_value(JSON_AT(answers, label("distinct", column).text, "value"));
}

static Status probe_in(Indices *indices, json_t *query, Findings *findings, Arena *arena,
                       Error *error) {
    const IndexField *fields = indices->mapping.fields.items;
    Inquiry inquiry = {.query = query, .counts = true};
    json_t *reply;
    int64_t total;
    TRY(json_keep(arena, json_pack("{s{s{s{}}}}", "all", "filter", "match_all"),
                  &inquiry.aggregations));
    for (size_t i = 0; i < findings->fields.count; i++) {
        const Finding *finding = &findings->fields.items[i];
        TRY(ask_about(&fields[finding->column], finding, inquiry.aggregations));
    }
    TRY(indices_ask(indices, inquiry, arena, &reply, error));
    TRY(reply_total(reply, &total, error));
    findings->is_weighted =
        json_integer_at(JSON_AT(reply, "aggregations", "all"), "doc_count", -1) != total;
    for (size_t i = 0; i < findings->fields.count; i++) {
        Finding *finding = &findings->fields.items[i];
        read_finding(&fields[finding->column], json_object_get(reply, "aggregations"), finding);
        finding->is_single &= !findings->is_weighted;
    }
    return STATUS_OK;
}

Status probe_fields(Indices *indices, json_t *query, Findings *findings, Error *error) {
    Arena arena = {.budget = indices->arena.budget};
    Status status =
        findings->fields.count ? probe_in(indices, query, findings, &arena, error) : STATUS_OK;
    arena_free(&arena);
    return status;
}

// Takes over the query.
static Status finds_any(Indices *indices, json_t *query, bool *finds, Error *error) {
    Inquiry inquiry = {.counts = true};
    json_t *reply;
    int64_t total;
    TRY(json_keep(&indices->arena, query, &inquiry.query));
    TRY(indices_ask(indices, inquiry, &indices->arena, &reply, error));
    TRY(reply_total(reply, &total, error));
    *finds = total > 0;
    return STATUS_OK;
}

Status probe_missorted(Indices *indices, const ScanKey *keys, size_t count, bool *has_any,
                       Error *error) {
    *has_any = false;
    for (size_t i = 0; i < count && !*has_any; i++) {
        const IndexField *field = &indices->mapping.fields.items[keys[i].column];
        json_int_t most = field->type == TYPE_LONG ? INT64_MAX : INT32_MAX;
        json_int_t null = keys[i].descending == keys[i].nulls_first ? most : -most - 1;
        bool is_double = field->type == TYPE_DOUBLE;
        if (is_double ? i + 1 == count : !type_in(field->type, TYPES_NUMERIC) || field->narrowing) {
            continue;
        }
        *has_any = !field->is_searchable;
        if (field->is_searchable) {
            TRY(finds_any(indices,
                          is_double ? json_pack("{s{s{sfsf}}}", "range", field->name, "gte", -0.0,
                                                "lte", -0.0)
                                    : json_pack("{s{sI}}", "term", field->name, null),
                          has_any, error));
        }
    }
    return STATUS_OK;
}

Status probe_ignored(Indices *indices, const ColumnNumbers *columns, Error *error) {
    for (size_t i = 0; indices->mapping.lists_ignored && i < columns->count; i++) {
        IndexField *field = &indices->mapping.fields.items[columns->items[i]];
        bool has_ignored = true;
        if (field->is_plain && !field_is_exact(field)) {
            TRY(finds_any(indices, json_pack("{s{ss}}", "term", "_ignored", field->name),
                          &has_ignored, error));
        }
        field->ignore_above = has_ignored ? field->ignore_above : 0;
    }
    return STATUS_OK;
}
