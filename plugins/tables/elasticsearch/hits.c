#include "tables/elasticsearch/hits.h"

#include <stddef.h>

#include "base/number.h"
#include "tables/elasticsearch/values.h"

// ---- Scanning

static Status resolve_path(void *owner, Str path, JsonColumn **column, UNUSED Error *error) {
    HitScanner *scanner = owner;
    const json_t *slot = json_object_getn(scanner->layout->slots, path.data, path.length);
    *column = slot ? &scanner->columns[json_integer_value(slot)] : NULL;
    return STATUS_OK;
}

static size_t slot_count(const Layout *layout) {
    return layout->takes_objects.count;
}

static void free_scanner(void *state) {
    HitScanner *scanner = state;
    json_scanner_free(&scanner->scanner);
    for (size_t slot = 0; slot < slot_count(scanner->layout); slot++) {
        json_column_free(&scanner->columns[slot]);
    }
}

Status hit_scanner_init(HitScanner *scanner, const Layout *layout, Arena *arena) {
    *scanner = (HitScanner){.layout = layout};
    TRY_ALLOC(scanner->columns = ARENA_ZEROED(arena, JsonColumn, slot_count(layout)));
    for (size_t slot = 0; slot < slot_count(layout); slot++) {
        scanner->columns[slot].takes_objects = layout->takes_objects.items[slot];
    }
    TRY(arena_defer(arena, free_scanner, scanner));
    return json_scanner_init(&scanner->scanner, arena->budget, resolve_path, scanner);
}

static size_t past_space(Str text, size_t at) {
    return at + strspn(text.data + at, " \t\r\n");
}

// Just past the bracket of `"hits": [`, or 0. No string can hold that, for its quotes.
static size_t find_hits(Str text) {
    Str key = STR("\"hits\"");
    const char *end = text.data + text.length;
    for (const char *found = text.data;
         (found = memmem(found, (size_t)(end - found), key.data, key.length));
         found += key.length) {
        size_t at = past_space(text, (size_t)(found - text.data) + key.length);
        if (text.data[at] == ':' && text.data[at = past_space(text, at + 1)] == '[') {
            return at + 1;
        }
    }
    return 0;
}

static Status keep_batch(Hits *hits, HitScanner *scanner, uint32_t rows) {
    size_t count = slot_count(hits->layout);
    HitBatch batch = {.rows = rows};
    TRY_ALLOC(batch.columns = ARENA_ZEROED(&hits->arena, JsonColumn, count));
    for (size_t slot = 0; slot < count; slot++) {
        JsonColumn *scanned = &scanner->columns[slot], *kept = &batch.columns[slot];
        size_t tokens = (size_t)(scanned->end - scanned->tokens);
        TRY_ALLOC(kept->tokens = ARENA_ARRAY(&hits->arena, JsonToken, tokens));
        kept->end = kept->tokens + tokens;
        if (tokens) {
            memcpy(kept->tokens, scanned->tokens, tokens * sizeof(JsonToken));
        }
        json_column_clear(scanned);
    }
    hits->rows += rows;
    return LIST_PUSH(&hits->arena, &hits->batches, batch);
}

static Status refuse_reply(const char *reason, size_t at, Error *error) {
    return FAIL(error, STATUS_IO, "the cluster's reply is malformed at byte %zu: %s", at, reason);
}

// Moves to the closing bracket.
static Status scan_hits(Hits *hits, HitScanner *scanner, size_t *at, Error *error) {
    Str text = hits->text;
    uint32_t rows = 0;
    TRY(json_scanner_start(&scanner->scanner, text));
    *at = past_space(text, *at);
    for (bool has_more = text.data[*at] != ']'; has_more;) {
        if (text.data[*at] != '{') {
            return refuse_reply("expected a hit", *at, error);
        }
        if (!json_scan_object(&scanner->scanner, at, rows, error)) {
            TRY(scanner->scanner.status);
            return refuse_reply(scanner->scanner.reason, *at, error);
        }
        *at = text.data[*at] == ',' ? *at : past_space(text, *at);
        has_more = text.data[*at] == ',';
        *at += has_more;
        *at = text.data[*at] == '{' ? *at : past_space(text, *at);
        if (++rows == PAGE_ROWS || !has_more) {
            TRY(keep_batch(hits, scanner, rows));
            rows = 0;
        }
    }
    return text.data[*at] == ']' ? STATUS_OK : refuse_reply("expected , or ]", *at, error);
}

