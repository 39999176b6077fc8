#include "output/columnar.h"

#include "base/padded.h"
#include "output/cells.h"
#include "output/envelope.h"
#include "output/held.h"

enum { WRITE_BYTES = 256 << 10 };

// One block of memory: where each column's text lies in the block, then the text.
typedef struct SpeltPage SpeltPage;
struct SpeltPage {
    Chunk base;
    SpeltPage *next;
    struct {
        Piece cells; // each starts with a comma
        bool has_value;
    } columns[];
};

typedef struct {
    Writer base;
    const WriterConfig *config;
    Dialect dialect;
    bool drops_nulls;
    SpeltPage *first;
    SpeltPage **end;
    Arena arena;
    Buffer text;
} ColumnarWriter;

typedef struct {
    Encoder base;
    Arena scratch;
    Buffer page; // the next SpeltPage, until its size is known
    bool seeks_nulls;
    size_t column_count;
    CellColumn columns[];
} ColumnarEncoder;

// ---- Spelling

static Status spell_column(CellColumn *column, const Vector *vector, uint32_t rows, Arena *scratch,
                           Buffer *text) {
    for (uint32_t first = 0; first < rows; first += CELL_ROWS) {
        uint32_t count = MIN(rows - first, CELL_ROWS);
        arena_reset(scratch);
        const Vector *slice;
        TRY_ALLOC(slice = vector_slice(vector, first, count, scratch));
        TRY(cells_spell(column, slice, scratch));
        for (const Piece *cell = column->cells; cell < column->cells + count; cell++) {
            TRY(buffer_reserve(text, cell->length));
            padded_copy_short(text->data + text->length, column->text.data + cell->start,
                              cell->length);
            text->length += cell->length;
        }
    }
    return STATUS_OK;
}

static void release_page(Chunk *self) {
    memory_free(self);
}

static Status add_rows(Encoder *self, const Vector *const *columns, uint32_t rows, Chunk **chunk,
                       UNUSED Error *error) {
    ColumnarEncoder *encoder = (ColumnarEncoder *)self;
    Buffer *draft = &encoder->page;
    SpeltPage *page;
    size_t head = sizeof *page + encoder->column_count * sizeof *page->columns;
    draft->length = 0;
    TRY(buffer_reserve(draft, head));
    draft->length = head;
    for (size_t i = 0; i < encoder->column_count; i++) {
        size_t start = draft->length;
        TRY(spell_column(&encoder->columns[i], columns[i], rows, &encoder->scratch, draft));
        page = (SpeltPage *)draft->data;
        page->columns[i].cells = (Piece){start, draft->length - start};
        page->columns[i].has_value = !encoder->seeks_nulls || cells_have_value(columns[i], rows);
    }
    TRY_ALLOC(page = memory_alloc(draft->budget, draft->length));
    memcpy(page, draft->data, draft->length);
    page->base = (Chunk){draft->length, release_page};
    page->next = NULL;
    *chunk = &page->base;
    return STATUS_OK;
}

static void close_encoder(Encoder *self) {
    ColumnarEncoder *encoder = (ColumnarEncoder *)self;
    for (size_t i = 0; i < encoder->column_count; i++) {
        cells_free(&encoder->columns[i]);
    }
    arena_free(&encoder->scratch);
    buffer_free(&encoder->page);
    memory_free(encoder);
}

static Status open_encoder(Writer *self, Encoder **opened, UNUSED Error *error) {
    static const char comma[1 + MEMORY_PADDING] = ",";
    ColumnarWriter *writer = (ColumnarWriter *)self;
    Budget *budget = writer->arena.budget;
    size_t count = writer->config->schema.count;
    ColumnarEncoder *encoder;
    TRY_ALLOC(encoder = memory_alloc(budget, sizeof *encoder + count * sizeof(CellColumn)));
    *encoder = (ColumnarEncoder){.base = {add_rows, encoder_flush_nothing, close_encoder},
                                 .scratch = {.budget = budget},
                                 .page = {.budget = budget},
                                 .seeks_nulls = writer->drops_nulls,
                                 .column_count = count};
    for (size_t i = 0; i < count; i++) {
        cells_init(&encoder->columns[i], &writer->dialect, (Str){comma, 1}, count);
    }
    *opened = &encoder->base;
    return STATUS_OK;
}

// ---- Writing

static Status keep_page(Writer *self, Chunk *chunk, UNUSED Error *error) {
    ColumnarWriter *writer = (ColumnarWriter *)self;
    *writer->end = (SpeltPage *)chunk;
    writer->end = &(*writer->end)->next;
    return STATUS_OK;
}

static bool is_kept(const ColumnarWriter *writer, size_t column) {
    const SpeltPage *page = writer->first;
    while (writer->drops_nulls && page && !page->columns[column].has_value) {
        page = page->next;
    }
    return page || !writer->drops_nulls;
}

static Status write_text(ColumnarWriter *writer, Error *error) {
    Output *output = writer->config->output;
    size_t length = writer->text.length;
    writer->text.length = 0;
    TRY(context_check(writer->config->context));
    return output->write(output, writer->text.data, length, error);
}

static Status write_column(ColumnarWriter *writer, size_t column, Error *error) {
    size_t skip = 1; // the first comma
    for (const SpeltPage *page = writer->first; page; page = page->next) {
        Piece cells = page->columns[column].cells;
        if (cells.length) {
            TRY(buffer_append(&writer->text, (const char *)page + cells.start + skip,
                              cells.length - skip));
            skip = 0;
        }
        TRY(writer->text.length >= WRITE_BYTES ? write_text(writer, error) : STATUS_OK);
    }
    return buffer_append_str(&writer->text, STR("]"));
}

static Status finish(Writer *self, Error *error) {
    ColumnarWriter *writer = (ColumnarWriter *)self;
    const Schema *all = &writer->config->schema;
    Schema kept = {0};
    for (size_t i = 0; i < all->count; i++) {
        TRY(is_kept(writer, i) ? LIST_PUSH(&writer->arena, &kept, all->items[i]) : STATUS_OK);
    }
    TRY(envelope_open(&writer->text, writer->drops_nulls ? all : NULL));
    TRY(envelope_start_values(&writer->text, &kept));
    for (size_t i = 0, written = 0; i < all->count; i++) {
        if (is_kept(writer, i)) {
            TRY(buffer_append_str(&writer->text, written++ ? STR(",\n[") : STR("\n[")));
            TRY(write_column(writer, i, error));
        }
    }
    TRY(envelope_close(writer->config, &writer->text));
    return write_text(writer, error);
}

static void close_writer(Writer *self) {
    ColumnarWriter *writer = (ColumnarWriter *)self;
    for (SpeltPage *page = writer->first, *next; page; page = next) {
        next = page->next;
        memory_free(page);
    }
    arena_free(&writer->arena);
    buffer_free(&writer->text);
    memory_free(writer);
}

Status columnar_open(const WriterConfig *config, bool drops_nulls, Writer **opened) {
    Budget *budget = config->context->budget;
    ColumnarWriter *writer;
    TRY_ALLOC(writer = memory_alloc(budget, sizeof *writer));
    *writer = (ColumnarWriter){.base = {.writes_at_end = true,
                                        .open_encoder = open_encoder,
                                        .write = keep_page,
                                        .finish = finish,
                                        .close = close_writer},
                               .config = config,
                               .dialect = {.context = config->context},
                               .drops_nulls = drops_nulls,
                               .end = &writer->first,
                               .arena = {.budget = budget},
                               .text = {.budget = budget}};
    *opened = &writer->base;
    return STATUS_OK;
}
