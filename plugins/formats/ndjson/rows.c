// Drives the JSON scanner over a block: what stands between records, malformed ones, and new keys.
#include "formats/ndjson/rows.h"

#include "base/utf8.h"
#include "common/text/json_scanner.h"

enum { MOST_CELLS_PER_BATCH = 4 * MAX_TEXT_COLUMNS };

// What may come next outside the records.
typedef enum {
    EXPECT_OPEN_BRACKET,
    EXPECT_RECORD_OR_CLOSE,
    EXPECT_RECORD,
    EXPECT_COMMA_OR_CLOSE,
    EXPECT_NOTHING,
} Expectation;

typedef struct {
    RowScanner base;
    Layout layout;
    Arena arena;
    JsonScanner json;
    LIST(JsonColumn *) by_position; // in the goal's columns; NULL where it is not wanted
    LIST(JsonColumn *) active;
    ColumnSet new_names;           // keys that are not in the schema, where those are reported
    LIST(JsonColumn *) new_values; // for each of those
    Expectation expectation;
    uint32_t rows;
    uint32_t row_starts[PAGE_ROWS];
} JsonRows;

// ---- Columns

static Status new_column(JsonRows *self, JsonColumn **column) {
    TRY_ALLOC(*column = ARENA_NEW(&self->arena, JsonColumn));
    return LIST_PUSH(&self->arena, &self->active, *column);
}

static Status want_column(JsonRows *self, uint32_t position) {
    while (self->by_position.count <= position) {
        TRY(LIST_PUSH(&self->arena, &self->by_position, NULL));
    }
    JsonColumn **column = &self->by_position.items[position];
    return *column ? STATUS_OK : new_column(self, column);
}

static Status watch_new_key(JsonRows *self, Str path, JsonColumn **column, Error *error) {
    uint32_t position;
    TRY(column_set_add(&self->new_names, path, &position, error));
    if (position == self->new_values.count) {
        TRY(new_column(self, column));
        TRY(LIST_PUSH(&self->arena, &self->new_values, *column));
    }
    *column = self->new_values.items[position];
    return STATUS_OK;
}

static Status resolve_key(void *owner, Str path, JsonColumn **column, Error *error) {
    JsonRows *self = owner;
    const ScanGoal *goal = self->base.goal;
    uint32_t position = column_set_find(goal->columns, path);
    if (position == NO_COLUMN && goal->new_columns == NEW_COLUMNS_ADDED) {
        TRY(column_set_add(goal->columns, path, &position, error));
        TRY(want_column(self, position));
    }
    if (goal->new_columns == NEW_COLUMNS_REPORTED &&
        (position == NO_COLUMN || !goal->columns->list.items[position].is_listed)) {
        return watch_new_key(self, path, column, error);
    }
    *column = position < self->by_position.count ? self->by_position.items[position] : NULL;
    return STATUS_OK;
}

static Status want_columns(JsonRows *self) {
    const ScanGoal *goal = self->base.goal;
    const ColumnSet *columns = goal->columns;
    bool *parents;
    TRY_ALLOC(parents = ARENA_ZEROED(&self->arena, bool, columns->list.count));
    column_set_find_parents(columns, true, parents);
    size_t count = goal->is_survey ? columns->list.count : goal->wanted_count;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t position = goal->is_survey ? i : goal->wanted[i];
        TRY(want_column(self, position));
        self->by_position.items[position]->takes_objects =
            columns->list.items[position].is_declared && !parents[position];
    }
    return STATUS_OK;
}

static void note_evidence(const JsonRows *self) {
    for (size_t i = 0; i < self->by_position.count; i++) {
        const JsonColumn *column = self->by_position.items[i];
        Evidence *evidence = &self->base.goal->columns->list.items[i].evidence;
        if (column->end != column->tokens) {
            int64_t offset = self->base.block->offset + column->tokens->start;
            evidence->first_seen = MIN(evidence->first_seen, offset);
            evidence->multivalued = evidence->multivalued || json_column_is_multivalued(column);
        }
    }
}

