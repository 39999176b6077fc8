#include "tables/elasticsearch/groups.h"

#include <stddef.h>

#include "data/builder.h"
#include "data/convert.h"

// Keys and measures are named by their column's number.
typedef struct {
    Source source;
    Indices *indices;
    Summary summary;
    json_t *query;
    json_t *keys;
    json_t *measures;
} Groups;

typedef struct {
    Scan scan;
    const Groups *groups;
    json_t *after; // the key that the last page ended with
    bool is_done;
} GroupScan;

typedef struct {
    Split split;
    Reader reader;
    const Groups *groups;
    Arena arena;
    json_t *buckets;
    size_t first;
    size_t end;
} GroupPage;

// ---- Reading a page

// Minima, maxima and sums come as doubles, whatever their fields are.
static Status read_value(const json_t *json, Type type, Arena *arena, Value *value) {
    if (type_storage(type) == STORAGE_STR) {
        Str text;
        TRY(json_is_string(json) ? arena_copy_str(arena, json_str(json), &text) : STATUS_BAD_DATA);
        return value_parse(type, text, NULL, arena, value);
    }
    if (type == TYPE_BOOLEAN) {
        value->boolean = json_is_true(json) || json_integer_value(json);
        return STATUS_OK;
    }
    Value number = json_is_integer(json) ? (Value){.int64 = json_integer_value(json)}
                                         : (Value){.real = json_real_value(json)};
    return json_is_number(json) &&
                   value_convert_exactly(json_is_integer(json) ? TYPE_LONG : TYPE_DOUBLE, number,
                                         type == TYPE_DATE ? TYPE_LONG : type, value)
               ? STATUS_OK
               : STATUS_BAD_DATA;
}

static const json_t *find_value(const Groups *groups, const json_t *bucket, uint32_t column) {
    const char *name = groups->source.schema.items[column].name.data;
    if (column < groups->summary.keys.count) {
        return JSON_AT(bucket, "key", name);
    }
    MeasureKind kind = groups->summary.measures.items[column - groups->summary.keys.count].kind;
    if (kind == MEASURE_ROWS) {
        return json_object_get(bucket, "doc_count");
    }
    if (kind != MEASURE_SUM) {
        return JSON_AT(bucket, name, "value");
    }
    const json_t *totals = json_object_get(bucket, name);
    return json_integer_at(totals, "count", -1) ? json_object_get(totals, "sum") : json_null();
}

static GroupPage *page_of(Reader *reader) {
    return (GroupPage *)((char *)reader - offsetof(GroupPage, reader));
}

static Status load_column(Reader *self, uint32_t column, Selection selection, Arena *arena,
                          const Vector **vector, Error *error) {
    const GroupPage *page = page_of(self);
    Type type = page->groups->source.schema.items[column].type;
    VectorBuilder builder;
    TRY(builder_start(&builder, type, selection.count, arena));
    for (uint32_t i = 0; i < selection.count; i++) {
        const json_t *bucket =
            json_array_get(page->buckets, page->first + selection_row(selection, i));
        const json_t *json = find_value(page->groups, bucket, column);
        if (!json_is_null(json)) {
            Value value;
            Status status = read_value(json, type, arena, &value);
            TRY(status == STATUS_BAD_DATA
                    ? FAIL(error, STATUS_IO, "a group from the cluster lacks a %s", type_name(type))
                    : status);
            TRY(builder_add(&builder, value));
        }
        builder_end_row(&builder);
    }
    TRY_ALLOC(*vector = builder_finish(&builder));
    return STATUS_OK;
}

static Status next_batch(Reader *self, Batch *batch, UNUSED Error *error) {
    GroupPage *page = page_of(self);
    page->first = page->end;
    page->end = MIN(page->first + PAGE_ROWS, json_array_size(page->buckets));
    *batch =
        (Batch){.first_row = (int64_t)page->first, .rows = (uint32_t)(page->end - page->first)};
    return STATUS_OK;
}

static void close_reader(UNUSED Reader *self) {
}

static Status read_page(Split *self, UNUSED RowRange range, Reader **reader, UNUSED Error *error) {
    *reader = &((GroupPage *)self)->reader;
    return STATUS_OK;
}

static void close_page(Split *self) {
    arena_free(&((GroupPage *)self)->arena);
    memory_free(self);
}

// ---- Asking for pages

// Without keys, the whole reply is the one group.
static Status ask_for_totals(GroupScan *scan, GroupPage *page, Error *error) {
    const Groups *groups = scan->groups;
    Inquiry inquiry = {groups->query, json_object_size(groups->measures) ? groups->measures : NULL,
                       .counts = true};
    json_t *reply;
    int64_t total;
    TRY(indices_ask(groups->indices, inquiry, &page->arena, &reply, error));
    TRY(reply_total(reply, &total, error));
    json_t *answers = json_object_get(reply, "aggregations");
    TRY(json_keep(&page->arena, answers ? json_pack("[O]", answers) : json_pack("[{}]"),
                  &page->buckets));
    scan->is_done = true;
    return json_put(json_array_get(page->buckets, 0), "doc_count", json_integer(total));
}

