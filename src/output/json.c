// JSON in the shape of Elasticsearch's reply, and NDJSON with an object for each row.
#include <inttypes.h>

#include "base/json_text.h"
#include "base/parallel.h"
#include "output/formats.h"
#include "output/held.h"
#include "output/lines.h"

static const char *const json_options[] = {"columnar", "drop_null_columns", "footer", NULL};

static Status append_columns(Buffer *text, const char *key, const Schema *schema) {
    TRY(buffer_printf(text, "\"%s\":[", key));
    for (size_t i = 0; i < schema->count; i++) {
        TRY(buffer_printf(text, "%s{\"name\":", i ? "," : ""));
        TRY(json_append_string(text, schema->items[i].name));
        TRY(buffer_printf(text, ",\"type\":\"%s\"}", type_name(schema->items[i].type)));
    }
    return buffer_append_str(text, STR("],"));
}

static Status append_header(Buffer *text, const Schema *schema) {
    TRY(append_columns(text, "columns", schema));
    return buffer_append_str(text, STR("\"values\":["));
}

static Status append_footer(const WriterConfig *config, Buffer *text) {
    bool footer = true;
    TRY(options_bool(&config->options, "footer", &footer, &(Error){0}));
    if (!footer) {
        return buffer_append_str(text, STR("]"));
    }
    return buffer_printf(text, "],\"took\":%" PRIu64 ",\"is_partial\":%s}\n",
                         (monotonic_nanos() - config->started) / 1000000,
                         config->context->is_partial ? "true" : "false");
}

// ---- By row

// The reply after what is already in `text`.
static Status make_row_layout(const WriterConfig *config, LineLayout *layout, Buffer *text,
                              Arena *arena, Error *error) {
    const Schema *schema = &config->schema;
    TRY(options_bool(&config->options, "footer", &(bool){true}, error));
    TRY(append_header(text, schema));
    for (size_t i = 0; i < schema->count; i++) {
        TRY(arena_copy_str(arena, i ? STR(",") : STR(",\n["), &layout->prefixes[i]));
    }
    layout->first_row_skip = 1;
    layout->append_footer = append_footer;
    TRY(arena_copy_str(arena, schema->count ? STR("]") : STR(",\n[]"), &layout->row_end));
    return arena_copy_str(arena, buffer_str(text), &layout->header);
}

static Status make_reply_layout(const WriterConfig *config, LineLayout *layout, Buffer *text,
                                Arena *arena, Error *error) {
    TRY(buffer_append_str(text, STR("{")));
    return make_row_layout(config, layout, text, arena, error);
}

static Status open_rest_of_reply(const WriterConfig *config, Writer **writer, Error *error) {
    return lines_open(config, 0, make_row_layout, writer, error);
}

// ---- From rows that were held

static Status send_text(const HeldRows *rows, Buffer *text, Error *error) {
    Output *output = rows->config.output;
    size_t length = text->length;
    text->length = 0;
    TRY(context_check(rows->config.context));
    return output->write(output, text->data, length, error);
}

static Status write_values(const HeldRows *rows, size_t index, CellColumn *column, Arena *scratch,
                           Buffer *text, Error *error) {
    enum { SEND_BYTES = 256 << 10 };
    size_t skip = 1; // the first comma
    for (const HeldPage *page = rows->pages; page; page = page->next) {
        for (uint32_t first = 0; first < page->rows; first += CELL_ROWS) {
            uint32_t count = MIN(page->rows - first, CELL_ROWS);
            arena_reset(scratch);
            const Vector *slice;
            TRY_ALLOC(slice = vector_slice(page->columns[index], first, count, scratch));
            TRY(cells_spell(column, slice, scratch));
            for (uint32_t row = 0; row < count; row++, skip = 0) {
                Piece cell = column->cells[row];
                TRY(buffer_reserve(text, cell.length));
                copy_padded(text->data + text->length, column->text.data + cell.start + skip,
                            cell.length - skip);
                text->length += cell.length - skip;
            }
        }
        TRY(text->length >= SEND_BYTES ? send_text(rows, text, error) : STATUS_OK);
    }
    return STATUS_OK;
}

static Status write_columns(const HeldRows *rows, Buffer *text, Error *error) {
    static const char comma[1 + MEMORY_PADDING] = ",";
    const Schema *schema = &rows->config.schema;
    TRY(append_header(text, schema));
    for (size_t i = 0; i < schema->count; i++) {
        TRY(buffer_append_str(text, i ? STR(",\n[") : STR("\n[")));
        Dialect dialect = {.context = rows->config.context};
        Arena scratch = {.budget = text->budget};
        CellColumn column;
        cells_init(&column, &dialect, (Str){comma, 1}, 1);
        Status status = write_values(rows, i, &column, &scratch, text, error);
        cells_free(&column);
        arena_free(&scratch);
        TRY(status);
        TRY(buffer_append_str(text, STR("]")));
    }
    TRY(append_footer(&rows->config, text));
    return send_text(rows, text, error);
}

static Status write_reply(const HeldRows *rows, WriterOpener open, Buffer *text, Error *error) {
    bool columnar = false;
    TRY(options_bool(&rows->config.options, "columnar", &columnar, error));
    TRY(buffer_append_str(text, STR("{")));
    TRY(rows->all_columns ? append_columns(text, "all_columns", rows->all_columns) : STATUS_OK);
    if (columnar) {
        return write_columns(rows, text, error);
    }
    TRY(send_text(rows, text, error));
    return held_write(rows, open, error);
}

static Status finish_held(const HeldRows *rows, WriterOpener open, Error *error) {
    Buffer text = {.budget = rows->config.context->budget};
    Status status = write_reply(rows, open, &text, error);
    buffer_free(&text);
    return status;
}

static Status open_json(const WriterConfig *config, Writer **writer, Error *error) {
    bool columnar = false;
    bool drops_nulls = false;
    TRY(options_bool(&config->options, "columnar", &columnar, error));
    TRY(options_bool(&config->options, "drop_null_columns", &drops_nulls, error));
    return columnar || drops_nulls
               ? held_open(config, finish_held, open_rest_of_reply, writer, error)
               : lines_open(config, 0, make_reply_layout, writer, error);
}

// ---- NDJSON

static Status make_object_layout(const WriterConfig *config, LineLayout *layout, Buffer *text,
                                 Arena *arena, UNUSED Error *error) {
    const Schema *schema = &config->schema;
    for (size_t i = 0; i < schema->count; i++) {
        text->length = 0;
        TRY(buffer_append_str(text, i ? STR(",") : STR("{")));
        TRY(json_append_string(text, schema->items[i].name));
        TRY(buffer_append_str(text, STR(":")));
        TRY(arena_copy_str(arena, buffer_str(text), &layout->prefixes[i]));
    }
    return arena_copy_str(arena, schema->count ? STR("}\n") : STR("{}\n"), &layout->row_end);
}

static Status open_ndjson(const WriterConfig *config, Writer **writer, Error *error) {
    return lines_open(config, 0, make_object_layout, writer, error);
}

const FormatWriter json_format = {
    .name = "json", .options = json_options, .open = open_json, .is_text = true};
const FormatWriter ndjson_format = {.name = "ndjson", .open = open_ndjson, .is_text = true};
