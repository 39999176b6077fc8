// Decides which records are rows: those with the header's number of fields, and a few others.
#include "formats/csv/rows.h"

#include "formats/csv/batch.h"
#include "formats/csv/field.h"
#include "formats/csv/footer.h"

typedef struct {
    RowScanner base;
    CsvBatch batch;
    RecordRun run;
} CsvRows;

// Its fields lie between the separators `first` and `last`.
typedef struct {
    uint32_t first;
    uint32_t last;
} Record;

static Str record_text(const CsvBatch *batch, Record record) {
    return str_slice(batch->text, batch_field_start(batch, record.first),
                     batch->separators.positions[record.last]);
}

static bool is_empty(const CsvBatch *batch, Record record) {
    for (; record.first < record.last; record.first++) {
        if (str_trim(record_text(batch, (Record){record.first, record.first + 1})).length) {
            return false;
        }
    }
    return true;
}

// Some programs end each row with a delimiter, or with an empty field in quotes.
static bool has_surplus(const CsvBatch *batch, Record record) {
    for (uint32_t separator = record.first + batch->width; separator < record.last; separator++) {
        const char *start = batch->text.data + batch_field_start(batch, separator);
        CsvField field =
            csv_scan_field(batch->dialect, start, batch->text.data + batch->text.length);
        if (str_trim(field.content).length) {
            return true;
        }
    }
    return false;
}

static inline bool ends_in_delimiter(const CsvBatch *batch, Record record) {
    Str last = record_text(batch, (Record){record.last - 1, record.last});
    return last.length == (last.data[0] == '\r');
}

static bool has_oversized_field(const CsvBatch *batch, Record record) {
    for (; record.first < record.last; record.first++) {
        Str field = record_text(batch, (Record){record.first, record.first + 1});
        if (field.length > batch->dialect->max_field_size) {
            return true;
        }
    }
    return false;
}

static inline void keep(CsvBatch *batch, Record record) {
    batch->firsts[batch->rows] = record.first;
    batch->widths[batch->rows++] = record.last - record.first;
}

// Keeps a record, or passes over it, or rejects it.
static NO_INLINE Status judge(CsvRows *self, Record record, Error *error) {
    CsvBatch *batch = &self->batch;
    const Dialect *dialect = batch->dialect;
    size_t start = batch_field_start(batch, record.first);
    size_t end = batch_field_start(batch, record.last);
    uint32_t width = record.last - record.first;
    // In a table of one column, a blank line is how a null is written.
    bool is_blank_line = width == 1 && batch->width != 1;
    if ((is_blank_line || dialect->skips_empty_rows) && is_empty(batch, record)) {
        return STATUS_OK;
    }
    if (end > self->base.valid_until) {
        return row_scanner_reject_encoding(&self->base, end, error);
    }
    if (has_oversized_field(batch, record)) {
        error_set(error, "a field is longer than \"max_field_size\", %zu bytes",
                  dialect->max_field_size);
    } else if (has_surplus(batch, record)) {
        error_set(error,
                  "field %u: the table has only %u column%s; check the quoting, or set "
                  "\"delimiter\" or \"skip_rows\"",
                  width, batch->width, batch->width == 1 ? "" : "s");
    } else if (width < batch->width && !dialect->pads_short_rows) {
        error_set(error,
                  "column [%.*s]: the row ends after %u of %u fields; \"pad_short_rows\": true "
                  "reads the rest as null",
                  STR_ARGS(self->base.goal->columns->list.items[width].name), width, batch->width);
    } else {
        batch->has_irregular_rows |= width < batch->width;
        keep(batch, record);
        return STATUS_OK;
    }
    return row_scanner_reject(&self->base, start, end, error);
}

static Status scan_regular_records(CsvRows *self, Error *error) {
    CsvBatch *batch = &self->batch;
    RecordRun *run = &self->run;
    Record record = {.last = batch->separators.count - 1};
    TRY(csv_index_run(batch->dialect, batch->text, self->base.position, batch->has_markup,
                      PAGE_ROWS - batch->rows, &batch->separators, run));
    batch->has_doubled_quotes |= run->has_doubled_quotes;
    size_t end = batch_field_start(batch, batch->separators.count - 1);
    bool only_width_matters = end <= self->base.valid_until && !batch->dialect->skips_empty_rows &&
                              end - self->base.position <= batch->dialect->max_field_size;
    uint32_t sure_width = only_width_matters ? batch->width : 0;
    for (uint32_t i = 0; i < run->count; i++) {
        record = (Record){record.last, run->newlines[i]};
        uint32_t width = record.last - record.first;
        if (LIKELY(width == sure_width) ||
            (sure_width && width == sure_width + 1 && ends_in_delimiter(batch, record))) {
            keep(batch, record);
        } else {
            TRY(judge(self, record, error));
        }
    }
    self->base.position = end;
    return STATUS_OK;
}

// Where quotes are optional, two stray ones in a column could enclose whole rows.
static bool may_be_rows(const CsvBatch *batch, CsvField field) {
    const Dialect *dialect = batch->dialect;
    if (!dialect->quotes_are_optional || !field.quoted ||
        count_byte(field.content, dialect->quote)) {
        return false;
    }
    int64_t lines = count_byte(field.content, dialect->newline);
    return lines && count_byte(field.content, dialect->delimiter) == lines * (batch->width - 1);
}

