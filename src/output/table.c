// An aligned table for people. Of a long result it keeps only the first and last rows, so only the
// two ends of each page are ever spelt.
#include <inttypes.h>

#include "output/cells.h"
#include "output/display.h"
#include "output/formats.h"
#include "output/held.h"

enum { DEFAULT_MAX_ROWS = 100, WRITE_BYTES = 256 << 10 };

typedef struct {
    size_t narrowest;
    size_t widest; // a longer cell is shown whole, but does not push its column's others apart
    const char *bar;
    const char *line;
    const char *crossing;
    // Names are centred and all else is padded on the right. There are no types and no count.
    bool is_plain;
} Style;

static const Style own_style = {0, 100, " │ ", "─", "─┼─", false};
static const Style elasticsearch_style = {15, 4096, "|", "-", "+", true};

static const char *const table_options[] = {"max_rows", "drop_null_columns", "style", NULL};

typedef struct {
    Str text;
    size_t width;
} TableCell;

// One block of memory: the cells, then their text.
typedef struct TableRow TableRow;
struct TableRow {
    TableRow *next;
    TableCell cells[];
};

typedef struct {
    TableRow *first;
    TableRow *last;
    uint64_t count;
} RowQueue;

typedef struct {
    Chunk base;
    RowQueue rows; // all of a page's, or as many from each end as the table keeps
    uint32_t page_rows;
} TableChunk;

typedef struct {
    Writer base;
    const WriterConfig *config;
    const Style *style;
    Budget *budget;
    uint64_t head_limit;
    uint64_t tail_limit;
    RowQueue head;
    RowQueue tail;
    uint64_t total_rows;
} Table;

typedef struct {
    Encoder base;
    const Table *table;
    Buffer raw;
    Buffer shown;
    TableCell cells[];
} TableEncoder;

static void queue_push(RowQueue *queue, TableRow *row) {
    row->next = NULL;
    *(queue->count++ ? &queue->last->next : &queue->first) = row;
    queue->last = row;
}

static TableRow *queue_pop(RowQueue *queue) {
    TableRow *row = queue->first;
    queue->first = row->next;
    queue->count--;
    return row;
}

static void queue_free(RowQueue *queue) {
    while (queue->count) {
        memory_free(queue_pop(queue));
    }
}

// ---- Spelling rows

static Status show_cell(TableEncoder *encoder, size_t column, Str text) {
    TableCell *cell = &encoder->cells[column];
    *cell = (TableCell){0};
    while (text.length) {
        Glyph glyph = display_next(&text);
        TRY(buffer_append(&encoder->shown, glyph.bytes, glyph.length));
        cell->text.length += glyph.length;
        cell->width += glyph.width;
    }
    return STATUS_OK;
}

// Moves the cells shown since the last row into a row of their own.
static Status end_row(TableEncoder *encoder, RowQueue *queue) {
    size_t count = encoder->table->config->schema.count;
    Str shown = buffer_str(&encoder->shown);
    TableRow *row;
    TRY_ALLOC(row = memory_alloc(encoder->table->budget,
                                 sizeof *row + count * sizeof(TableCell) + shown.length));
    char *text = memcpy(&row->cells[count], shown.data, shown.length);
    for (size_t i = 0; i < count; i++) {
        row->cells[i] = encoder->cells[i];
        row->cells[i].text.data = text;
        text += row->cells[i].text.length;
    }
    encoder->shown.length = 0;
    queue_push(queue, row);
    return STATUS_OK;
}

static Status spell_ends(TableEncoder *encoder, const Vector *const *columns, uint32_t rows,
                         RowQueue *queue) {
    const Table *table = encoder->table;
    for (uint32_t row = 0; row < rows; row++) {
        if (row >= table->head_limit && rows - row > table->tail_limit) {
            continue;
        }
        for (size_t i = 0; i < table->config->schema.count; i++) {
            encoder->raw.length = 0;
            TRY(cell_append_bare(vector_cell(columns[i], row), &encoder->raw));
            TRY(show_cell(encoder, i, buffer_str(&encoder->raw)));
        }
        TRY(end_row(encoder, queue));
    }
    return STATUS_OK;
}

static void release_chunk(Chunk *self) {
    queue_free(&((TableChunk *)self)->rows);
    memory_free(self);
}

