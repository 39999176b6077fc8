// Cuts a column's texts out of a batch.
#include "formats/csv/batch.h"

#include "common/text/byte_mask.h"
#include "formats/csv/field.h"

static Str unguard(CsvBatch *batch, CsvField field) {
    Str text = csv_unguard(batch->dialect, field);
    batch->met_guards |= text.length != field.content.length;
    return text;
}

static ALWAYS_INLINE void cut_regular(CsvBatch *batch, uint32_t column, Selection selection,
                                      Cells cells, bool has_quotes, bool is_last) {
    const uint32_t *positions = batch->separators.positions + column;
    const char *text = batch->text.data;
    char quote = batch->dialect->quote;
    for (uint32_t i = 0; i < selection.count; i++) {
        const uint32_t *bounds = positions + batch->firsts[selection_row(selection, i)];
        uint32_t start = bounds[0] + 1;
        uint32_t end = bounds[1];
        bool ends_line = is_last && text[end] == '\n';
        while (ends_line && end > start && text[end - 1] == '\r') {
            end--;
        }
        size_t quotes = has_quotes && text[start] == quote;
        cells.texts[i] = (Str){text + start + quotes, end - start - 2 * quotes};
        cells.nulls[i] = start == end;
        if (has_quotes && UNLIKELY(text[start + quotes] == '\'')) {
            cells.texts[i] =
                unguard(batch, (CsvField){.content = cells.texts[i], .quoted = quotes});
        }
    }
}

// Copies whole chunks, and steps back to each quote. `out` has room for a chunk more than the text.
static ALWAYS_INLINE size_t undouble(Str text, char quote, char *out, bool avx2) {
    size_t length = 0;
    for (size_t at = 0; at < text.length;) {
        size_t chunk = at;
        uint64_t quotes = chunk_mask(text.data + at, quote, avx2) & low_bits(text.length - at);
        for (; quotes; quotes &= quotes - 1, quotes &= quotes - 1) {
            size_t second = chunk + (size_t)__builtin_ctzll(quotes) + 1;
            memcpy(out + length, text.data + at, CHUNK_BYTES);
            length += second - at;
            at = second + 1;
        }
        size_t end = MAX(MIN(chunk + CHUNK_BYTES, text.length), at);
        memcpy(out + length, text.data + at, CHUNK_BYTES);
        length += end - at;
        at = end;
    }
    return length;
}

static ALWAYS_INLINE Status undouble_quotes(Cells cells, char quote, Arena *arena, bool avx2) {
    size_t room = 0;
    for (const Str *text = cells.texts; text < cells.texts + cells.count; text++) {
        room += text->data[text->length] == quote ? text->length : 0;
    }
    char *out;
    TRY_ALLOC(out = arena_bytes(arena, room + CHUNK_BYTES));
    for (Str *text = cells.texts; room && text < cells.texts + cells.count; text++) {
        if (text->data[text->length] == quote) {
            *text = (Str){out, undouble(*text, quote, out, avx2)};
            out += text->length;
        }
    }
    return STATUS_OK;
}

SCANNER_AVX2 static Status undouble_quotes_avx2(Cells cells, char quote, Arena *arena) {
    return undouble_quotes(cells, quote, arena, true);
}

static bool is_null(const Dialect *dialect, CsvField field) {
    Str text = field.content;
    return !field.quoted && (text.length == 0 ||
                             (dialect->null_value.data && str_equal(text, dialect->null_value)) ||
                             (dialect->escape && text.length == 2 &&
                              text.data[0] == dialect->escape && text.data[1] == 'N'));
}

static Status cut_any(CsvBatch *batch, uint32_t column, Selection selection, Arena *arena,
                      Cells cells) {
    for (uint32_t i = 0; i < selection.count; i++) {
        uint32_t row = selection_row(selection, i);
        CsvField field = {.content = STR_EMPTY};
        if (column < batch->widths[row]) {
            uint32_t start = batch_field_start(batch, batch->firsts[row] + column);
            field = csv_scan_field(batch->dialect, batch->text.data + start,
                                   batch->text.data + batch->text.length);
        }
        cells.nulls[i] = is_null(batch->dialect, field);
        cells.texts[i] = unguard(batch, field);
        TRY(csv_unescape(batch->dialect, field.quoted, arena, &cells.texts[i]));
    }
    return STATUS_OK;
}