static Status report_new_key(JsonRows *self, Error *error) {
    const JsonToken *first = NULL;
    for (size_t i = 0; i < self->new_values.count; i++) {
        const JsonToken *token = json_column_first_value(self->new_values.items[i]);
        if (token && (!first || token->start < first->start)) {
            first = token;
            self->base.position = token->start;
            error_set(error, "key [%.*s] is not in the first rows; " PIPE_ADVICE,
                      STR_ARGS(self->new_names.list.items[i].name));
        }
    }
    return first ? STATUS_SCHEMA_CHANGED : STATUS_OK;
}

// ---- Records

static void forget_row(const JsonRows *self) {
    for (size_t i = 0; i < self->active.count; i++) {
        json_column_drop_row(self->active.items[i], self->rows);
    }
}

static size_t line_end(const Block *block, size_t position) {
    const char *newline = memchr(block->data + position, '\n', block->length - position);
    return newline ? (size_t)(newline - block->data) + 1 : block->length;
}

static Status reject_syntax(JsonRows *self, size_t at, const char *reason, Error *error) {
    const Block *block = self->base.block;
    size_t fault = MIN(at, block->length - 1);
    const char *newline = memrchr(block->data, '\n', fault);
    const char *line = newline ? newline + 1 : block->data;
    size_t column = utf8_count((Str){line, fault - (size_t)(line - block->data)}) + 1;
    if (newline || self->layout == LAYOUT_LINES || block->offset == 0) {
        error_set(error, "column %zu: %s", column, reason);
    } else {
        error_set(error, "byte %lld of the text: %s",
                  (long long)block->offset + (long long)fault + 1, reason);
    }
    if (self->layout != LAYOUT_LINES) {
        return fault_report(self->base.goal->faults, FAULT_FATAL, block, fault, error);
    }
    forget_row(self);
    self->base.position = line_end(block, fault);
    return row_scanner_reject(&self->base, fault, self->base.position, error);
}

static Status scan_record(JsonRows *self, Error *error) {
    RowScanner *base = &self->base;
    self->row_starts[self->rows] = (uint32_t)base->position;
    if (UNLIKELY(!json_scan_object(&self->json, &base->position, self->rows, error))) {
        TRY(self->json.status);
        return reject_syntax(self, base->position, self->json.reason, error);
    }
    if (UNLIKELY(base->position > base->valid_until)) {
        forget_row(self);
        return row_scanner_reject_encoding(base, base->position, error);
    }
    base->position += base->block->data[base->position] == '\n';
    self->rows++;
    if (self->layout == LAYOUT_ARRAY) {
        self->expectation = EXPECT_COMMA_OR_CLOSE;
    }
    return STATUS_OK;
}

static Status scan_between_records(JsonRows *self, Error *error) {
    static const char *const complaints[] = {
        [EXPECT_OPEN_BRACKET] = "expected [",
        [EXPECT_RECORD_OR_CLOSE] = "expected an object",
        [EXPECT_RECORD] = "expected an object",
        [EXPECT_COMMA_OR_CLOSE] = "expected , or ]",
        [EXPECT_NOTHING] = "text follows the array of records",
    };
    const char *at = self->base.block->data + self->base.position;
    Expectation now = self->expectation;
    if (*at == '[' && now == EXPECT_OPEN_BRACKET) {
        self->expectation = EXPECT_RECORD_OR_CLOSE;
    } else if (*at == ',' && now == EXPECT_COMMA_OR_CLOSE) {
        self->expectation = EXPECT_RECORD;
    } else if (*at == ']' && (now == EXPECT_COMMA_OR_CLOSE || now == EXPECT_RECORD_OR_CLOSE)) {
        self->expectation = EXPECT_NOTHING;
    } else if (*at != '\n' && *at != ' ' && *at != '\r' && *at != '\t') {
        return reject_syntax(self, self->base.position, complaints[now], error);
    }
    self->base.position++;
    return STATUS_OK;
}