static Status add_rows(Encoder *self, const Vector *const *columns, uint32_t rows, Chunk **chunk,
                       UNUSED Error *error) {
    TableEncoder *encoder = (TableEncoder *)self;
    TableChunk *ends;
    TRY_ALLOC(ends = memory_alloc(encoder->table->budget, sizeof *ends));
    *ends = (TableChunk){.base = {.release = release_chunk}, .page_rows = rows};
    Status status = spell_ends(encoder, columns, rows, &ends->rows);
    if (status) {
        release_chunk(&ends->base);
        return status;
    }
    for (const TableRow *row = ends->rows.first; row; row = row->next) {
        for (size_t i = 0; i < encoder->table->config->schema.count; i++) {
            ends->base.size += sizeof(TableCell) + row->cells[i].text.length;
        }
    }
    *chunk = &ends->base;
    return STATUS_OK;
}

static void close_encoder(Encoder *self) {
    TableEncoder *encoder = (TableEncoder *)self;
    buffer_free(&encoder->raw);
    buffer_free(&encoder->shown);
    memory_free(encoder);
}

static Status open_encoder(Writer *self, Encoder **opened, UNUSED Error *error) {
    const Table *table = (Table *)self;
    TableEncoder *encoder;
    TRY_ALLOC(encoder = memory_alloc(table->budget, sizeof *encoder + table->config->schema.count *
                                                                          sizeof(TableCell)));
    *encoder = (TableEncoder){.base = {add_rows, encoder_flush_nothing, close_encoder},
                              .table = table,
                              .raw = {.budget = table->budget},
                              .shown = {.budget = table->budget}};
    *opened = &encoder->base;
    return STATUS_OK;
}

static Status keep_rows(Writer *self, Chunk *chunk, UNUSED Error *error) {
    Table *table = (Table *)self;
    TableChunk *ends = (TableChunk *)chunk;
    table->total_rows += ends->page_rows;
    while (ends->rows.count) {
        bool head_full = table->head.count == table->head_limit;
        queue_push(head_full ? &table->tail : &table->head, queue_pop(&ends->rows));
        if (table->tail.count > table->tail_limit) {
            memory_free(queue_pop(&table->tail));
        }
    }
    chunk->release(chunk);
    return STATUS_OK;
}

// ---- Drawing

typedef struct {
    const Schema *schema;
    const Style *style;
    Output *output;
    size_t *widths;
    RowQueue titles; // names, then types
    Buffer text;
} Drawing;

static Status make_titles(TableEncoder *encoder, Drawing *drawing) {
    for (size_t i = 0; i < drawing->schema->count; i++) {
        TRY(show_cell(encoder, i, drawing->schema->items[i].name));
    }
    TRY(end_row(encoder, &drawing->titles));
    if (drawing->style->is_plain) {
        return STATUS_OK;
    }
    for (size_t i = 0; i < drawing->schema->count; i++) {
        TRY(show_cell(encoder, i, str_from(type_name(drawing->schema->items[i].type))));
    }
    return end_row(encoder, &drawing->titles);
}

static void measure(Drawing *drawing, const RowQueue *rows) {
    for (const TableRow *row = rows->first; row; row = row->next) {
        for (size_t i = 0; i < drawing->schema->count; i++) {
            size_t width = MAX(row->cells[i].width, drawing->style->narrowest);
            drawing->widths[i] = MAX(drawing->widths[i], MIN(width, drawing->style->widest));
        }
    }
}

static Status pad(Buffer *text, size_t width) {
    TRY(buffer_reserve(text, width + 1));
    memset(text->data + text->length, ' ', width);
    text->length += width;
    return STATUS_OK;
}

static Status write_drawn(Drawing *drawing, Error *error) {
    size_t length = drawing->text.length;
    drawing->text.length = 0;
    return drawing->output->write(drawing->output, drawing->text.data, length, error);
}

static Status draw_cell(Drawing *drawing, size_t column, TableCell cell, bool is_title) {
    bool plain = drawing->style->is_plain;
    bool number = type_in(drawing->schema->items[column].type, TYPES_NUMERIC);
    size_t padding = drawing->widths[column] - MIN(cell.width, drawing->widths[column]);
    size_t before = plain ? (is_title ? padding / 2 : 0) : (number ? padding : 0);
    TRY(buffer_append_str(&drawing->text, column ? str_from(drawing->style->bar) : STR("")));
    TRY(pad(&drawing->text, before));
    TRY(buffer_append_str(&drawing->text, cell.text));
    return pad(&drawing->text, plain || column + 1 < drawing->schema->count ? padding - before : 0);
}