static Status ask_for_groups(GroupScan *scan, GroupPage *page, Error *error) {
    const Groups *groups = scan->groups;
    Inquiry inquiry = {.query = groups->query};
    json_t *reply;
    TRY(json_keep(&page->arena,
                  json_pack("{s{s{sisOsO*}sO}}", "groups", "composite", "size", GROUPS_PER_PAGE,
                            "sources", groups->keys, "after", scan->after, "aggs",
                            groups->measures),
                  &inquiry.aggregations));
    TRY(indices_ask(groups->indices, inquiry, &page->arena, &reply, error));
    page->buckets = JSON_AT(reply, "aggregations", "groups", "buckets");
    json_t *after = JSON_AT(reply, "aggregations", "groups", "after_key");
    scan->is_done = json_array_size(page->buckets) < GROUPS_PER_PAGE;
    if (!json_is_array(page->buckets) ||
        (!scan->is_done && (!after || json_equal(after, scan->after)))) {
        return FAIL(error, STATUS_IO,
                    "the cluster's reply lacks its groups, or the next page's key");
    }
    json_decref(scan->after);
    scan->after = json_incref(after);
    return STATUS_OK;
}

static Status next_page(Scan *self, Split **split, Error *error) {
    GroupScan *scan = (GroupScan *)self;
    Budget *budget = scan->groups->indices->arena.budget;
    *split = NULL;
    if (scan->is_done) {
        return STATUS_OK;
    }
    GroupPage *page;
    TRY_ALLOC(page = memory_alloc(budget, sizeof *page));
    *page = (GroupPage){
        .split = {.statistics.rows = COUNT_UNKNOWN, .read = read_page, .close = close_page},
        .reader = {next_batch, load_column, close_reader},
        .groups = scan->groups,
        .arena.budget = budget};
    Status status =
        (scan->groups->summary.keys.count ? ask_for_groups : ask_for_totals)(scan, page, error);
    if (status) {
        close_page(&page->split);
        return status;
    }
    *split = &page->split;
    return STATUS_OK;
}

static void close_scan(Scan *self) {
    json_decref(((GroupScan *)self)->after);
    memory_free(self);
}

static Status open_scan(Source *self, UNUSED const ScanRequest *request, Scan **opened,
                        UNUSED Error *error) {
    const Groups *groups = (const Groups *)self;
    GroupScan *scan;
    TRY_ALLOC(scan = memory_alloc(groups->indices->arena.budget, sizeof *scan));
    *scan = (GroupScan){{.next_split = next_page, .close = close_scan}, .groups = groups};
    *opened = &scan->scan;
    return STATUS_OK;
}

// ---- The source

static Status add_column(Groups *groups, Type type, const char **name) {
    Arena *arena = &groups->indices->arena;
    TRY_ALLOC(*name = arena_printf(arena, "c%zu", groups->source.schema.count));
    return LIST_PUSH(arena, &groups->source.schema, (Field){.name = str_from(*name), .type = type});
}

static Status add_key(Groups *groups, SummaryKey key) {
    const IndexField *field = &groups->indices->mapping.fields.items[key.column];
    const char *name, *interval = NULL;
    TRY(add_column(groups, field->type, &name));
    if (key.step) {
        TRY_ALLOC(interval = arena_printf(&groups->indices->arena, "%" PRId64 "ms", key.step));
    }
    return json_push(groups->keys,
                     json_pack("{s{s{sssbss*}}}", name, key.step ? "date_histogram" : "terms",
                               "field", field->name, "missing_bucket", true, "fixed_interval",
                               interval));
}

static Status add_measure(Groups *groups, Measure measure) {
    static const char *const aggregations[] = {[MEASURE_COUNT] = "value_count",
                                               [MEASURE_SUM] = "stats",
                                               [MEASURE_MIN] = "min",
                                               [MEASURE_MAX] = "max"};
    const char *name;
    if (measure.kind == MEASURE_ROWS) {
        return add_column(groups, TYPE_LONG, &name);
    }
    const IndexField *field = &groups->indices->mapping.fields.items[measure.column];
    TRY(add_column(groups, measure.kind <= MEASURE_SUM ? TYPE_LONG : field->type, &name));
    return json_put(groups->measures, name,
                    json_pack("{s{ss}}", aggregations[measure.kind], "field", field->name));
}

Status groups_open(Indices *indices, const Summary *summary, json_t *query, Source **source) {
    Arena *arena = &indices->arena;
    Groups *groups;
    TRY_ALLOC(groups = ARENA_NEW(arena, Groups));
    *groups = (Groups){.source.scan = open_scan, .indices = indices, .query = query};
    TRY(LIST_APPEND(arena, &groups->summary.keys, &summary->keys));
    TRY(LIST_APPEND(arena, &groups->summary.measures, &summary->measures));
    TRY(json_keep(arena, json_array(), &groups->keys));
    TRY(json_keep(arena, json_object(), &groups->measures));
    for (size_t i = 0; i < summary->keys.count; i++) {
        TRY(add_key(groups, summary->keys.items[i]));
    }
    for (size_t i = 0; i < summary->measures.count; i++) {
        TRY(add_measure(groups, summary->measures.items[i]));
    }
    *source = &groups->source;
    return STATUS_OK;
}