static bool expects_record(const JsonRows *self) {
    return self->expectation == EXPECT_RECORD || self->expectation == EXPECT_RECORD_OR_CLOSE;
}

// Any block but the last is followed by a record.
static Status check_block_end(JsonRows *self, Error *error) {
    const Block *block = self->base.block;
    if (self->layout != LAYOUT_ARRAY ||
        (block->is_last ? self->expectation == EXPECT_NOTHING : expects_record(self))) {
        return STATUS_OK;
    }
    const char *reason = block->is_last ? "the array of records is cut short"
                                        : "expected a comma before the next record";
    return reject_syntax(self, block->length, reason, error);
}

static Status next_rows(RowScanner *base, uint32_t *rows, Error *error) {
    JsonRows *self = (JsonRows *)base;
    const Block *block = base->block;
    if (base->position == 0) {
        bool opens = self->layout == LAYOUT_ARRAY && block->offset == 0;
        self->expectation = opens ? EXPECT_OPEN_BRACKET : EXPECT_RECORD;
        TRY(json_scanner_start(&self->json, (Str){block->data, block->length}));
    }
    for (size_t i = 0; i < self->active.count; i++) {
        json_column_clear(self->active.items[i]);
    }
    self->rows = 0;
    // Absent keys take no room in the text, but do in a page.
    size_t most_rows = MOST_CELLS_PER_BATCH / (self->base.goal->wanted_count + 1);
    most_rows = MIN(most_rows, (size_t)PAGE_ROWS);
    while (self->rows < most_rows && base->position < block->length) {
        bool at_record = block->data[base->position] == '{' && expects_record(self);
        TRY(at_record ? scan_record(self, error) : scan_between_records(self, error));
    }
    if (base->position == block->length) {
        TRY(check_block_end(self, error));
    }
    if (self->base.goal->is_survey) {
        note_evidence(self);
    }
    *rows = self->rows;
    return report_new_key(self, error);
}

static Status column_cells(RowScanner *base, uint32_t column, Selection selection, Arena *arena,
                           Cells *cells) {
    JsonRows *self = (JsonRows *)base;
    return json_column_cells(self->by_position.items[column], base->block->data, self->rows,
                             selection, arena, cells);
}

static Status column_texts(RowScanner *base, uint32_t column, Arena *arena, Cells *cells) {
    JsonRows *self = (JsonRows *)base;
    return json_column_texts(self->by_position.items[column], base->block->data, arena, cells);
}

static size_t locate_row(const RowScanner *base, uint32_t row) {
    return ((const JsonRows *)base)->row_starts[row];
}

static void close_scanner(RowScanner *base) {
    JsonRows *self = (JsonRows *)base;
    for (size_t i = 0; i < self->active.count; i++) {
        json_column_free(self->active.items[i]);
    }
    json_scanner_free(&self->json);
    arena_free(&self->arena);
    memory_free(self);
}

Status json_open_scanner(const TextFormat *format, const ScanGoal *goal, Budget *budget,
                         RowScanner **scanner) {
    JsonRows *self;
    TRY_ALLOC(self = memory_zeroed(budget, sizeof *self));
    self->base = (RowScanner){.next = next_rows,
                              .cells = column_cells,
                              .texts = column_texts,
                              .locate = locate_row,
                              .close = close_scanner,
                              .goal = goal};
    self->layout = ((const JsonFormat *)format)->layout;
    self->arena.budget = budget;
    self->new_names.arena = &self->arena;
    Status status = json_scanner_init(&self->json, budget, resolve_key, self);
    if (!status) {
        self->json.single_line = self->layout == LAYOUT_LINES;
        status = want_columns(self);
    }
    if (status) {
        close_scanner(&self->base);
        return status;
    }
    *scanner = &self->base;
    return STATUS_OK;
}
