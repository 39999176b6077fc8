#include "output/cells.h"

#include <math.h>

#include "base/formula.h"
#include "base/json_text.h"
#include "base/number.h"
#include "base/padded.h"
#include "data/convert.h"

enum {
    SHORT_CELL_MAX = VALUE_TEXT_MAX + 2,
    // A larger dictionary's text falls out of the cache, and is no faster to fetch than to spell.
    MOST_ENTRIES_KEPT = 16 << 10,
    MOST_ENTRIES_IN_ALL = 512 << 10,
};

Status style_is_elasticsearch(const Options *options, bool *is, Error *error) {
    const char *style = options_get(options, "style");
    *is = style && strcmp(style, "elasticsearch") == 0;
    return !style || *is || strcmp(style, "esqlake") == 0
               ? STATUS_OK
               : FAIL(error, STATUS_BAD_QUERY,
                      "option [style] must be esqlake or elasticsearch, not [%s]", style);
}

// ---- Strings

static bool holds_any(Str text, const char *bytes) {
    for (; *bytes; bytes++) {
        if (memchr(text.data, *bytes, text.length)) {
            return true;
        }
    }
    return false;
}

static size_t guard_length(const Dialect *dialect, Str text) {
    if (!formula_may_begin(text) || dialect->formulas == GUARD_NONE) {
        return 0;
    }
    size_t length = formula_guard_length(text);
    return length ? length : dialect->formulas == GUARD_ALL && *text.data != '\'';
}

// Once for each `*warned`, which spares the lock on the warnings.
static void tell_of_guard(const Dialect *dialect, bool *warned) {
    if (dialect->formulas == GUARD_ACTIVE && !*warned) {
        *warned = true;
        context_warn(dialect->context,
                     "text that a spreadsheet would run as a formula has a ' before it%s, set the "
                     "format option escape_formulas=false",
                     dialect->backslashes
                         ? "; for the exact text"
                         : ", which esqlake takes off in reading; for another program");
    }
}

// As in Elasticsearch, a backslash stands for itself.
static Status append_with_backslashes(Str text, Buffer *out) {
    TRY(buffer_reserve(out, 2 * text.length));
    char *to = out->data + out->length;
    for (const char *at = text.data; at < text.data + text.length; at++) {
        const char *escape = *at == '\t' ? "\\t" : *at == '\n' ? "\\n" : *at == '\r' ? "\\r" : NULL;
        to = escape ? mempcpy(to, escape, 2) : mempcpy(to, at, 1);
    }
    out->length = (size_t)(to - out->data);
    return STATUS_OK;
}

static Status append_delimited(const Dialect *dialect, Str text, bool *warned, Buffer *out) {
    size_t guard = guard_length(dialect, text);
    if (guard) {
        tell_of_guard(dialect, warned);
    }
    if (dialect->backslashes) {
        TRY(buffer_append(out, "''", guard));
        return text.length ? append_with_backslashes(text, out) : STATUS_OK;
    }
    // An empty cell is null, so the empty string is quoted.
    if (!guard && text.length &&
        !holds_any(text, (char[]){dialect->delimiter, '"', '\n', '\r', 0})) {
        return buffer_append_str(out, text);
    }
    TRY(buffer_append(out, "\"''", 1 + guard));
    for (const char *quote; (quote = memchr(text.data, '"', text.length));) {
        size_t length = (size_t)(quote - text.data) + 1;
        TRY(buffer_append(out, text.data, length));
        TRY(buffer_append_str(out, STR("\"")));
        text = str_slice(text, length, text.length);
    }
    TRY(buffer_append_str(out, text));
    return buffer_append_str(out, STR("\""));
}

Status dialect_append_string(const Dialect *dialect, Str text, Buffer *out) {
    return dialect->delimiter ? append_delimited(dialect, text, &(bool){false}, out)
                              : json_append_string(out, text);
}

typedef int8_t Block __attribute__((vector_size(16)));

// Copies a padded string, and says whether it can stay as it is.
static ALWAYS_INLINE bool copy_if_plain(char *to, Str text, bool json, char delimiter) {
    const Block positions = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    Block special = {0};
    for (size_t at = 0; at < text.length; at += sizeof(Block)) {
        Block bytes;
        memcpy(&bytes, text.data + at, sizeof bytes);
        memcpy(to + at, &bytes, sizeof bytes);
        // Bytes past ASCII are negative here, and JSON's slower path checks their encoding.
        Block found = json ? (bytes < ' ') | (bytes == '\\')
                           : (bytes == (int8_t)delimiter) | (bytes == '\n') | (bytes == '\r');
        special |= (found | (bytes == '"')) & (positions < (int8_t)MIN(text.length - at, 16));
    }
    return !(load_u64(&special) | load_u64((const char *)&special + 8));
}

