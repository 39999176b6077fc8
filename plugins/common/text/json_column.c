// Turns a column's tokens into cells.
#include "common/text/json_column.h"

#include "base/json_text.h"

enum { FIRST_TOKENS = 32 };

static uint32_t token_count(const JsonColumn *column) {
    return (uint32_t)(column->end - column->tokens);
}

Status json_column_grow(JsonColumn *column, Budget *budget) {
    size_t count = token_count(column);
    size_t capacity = MAX(count * 2, (size_t)FIRST_TOKENS);
    JsonToken *tokens;
    TRY_ALLOC(tokens = memory_resize(budget, column->tokens, capacity * sizeof *tokens));
    column->tokens = tokens;
    column->end = tokens + count;
    column->limit = tokens + capacity;
    return STATUS_OK;
}

void json_column_drop_row(JsonColumn *column, uint32_t row) {
    while (column->end != column->tokens && column->end[-1].row == row) {
        column->end--;
    }
}

const JsonToken *json_column_first_value(const JsonColumn *column) {
    for (const JsonToken *token = column->tokens; token != column->end; token++) {
        if (token->kind != JSON_NO_VALUE) {
            return token;
        }
    }
    return NULL;
}

bool json_column_is_multivalued(const JsonColumn *column) {
    uint32_t last_row = UINT32_MAX;
    bool repeated = false;
    for (const JsonToken *token = column->tokens; token != column->end; token++) {
        bool is_value = token->kind != JSON_NO_VALUE;
        repeated |= is_value & (token->row == last_row);
        last_row = is_value ? token->row : last_row;
    }
    return repeated;
}

static Status start_cells(Cells *cells, uint32_t rows, uint32_t capacity, Arena *arena) {
    *cells = (Cells){.rows = rows, .count = capacity};
    TRY_ALLOC(cells->texts = ARENA_ARRAY(arena, Str, capacity));
    TRY_ALLOC(cells->nulls = ARENA_ARRAY(arena, uint8_t, capacity));
    TRY_ALLOC(cells->quoted = ARENA_ARRAY(arena, uint8_t, capacity));
    return STATUS_OK;
}

static NO_INLINE Status unescape(Str *text, Arena *arena) {
    char *bytes;
    TRY_ALLOC(bytes = arena_bytes(arena, text->length));
    json_unescape(*text, bytes, &text->length);
    text->data = bytes;
    return STATUS_OK;
}

static ALWAYS_INLINE Status set_cell(Cells cells, uint32_t position, JsonToken token,
                                     const char *text, Arena *arena) {
    cells.texts[position] = (Str){text + token.start, token.length};
    cells.nulls[position] = token.kind == JSON_NO_VALUE;
    cells.quoted[position] = token.kind != JSON_BARE;
    return token.kind == JSON_ESCAPED_STRING ? unescape(&cells.texts[position], arena) : STATUS_OK;
}

// `positions` picks tokens.
static Status pick_tokens(const JsonColumn *column, const char *text, Selection positions,
                          Arena *arena, Cells *cells) {
    TRY(start_cells(cells, positions.count, positions.count, arena));
    const Cells filled = *cells;
    const JsonToken *tokens = column->tokens;
    for (uint32_t i = 0; i < positions.count; i++) {
        TRY(set_cell(filled, i, tokens[selection_row(positions, i)], text, arena));
    }
    cells_forget_unused_nulls(cells);
    return STATUS_OK;
}

// For rows that have one value or none.
static Status gather_optional(const JsonColumn *column, const char *text, Selection selection,
                              Arena *arena, Cells *cells) {
    TRY(start_cells(cells, selection.count, selection.count, arena));
    const Cells filled = *cells;
    memset(filled.nulls, 1, selection.count);
    for (uint32_t i = 0; i < selection.count; i++) {
        filled.texts[i] = STR_EMPTY;
    }
    uint32_t last_row = selection_row(selection, selection.count - 1);
    uint32_t i = 0;
    for (const JsonToken *token = column->tokens; token != column->end && token->row <= last_row;
         token++) {
        if (!selection.rows) {
            i = token->row;
        }
        while (selection_row(selection, i) < token->row) {
            i++;
        }
        if (selection_row(selection, i) == token->row && token->kind != JSON_NO_VALUE) {
            TRY(set_cell(filled, i, *token, text, arena));
        }
    }
    cells_forget_unused_nulls(cells);
    return STATUS_OK;
}

// Sets `*several` if a selected row has several values.
static Status gather_lists(const JsonColumn *column, const char *text, Selection selection,
                           Arena *arena, Cells *cells, bool *several) {
    TRY(start_cells(cells, selection.count, token_count(column), arena));
    TRY_ALLOC(cells->offsets = ARENA_ARRAY(arena, uint32_t, selection.count + 1));
    const Cells filled = *cells;
    const JsonToken *token = column->tokens;
    const JsonToken *end = column->end;
    uint32_t count = 0;
    uint32_t longest = 0;
    for (uint32_t i = 0; i < selection.count; i++) {
        uint32_t row = selection_row(selection, i);
        uint32_t first = filled.offsets[i] = count;
        for (; token != end && token->row <= row; token++) {
            if (token->row == row && token->kind != JSON_NO_VALUE) {
                TRY(set_cell(filled, count++, *token, text, arena));
            }
        }
        longest = MAX(longest, count - first);
    }
    cells->count = cells->offsets[selection.count] = count;
    cells->nulls = NULL;
    *several = longest > 1;
    return STATUS_OK;
}

static bool has_token_per_row(const JsonColumn *column, uint32_t rows) {
    if (token_count(column) != rows) {
        return false;
    }
    uint32_t differences = 0;
    for (uint32_t row = 0; row < rows; row++) {
        differences |= column->tokens[row].row ^ row;
    }
    return differences == 0;
}

Status json_column_cells(const JsonColumn *column, const char *text, uint32_t rows,
                         Selection selection, Arena *arena, Cells *cells) {
    if (has_token_per_row(column, rows)) {
        return pick_tokens(column, text, selection, arena, cells);
    }
    bool several = false;
    if (json_column_is_multivalued(column)) {
        TRY(gather_lists(column, text, selection, arena, cells, &several));
    }
    return several ? STATUS_OK : gather_optional(column, text, selection, arena, cells);
}

Status json_column_texts(const JsonColumn *column, const char *text, Arena *arena, Cells *cells) {
    return pick_tokens(column, text, (Selection){.count = token_count(column)}, arena, cells);
}