static size_t string_length(const char *quote) {
    const char *at = quote + 1;
    while (*(at += strcspn(at, "\"\\")) == '\\' && at[1]) {
        at += 2;
    }
    return (size_t)(at - quote) + (*at == '"');
}

// Of the byte order mark or the comment that starts here; or 0.
static size_t extra_length(const char *at) {
    if (at[0] == '/' && at[1] == '*') {
        const char *end = strstr(at + 2, "*/");
        return end ? (size_t)(end + 2 - at) : strlen(at);
    }
    return at[0] == '/' && at[1] == '/'          ? strcspn(at, "\r\n")
           : strncmp(at, "\xEF\xBB\xBF", 3) == 0 ? 3
                                                 : 0;
}

// A cluster accepts these in a document, and sends it back as it came. Whether there were any.
static bool blank_extras(char *at) {
    bool has_any = false;
    while (*at) {
        size_t length = extra_length(at);
        memset(at, ' ', length);
        has_any |= length > 0;
        at += *at == '"' ? string_length(at) : 1;
    }
    return has_any;
}

static void forget_hits(Hits *hits, HitScanner *scanner) {
    hits->rows = 0;
    hits->batches.count = 0;
    for (size_t slot = 0; slot < slot_count(hits->layout); slot++) {
        json_column_clear(&scanner->columns[slot]);
    }
}

Status hits_parse(Hits *hits, HitScanner *scanner, HttpCall **call, Str body, Error *error) {
    hits->call = *call;
    *call = NULL;
    hits->text = body;
    if (!body.length) {
        return refuse_reply("it is empty", 0, error);
    }
    ((char *)body.data)[body.length] = '\0'; // the padding is ours
    size_t start = find_hits(body), end = start;
    if (!start) {
        return refuse_reply("it has no hits", 0, error);
    }
    Status status = scan_hits(hits, scanner, &end, error);
    if (status == STATUS_IO && blank_extras((char *)body.data + start)) {
        forget_hits(hits, scanner);
        end = start;
        status = scan_hits(hits, scanner, &end, error);
    }
    TRY(status);
    const char *envelope;
    TRY_ALLOC(envelope =
                  arena_printf(&hits->arena, "%.*s%s", (int)start, body.data, body.data + end));
    return json_parse_object(str_from(envelope), &hits->arena, &hits->envelope, error);
}

// ---- Cursors

static HitBatch *last_batch(const Hits *hits) {
    return &hits->batches.items[hits->batches.count - 1];
}

Str hits_cursor(const Hits *hits) {
    if (!hits->rows) {
        return STR_EMPTY;
    }
    const HitBatch *batch = last_batch(hits);
    const JsonColumn *sort = &batch->columns[SORT_SLOT];
    const JsonToken *first = sort->end;
    while (first != sort->tokens && first[-1].row == batch->rows - 1) {
        first--;
    }
    if (first == sort->end ||
        (first->kind == JSON_NO_VALUE && hits->text.data[first->start] == ']')) {
        return STR_EMPTY;
    }
    const JsonToken *last = sort->end - 1;
    size_t opening = first->kind == JSON_PLAIN_STRING || first->kind == JSON_ESCAPED_STRING;
    size_t closing = last->kind == JSON_PLAIN_STRING || last->kind == JSON_ESCAPED_STRING;
    return str_slice(hits->text, first->start - opening, last->start + last->length + closing);
}

void hits_drop_last_ties(Hits *hits) {
    for (Str tie = hits_cursor(hits); hits->rows && str_equal(hits_cursor(hits), tie);) {
        HitBatch *batch = last_batch(hits);
        batch->rows--;
        hits->rows--;
        for (size_t slot = 0; slot < slot_count(hits->layout); slot++) {
            json_column_drop_row(&batch->columns[slot], batch->rows);
        }
        hits->batches.count -= !batch->rows;
    }
}

