#include "columns.h"

#include "data/builder.h"
#include "data/convert.h"
#include "json.h"
#include "values.h"

// Where a walk stands: row i has slots bounds[i] to bounds[i + 1]; before any list, slot i.
typedef struct {
    Slots slots;
    uint32_t rows;
    uint32_t *bounds;
} Walk;

static Status start_walk(const Decoder *decoder, int64_t first_row, Selection selection,
                         Walk *walk) {
    *walk = (Walk){.slots = slots_range(first_row, selection.count), .rows = selection.count};
    if (!selection.rows) {
        return STATUS_OK;
    }
    int64_t *positions;
    TRY_ALLOC(positions = ARENA_ARRAY(decoder->arena, int64_t, selection.count));
    for (uint32_t i = 0; i < selection.count; i++) {
        positions[i] = first_row + selection.rows[i];
    }
    slots_set_positions(&walk->slots, positions, selection.count);
    return STATUS_OK;
}

static Status enter_items(const Decoder *decoder, const IpcField *list, Walk *walk) {
    uint32_t count = walk->slots.count;
    int64_t item_count = decoder->batch->arrays[list->children[0].node].length;
    Extents extents;
    uint32_t *firsts;
    TRY(slots_read_extents(decoder, list, &walk->slots, &extents));
    TRY_ALLOC(firsts = ARENA_ZEROED(decoder->arena, uint32_t, (size_t)count + 1));
    for (uint32_t i = 0; i < count; i++) {
        if (extents.ends[i] > item_count) {
            return FAIL_DAMAGED(decoder->error, "a list runs past its items");
        }
        if (extents.ends[i] - extents.starts[i] > INT32_MAX - firsts[i]) {
            return FAIL(decoder->error, STATUS_BAD_DATA, "%u rows hold over %d list items",
                        walk->rows, INT32_MAX);
        }
        firsts[i + 1] = firsts[i] + (uint32_t)(extents.ends[i] - extents.starts[i]);
    }
    int64_t *positions;
    TRY_ALLOC(positions = ARENA_ARRAY(decoder->arena, int64_t, firsts[count]));
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t slot = firsts[i]; slot < firsts[i + 1]; slot++) {
            positions[slot] = extents.starts[i] + (slot - firsts[i]);
        }
    }
    walk->slots.nulls = NULL;
    slots_set_positions(&walk->slots, positions, firsts[count]);
    for (uint32_t row = 0; walk->bounds && row <= walk->rows; row++) {
        walk->bounds[row] = firsts[walk->bounds[row]];
    }
    walk->bounds = walk->bounds ? walk->bounds : firsts;
    return STATUS_OK;
}

// Null items drop out.
static Status gather_rows(const Decoder *decoder, const Walk *walk, const Vector **vector) {
    const Vector *items = *vector;
    VectorBuilder builder;
    TRY(builder_start(&builder, items->type, walk->rows, decoder->arena));
    TRY(builder_reserve(&builder, items->rows));
    for (uint32_t row = 0; row < walk->rows; row++) {
        for (uint32_t slot = walk->bounds[row]; slot < walk->bounds[row + 1]; slot++) {
            Cell cell = vector_cell(items, slot);
            TRY(cell.count ? builder_add(&builder, cell_value(cell, 0)) : STATUS_OK);
        }
        builder_end_row(&builder);
    }
    TRY_ALLOC(*vector = builder_finish(&builder));
    return STATUS_OK;
}

static Status restore_marked_type(const Decoder *decoder, Type type, const Vector **vector) {
    size_t failures = 0;
    TRY_ALLOC(*vector = vector_flatten(*vector, decoder->arena));
    TRY(vector_convert(*vector, type, NULL, decoder->arena, vector, &failures));
    return failures ? FAIL(decoder->error, STATUS_BAD_DATA,
                           "its metadata says %s, but a value is not one", type_name(type))
                    : STATUS_OK;
}

Status column_decode(const Decoder *decoder, ColumnPath path, Type type, int64_t first_row,
                     Selection selection, const Vector **vector) {
    Walk walk;
    TRY(start_walk(decoder, first_row, selection, &walk));
    for (size_t i = 0; i + 1 < path.depth; i++) {
        const IpcField *field = path.fields[i];
        TRY(slots_enter(decoder, field, &walk.slots));
        if (field_is_list(field)) {
            TRY(enter_items(decoder, field, &walk));
        } else if (field->kind == ARROW_RUN_END_ENCODED) {
            TRY(slots_follow_runs(decoder, field, &walk.slots));
        }
    }
    const IpcField *leaf = path.fields[path.depth - 1];
    TRY(slots_enter(decoder, leaf, &walk.slots));
    TRY(leaf->kind == ARROW_MAP || leaf->kind == ARROW_UNION
            ? json_decode(decoder, leaf, &walk.slots, vector)
            : values_decode(decoder, leaf, &walk.slots, vector));
    if (walk.bounds) {
        TRY(gather_rows(decoder, &walk, vector));
    }
    return type == leaf->type ? STATUS_OK : restore_marked_type(decoder, type, vector);
}