static ALWAYS_INLINE Status append_string(CellColumn *column, Str text, bool json, Buffer *out) {
    TRY(buffer_reserve(out, text.length + 2));
    char *to = out->data + out->length;
    if ((json || (text.length && LIKELY(!formula_may_begin(text)))) &&
        copy_if_plain(to + json, text, json, column->dialect->delimiter)) {
        if (json) {
            to[0] = to[text.length + 1] = '"';
        }
        out->length += text.length + (json ? 2 : 0);
        return STATUS_OK;
    }
    return json ? json_append_string(out, text)
                : append_delimited(column->dialect, text, &column->warned, out);
}

// ---- Values

// `out` has room for SHORT_CELL_MAX bytes.
static ALWAYS_INLINE Status append_value(CellColumn *column, Type kind, const Vector *flat,
                                         uint32_t index, bool json, Buffer *out) {
    char *to = out->data + out->length;
    switch (kind) {
    case TYPE_BOOLEAN:
        return buffer_append_str(out, ((const uint8_t *)flat->values)[index] ? STR("true")
                                                                             : STR("false"));
    case TYPE_INTEGER:
        out->length += format_int64(((const int32_t *)flat->values)[index], to);
        return STATUS_OK;
    case TYPE_LONG:
        out->length += format_int64(((const int64_t *)flat->values)[index], to);
        return STATUS_OK;
    case TYPE_UNSIGNED_LONG:
        out->length += format_uint64(((const uint64_t *)flat->values)[index], to);
        return STATUS_OK;
    case TYPE_KEYWORD:
    case TYPE_TEXT:
        return append_string(column, ((const Str *)flat->values)[index], json, out);
    case TYPE_DOUBLE:
        if (LIKELY(isfinite(((const double *)flat->values)[index]))) {
            out->length += format_double(((const double *)flat->values)[index], to);
            return STATUS_OK;
        }
        break;
    case TYPE_VERSION:
        column->scratch.length = 0;
        TRY(value_format(kind, values_get(kind, flat->values, index), &column->scratch));
        return append_string(column, buffer_str(&column->scratch), json, out);
    default:
        break;
    }
    // What is left is a string in JSON, and holds nothing to escape.
    size_t length =
        value_format_short(flat->type, values_get(flat->type, flat->values, index), to + json);
    if (json) {
        to[0] = to[length + 1] = '"';
    }
    out->length += length + (json ? 2 : 0);
    return STATUS_OK;
}

static NO_INLINE Status append_any_value(CellColumn *column, Cell cell, uint32_t index, bool json,
                                         Buffer *out) {
    TRY(buffer_reserve(out, SHORT_CELL_MAX));
    return append_value(column, cell.owner->type, cell.owner, cell.first + index, json, out);
}

Status cell_append_bare(Cell cell, Buffer *out) {
    TRY(buffer_append_str(out, cell.count == 0  ? STR("null")
                               : cell.count > 1 ? STR("[")
                                                : STR("")));
    for (uint32_t i = 0; i < cell.count; i++) {
        TRY(buffer_append_str(out, i ? STR(", ") : STR("")));
        TRY(value_format(cell.owner->type, cell_value(cell, i), out));
    }
    return buffer_append_str(out, cell.count > 1 ? STR("]") : STR(""));
}

static Status append_array(CellColumn *column, Cell cell, bool json) {
    Buffer *out = &column->text;
    if (column->dialect->bare_lists) {
        column->scratch.length = 0;
        TRY(cell_append_bare(cell, &column->scratch));
        return append_delimited(column->dialect, buffer_str(&column->scratch), &column->warned,
                                out);
    }
    size_t start = out->length;
    for (uint32_t i = 0; i < cell.count; i++) {
        TRY(buffer_append_str(out, i ? STR(",") : STR("[")));
        TRY(append_any_value(column, cell, i, true, out));
    }
    TRY(buffer_append_str(out, STR("]")));
    if (json) {
        return STATUS_OK;
    }
    column->scratch.length = 0;
    TRY(buffer_append(&column->scratch, out->data + start, out->length - start));
    out->length = start;
    return append_delimited(column->dialect, buffer_str(&column->scratch), &column->warned, out);
}

// ---- Vectors

// `kind` is the type where it is worth a loop of its own, else TYPE_COUNT.
static ALWAYS_INLINE Status spell_rows(CellColumn *column, const Vector *flat, Type kind, bool json,
                                       Piece *pieces) {
    Buffer *out = &column->text;
    Str prefix = column->prefix;
    for (uint32_t row = 0; row < flat->rows; row++) {
        TRY(buffer_reserve(out, prefix.length + SHORT_CELL_MAX));
        size_t start = out->length;
        padded_copy_short(out->data + start, prefix.data, prefix.length);
        out->length += prefix.length;
        Cell cell = kind == TYPE_COUNT ? vector_cell(flat, row)
                                       : (Cell){flat, row, !(flat->nulls && flat->nulls[row])};
        if (cell.count == 0) {
            TRY(buffer_append(out, "null", json ? 4 : 0));
        } else if (kind != TYPE_COUNT) {
            TRY(append_value(column, kind, flat, row, json, out));
        } else if (cell.count == 1) {
            TRY(append_any_value(column, cell, 0, json, out));
        } else {
            TRY(append_array(column, cell, json));
        }
        pieces[row] = (Piece){start, out->length - start};
    }
    return STATUS_OK;
}

