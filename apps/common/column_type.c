#include "common/column_type.h"

#include <string.h>

static int32_t take_number(const char **metadata) {
    int32_t number;
    memcpy(&number, *metadata, sizeof number);
    *metadata += sizeof number;
    return number;
}

static Str take_text(const char **metadata) {
    Str text = {.length = (size_t)take_number(metadata)};
    text.data = *metadata;
    *metadata += text.length;
    return text;
}

// A stream marks only the columns whose Arrow type stands for several.
static Str unmarked_type(const struct ArrowSchema *column) {
    static const struct {
        const char *format;
        const char *name;
    } types[] = {
        {"n", "null"},          {"b", "boolean"}, {"i", "integer"},      {"l", "long"},
        {"L", "unsigned_long"}, {"g", "double"},  {"tsn", "date_nanos"}, {"ts", "date"},
        {"tt", "time"},         {"", "keyword"},
    };
    const char *format = column->n_children ? column->children[0]->format : column->format;
    size_t i = 0;
    while (strncmp(format, types[i].format, strlen(types[i].format)) != 0) {
        i++;
    }
    return str_from(types[i].name);
}

Str column_type(const struct ArrowSchema *column) {
    const char *metadata = column->metadata;
    for (int32_t pairs = metadata ? take_number(&metadata) : 0; pairs > 0; pairs--) {
        Str key = take_text(&metadata);
        Str value = take_text(&metadata);
        if (str_equal(key, STR("esqlake.type"))) {
            return value;
        }
    }
    return unmarked_type(column);
}
