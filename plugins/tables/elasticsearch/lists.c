#include "tables/elasticsearch/lists.h"

#include <fnmatch.h>

#include "tables/elasticsearch/hits.h"
#include "tables/elasticsearch/probe.h"
#include "tables/elasticsearch/scan.h"

enum { SAMPLED_DOCUMENTS = 200, LEAST_ROWS_REPLAYED = 20000, REPLAYED_PER_ROW_WANTED = 10 };

static void note_lists(Indices *indices, const Hits *hits, const ColumnNumbers *columns) {
    for (size_t i = 0; i < columns->count; i++) {
        Field *field = &indices->source.schema.items[columns->items[i]];
        field->multivalued = field->multivalued || hits_have_list(hits, columns->items[i]);
    }
}

// ---- Settling

// A column with doc values that has an array just where this one does; or the count of all.
static uint32_t find_witness(const Indices *indices, uint32_t column) {
    const IndexField *fields = indices->mapping.fields.items;
    for (uint32_t i = column;
         i < indices->mapped_count &&
         str_starts_with(str_from(fields[i].name), str_from(fields[column].name));
         i++) {
        if (fields[i].has_doc_values && fields[i].is_plain &&
            strcmp(fields[i].path, fields[column].path) == 0) {
            return i;
        }
    }
    return (uint32_t)indices->mapped_count;
}

// Leaves in the retrieval the columns that the cluster cannot tell about.
static Status settle_by_probe(Indices *indices, Retrieval *retrieval, Arena *arena, Error *error) {
    ColumnNumbers asked = retrieval->columns;
    Findings findings = {0};
    Finding *finding;
    retrieval->columns = (ColumnNumbers){0};
    for (size_t i = 0; i < asked.count; i++) {
        uint32_t witness = find_witness(indices, asked.items[i]);
        TRY(witness < indices->mapped_count
                ? findings_add(&findings, witness, arena, &finding)
                : LIST_PUSH(arena, &retrieval->columns, asked.items[i]));
    }
    TRY(probe_fields(indices, retrieval->query, &findings, error));
    for (size_t i = 0; i < asked.count; i++) {
        uint32_t witness = find_witness(indices, asked.items[i]);
        if (witness < indices->mapped_count && findings.is_weighted) {
            TRY(LIST_PUSH(arena, &retrieval->columns, asked.items[i]));
        } else if (witness < indices->mapped_count) {
            TRY(findings_add(&findings, witness, arena, &finding));
            indices->source.schema.items[asked.items[i]].multivalued = !finding->is_single;
        }
    }
    return STATUS_OK;
}

static Status settle_by_reading(Indices *indices, const Retrieval *retrieval, Error *error) {
    Scan *scan;
    TRY(scan_open(indices, retrieval, NULL, &scan, error));
    Status status;
    for (Split *split; !(status = scan->next_split(scan, &split, error)) && split;) {
        note_lists(indices, (const Hits *)split, &retrieval->columns);
        split->close(split);
    }
    scan->close(scan);
    return status;
}

// Only what the last scan read is looked into. Any other field becomes a list, which is never
// wrong.
static Status choose_retrieval(Indices *indices, Arena *arena, Retrieval *retrieval) {
    Schema *schema = &indices->source.schema;
    const Retrieval *last = indices->last_scan;
    *retrieval = last ? *last : (Retrieval){.limit = COUNT_UNKNOWN};
    retrieval->columns = (ColumnNumbers){0};
    TRY(last ? STATUS_OK : json_keep(arena, json_pack("{s{}}", "match_all"), &retrieval->query));
    for (uint32_t column = 0, next = 0; column < indices->mapped_count; column++) {
        bool is_read = !last || (next < last->columns.count && last->columns.items[next] == column);
        next += is_read;
        Field *field = &schema->items[column];
        if (field->provisional) {
            field->provisional = false;
            field->multivalued = !is_read || column + 1 == indices->last_misfit;
            TRY(field->multivalued ? STATUS_OK : LIST_PUSH(arena, &retrieval->columns, column));
        }
    }
    if (retrieval->rows_to_pass && retrieval->limit == COUNT_UNKNOWN) {
        int64_t wanted = MIN(retrieval->rows_to_pass, INT64_MAX / REPLAYED_PER_ROW_WANTED);
        retrieval->limit = MAX(wanted * REPLAYED_PER_ROW_WANTED, LEAST_ROWS_REPLAYED);
        retrieval->rows_to_pass = retrieval->limit;
    }
    return STATUS_OK;
}