static ALWAYS_INLINE Status spell_by_type(CellColumn *column, const Vector *flat, bool json,
                                          Piece *pieces) {
    switch (flat->offsets ? TYPE_COUNT : flat->type) {
    case TYPE_INTEGER:
        return spell_rows(column, flat, TYPE_INTEGER, json, pieces);
    case TYPE_LONG:
        return spell_rows(column, flat, TYPE_LONG, json, pieces);
    case TYPE_DOUBLE:
        return spell_rows(column, flat, TYPE_DOUBLE, json, pieces);
    case TYPE_KEYWORD:
    case TYPE_TEXT:
        return spell_rows(column, flat, TYPE_KEYWORD, json, pieces);
    default:
        return spell_rows(column, flat, TYPE_COUNT, json, pieces);
    }
}

static Status spell_flat(CellColumn *column, const Vector *flat, Piece *pieces) {
    TRY_ALLOC(flat);
    return column->dialect->delimiter ? spell_by_type(column, flat, false, pieces)
                                      : spell_by_type(column, flat, true, pieces);
}

static Status forget_text(CellColumn *column) {
    column->identity = 0;
    column->text.length = 0;
    return buffer_append(&column->text, "", 1); // so that no piece starts at 0
}

static Status spell_dictionary(CellColumn *column, const Vector *vector, Arena *arena) {
    const Vector *dictionary = vector->dictionary;
    if (!dictionary->identity || dictionary->identity != column->identity) {
        TRY(forget_text(column));
        TRY(buffer_reserve(&column->entries, dictionary->rows * sizeof(Piece)));
        memset(column->entries.data, 0, dictionary->rows * sizeof(Piece));
        column->identity = dictionary->identity;
    }
    Piece *entries = (Piece *)column->entries.data;
    uint32_t *fresh;
    uint32_t fresh_count = 0;
    TRY_ALLOC(fresh = ARENA_ARRAY(arena, uint32_t, vector->rows));
    for (uint32_t row = 0; row < vector->rows; row++) {
        if (!entries[vector->codes[row]].start) {
            entries[vector->codes[row]].start = SIZE_MAX;
            fresh[fresh_count++] = vector->codes[row];
        }
    }
    if (fresh_count) {
        TRY(spell_flat(column, vector_take(dictionary, (Selection){fresh, fresh_count}, arena),
                       column->cells));
    }
    for (uint32_t i = 0; i < fresh_count; i++) {
        entries[fresh[i]] = column->cells[i];
    }
    gather(column->cells, entries, sizeof(Piece), vector->codes, vector->rows);
    return STATUS_OK;
}

Status cells_spell(CellColumn *column, const Vector *vector, Arena *arena) {
    const Vector *owner = vector_owner(vector);
    if (vector->form == VECTOR_DICTIONARY &&
        owner->rows <= (owner->identity ? column->most_entries : vector->rows)) {
        return spell_dictionary(column, vector, arena);
    }
    TRY(forget_text(column));
    if (vector->form != VECTOR_CONSTANT) {
        return spell_flat(column, vector_flatten(vector, arena), column->cells);
    }
    Vector first = *vector;
    first.form = VECTOR_FLAT;
    first.rows = 1;
    TRY(spell_flat(column, &first, column->cells));
    for (uint32_t row = 1; row < vector->rows; row++) {
        column->cells[row] = column->cells[0];
    }
    return STATUS_OK;
}

bool cells_have_value(const Vector *vector, uint32_t rows) {
    uint32_t row = 0;
    while (row < rows && !vector_cell(vector, row).count) {
        row++;
    }
    return row < rows;
}

void cells_init(CellColumn *column, const Dialect *dialect, Str prefix, size_t column_count) {
    column->most_entries = (uint32_t)MIN(MOST_ENTRIES_KEPT, MOST_ENTRIES_IN_ALL / column_count);
    column->dialect = dialect;
    column->prefix = prefix;
    column->text = column->entries = column->scratch = (Buffer){.budget = dialect->context->budget};
    column->identity = 0;
    column->warned = false;
}

void cells_free(CellColumn *column) {
    buffer_free(&column->text);
    buffer_free(&column->entries);
    buffer_free(&column->scratch);
}
