// JSON in the shape of Elasticsearch's reply, and NDJSON with an object for each row.
#include <inttypes.h>

#include "base/json_text.h"
#include "base/parallel.h"
#include "output/formats.h"
#include "output/lines.h"

static Status append_reply_footer(const WriterConfig *config, Buffer *text) {
    return buffer_printf(text, "],\"took\":%" PRIu64 ",\"is_partial\":false}\n",
                         (monotonic_nanos() - config->started) / 1000000);
}

static Status make_reply_layout(const WriterConfig *config, LineLayout *layout, Buffer *text,
                                Arena *arena, UNUSED Error *error) {
    const Schema *schema = &config->schema;
    TRY(buffer_append_str(text, STR("{\"columns\":[")));
    for (size_t i = 0; i < schema->count; i++) {
        TRY(buffer_printf(text, "%s{\"name\":", i ? "," : ""));
        TRY(json_append_string(text, schema->items[i].name));
        TRY(buffer_printf(text, ",\"type\":\"%s\"}", type_name(schema->items[i].type)));
        TRY(arena_copy_str(arena, i ? STR(",") : STR(",\n["), &layout->prefixes[i]));
    }
    TRY(buffer_append_str(text, STR("],\"values\":[")));
    layout->first_row_skip = 1;
    layout->append_footer = append_reply_footer;
    TRY(arena_copy_str(arena, schema->count ? STR("]") : STR(",\n[]"), &layout->row_end));
    return arena_copy_str(arena, buffer_str(text), &layout->header);
}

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

static Status open_json(const WriterConfig *config, Writer **writer, Error *error) {
    return lines_open(config, 0, make_reply_layout, writer, error);
}

static Status open_ndjson(const WriterConfig *config, Writer **writer, Error *error) {
    return lines_open(config, 0, make_object_layout, writer, error);
}

const FormatWriter json_format = {.name = "json", .open = open_json};
const FormatWriter ndjson_format = {.name = "ndjson", .open = open_ndjson};
