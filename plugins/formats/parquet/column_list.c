// Repeated leaves. A row begins wherever the repetition level is 0, and may go on in the next page
// unless there is an offset index.
#include "columns.h"
#include "data/builder.h"

enum { LEVEL_STEP = 1024 };

// The progress of one shreds_read(), through stretches of selected rows that follow one another.
typedef struct {
    int64_t first_row;
    Selection selection;
    uint32_t next;    // in the selection, after the current stretch
    RowRange stretch; // empty once all are gathered
    Buffer levels;
    Buffer positions; // of the picked values of the open page
    Parts parts;
} Gathering;

static void next_stretch(Gathering *gathering) {
    Selection selection = gathering->selection;
    uint32_t first = gathering->next;
    if (first == selection.count) {
        gathering->stretch = (RowRange){0};
        return;
    }
    uint32_t row = selection_row(selection, first);
    uint32_t next = selection.rows ? first + 1 : selection.count;
    while (next < selection.count && selection.rows[next] == row + (next - first)) {
        next++;
    }
    gathering->next = next;
    gathering->stretch.first = gathering->first_row + row;
    gathering->stretch.end = gathering->stretch.first + (next - first);
}

// A variant's leaves need not repeat, or be optional, and then such levels are not stored.
static bool read_levels(Rle *stored, uint8_t highest, size_t count, uint32_t *levels) {
    if (highest == 0) {
        memset(levels, 0, count * sizeof *levels);
        return true;
    }
    return rle_read(stored, count, levels);
}

static Status decode_levels(ChunkReader *reader, Error *error) {
    const Leaf *leaf = reader->leaf;
    size_t count = (size_t)reader->pages.header.value_count;
    reader->levels.length = reader->next_level = 0;
    for (size_t done = 0; done < count; done += LEVEL_STEP) {
        uint32_t repetitions[LEVEL_STEP + RLE_SLACK];
        uint32_t definitions[LEVEL_STEP + RLE_SLACK];
        size_t step = MIN(count - done, LEVEL_STEP);
        if (!read_levels(&reader->repetitions, leaf->max_repetition, step, repetitions) ||
            !read_levels(&reader->definitions, leaf->max_definition, step, definitions)) {
            return FAIL(error, STATUS_BAD_DATA, "a page holds fewer levels than it should");
        }
        TRY(buffer_reserve(&reader->levels, step * sizeof(Levels)));
        Levels *levels = (Levels *)reader->levels.data + done;
        Levels highest = {0};
        for (size_t i = 0; i < step; i++) {
            levels[i] = (Levels){(uint8_t)repetitions[i], (uint8_t)definitions[i]};
            highest.repetition = MAX(highest.repetition, (uint8_t)repetitions[i]);
            highest.definition = MAX(highest.definition, (uint8_t)definitions[i]);
        }
        if (highest.repetition > leaf->max_repetition ||
            highest.definition > leaf->max_definition ||
            (reader->next_row == 0 && done == 0 && repetitions[0] != 0)) {
            return FAIL(error, STATUS_BAD_DATA, "a page's levels do not fit the schema");
        }
        reader->levels.length += step * sizeof(Levels);
    }
    return STATUS_OK;
}

static size_t level_count(const Buffer *levels) {
    return levels->length / sizeof(Levels);
}

// Moves to where `row` begins or to the end of the page, and returns how many values it passed.
// It stays put if the row has begun.
static size_t advance_to(ChunkReader *reader, int64_t row) {
    enum { STRIDE = 32 };
    const Levels *levels = (const Levels *)reader->levels.data;
    size_t end = level_count(&reader->levels);
    uint8_t full = reader->leaf->max_definition;
    size_t at = reader->next_level;
    int64_t rows_left = row - reader->next_row;
    size_t values = 0;
    // At most one row begins at each level, so a stride cannot overshoot.
    for (; rows_left >= STRIDE && end - at >= STRIDE; at += STRIDE) {
        uint8_t begun = 0;
        uint8_t defined = 0;
        for (size_t i = 0; i < STRIDE; i++) {
            begun += levels[at + i].repetition == 0;
            defined += levels[at + i].definition == full;
        }
        rows_left -= begun;
        values += defined;
    }
    for (; at < end && rows_left >= (levels[at].repetition == 0); at++) {
        rows_left -= levels[at].repetition == 0;
        values += levels[at].definition == full;
    }
    reader->next_level = at;
    reader->next_row = row - rows_left;
    return values;
}

static bool at_page_end(const ChunkReader *reader) {
    return reader->next_level == level_count(&reader->levels);
}

