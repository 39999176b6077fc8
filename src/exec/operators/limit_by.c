// LIMIT ... BY: the first rows of each key, in input order. Only the driver whose split comes first
// may use the shared tally. The others keep a tally of their own, which already rules out most
// rows, and hold the rest until their turn comes.
#include "exec/grouper.h"
#include "exec/operator.h"
#include "exec/row_buffer.h"

enum { MAX_HELD_SIZE = 32 << 20, PREFETCH_ROWS = 32 };

// How many rows of each key have been seen.
typedef struct {
    Grouper *grouper;
    Buffer counts;
} Tally;

typedef struct {
    Tally tally;
    ColumnList columns; // the keys, then the carried ones
    Type *key_types;
} LimitBy;

typedef struct {
    Tally tally;
    RowBuffer held;
    Arena arena; // for a page of held rows
} LimitByStage;

static void tally_free(Tally *tally) {
    grouper_destroy(tally->grouper);
    buffer_free(&tally->counts);
    tally->grouper = NULL;
}

static Status limit_by_create(Operator *op, UNUSED Error *error) {
    LimitBy *shared = op->state;
    const ColumnList *keys = &op->step->node->limit.keys;
    TRY_ALLOC(shared->key_types = ARENA_ARRAY(&op->arena, Type, keys->count));
    for (size_t i = 0; i < keys->count; i++) {
        shared->key_types[i] = keys->items[i]->multivalued ? TYPE_KEYWORD : keys->items[i]->type;
        TRY(LIST_PUSH(&op->arena, &shared->columns, keys->items[i]));
    }
    for (size_t i = 0; i < op->step->carried.count; i++) {
        if (!columns_contain(keys, op->step->carried.items[i])) {
            TRY(LIST_PUSH(&op->arena, &shared->columns, op->step->carried.items[i]));
        }
    }
    return STATUS_OK;
}

static void limit_by_destroy(Operator *op) {
    tally_free(&((LimitBy *)op->state)->tally);
}

static Status limit_by_open(Stage *stage) {
    LimitByStage *self = stage->state;
    Budget *budget = stage->op->execution->context->budget;
    self->held = row_buffer_start(budget, ((const LimitBy *)stage->op->state)->columns.count);
    self->arena = (Arena){.budget = budget};
    return STATUS_OK;
}

static void limit_by_close(Stage *stage) {
    LimitByStage *self = stage->state;
    tally_free(&self->tally);
    row_buffer_free(&self->held);
    arena_free(&self->arena);
}

static Status encode_cell(Cell cell, Arena *arena, Str *encoded) {
    Type type = cell.owner->type;
    bool are_strings = type_storage(type) == STORAGE_STR;
    size_t size = cell.count * sizeof(uint64_t);
    for (uint32_t i = 0; are_strings && i < cell.count; i++) {
        size += cell_value(cell, i).str.length;
    }
    char *bytes;
    TRY_ALLOC(bytes = arena_bytes(arena, size));
    *encoded = (Str){bytes, size};
    for (uint32_t i = 0; i < cell.count; i++) {
        Value value = cell_value(cell, i);
        uint64_t word = 0;
        if (are_strings) {
            word = value.str.length;
            memcpy(bytes + sizeof word, value.str.data, word);
        } else if (type == TYPE_DOUBLE) {
            word = (uint64_t)order_double(value.real);
        } else {
            memcpy(&word, &value, type_width(type));
        }
        memcpy(bytes, &word, sizeof word);
        bytes += sizeof word + (are_strings ? word : 0);
    }
    return STATUS_OK;
}

// A multivalue is one key, equal only to the same values in the same order.
static Status encode_lists(const Vector **key, Arena *arena) {
    const Vector *lists = *key;
    Str *encoded;
    TRY_ALLOC(*key = vector_new(TYPE_KEYWORD, lists->rows, arena, &encoded));
    for (uint32_t row = 0; row < lists->rows; row++) {
        TRY(encode_cell(vector_cell(lists, row), arena, &encoded[row]));
    }
    return STATUS_OK;
}