bool hits_have_list(const Hits *hits, uint32_t column) {
    uint32_t slot = hits->layout->placements[column].slot;
    for (size_t i = 0; i < hits->batches.count; i++) {
        if (json_column_is_multivalued(&hits->batches.items[i].columns[slot])) {
            return true;
        }
    }
    return false;
}

// ---- Reading

static Hits *hits_of(Reader *reader) {
    return (Hits *)((char *)reader - offsetof(Hits, reader));
}

static Status next_batch(Reader *self, Batch *batch, UNUSED Error *error) {
    Hits *hits = hits_of(self);
    *batch = (Batch){.first_row = (int64_t)hits->next_batch * PAGE_ROWS};
    if (hits->next_batch < hits->batches.count) {
        batch->rows = hits->batches.items[hits->next_batch++].rows;
    }
    return STATUS_OK;
}

// The cells are the names of the queries that each hit matches.
static Status read_verdicts(const Cells *cells, uint32_t column, Arena *arena,
                            const Vector **vector) {
    char digits[NUMBER_TEXT_MAX];
    Str name = {digits, format_uint64(column, digits)};
    uint8_t *found;
    TRY_ALLOC(*vector = vector_new(TYPE_BOOLEAN, cells->rows, arena, &found));
    for (uint32_t row = 0, i = 0; row < cells->rows; row++) {
        found[row] = 0;
        for (; i < (cells->offsets ? cells->offsets[row + 1] : row + 1); i++) {
            found[row] |= str_equal(cells->texts[i], name);
        }
    }
    return STATUS_OK;
}

static Status refuse_list(Indices *indices, uint32_t column, Error *error) {
    const Field *field = &indices->source.schema.items[column];
    indices->last_misfit = column + 1;
    return FAIL(error, field->provisional ? STATUS_SCHEMA_CHANGED : STATUS_BAD_DATA,
                "field [%.*s] was planned as a scalar, but a document has an array there; name it "
                "in the option [arrays]",
                STR_ARGS(field->name));
}

static Status load_column(Reader *self, uint32_t column, Selection selection, Arena *arena,
                          const Vector **vector, Error *error) {
    const Hits *hits = hits_of(self);
    Indices *indices = hits->layout->indices;
    Placement placement = hits->layout->placements[column];
    if (placement.slot == NO_SLOT) {
        TRY_ALLOC(*vector = vector_constant(TYPE_BOOLEAN, &(Value){.boolean = placement.verdict},
                                            selection.count, arena));
        return STATUS_OK;
    }
    const HitBatch *batch = &hits->batches.items[hits->next_batch - 1];
    Cells cells;
    TRY(json_column_cells(&batch->columns[placement.slot], hits->text.data, batch->rows, selection,
                          arena, &cells));
    if (placement.origin == ORIGIN_SEARCH) {
        return read_verdicts(&cells, column, arena, vector);
    }
    TRY(values_read(&indices->mapping.fields.items[column], placement.origin, &cells,
                    indices->cluster.context, arena, vector, error));
    return (*vector)->offsets && !indices->source.schema.items[column].multivalued
               ? refuse_list(indices, column, error)
               : STATUS_OK;
}

static void close_reader(UNUSED Reader *self) {
}

static Status read_split(Split *self, UNUSED RowRange range, Reader **reader, UNUSED Error *error) {
    *reader = &((Hits *)self)->reader;
    return STATUS_OK;
}

static void close_split(Split *self) {
    hits_free((Hits *)self);
}

Hits *hits_new(const Layout *layout) {
    Budget *budget = layout->indices->arena.budget;
    Hits *hits = memory_alloc(budget, sizeof *hits);
    if (hits) {
        *hits = (Hits){
            .split = {.statistics.rows = COUNT_UNKNOWN, .read = read_split, .close = close_split},
            .reader = {next_batch, load_column, close_reader},
            .arena.budget = budget,
            .layout = layout};
    }
    return hits;
}

void hits_free(Hits *hits) {
    if (hits) {
        http_release(hits->call);
        arena_free(&hits->arena);
        memory_free(hits);
    }
}
