// Copying rows out of their pages, and sorting the copies.
#include "exec/row_buffer.h"

enum {
    SHORT_STRING = 64,
    PREFETCH_ROWS = 16,
    MAX_ENTRIES_PER_ROW = 64 // beyond which tracking a dictionary costs more than it saves
};

struct KeptColumn {
    bool has_own_text; // some of its strings lie in the buffer's `text`

    // Where the entries of its latest dictionary were copied to; NULL for those not met yet.
    uint64_t identity;
    const char **copies;
};

static Status keep_strings(const Str *strings, uint32_t count, Arena *text, Str *kept) {
    size_t total = 0;
    for (uint32_t i = 0; i < count; i++) {
        total += strings[i].length;
    }
    char *bytes;
    TRY_ALLOC(bytes = arena_bytes(text, total + SHORT_STRING));
    for (uint32_t i = 0; i < count; i++) {
        __builtin_prefetch(strings[MIN(i + PREFETCH_ROWS, count - 1)].data);
        Str string = strings[i];
        if (string.length <= SHORT_STRING) {
            memcpy(bytes, string.data, SHORT_STRING);
        } else {
            memcpy(bytes, string.data, string.length);
        }
        kept[i] = (Str){bytes, string.length};
        bytes += string.length;
    }
    return STATUS_OK;
}

static Status keep_entries(RowBuffer *buffer, KeptColumn *column, const Vector *vector, Str *kept) {
    const Vector *dictionary = vector->dictionary;
    if (!dictionary->identity || column->identity != dictionary->identity) {
        memory_free(column->copies);
        column->identity = 0;
        TRY_ALLOC(column->copies = memory_zeroed(
                      buffer->text.budget, array_bytes(dictionary->rows, sizeof(const char *))));
        column->identity = dictionary->identity;
    }
    const Str *strings = dictionary->values;
    const char **copies = column->copies;
    for (uint32_t row = 0; row < vector->rows; row++) {
        uint32_t code = vector->codes[row];
        if (UNLIKELY(!copies[code])) {
            TRY(arena_copy_str(&buffer->entry_text, strings[code], &kept[row]));
            copies[code] = kept[row].data;
        }
        kept[row] = (Str){copies[code], strings[code].length};
    }
    return STATUS_OK;
}

static bool shares_entries(const KeptColumn *column, const Vector *vector) {
    if (vector->form != VECTOR_DICTIONARY || vector->dictionary->offsets) {
        return false;
    }
    uint64_t identity = vector->dictionary->identity;
    return (identity && identity == column->identity) ||
           vector->dictionary->rows <= (size_t)vector->rows * (identity ? MAX_ENTRIES_PER_ROW : 1);
}

static Status keep_string_vector(RowBuffer *buffer, KeptColumn *column, const Vector *vector,
                                 const Vector **kept) {
    Arena *arena = &buffer->arrays;
    Vector *copy;
    Str *strings;
    if (shares_entries(column, vector)) {
        TRY_ALLOC(*kept = copy = vector_new(vector->type, vector->rows, arena, &strings));
        if (vector->dictionary->nulls) {
            uint8_t *nulls;
            TRY_ALLOC(copy->nulls = nulls = arena_alloc(arena, vector->rows));
            gather(nulls, vector->dictionary->nulls, 1, vector->codes, vector->rows);
        }
        return keep_entries(buffer, column, vector, strings);
    }
    TRY_ALLOC(vector = vector_flatten(vector, arena));
    uint32_t count = vector_value_count(vector);
    TRY_ALLOC(*kept = copy = vector_new(vector->type, count, arena, &strings));
    copy->rows = vector->rows;
    if (vector->nulls) {
        TRY_ALLOC(copy->nulls = arena_copy(arena, vector->nulls, vector->rows));
    }
    if (vector->offsets) {
        size_t size = ((size_t)vector->rows + 1) * sizeof(uint32_t);
        TRY_ALLOC(copy->offsets = arena_copy(arena, vector->offsets, size));
    }
    column->has_own_text = true;
    return keep_strings(vector->values, count, &buffer->text, strings);
}

static size_t count_values(const Vector *kept) {
    return kept->form == VECTOR_FLAT ? MAX(kept->rows, vector_value_count(kept))
                                     : (size_t)kept->rows * MAX(1, vector_cell(kept, 0).count);
}