static Status settle(Source *self, Error *error) {
    Indices *indices = (Indices *)self;
    Context *context = indices->cluster.context;
    Arena arena = {.budget = context->budget};
    Retrieval retrieval;
    Status status = choose_retrieval(indices, &arena, &retrieval);
    if (!status && !retrieval.rows_to_pass) {
        status = settle_by_probe(indices, &retrieval, &arena, error);
    }
    if (!status && retrieval.columns.count) {
        int64_t quota = indices->max_rows; // it is for the rows that the query sees
        indices->max_rows = retrieval.rows_to_pass ? 0 : quota;
        status = settle_by_reading(indices, &retrieval, error);
        indices->max_rows = quota;
    }
    arena_free(&arena);
    return status;
}

// ---- Guessing

typedef struct {
    HitScanner scanner;
    const ColumnNumbers *columns;
} Sample;

static Status take_sample(void *state, HttpCall **call, Str body, UNUSED bool *is_busy,
                          Error *error) {
    Sample *sample = state;
    const Layout *layout = sample->scanner.layout;
    Hits *hits;
    TRY_ALLOC(hits = hits_new(layout));
    Status status = hits_parse(hits, &sample->scanner, call, body, error);
    if (!status) {
        note_lists(layout->indices, hits, sample->columns);
    }
    hits_free(hits);
    return status;
}

static Status guess_by_sample(Indices *indices, Arena *arena, Error *error) {
    Retrieval retrieval = {0};
    for (uint32_t column = 0; column < indices->mapped_count; column++) {
        if (indices->mapping.fields.items[column].origin <= ORIGIN_FIELDS) {
            TRY(LIST_PUSH(arena, &retrieval.columns, column));
        }
    }
    Layout *layout;
    Sample *sample;
    const char *path;
    Str body;
    TRY_ALLOC(layout = ARENA_NEW(arena, Layout));
    TRY_ALLOC(sample = ARENA_NEW(arena, Sample));
    TRY_ALLOC(path = arena_printf(arena, "/%s/_search?track_total_hits=false&size=%" PRId64,
                                  indices->names,
                                  MIN(SAMPLED_DOCUMENTS, indices->mapping.result_window)));
    TRY(layout_choose(indices, &retrieval, false, arena, layout, error));
    TRY(hit_scanner_init(&sample->scanner, layout, arena));
    TRY(json_spell(layout->request, arena, &body));
    sample->columns = &retrieval.columns;
    return line_search(&indices->line, path, body, take_sample, sample, error);
}

static Status is_listed(const char *patterns, const char *name, Arena *arena, bool *listed) {
    Str rest = str_from(patterns);
    for (Str item; !*listed && str_split(&rest, ',', &item);) {
        const char *pattern;
        TRY_ALLOC(pattern = arena_c_string(arena, str_trim(item)));
        *listed = fnmatch(pattern, name, FNM_NOESCAPE) == 0;
    }
    return STATUS_OK;
}

Status lists_guess(Indices *indices, Error *error) {
    bool is_text = indices->cluster.context->result_is_text;
    bool guesses = !is_text && !indices->arrays && indices->mapped_count;
    Arena arena = {.budget = indices->arena.budget};
    Status status = guesses ? guess_by_sample(indices, &arena, error) : STATUS_OK;
    for (size_t i = 0; !status && i < indices->mapped_count; i++) {
        IndexField *mapped = &indices->mapping.fields.items[i];
        Field *field = &indices->source.schema.items[i];
        field->multivalued |= is_text || mapped->is_list;
        field->provisional = guesses && !field->multivalued && mapped->origin != ORIGIN_NONE;
        if (indices->arrays) {
            status = is_listed(indices->arrays, mapped->name, &arena, &field->multivalued);
        }
        mapped->is_guessed_scalar = !field->multivalued;
    }
    arena_free(&arena);
    indices->source.settle = guesses ? settle : NULL;
    indices->source.guesses_only_lists = true;
    return status;
}
