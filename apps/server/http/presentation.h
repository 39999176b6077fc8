// The form in which a client wants a result: a format and its options.
#pragma once

#include "server/http/request.h"

typedef struct {
    const char *name;
    const char *media_type;
    const char *writer;     // the engine's name for it
    const char *options[2]; // that the writer always gets, or NULL

    // Follows the rows of a query that fails in mid-stream, and is followed by the error. It is
    // something that no reader of the format takes for an end.
    Str breaker;
} Format;

typedef struct {
    const Format *format;
    bool columnar;
    bool drops_null_columns;
    bool omits_header;
    const char *formulas;                 // a writer's option, or NULL
    char delimiter[sizeof "delimiter=,"]; // the same, or empty
} Presentation;

// The parameters of the URL that choose it.
#define PRESENTATION_ARGUMENTS \
    "format", "delimiter", "header", "drop_null_columns", "escape_formulas"

// From the URL, or else the Accept header. Leaves `columnar` false.
Fault presentation_read(Request *request, Presentation *presentation);

bool presentation_is_json(const Presentation *presentation);

enum { MOST_WRITER_OPTIONS = 10 };

// They end with NULL.
void presentation_list_options(const Presentation *presentation,
                               const char *options[static MOST_WRITER_OPTIONS]);
