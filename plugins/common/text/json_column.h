// The values that a JSON scanner has found for one column, in a batch of rows.
#pragma once

#include "common/text/cells.h"

typedef enum {
    JSON_BARE,         // a number, true or false
    JSON_PLAIN_STRING, // or an object's text
    JSON_ESCAPED_STRING,
    JSON_NO_VALUE, // or an empty array
} JsonKind;

typedef struct {
    uint32_t start; // in the text; past a string's quote
    uint32_t length;
    uint16_t row;
    uint8_t kind;
} JsonToken;

// All zeros is an empty column. A row may have any number of tokens.
typedef struct JsonColumn JsonColumn;
struct JsonColumn {
    JsonToken *tokens;
    JsonToken *end;
    JsonToken *limit;
    bool takes_objects; // as their text, rather than as columns of their own
};

MUST_USE Status json_column_grow(JsonColumn *column, Budget *budget);

static inline void json_column_clear(JsonColumn *column) {
    column->end = column->tokens;
}

static inline void json_column_free(JsonColumn *column) {
    memory_free(column->tokens);
}

// Takes back the tokens of the latest row.
void json_column_drop_row(JsonColumn *column, uint32_t row);

// The first token that is not null, or NULL.
const JsonToken *json_column_first_value(const JsonColumn *column);
bool json_column_is_multivalued(const JsonColumn *column);

// The selected rows of a batch of `rows`. `text` is what was scanned.
MUST_USE Status json_column_cells(const JsonColumn *column, const char *text, uint32_t rows,
                                  Selection selection, Arena *arena, Cells *cells);

// Every token, as a row of its own.
MUST_USE Status json_column_texts(const JsonColumn *column, const char *text, Arena *arena,
                                  Cells *cells);
