// Repeated leaves. A row begins wherever the repetition level is 0, and may go on in the next page
// unless there is an offset index.
#include "columns.h"
#include "data/builder.h"

enum {
    LEVEL_STEP = 1024
};

// The progress of one shreds_read().
typedef struct {
    int64_t first_row;
    Selection selection;
    uint32_t begun; // selected rows
    bool in_selected_row;
    Buffer levels;
    Parts parts;
} Gathering;

static Status decode_levels(ChunkReader *reader, Error *error) {
    const Leaf *leaf = reader->leaf;
    size_t count = (size_t)reader->pages.header.value_count;
    reader->levels.length = reader->next_level = 0;
    for (size_t done = 0; done < count; done += LEVEL_STEP) {
        uint32_t repetitions[LEVEL_STEP + RLE_SLACK];
        uint32_t definitions[LEVEL_STEP + RLE_SLACK];
        size_t step = MIN(count - done, LEVEL_STEP);
        if (!rle_read(&reader->repetitions, step, repetitions) ||
            !rle_read(&reader->definitions, step, definitions)) {
            return FAIL(error, STATUS_BAD_DATA, "a page holds fewer levels than it should");
        }
        TRY(buffer_reserve(&reader->levels, step * sizeof(Levels)));
        Levels *levels = (Levels *)reader->levels.data + done;
        unsigned wrong = reader->next_row == 0 && done == 0 && repetitions[0] != 0;
        for (size_t i = 0; i < step; i++) {
            levels[i] = (Levels){(uint8_t)repetitions[i], (uint8_t)definitions[i]};
            wrong |=
                (repetitions[i] > leaf->max_repetition) | (definitions[i] > leaf->max_definition);
        }
        if (wrong) {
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
static size_t advance_to(ChunkReader *reader, int64_t row) {
    const Levels *levels = (const Levels *)reader->levels.data;
    size_t end = level_count(&reader->levels);
    uint8_t full = reader->leaf->max_definition;
    size_t at = reader->next_level;
    int64_t next_row = reader->next_row;
    size_t values = 0;
    for (; at < end && next_row + (levels[at].repetition == 0) <= row; at++) {
        next_row += levels[at].repetition == 0;
        values += levels[at].definition == full;
    }
    reader->next_level = at;
    reader->next_row = next_row;
    return values;
}

// Gathers the levels of the selected rows in the open page, and picks their values.
static Status pick_rows(ChunkReader *reader, Gathering *gathering, uint32_t *positions,
                        size_t start, int64_t row, uint32_t *count) {
    const Levels *levels = (const Levels *)reader->levels.data;
    uint8_t full = reader->leaf->max_definition;
    TRY(buffer_reserve(&gathering->levels, (reader->next_level - start) * sizeof(Levels)));
    Levels *kept = (Levels *)(gathering->levels.data + gathering->levels.length);
    bool wanted = gathering->in_selected_row;
    uint32_t picked = 0;
    for (size_t at = start, value = 0; at < reader->next_level; at++) {
        if (levels[at].repetition == 0) {
            wanted = row++ ==
                     gathering->first_row + selection_row(gathering->selection, gathering->begun);
            gathering->begun += wanted;
        }
        bool has_value = levels[at].definition == full;
        *kept = levels[at];
        kept += wanted;
        positions[picked] = (uint32_t)value;
        picked += wanted & has_value;
        value += has_value;
    }
    gathering->in_selected_row = wanted;
    gathering->levels.length = (size_t)((char *)kept - gathering->levels.data);
    *count = picked;
    return STATUS_OK;
}

static Status gather_from_page(ChunkReader *reader, Gathering *gathering, Arena *arena,
                               Error *error) {
    Selection selection = gathering->selection;
    if (!gathering->in_selected_row) {
        reader->values_behind +=
            advance_to(reader, gathering->first_row + selection_row(selection, gathering->begun));
    }
    size_t start = reader->next_level;
    int64_t start_row = reader->next_row;
    int64_t end_row = gathering->first_row + selection_row(selection, selection.count - 1) + 1;
    Picks picks = {.span = (uint32_t)advance_to(reader, end_row)};
    uint32_t *positions;
    TRY_ALLOC(picks.positions = positions = ARENA_ARRAY(arena, uint32_t, (size_t)picks.span + 1));
    TRY(pick_rows(reader, gathering, positions, start, start_row, &picks.count));
    if (picks.count == 0) {
        reader->values_behind += picks.span;
        return STATUS_OK;
    }
    Vector *part;
    TRY(chunk_read_values(reader, picks, arena, &part, error));
    TRY(LIST_PUSH(arena, &gathering->parts, part));
    return reader->next_level == level_count(&reader->levels)
               ? parts_detach(&gathering->parts, arena)
               : STATUS_OK;
}

static Status open_next_page(ChunkReader *reader, Gathering *gathering, bool *found, Error *error) {
    bool wants_rows = gathering->begun < gathering->selection.count;
    if (wants_rows) {
        int64_t row = gathering->first_row + selection_row(gathering->selection, gathering->begun);
        TRY(pages_jump(&reader->pages, row, reader->arena, &reader->next_row, error));
    } else if (reader->pages.index.count) {
        *found = false;
        return STATUS_OK;
    }
    TRY(pages_next(&reader->pages, found, error));
    if (!*found) {
        return wants_rows
                   ? FAIL(error, STATUS_BAD_DATA, "the pages hold fewer rows than the row group")
                   : STATUS_OK;
    }
    TRY(chunk_open_page(reader, error));
    return decode_levels(reader, error);
}

static Status gather_rows(ChunkReader *reader, Gathering *gathering, Arena *arena, Error *error) {
    while (true) {
        if (reader->next_level == level_count(&reader->levels)) {
            bool found;
            TRY(open_next_page(reader, gathering, &found, error));
            if (!found) {
                return STATUS_OK;
            }
        }
        TRY(gather_from_page(reader, gathering, arena, error));
        if (reader->next_level < level_count(&reader->levels)) {
            return STATUS_OK;
        }
    }
}

Status shreds_read(ChunkReader *reader, int64_t first_row, Selection selection, Arena *arena,
                   Shreds *shreds, Error *error) {
    Gathering gathering = {first_row, selection, .levels.budget = arena->budget};
    Status status = gather_rows(reader, &gathering, arena, error);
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
    for (uint32_t i = 0, row = 0, count = 0; i < shreds.count; i++) {
        row += shreds.levels[i].repetition == 0;
        count += shreds.levels[i].definition == full;
        builder.offsets[row] = count;
    }
    TRY_ALLOC(*vector = builder_finish(&builder));
    return STATUS_OK;
}
