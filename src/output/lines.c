// Cells are spelt a column at a time, in typed loops, and then joined into rows.
#include "output/lines.h"

#include "base/padded.h"

// Large enough that a write call costs little, small enough to be written from cache.
enum { CHUNK_BYTES = 384 << 10 };

typedef struct {
    Writer base;
    const WriterConfig *config;
    Arena arena;
    LineLayout layout;
    Buffer text;
    bool started;
} LineWriter;

typedef struct {
    Chunk base;
    Buffer text;
} TextChunk;

typedef struct {
    Encoder base;
    Str row_end;
    Arena scratch;
    Buffer text;
    size_t column_count;
    CellColumn columns[];
} LineEncoder;

static void release_chunk(Chunk *self) {
    buffer_free(&((TextChunk *)self)->text);
    memory_free(self);
}

static Status join_cells(LineEncoder *encoder, uint32_t rows) {
    const CellColumn *columns = encoder->columns;
    size_t column_count = encoder->column_count;
    Str row_end = encoder->row_end;
    size_t size = rows * row_end.length;
    for (size_t i = 0; i < column_count; i++) {
        for (uint32_t row = 0; row < rows; row++) {
            size += columns[i].cells[row].length;
        }
    }
    TRY(buffer_reserve(&encoder->text, size));
    char *to = encoder->text.data + encoder->text.length;
    for (uint32_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < column_count; i++) {
            Piece cell = columns[i].cells[row];
            padded_copy_short(to, columns[i].text.data + cell.start, cell.length);
            to += cell.length;
        }
        padded_copy_short(to, row_end.data, row_end.length);
        to += row_end.length;
    }
    encoder->text.length += size;
    return STATUS_OK;
}

static Status flush_lines(Encoder *self, Chunk **chunk, UNUSED Error *error) {
    LineEncoder *encoder = (LineEncoder *)self;
    if (!encoder->text.length) {
        return STATUS_OK;
    }
    TextChunk *lines;
    TRY_ALLOC(lines = memory_alloc(encoder->text.budget, sizeof *lines));
    *lines = (TextChunk){{encoder->text.capacity, release_chunk}, encoder->text};
    encoder->text = (Buffer){.budget = encoder->text.budget};
    *chunk = &lines->base;
    return STATUS_OK;
}

static Status add_rows(Encoder *self, const Vector *const *columns, uint32_t rows, Chunk **chunk,
                       Error *error) {
    LineEncoder *encoder = (LineEncoder *)self;
    size_t before = encoder->text.length;
    for (uint32_t first = 0; first < rows; first += CELL_ROWS) {
        uint32_t count = MIN(rows - first, CELL_ROWS);
        arena_reset(&encoder->scratch);
        for (size_t i = 0; i < encoder->column_count; i++) {
            const Vector *slice;
            TRY_ALLOC(slice = vector_slice(columns[i], first, count, &encoder->scratch));
            TRY(cells_spell(&encoder->columns[i], slice, &encoder->scratch));
        }
        TRY(join_cells(encoder, count));
        if (first == 0 && rows > count) {
            // Room for the rest of the page at once, judging by its start, saves moving the text.
            TRY(buffer_reserve(&encoder->text, (encoder->text.length - before) * (rows / count)));
        }
    }
    return encoder->text.length >= CHUNK_BYTES ? flush_lines(self, chunk, error) : STATUS_OK;
}

static void close_encoder(Encoder *self) {
    LineEncoder *encoder = (LineEncoder *)self;
    for (size_t i = 0; i < encoder->column_count; i++) {
        cells_free(&encoder->columns[i]);
    }
    arena_free(&encoder->scratch);
    buffer_free(&encoder->text);
    memory_free(encoder);
}

static Status open_encoder(Writer *self, Encoder **opened, UNUSED Error *error) {
    LineWriter *writer = (LineWriter *)self;
    Budget *budget = writer->arena.budget;
    size_t count = writer->config->schema.count;
    LineEncoder *encoder;
    TRY_ALLOC(encoder = memory_alloc(budget, sizeof *encoder + count * sizeof(CellColumn)));
    *encoder = (LineEncoder){.base = {add_rows, flush_lines, close_encoder},
                             .row_end = writer->layout.row_end,
                             .scratch = {.budget = budget},
                             .text = {.budget = budget},
                             .column_count = count};
    for (size_t i = 0; i < count; i++) {
        cells_init(&encoder->columns[i], &writer->layout.dialect, writer->layout.prefixes[i],
                   count);
    }
    *opened = &encoder->base;
    return STATUS_OK;
}

static Status write_text(LineWriter *writer, Str text, Error *error) {
    Output *output = writer->config->output;
    if (!writer->started) {
        writer->started = true;
        TRY(output->write(output, writer->layout.header.data, writer->layout.header.length, error));
    }
    return output->write(output, text.data, text.length, error);
}

static Status write_chunk(Writer *self, Chunk *chunk, Error *error) {
    LineWriter *writer = (LineWriter *)self;
    Str text = buffer_str(&((TextChunk *)chunk)->text);
    size_t skip = writer->started ? 0 : writer->layout.first_row_skip;
    Status status = write_text(writer, str_slice(text, skip, text.length), error);
    chunk->release(chunk);
    return status;
}

static Status finish(Writer *self, Error *error) {
    LineWriter *writer = (LineWriter *)self;
    writer->text.length = 0;
    if (writer->layout.append_footer) {
        TRY(writer->layout.append_footer(writer->config, &writer->text));
    }
    return write_text(writer, buffer_str(&writer->text), error);
}

static void close_writer(Writer *self) {
    LineWriter *writer = (LineWriter *)self;
    buffer_free(&writer->text);
    arena_free(&writer->arena);
    memory_free(writer);
}

static Status set_up(LineWriter *writer, LayoutMaker make_layout, Error *error) {
    LineLayout *layout = &writer->layout;
    TRY_ALLOC(layout->prefixes = ARENA_ARRAY(&writer->arena, Str, writer->config->schema.count));
    return make_layout(writer->config, layout, &writer->text, &writer->arena, error);
}

Status lines_open(const WriterConfig *config, char delimiter, LayoutMaker make_layout,
                  Writer **opened, Error *error) {
    Budget *budget = config->context->budget;
    LineWriter *writer;
    TRY_ALLOC(writer = memory_alloc(budget, sizeof *writer));
    *writer =
        (LineWriter){.base = {.open_encoder = open_encoder,
                              .write = write_chunk,
                              .finish = finish,
                              .close = close_writer},
                     .config = config,
                     .layout = {.dialect = {.context = config->context, .delimiter = delimiter}},
                     .arena = {.budget = budget},
                     .text = {.budget = budget}};
    Status status = set_up(writer, make_layout, error);
    if (status) {
        close_writer(&writer->base);
    } else {
        *opened = &writer->base;
    }
    return status;
}