static Status find_groups(const Stage *stage, Tally *tally, Page *page, GroupIds *ids) {
    const ColumnList *columns = &stage->op->step->node->limit.keys;
    if (!tally->grouper) {
        tally->counts = (Buffer){.budget = stage->op->execution->context->budget};
        TRY(grouper_create(tally->counts.budget, ((const LimitBy *)stage->op->state)->key_types,
                           columns->count, &tally->grouper));
    }
    const Vector **keys;
    TRY(page_get_columns(page, columns, &keys, stage->driver->error));
    for (size_t i = 0; i < columns->count; i++) {
        if (columns->items[i]->multivalued) {
            TRY(encode_lists(&keys[i], page->arena));
        }
    }
    TRY(grouper_add(tally->grouper, keys, page->rows, page->arena, ids));
    size_t added = grouper_count(tally->grouper) * sizeof(int64_t) - tally->counts.length;
    TRY(buffer_reserve(&tally->counts, added));
    memset(tally->counts.data + tally->counts.length, 0, added);
    tally->counts.length += added;
    return STATUS_OK;
}

// Counts a page's rows, and narrows it to those within the limit.
static Status tally_page(const Stage *stage, Tally *tally, Page *page) {
    int64_t limit = stage->op->step->node->limit.count;
    GroupIds ids;
    uint8_t *within;
    TRY(find_groups(stage, tally, page, &ids));
    TRY_ALLOC(within = arena_alloc(page->arena, page->rows));
    int64_t *counts = (int64_t *)tally->counts.data;
    for (uint32_t row = 0; row < ids.rows; row++) {
        __builtin_prefetch(&counts[group_of(ids, MIN(row + PREFETCH_ROWS, ids.rows - 1))], 1);
        within[row] = counts[group_of(ids, row)]++ < limit;
    }
    Selection kept;
    TRY(selection_from_mask(within, page->rows, page->arena, &kept));
    return page_narrow(page, kept);
}

static Status emit_within_limit(Stage *stage, Page *page) {
    TRY(tally_page(stage, &((LimitBy *)stage->op->state)->tally, page));
    return stage_emit(stage, page);
}

static Status release_held(Stage *stage) {
    const ColumnList *columns = &((const LimitBy *)stage->op->state)->columns;
    LimitByStage *self = stage->state;
    if (self->held.rows == 0) {
        return STATUS_OK;
    }
    TRY(driver_wait_until_first(stage->driver));
    for (size_t i = 0; i < self->held.pieces.count; i++) {
        Piece piece = self->held.pieces.items[i];
        Page page;
        arena_reset(&self->arena);
        TRY(page_start(&page, stage->op->execution->plan->slot_count, piece.rows, &self->arena));
        page_set_columns(&page, columns, piece.columns);
        TRY(emit_within_limit(stage, &page));
    }
    row_buffer_free(&self->held);
    return STATUS_OK;
}

static Status limit_by_push(Stage *stage, Page *page) {
    LimitByStage *self = stage->state;
    if (driver_is_first(stage->driver)) {
        TRY(release_held(stage));
        return emit_within_limit(stage, page);
    }
    TRY(tally_page(stage, &self->tally, page));
    if (page->rows) {
        const Vector **columns;
        TRY(page_get_columns(page, &((const LimitBy *)stage->op->state)->columns, &columns,
                             stage->driver->error));
        TRY(row_buffer_append(&self->held, (Piece){columns, page->rows}));
    }
    if (row_buffer_size(&self->held) < MAX_HELD_SIZE &&
        !budget_is_tight(stage->op->execution->context->budget)) {
        return STATUS_OK;
    }
    tally_free(&self->tally);
    return release_held(stage);
}

const OperatorClass limit_by_operator = {
    .shared_size = sizeof(LimitBy),
    .create = limit_by_create,
    .destroy = limit_by_destroy,
    .stage_size = sizeof(LimitByStage),
    .open = limit_by_open,
    .push = limit_by_push,
    .end_split = release_held,
    .close = limit_by_close,
};
