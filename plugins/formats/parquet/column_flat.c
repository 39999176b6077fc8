// Columns with one value or a null in each row.
#include "columns.h"

static Status too_few_levels(Error *error) {
    return FAIL(error, STATUS_BAD_DATA, "a page holds fewer levels than it should");
}

static Status open_page_of(ChunkReader *reader, int64_t row, Error *error) {
    PageReader *pages = &reader->pages;
    TRY(pages_jump(pages, row, reader->arena, &reader->page_end, error));
    while (reader->page_end <= row) {
        bool found;
        TRY(pages_next(pages, &found, error));
        if (!found || pages->header.value_count > pages->group->rows - reader->page_end) {
            return FAIL(error, STATUS_BAD_DATA, "the pages hold %s rows than the row group",
                        found ? "more" : "fewer");
        }
        reader->next_row = reader->page_end;
        reader->page_end += pages->header.value_count;
    }
    return chunk_open_page(reader, error);
}

// Takes `count` rows. Sets `*nulls`, if it is given, only when some of them are null.
static Status read_definitions(ChunkReader *reader, size_t count, Arena *arena, uint8_t **nulls,
                               size_t *present, Error *error) {
    uint32_t full = reader->leaf->max_definition;
    uint32_t level = full;
    reader->next_row += (int64_t)count;
    if (!full || !count || rle_take_repeat(&reader->definitions, count, &level)) {
        *present = level == full ? count : 0;
        return STATUS_OK;
    }
    uint8_t *marks = NULL;
    if (nulls) {
        TRY_ALLOC(*nulls = marks = ARENA_ARRAY(arena, uint8_t, count + RLE_SLACK));
    }
    return rle_read_nulls(&reader->definitions, count, full, marks, present)
               ? STATUS_OK
               : too_few_levels(error);
}

// Turns picks among rows into picks among their values, and keeps just the picked rows' nulls.
static Status pick_among_values(Picks rows, uint8_t *nulls, Arena *arena, Picks *values) {
    uint32_t *positions;
    TRY_ALLOC(positions = ARENA_ARRAY(arena, uint32_t, rows.span));
    for (uint32_t row = 0, next = 0; row < rows.span; row++) {
        positions[row] = next;
        next += nulls[row] ^ 1;
    }
    uint32_t count = 0;
    for (uint32_t i = 0; i < rows.count; i++) {
        uint32_t row = rows.positions[i] - rows.base;
        nulls[i] = nulls[row];
        positions[count] = positions[row];
        count += nulls[i] ^ 1;
    }
    values->positions = positions;
    values->count = count;
    return STATUS_OK;
}

// Reads rows of the open page, from `first_row` on.
static Status read_part(ChunkReader *reader, int64_t first_row, Picks rows, Arena *arena,
                        Vector **vector, Error *error) {
    size_t present;
    TRY(read_definitions(reader, (size_t)(first_row - reader->next_row), NULL, NULL, &present,
                         error));
    reader->values_behind += present;
    uint8_t *nulls = NULL;
    TRY(read_definitions(reader, rows.span, arena, &nulls, &present, error));
    if (present == rows.span) {
        return chunk_read_values(reader, rows, arena, vector, error);
    }
    Picks values = picks_all((uint32_t)present);
    if (nulls && rows.count < rows.span) {
        TRY(pick_among_values(rows, nulls, arena, &values));
    }
    if (values.count == 0) {
        reader->values_behind += present;
        TRY_ALLOC(*vector = vector_constant(reader->leaf->type, NULL, rows.count, arena));
        return STATUS_OK;
    }
    TRY(chunk_read_values(reader, values, arena, vector, error));
    return values.count == rows.count
               ? STATUS_OK
               : chunk_insert_nulls(reader, nulls, rows.count, arena, vector);
}

// The selected rows from index `first` on that lie before row `end` of the batch.
static Picks picks_before(Selection selection, uint32_t first, int64_t end) {
    uint32_t last = selection.count - 1;
    if (selection_row(selection, last) >= end) {
        for (last = first; selection_row(selection, last + 1) < end;) {
            last++;
        }
    }
    uint32_t base = selection_row(selection, first);
    return (Picks){.positions = selection.rows ? selection.rows + first : NULL,
                   .base = base,
                   .count = last - first + 1,
                   .span = selection_row(selection, last) - base + 1};
}

Status flat_load(ChunkReader *reader, int64_t first_row, Selection selection, Arena *arena,
                 const Vector **vector, Error *error) {
    Parts parts = {0};
    for (uint32_t done = 0; done < selection.count;) {
        int64_t row = first_row + selection_row(selection, done);
        if (row >= reader->page_end) {
            TRY(parts_detach(&parts, arena));
            TRY(open_page_of(reader, row, error));
        }
        Picks rows = picks_before(selection, done, reader->page_end - first_row);
        Vector *part;
        TRY(read_part(reader, row, rows, arena, &part, error));
        TRY(LIST_PUSH(arena, &parts, part));
        done += rows.count;
    }
    return parts_join(&parts, reader, arena, vector);
}
