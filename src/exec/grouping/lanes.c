#include "exec/grouping/lanes.h"

LaneShape shape_of(const Vector *vector) {
    const Vector *owner = vector_owner(vector);
    return owner->offsets ? SHAPE_MULTIVALUED : owner->nulls ? SHAPE_NULLABLE : SHAPE_PLAIN;
}

// ---- Splitting

static Status lengths_of(const Str *strings, uint32_t count, Arena *arena,
                         const uint32_t **lengths) {
    uint32_t *out;
    TRY_ALLOC(*lengths = out = ARENA_ARRAY(arena, uint32_t, count));
    size_t all_bits = 0;
    for (uint32_t i = 0; i < count; i++) {
        out[i] = (uint32_t)strings[i].length;
        all_bits |= strings[i].length;
    }
    return all_bits > UINT32_MAX ? STATUS_NO_MEMORY : STATUS_OK;
}

static Status add_blobs(const Str *blobs, uint32_t rows, Arena *arena, Lane **lanes) {
    const uint32_t *lengths;
    TRY(lengths_of(blobs, rows, arena, &lengths));
    *(*lanes)++ = (Lane){sizeof *lengths, lengths};
    *(*lanes)++ = (Lane){0, blobs};
    return STATUS_OK;
}

// Each row's part of an array with an item for each value.
static Status add_items(const Vector *flat, const void *items, size_t width, Arena *arena,
                        Lane **lanes) {
    Str *blobs;
    TRY_ALLOC(blobs = ARENA_ARRAY(arena, Str, flat->rows));
    for (uint32_t row = 0; row < flat->rows; row++) {
        Cell cell = vector_cell(flat, row);
        blobs[row] = (Str){(const char *)items + cell.first * width, cell.count * width};
    }
    return add_blobs(blobs, flat->rows, arena, lanes);
}

// The lengths of each row's strings, then their bytes.
static Status add_string_lists(const Vector *flat, Arena *arena, Lane **lanes) {
    TRY_ALLOC(flat = vector_copy(flat, arena)); // so that the bytes lie end to end
    const Str *strings = flat->values;
    const uint32_t *lengths;
    Str *blobs;
    TRY(lengths_of(strings, vector_value_count(flat), arena, &lengths));
    TRY(add_items(flat, lengths, sizeof *lengths, arena, lanes));
    TRY_ALLOC(blobs = ARENA_ARRAY(arena, Str, flat->rows));
    for (uint32_t row = 0; row < flat->rows; row++) {
        Cell cell = vector_cell(flat, row);
        blobs[row] = STR_EMPTY;
        if (cell.count) {
            Str last = strings[cell.first + cell.count - 1];
            blobs[row].data = strings[cell.first].data;
            blobs[row].length = (size_t)(last.data - blobs[row].data) + last.length;
        }
    }
    return add_blobs(blobs, flat->rows, arena, lanes);
}

Status lanes_split(const Vector *vector, LaneShape shape, Arena *arena, Lane **lanes) {
    TRY_ALLOC(vector = vector_flatten(vector, arena));
    bool strings = type_storage(vector->type) == STORAGE_STR;
    size_t width = type_width(vector->type);
    if (shape == SHAPE_MULTIVALUED) {
        return strings ? add_string_lists(vector, arena, lanes)
                       : add_items(vector, vector->values, width, arena, lanes);
    }
    if (shape == SHAPE_NULLABLE) {
        const uint8_t *nulls = vector->nulls;
        TRY_ALLOC(nulls = nulls ? nulls : ARENA_ZEROED(arena, uint8_t, vector->rows));
        *(*lanes)++ = (Lane){1, nulls};
    }
    if (strings) {
        return add_blobs(vector->values, vector->rows, arena, lanes);
    }
    *(*lanes)++ = (Lane){width, vector->values};
    return STATUS_OK;
}

// ---- Joining

static Str *cut_strings(const char *bytes, const uint32_t *lengths, uint32_t count, Arena *arena) {
    Str *strings = ARENA_ARRAY(arena, Str, count);
    for (uint32_t i = 0; strings && i < count; i++) {
        strings[i] = (Str){bytes, lengths[i]};
        bytes += lengths[i];
    }
    return strings;
}

Status lanes_join(Type type, LaneShape shape, uint32_t rows, char *const **lanes, Arena *arena,
                  const Vector **vector) {
    Vector *flat;
    TRY_ALLOC(*vector = flat = ARENA_NEW(arena, Vector));
    *flat = (Vector){.type = type, .rows = rows};
    bool strings = type_storage(type) == STORAGE_STR;
    if (shape == SHAPE_NULLABLE) {
        const char *nulls = *(*lanes)++;
        flat->nulls = memchr(nulls, 1, rows) ? (const uint8_t *)nulls : NULL;
    } else if (shape == SHAPE_MULTIVALUED) {
        const uint32_t *sizes = (const uint32_t *)*(*lanes)++;
        int item_bits = __builtin_ctzll(strings ? sizeof(uint32_t) : type_width(type));
        uint32_t *offsets;
        TRY_ALLOC(flat->offsets = offsets = ARENA_ARRAY(arena, uint32_t, (size_t)rows + 1));
        offsets[0] = 0;
        for (uint32_t row = 0; row < rows; row++) {
            offsets[row + 1] = offsets[row] + (sizes[row] >> item_bits);
        }
    }
    flat->values = *(*lanes)++;
    if (strings) {
        *lanes += shape == SHAPE_MULTIVALUED; // the bytes of each row follow from those lengths
        TRY_ALLOC(flat->values =
                      cut_strings(*(*lanes)++, flat->values, vector_value_count(flat), arena));
    }
    return STATUS_OK;
}
