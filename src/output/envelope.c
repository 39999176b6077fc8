#include "output/envelope.h"

#include <inttypes.h>

#include "base/json_text.h"
#include "base/parallel.h"

static Status append_columns(Buffer *text, const char *key, const Schema *schema) {
    TRY(buffer_printf(text, "\"%s\":[", key));
    for (size_t i = 0; i < schema->count; i++) {
        TRY(buffer_printf(text, "%s{\"name\":", i ? "," : ""));
        TRY(json_append_string(text, schema->items[i].name));
        TRY(buffer_printf(text, ",\"type\":\"%s\"}", type_name(schema->items[i].type)));
    }
    return buffer_append_str(text, STR("],"));
}

Status envelope_open(Buffer *text, const Schema *all_columns) {
    TRY(buffer_append_str(text, STR("{")));
    return all_columns ? append_columns(text, "all_columns", all_columns) : STATUS_OK;
}

Status envelope_start_values(Buffer *text, const Schema *schema) {
    TRY(append_columns(text, "columns", schema));
    return buffer_append_str(text, STR("\"values\":["));
}

Status envelope_close(const WriterConfig *config, Buffer *text) {
    bool footer = true;
    TRY(options_bool(&config->options, "footer", &footer, &(Error){0}));
    if (!footer) {
        return buffer_append_str(text, STR("]"));
    }
    return buffer_printf(text, "],\"took\":%" PRIu64 ",\"is_partial\":%s}\n",
                         (monotonic_nanos() - config->started) / 1000000,
                         config->context->is_partial ? "true" : "false");
}
