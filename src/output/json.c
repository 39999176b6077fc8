// JSON in the shape of Elasticsearch's reply, and NDJSON with an object for each row.
#include "base/json_text.h"
#include "output/columnar.h"
#include "output/envelope.h"
#include "output/formats.h"
#include "output/held.h"
#include "output/lines.h"

static const char *const json_options[] = {"columnar", "drop_null_columns", "footer", NULL};

// ---- By row

// The reply after what is already in `text`.
static Status make_row_layout(const WriterConfig *config, LineLayout *layout, Buffer *text,
                              Arena *arena, UNUSED Error *error) {
    const Schema *schema = &config->schema;
    TRY(envelope_start_values(text, schema));
    for (size_t i = 0; i < schema->count; i++) {
        TRY(arena_copy_str(arena, i ? STR(",") : STR(",\n["), &layout->prefixes[i]));
    }
    layout->first_row_skip = 1;
    layout->append_footer = envelope_close;
    TRY(arena_copy_str(arena, schema->count ? STR("]") : STR(",\n[]"), &layout->row_end));
    return arena_copy_str(arena, buffer_str(text), &layout->header);
}

static Status make_reply_layout(const WriterConfig *config, LineLayout *layout, Buffer *text,
                                Arena *arena, Error *error) {
    TRY(envelope_open(text, NULL));
    return make_row_layout(config, layout, text, arena, error);
}

static Status open_rest_of_reply(const WriterConfig *config, Writer **writer, Error *error) {
    return lines_open(config, 0, make_row_layout, writer, error);
}

// ---- From rows that were held

static Status write_reply(const HeldRows *rows, WriterOpener open, Error *error) {
    Output *output = rows->config.output;
    Buffer text = {.budget = rows->config.context->budget};
    Status status = envelope_open(&text, rows->all_columns);
    status = status ? status : output->write(output, text.data, text.length, error);
    buffer_free(&text);
    return status ? status : held_write(rows, open, error);
}

static Status open_json(const WriterConfig *config, Writer **writer, Error *error) {
    bool columnar = false;
    bool drops_nulls = false;
    TRY(options_bool(&config->options, "columnar", &columnar, error));
    TRY(options_bool(&config->options, "drop_null_columns", &drops_nulls, error));
    TRY(options_bool(&config->options, "footer", &(bool){true}, error));
    if (columnar) {
        return columnar_open(config, drops_nulls, writer);
    }
    return drops_nulls ? held_open(config, write_reply, open_rest_of_reply, writer, error)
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