static Status draw_rows(Drawing *drawing, const RowQueue *rows, Error *error) {
    for (const TableRow *row = rows->first; row; row = row->next) {
        for (size_t i = 0; i < drawing->schema->count; i++) {
            TRY(draw_cell(drawing, i, row->cells[i], rows == &drawing->titles));
        }
        TRY(buffer_append_str(&drawing->text, STR("\n")));
        TRY(drawing->text.length >= WRITE_BYTES ? write_drawn(drawing, error) : STATUS_OK);
    }
    return STATUS_OK;
}

static Status draw_rule(Drawing *drawing, const char *line, const char *crossing) {
    for (size_t i = 0; i < drawing->schema->count; i++) {
        TRY(buffer_append_str(&drawing->text, i ? str_from(crossing) : STR("")));
        for (size_t k = 0; k < drawing->widths[i]; k++) {
            TRY(buffer_append_str(&drawing->text, str_from(line)));
        }
    }
    return buffer_append_str(&drawing->text, STR("\n"));
}

static Status draw(Table *table, Drawing *drawing, Error *error) {
    Encoder *encoder;
    TRY(open_encoder(&table->base, &encoder, error));
    Status status = make_titles((TableEncoder *)encoder, drawing);
    close_encoder(encoder);
    TRY(status);
    TRY_ALLOC(drawing->widths =
                  memory_zeroed(table->budget, drawing->schema->count * sizeof(size_t)));
    measure(drawing, &drawing->titles);
    measure(drawing, &table->head);
    measure(drawing, &table->tail);

    bool cut = table->total_rows > table->head.count + table->tail.count;
    TRY(draw_rows(drawing, &drawing->titles, error));
    TRY(draw_rule(drawing, drawing->style->line, drawing->style->crossing));
    TRY(draw_rows(drawing, &table->head, error));
    TRY(cut ? draw_rule(drawing, "·", drawing->style->bar) : STATUS_OK);
    TRY(draw_rows(drawing, &table->tail, error));
    if (drawing->style->is_plain && !cut) {
        return write_drawn(drawing, error);
    }
    TRY(buffer_printf(&drawing->text, "(%" PRIu64 " row%s", table->total_rows,
                      table->total_rows == 1 ? "" : "s"));
    if (cut) {
        TRY(buffer_printf(&drawing->text,
                          "; the first %" PRIu64 " and the last %" PRIu64 " are shown",
                          table->head.count, table->tail.count));
    }
    TRY(buffer_append_str(&drawing->text, STR(")\n")));
    return write_drawn(drawing, error);
}

static Status finish(Writer *self, Error *error) {
    Table *table = (Table *)self;
    Drawing drawing = {.schema = &table->config->schema,
                       .style = table->style,
                       .output = table->config->output,
                       .text = {.budget = table->budget}};
    Status status = draw(table, &drawing, error);
    memory_free(drawing.widths);
    queue_free(&drawing.titles);
    buffer_free(&drawing.text);
    return status;
}

static void close_table(Writer *self) {
    Table *table = (Table *)self;
    queue_free(&table->head);
    queue_free(&table->tail);
    memory_free(table);
}

static Status open_writer(const WriterConfig *config, Writer **writer, Error *error) {
    int64_t max_rows = DEFAULT_MAX_ROWS;
    TRY(options_integer(&config->options, "max_rows", 2, INT64_MAX, &max_rows, error));
    bool plain;
    TRY(style_is_elasticsearch(&config->options, &plain, error));
    Table *table;
    TRY_ALLOC(table = memory_alloc(config->context->budget, sizeof *table));
    *table = (Table){.base = {.writes_at_end = true,
                              .open_encoder = open_encoder,
                              .write = keep_rows,
                              .finish = finish,
                              .close = close_table},
                     .config = config,
                     .style = plain ? &elasticsearch_style : &own_style,
                     .budget = config->context->budget,
                     .head_limit = (uint64_t)(max_rows - max_rows / 2),
                     .tail_limit = (uint64_t)(max_rows / 2)};
    *writer = &table->base;
    return STATUS_OK;
}

static Status open_table(const WriterConfig *config, Writer **writer, Error *error) {
    return held_open_if_dropping(config, open_writer, writer, error);
}

const FormatWriter table_format = {
    .name = "table", .options = table_options, .open = open_table, .is_text = true};