static Status reject_field(CsvRows *self, CsvField field, uint32_t column, Error *error) {
    static const char *const reasons[] = {
        [FIELD_TEXT_AFTER_QUOTE] =
            "text follows the closing quote; double the quotes inside a field, "
            "or set \"escape\" or \"quote\"",
        [FIELD_UNCLOSED_QUOTE] = "the quote is not closed at the end of any field",
        [FIELD_MAY_BE_ROWS] = "the quotes may enclose one field or be text in several rows; set "
                              "\"mode\" to \"quoted\" or \"plain\"",
    };
    RowScanner *base = &self->base;
    size_t open = (size_t)(field.content.data - self->batch.text.data) - 1;
    const char *reason = reasons[field.fault];
    if (column < self->batch.width) {
        error_set(error, "column [%.*s]: %s",
                  STR_ARGS(base->goal->columns->list.items[column].name), reason);
    } else {
        error_set(error, "field %u: %s", column + 1, reason);
    }
    // To skip this would be to skip any number of rows.
    if (field.fault == FIELD_MAY_BE_ROWS) {
        return fault_report(base->goal->faults, FAULT_FATAL, base->block, open, error);
    }
    return row_scanner_reject(base, open, base->position, error);
}

static Status scan_irregular_record(CsvRows *self, Error *error) {
    CsvBatch *batch = &self->batch;
    const char *text = batch->text.data;
    FieldCursor cursor = {.dialect = batch->dialect,
                          .at = text + self->base.position,
                          .limit = text + batch->text.length};
    const char *past_comment = csv_skip_comment(batch->dialect, cursor.at, cursor.limit);
    if (past_comment != cursor.at) {
        self->base.position = past_comment ? (size_t)(past_comment - text) : batch->text.length;
        row_scanner_pass(&self->base, self->base.position);
        return separators_push(&batch->separators, self->base.position - 1);
    }
    Record record = {batch->separators.count - 1, batch->separators.count - 1};
    CsvField faulty = {0};
    uint32_t faulty_column = 0;
    for (CsvField field; csv_next_field(&cursor, &field); record.last++) {
        TRY(separators_push(&batch->separators,
                            MIN((size_t)(field.end - text), batch->text.length - 1)));
        field.fault = may_be_rows(batch, field) ? FIELD_MAY_BE_ROWS : field.fault;
        if (field.fault > faulty.fault) {
            faulty = field;
            faulty_column = record.last - record.first;
        }
    }
    self->base.position = (size_t)(cursor.at - text);
    batch->has_irregular_rows = true;
    return faulty.fault ? reject_field(self, faulty, faulty_column, error)
                        : judge(self, record, error);
}

static Status note_multivalues(CsvRows *self) {
    CsvBatch *batch = &self->batch;
    Arena arena = {.budget = batch->separators.budget};
    Status status = STATUS_OK;
    for (uint32_t column = 0; column < batch->width && !status; column++) {
        Cells cells = {0};
        status = csv_batch_cells(batch, column, (Selection){.count = batch->rows}, &arena, &cells);
        self->base.goal->columns->list.items[column].evidence.multivalued |= cells.offsets != NULL;
        arena_reset(&arena);
    }
    arena_free(&arena);
    return status;
}

static Status next_rows(RowScanner *base, uint32_t *rows, Error *error) {
    CsvRows *self = (CsvRows *)base;
    CsvBatch *batch = &self->batch;
    if (base->position == 0) {
        batch->text = (Str){base->block->data, base->block->length};
        batch->has_markup = csv_has_markup(batch->dialect, batch->text);
    }
    batch->rows = batch->separators.count = 0;
    batch->has_doubled_quotes = batch->has_irregular_rows = false;
    TRY(separators_push(&batch->separators, base->position - 1));
    while (batch->rows < PAGE_ROWS && base->position < batch->text.length) {
        TRY(scan_regular_records(self, error));
        if (self->run.count == 0) {
            TRY(scan_irregular_record(self, error));
        }
    }
    if ((base->block->is_last || base->block->precedes_blanks) &&
        !str_trim(str_slice(batch->text, base->position, batch->text.length)).length) {
        TRY(csv_judge_footer(base, batch, error));
    }
    *rows = batch->rows;
    return base->goal->is_survey && batch->dialect->has_brackets ? note_multivalues(self)
                                                                 : STATUS_OK;
}

static Status column_cells(RowScanner *base, uint32_t column, Selection selection, Arena *arena,
                           Cells *cells) {
    CsvBatch *batch = &((CsvRows *)base)->batch;
    batch->met_guards = false;
    TRY(csv_batch_cells(batch, column, selection, arena, cells));
    if (batch->met_guards) {
        text_warn(base->goal->faults->input,
                  "a ' before a formula is taken for a guard and left out; "
                  "\"unescape_formulas\": false keeps it");
    }
    return STATUS_OK;
}

static Status column_texts(RowScanner *base, uint32_t column, Arena *arena, Cells *cells) {
    CsvBatch *batch = &((CsvRows *)base)->batch;
    return csv_batch_cells(batch, column, (Selection){.count = batch->rows}, arena, cells);
}

static size_t locate_row(const RowScanner *base, uint32_t row) {
    const CsvBatch *batch = &((const CsvRows *)base)->batch;
    return batch_field_start(batch, batch->firsts[row]);
}

static void close_scanner(RowScanner *base) {
    memory_free(((CsvRows *)base)->batch.separators.positions);
    memory_free(base);
}

Status csv_open_scanner(const TextFormat *format, const ScanGoal *goal, Budget *budget,
                        RowScanner **scanner) {
    CsvRows *self;
    TRY_ALLOC(self = memory_alloc(budget, sizeof *self));
    self->base = (RowScanner){.next = next_rows,
                              .cells = column_cells,
                              .texts = column_texts,
                              .locate = locate_row,
                              .close = close_scanner,
                              .goal = goal};
    self->batch.dialect = &((const CsvFormat *)format)->dialect;
    self->batch.width = (uint32_t)goal->columns->list.count;
    self->batch.met_guards = false;
    self->batch.separators = (Separators){.budget = budget};
    *scanner = &self->base;
    return STATUS_OK;
}