Status row_buffer_append(RowBuffer *buffer, Piece piece) {
    if (!buffer->columns) {
        TRY_ALLOC(buffer->columns = ARENA_ZEROED(&buffer->entry_text, KeptColumn, buffer->width));
    }
    const Vector **kept;
    TRY_ALLOC(kept = ARENA_ARRAY(&buffer->arrays, const Vector *, buffer->width));
    for (size_t i = 0; i < buffer->width; i++) {
        const Vector *vector = piece.columns[i];
        if (type_storage(vector->type) != STORAGE_STR) {
            TRY_ALLOC(kept[i] = vector_copy(vector, &buffer->arrays));
        } else if (vector->form == VECTOR_CONSTANT) {
            TRY_ALLOC(kept[i] = vector_copy(vector, &buffer->entry_text));
        } else {
            TRY(keep_string_vector(buffer, &buffer->columns[i], vector, &kept[i]));
        }
        buffer->values += count_values(kept[i]);
    }
    buffer->rows += piece.rows;
    return LIST_PUSH(&buffer->arrays, &buffer->pieces, (Piece){kept, piece.rows});
}

Status row_buffer_move_sorted(RowBuffer *buffer, Ordering ordering, uint64_t limit, Arena *scratch,
                              Arena *arena, Piece *sorted) {
    TRY(pieces_sort(&buffer->pieces, buffer->width, ordering, limit, scratch, arena, sorted));
    for (size_t i = 0; i < buffer->width; i++) {
        const Vector *column = sorted->columns[i];
        if (buffer->columns[i].has_own_text && column->form == VECTOR_FLAT) {
            TRY(keep_strings(column->values, vector_value_count(column), arena,
                             (Str *)column->values));
        }
        buffer->columns[i].has_own_text = false;
    }
    arena_reset(&buffer->arrays);
    arena_free(&buffer->text);
    buffer->pieces = (PieceList){0};
    buffer->rows = buffer->values = 0;
    return STATUS_OK;
}

void row_buffer_free(RowBuffer *buffer) {
    for (size_t i = 0; buffer->columns && i < buffer->width; i++) {
        memory_free(buffer->columns[i].copies);
    }
    arena_free(&buffer->arrays);
    arena_free(&buffer->text);
    arena_free(&buffer->entry_text);
    *buffer = row_buffer_start(buffer->text.budget, buffer->width);
}

Status piece_slice(Piece piece, size_t width, uint32_t first, uint32_t count, Arena *arena,
                   Piece *slice) {
    const Vector **columns;
    TRY_ALLOC(columns = ARENA_ARRAY(arena, const Vector *, width));
    for (size_t i = 0; i < width; i++) {
        TRY_ALLOC(columns[i] = vector_slice(piece.columns[i], first, count, arena));
    }
    *slice = (Piece){columns, count};
    return STATUS_OK;
}

const Vector *pieces_column(const PieceList *pieces, size_t column, Arena *arena) {
    const Vector **parts = ARENA_ARRAY(arena, const Vector *, pieces->count);
    if (!parts) {
        return NULL;
    }
    for (size_t i = 0; i < pieces->count; i++) {
        parts[i] = pieces->items[i].columns[column];
    }
    return vector_concat(parts, pieces->count, arena);
}

// As pieces_column, but a column of one single value stays a constant.
static const Vector *join_column(const PieceList *pieces, size_t column, Arena *arena) {
    const Vector *first = pieces->items[0].columns[column];
    uint32_t rows = 0;
    for (size_t i = 0; i < pieces->count; i++) {
        const Vector *part = pieces->items[i].columns[column];
        if (part->form != VECTOR_CONSTANT || part->nulls || part->offsets ||
            memcmp(part->values, first->values, type_width(first->type)) != 0) {
            return pieces_column(pieces, column, arena);
        }
        rows += part->rows;
    }
    return vector_repeat(first, rows, arena);
}

Status pieces_sort(const PieceList *pieces, size_t width, Ordering ordering, uint64_t limit,
                   Arena *scratch, Arena *arena, Piece *sorted) {
    arena_reset(scratch);
    const Vector **columns;
    TRY_ALLOC(columns = ARENA_ZEROED(arena, const Vector *, width));
    uint32_t rows = 0;
    for (size_t i = 0; i < ordering.count; i++) {
        uint32_t column = ordering.keys[i].column;
        TRY_ALLOC(columns[column] = join_column(pieces, column, scratch));
        rows = columns[column]->rows;
    }
    Selection order;
    TRY(order_rows(ordering, columns, rows, limit, scratch, &order));

    // One column at a time, so that the random reads stay in the cache.
    Arena passing = {.budget = arena->budget};
    Status status = STATUS_OK;
    for (size_t i = 0; i < width && !status; i++) {
        arena_reset(&passing);
        const Vector *column = columns[i] ? columns[i] : join_column(pieces, i, &passing);
        if (column && column->form == VECTOR_CONSTANT) {
            column = vector_copy(column, arena);
        }
        columns[i] = column ? vector_take(column, order, arena) : NULL;
        status = columns[i] ? STATUS_OK : STATUS_NO_MEMORY;
    }
    arena_free(&passing);
    *sorted = (Piece){columns, order.count};
    return status;
}