// Takes the current stretch, as far as it lies in the open page.
static Status gather_stretch(ChunkReader *reader, Gathering *gathering, Picks *picks) {
    picks->span += (uint32_t)advance_to(reader, gathering->stretch.first);
    size_t start = reader->next_level;
    uint32_t count = (uint32_t)advance_to(reader, gathering->stretch.end);
    TRY(buffer_append(&gathering->levels, reader->levels.data + start * sizeof(Levels),
                      (reader->next_level - start) * sizeof(Levels)));
    gathering->positions.length = picks->count * sizeof(uint32_t);
    TRY(buffer_reserve(&gathering->positions, count * sizeof(uint32_t)));
    uint32_t *positions = (uint32_t *)gathering->positions.data;
    for (size_t i = 0, first = picks->count, position = picks->span; i < count; i++) {
        positions[first + i] = (uint32_t)(position + i);
    }
    *picks =
        (Picks){.positions = positions, .count = picks->count + count, .span = picks->span + count};
    return STATUS_OK;
}

static Status gather_from_page(ChunkReader *reader, Gathering *gathering, Arena *arena,
                               Error *error) {
    reader->values_behind += advance_to(reader, gathering->stretch.first);
    Picks picks = {0};
    while (gathering->stretch.end && !at_page_end(reader)) {
        TRY(gather_stretch(reader, gathering, &picks));
        if (!at_page_end(reader)) {
            next_stretch(gathering);
        }
    }
    if (picks.count == 0) {
        reader->values_behind += picks.span;
        return STATUS_OK;
    }
    Vector *part;
    TRY(chunk_read_values(reader, picks, arena, &part, error));
    TRY(LIST_PUSH(arena, &gathering->parts, part));
    return at_page_end(reader) ? parts_detach(&gathering->parts, arena) : STATUS_OK;
}

// At the end of a page, which ends its last row if there is an index or no further page.
static Status turn_page(ChunkReader *reader, Gathering *gathering, Error *error) {
    PageReader *pages = &reader->pages;
    if (pages->index.count && reader->next_row == gathering->stretch.end) {
        next_stretch(gathering);
        return STATUS_OK;
    }
    TRY(pages_jump(pages, gathering->stretch.first, reader->arena, &reader->next_row, error));
    bool found;
    TRY(pages_next(pages, &found, error));
    if (found) {
        TRY(chunk_open_page(reader, error));
        return decode_levels(reader, error);
    }
    if (reader->next_row != gathering->stretch.end) {
        return FAIL(error, STATUS_BAD_DATA, "the pages hold fewer rows than the row group");
    }
    next_stretch(gathering);
    return STATUS_OK;
}

Status shreds_read(ChunkReader *reader, int64_t first_row, Selection selection, Arena *arena,
                   Shreds *shreds, Error *error) {
    Gathering gathering = {first_row, selection, .levels.budget = arena->budget,
                           .positions.budget = arena->budget};
    Status status = STATUS_OK;
    for (next_stretch(&gathering); gathering.stretch.end && !status;) {
        status = at_page_end(reader) ? turn_page(reader, &gathering, error)
                                     : gather_from_page(reader, &gathering, arena, error);
    }
    buffer_free(&gathering.positions);
    TRY(arena_defer(arena, memory_free, gathering.levels.data));
    TRY(status);
    *shreds = (Shreds){(Levels *)gathering.levels.data, level_count(&gathering.levels), NULL};
    if (shreds->count > INT32_MAX) {
        return FAIL(error, STATUS_BAD_DATA, "%u rows hold more than %d list elements",
                    selection.count, INT32_MAX);
    }
    return gathering.parts.count ? parts_join(&gathering.parts, reader, arena, &shreds->values)
                                 : STATUS_OK;
}

Status list_load(ChunkReader *reader, int64_t first_row, Selection selection, Arena *arena,
                 const Vector **vector, Error *error) {
    uint32_t rows = selection.count;
    Shreds shreds;
    TRY(shreds_read(reader, first_row, selection, arena, &shreds, error));
    if (!shreds.values) {
        TRY_ALLOC(*vector = vector_constant(reader->leaf->type, NULL, rows, arena));
        return STATUS_OK;
    }
    const Vector *values;
    TRY_ALLOC(values = vector_flatten(shreds.values, arena));
    VectorBuilder builder = {.type = values->type,
                             .arena = arena,
                             .values = (void *)values->values,
                             .value_count = values->rows,
                             .value_capacity = values->rows,
                             .rows = rows};
    TRY_ALLOC(builder.offsets = ARENA_ZEROED(arena, uint32_t, (size_t)rows + 1));
    uint8_t full = reader->leaf->max_definition;
    for (size_t i = 0, row = 0, count = 0; i < shreds.count; i++) {
        Levels levels = shreds.levels[i];
        row += levels.repetition == 0;
        count += levels.definition == full;
        builder.offsets[row] = (uint32_t)count;
    }
    TRY_ALLOC(*vector = builder_finish(&builder));
    return STATUS_OK;
}
