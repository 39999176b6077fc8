#include "server/http/presentation.h"

#include <stdio.h>

#define TEXT(literal) \
    { literal, sizeof(literal) - 1 }

#define STYLE "style=elasticsearch"

// The first is the default.
static const Format formats[] = {
    {"json", "application/json", "json", {"footer=false"}, TEXT("\nthe query failed: ")},
    {"ndjson", "application/x-ndjson", "ndjson", {NULL}, TEXT("\nthe query failed: ")},
    // A quote that is never closed.
    {"csv", "text/csv; charset=utf-8", "csv", {STYLE, "crlf=true"}, TEXT("\"the query failed: ")},
    {"tsv",
     "text/tab-separated-values; charset=utf-8",
     "tsv",
     {STYLE},
     TEXT("\"the query failed: ")},
    {"txt",
     "text/plain; charset=utf-8",
     "table",
     {STYLE, "max_rows=9223372036854775807"},
     TEXT("\nthe query failed: ")},
    // The start of a message of 1 MB.
    {"arrow",
     "application/vnd.apache.arrow.stream",
     "arrow",
     {NULL},
     TEXT("\xff\xff\xff\xff\0\0\x10\0the query failed: ")},
    {"parquet", "application/vnd.apache.parquet", "parquet", {NULL}, TEXT("the query failed: ")},
};

bool presentation_is_json(const Presentation *presentation) {
    return presentation->format == formats;
}

// Elastic's clients ask for application/json as application/vnd.elasticsearch+json.
static Str subtype_of(Str media_type) {
    Str bare = STR_EMPTY;
    str_split(&media_type, ';', &bare);
    size_t start = bare.length;
    while (start && bare.data[start - 1] != '/' && bare.data[start - 1] != '+') {
        start--;
    }
    return str_trim(str_slice(bare, start, bare.length));
}

// The first that the header names, whatever weights it gives.
static const Format *accepted_format(Str accept) {
    for (Str item; str_split(&accept, ',', &item);) {
        for (size_t i = 0; i < COUNT_OF(formats); i++) {
            if (str_equal(subtype_of(item), subtype_of(str_from(formats[i].media_type)))) {
                return &formats[i];
            }
        }
    }
    return formats;
}

static Fault choose_format(Request *request, const char *accept, const Format **format) {
    const char *name = request_argument(request, "format");
    if (!name) {
        *format = accepted_format(str_from(accept));
        return FAULT_NONE;
    }
    for (*format = formats; *format < formats + COUNT_OF(formats); (*format)++) {
        if (str_is(str_from(name), (*format)->name)) {
            return FAULT_NONE;
        }
    }
    return REFUSE(&request->error, FAULT_BAD_REQUEST,
                  "unknown format [%s]: use json, csv, tsv, txt, arrow, ndjson or parquet", name);
}

static Fault read_delimited_options(Request *request, const char *accept,
                                    Presentation *presentation) {
    const char *header = request_argument(request, "header");
    if (header && strcmp(header, "absent") != 0 && strcmp(header, "present") != 0) {
        return REFUSE(&request->error, FAULT_BAD_REQUEST,
                      "the parameter [header] must be present or absent, not [%s]", header);
    }
    presentation->omits_header =
        header ? strcmp(header, "absent") == 0 : strstr(accept, "header=absent") != NULL;

    const char *delimiter = request_argument(request, "delimiter");
    if (delimiter && strlen(delimiter) != 1) {
        return REFUSE(&request->error, FAULT_BAD_REQUEST,
                      "the parameter [delimiter] must be one ASCII character, not [%s]", delimiter);
    }
    if (delimiter) {
        (void)snprintf(presentation->delimiter, sizeof presentation->delimiter, "delimiter=%c",
                       *delimiter);
    }
    bool escapes = false;
    TRY_FAULT(request_flag(request, "escape_formulas", &escapes));
    if (request_argument(request, "escape_formulas")) {
        presentation->formulas = escapes ? "escape_formulas=true" : "escape_formulas=false";
    }
    return FAULT_NONE;
}

Fault presentation_read(Request *request, Presentation *presentation) {
    *presentation = (Presentation){0};
    const char *accept = request_header(request, MHD_HTTP_HEADER_ACCEPT);
    accept = accept ? accept : "";
    TRY_FAULT(choose_format(request, accept, &presentation->format));
    TRY_FAULT(request_flag(request, "drop_null_columns", &presentation->drops_null_columns));
    return read_delimited_options(request, accept, presentation);
}

void presentation_list_options(const Presentation *presentation,
                               const char *options[static MOST_WRITER_OPTIONS]) {
    const char *candidates[] = {
        presentation->format->options[0],
        presentation->format->options[1],
        presentation->columnar ? "columnar=true" : NULL,
        presentation->drops_null_columns ? "drop_null_columns=true" : NULL,
        presentation->omits_header ? "header=false" : NULL,
        presentation->formulas,
        *presentation->delimiter ? presentation->delimiter : NULL,
    };
    _Static_assert(COUNT_OF(candidates) < MOST_WRITER_OPTIONS, "room for them all, and NULL");
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        if (candidates[i]) {
            *options++ = candidates[i];
        }
    }
    *options = NULL;
}