// ---- Lists in brackets

typedef LIST(Str) Texts;

// Takes an element off a list's inside. In quotes, it may hold commas.
static Status take_element(Str *rest, Arena *arena, Texts *elements) {
    static const Dialect list = {.delimiter = ',',
                                 .newline = ',',
                                 .quote = '"',
                                 .quotes_are_optional = true,
                                 .max_field_size = SIZE_MAX,
                                 .skips_leading_spaces = true,
                                 .trims_trailing_spaces = true};
    const char *limit = rest->data + rest->length;
    CsvField field = csv_scan_field(&list, rest->data, limit);
    rest->data = field.end + (field.end < limit);
    rest->length = (size_t)(limit - rest->data);
    TRY(csv_unescape(&list, field.quoted, arena, &field.content));
    return is_null(&list, field) ? STATUS_OK : LIST_PUSH(arena, elements, field.content);
}

static Status split_lists(Cells *cells, Arena *arena) {
    uint32_t *offsets;
    TRY_ALLOC(offsets = ARENA_ZEROED(arena, uint32_t, cells->rows + 1));
    Texts elements = {0};
    bool several = false;
    for (uint32_t row = 0; row < cells->rows; row++) {
        Str text = cells->texts[row];
        if (str_starts_with(text, STR("[")) && str_ends_with(text, STR("]"))) {
            for (Str rest = str_slice(text, 1, text.length - 1); rest.length;) {
                TRY(take_element(&rest, arena, &elements));
            }
        } else if (!cells->nulls[row]) {
            TRY(LIST_PUSH(arena, &elements, text));
        }
        offsets[row + 1] = (uint32_t)elements.count;
        several |= elements.count - offsets[row] > 1;
        cells->nulls[row] = elements.count == offsets[row];
        cells->texts[row] = elements.count ? elements.items[elements.count - 1] : STR_EMPTY;
    }
    if (several) {
        *cells = (Cells){.rows = cells->rows,
                         .count = (uint32_t)elements.count,
                         .texts = elements.items,
                         .offsets = offsets};
    }
    return STATUS_OK;
}

static Status cut(CsvBatch *batch, uint32_t column, Selection selection, Arena *arena,
                  Cells cells) {
    const Dialect *dialect = batch->dialect;
    if (batch->has_irregular_rows || dialect->skips_leading_spaces || dialect->null_value.data) {
        return cut_any(batch, column, selection, arena, cells);
    }
    bool has_quotes = batch->has_markup && dialect->quote;
    if (column + 1 == batch->width) {
        cut_regular(batch, column, selection, cells, has_quotes, true);
    } else if (has_quotes) {
        cut_regular(batch, column, selection, cells, true, false);
    } else {
        cut_regular(batch, column, selection, cells, false, false);
    }
    if (!batch->has_doubled_quotes) {
        return STATUS_OK;
    }
    return cpu_has_avx2() ? undouble_quotes_avx2(cells, dialect->quote, arena)
                          : undouble_quotes(cells, dialect->quote, arena, false);
}

Status csv_batch_cells(CsvBatch *batch, uint32_t column, Selection selection, Arena *arena,
                       Cells *cells) {
    *cells = (Cells){.rows = selection.count, .count = selection.count};
    TRY_ALLOC(cells->texts = ARENA_ARRAY(arena, Str, selection.count));
    TRY_ALLOC(cells->nulls = ARENA_ARRAY(arena, uint8_t, selection.count));
    TRY(cut(batch, column, selection, arena, *cells));
    if (batch->dialect->has_brackets) {
        TRY(split_lists(cells, arena));
    }
    cells_forget_unused_nulls(cells);
    return STATUS_OK;
}
