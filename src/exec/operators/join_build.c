// Gathers the right side of a join on all threads, puts it back in row order and indexes it by key.
#include <stdlib.h>

#include "exec/join_table.h"
#include "exec/operator.h"
#include "exec/row_buffer.h"

enum { MAX_JOIN_ROWS = INT32_MAX, ALWAYS_DENSE_SPAN = 1 << 16, DENSE_SPAN_PER_ROW = 8 };

typedef struct {
    uint64_t rank;
    size_t sequence; // within its driver
    Piece piece;
} RankedPiece;

typedef struct {
    RowBuffer rows; // the carried columns, then the keys
    LIST(RankedPiece) ranked;
} Gathered;

typedef struct {
    JoinTable table; // first, for the probes
    ColumnList columns;
    Gathered *gathered; // by driver
    Arena scratch;
    Arena page_scratch;
} Build;

Status join_find_flaws(const Vector *const *keys, size_t key_count, uint32_t rows, Arena *arena,
                       uint8_t **flaws) {
    *flaws = NULL;
    for (size_t i = 0; i < key_count; i++) {
        const Vector *owner = vector_owner(keys[i]);
        if (!owner->nulls && !owner->offsets) {
            continue;
        }
        if (!*flaws) {
            TRY_ALLOC(*flaws = arena_zeroed(arena, rows));
        }
        uint8_t *marks = *flaws;
        for (uint32_t row = 0; row < rows; row++) {
            uint32_t count = vector_cell(keys[i], row).count;
            marks[row] |= (count == 0 ? KEY_IS_NULL : 0) | (count > 1 ? KEY_IS_MULTIVALUE : 0);
        }
    }
    return STATUS_OK;
}

static Status build_create(Operator *op, UNUSED Error *error) {
    Build *build = op->state;
    const Context *context = op->execution->context;
    build->scratch = build->page_scratch = (Arena){.budget = context->budget};
    TRY(LIST_APPEND(&op->arena, &build->columns, &op->step->carried));
    TRY(LIST_APPEND(&op->arena, &build->columns, &op->step->node->join.right_keys));
    TRY_ALLOC(build->gathered = ARENA_ZEROED(&op->arena, Gathered, context->threads));
    for (unsigned i = 0; i < context->threads; i++) {
        build->gathered[i].rows = row_buffer_start(context->budget, build->columns.count);
    }
    return STATUS_OK;
}

static void build_destroy(Operator *op) {
    Build *build = op->state;
    for (unsigned i = 0; build->gathered && i < op->execution->context->threads; i++) {
        row_buffer_free(&build->gathered[i].rows);
    }
    grouper_destroy(build->table.grouper);
    arena_free(&build->scratch);
    arena_free(&build->page_scratch);
}

static Status build_push(Stage *stage, Page *page) {
    Build *build = stage->op->state;
    Gathered *gathered = &build->gathered[stage->driver->index];
    const Vector **columns;
    TRY(page_get_columns(page, &build->columns, &columns, stage->driver->error));
    TRY(row_buffer_append(&gathered->rows, (Piece){columns, page->rows}));
    size_t last = gathered->rows.pieces.count - 1;
    return LIST_PUSH(&gathered->rows.arrays, &gathered->ranked,
                     (RankedPiece){stage->driver->rank, last, gathered->rows.pieces.items[last]});
}

static int compare_ranked(const void *left, const void *right) {
    const RankedPiece *a = left;
    const RankedPiece *b = right;
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a->sequence, b->sequence);
}

static Status order_pieces(Operator *op, PieceList *pieces, size_t *rows) {
    Build *build = op->state;
    LIST(RankedPiece) all = {0};
    for (unsigned i = 0; i < op->execution->context->threads; i++) {
        const Gathered *gathered = &build->gathered[i];
        *rows += gathered->rows.rows;
        TRY(LIST_APPEND(&build->scratch, &all, &gathered->ranked));
    }
    if (all.count) {
        qsort(all.items, all.count, sizeof *all.items, compare_ranked);
    }
    for (size_t i = 0; i < all.count; i++) {
        TRY(LIST_PUSH(&build->scratch, pieces, all.items[i].piece));
    }
    return STATUS_OK;
}

// Numbers the keys of some rows. A row with a multivalue gets NO_GROUP, and its keys are added to
// `marked`. Null keys are numbered like any other; it is for a probe not to look them up.
static Status number_keys(Build *build, const Vector *const *row_keys, size_t key_count,
                          uint32_t rows, uint32_t *numbers, Buffer *marked, Error *error) {
    Arena *scratch = &build->page_scratch;
    arena_reset(scratch);
    const Vector **keys;
    TRY_ALLOC(keys = ARENA_ARRAY(scratch, const Vector *, key_count));
    for (size_t i = 0; i < key_count; i++) {
        keys[i] = row_keys[i];
    }
    Selection sources;
    uint8_t *flaws;
    GroupIds ids;
    TRY(join_find_flaws(keys, key_count, rows, scratch, &flaws));
    TRY(keys_count_combinations(keys, key_count, rows, &(uint64_t){0}, error));
    TRY(keys_expand(keys, key_count, rows, scratch, &sources));
    uint32_t count = sources.rows ? sources.count : rows;
    TRY(grouper_add(build->table.grouper, keys, count, scratch, &ids));
    for (uint32_t i = 0; i < count; i++) {
        uint32_t row = selection_row(sources, i);
        numbers[row] = group_of(ids, i);
        if (flaws && (flaws[row] & KEY_IS_MULTIVALUE)) {
            TRY(buffer_append(marked, &numbers[row], sizeof *numbers));
            numbers[row] = NO_GROUP;
        }
    }
    return STATUS_OK;
}

static Status mark_multivalues(JoinTable *table, const Buffer *marked, Arena *arena) {
    if (marked->length) {
        TRY_ALLOC(table->in_multivalue = arena_zeroed(arena, (size_t)table->no_key + 1));
    }
    for (size_t offset = 0; offset < marked->length; offset += sizeof(uint32_t)) {
        table->in_multivalue[load_u32(marked->data + offset)] = 1;
    }
    return STATUS_OK;
}

static Status number_by_grouper(Operator *op, const PieceList *pieces, uint32_t *numbers,
                                Error *error) {
    Build *build = op->state;
    const ColumnList *keys = &op->step->node->join.right_keys;
    Context *context = op->execution->context;
    Type *types;
    TRY_ALLOC(types = ARENA_ARRAY(&op->arena, Type, keys->count));
    for (size_t i = 0; i < keys->count; i++) {
        types[i] = keys->items[i]->type;
    }
    TRY(grouper_create(context->budget, types, keys->count, &build->table.grouper));

    Buffer marked = {.budget = context->budget};
    Status status = STATUS_OK;
    for (size_t i = 0; i < pieces->count && !status; i++) {
        Piece piece = pieces->items[i];
        status = number_keys(build, piece.columns + op->step->carried.count, keys->count,
                             piece.rows, numbers, &marked, error);
        status = status ? status : context_check(context);
        numbers += piece.rows;
    }
    build->table.no_key = grouper_count(build->table.grouper);
    status = status ? status : mark_multivalues(&build->table, &marked, &op->arena);
    buffer_free(&marked);
    return status;
}

// A flat vector of the one key of all rows, if it is an integer and nowhere a multivalue; or NULL.
static Status find_integer_key(Operator *op, const PieceList *pieces, const Vector **key) {
    const ColumnList *keys = &op->step->node->join.right_keys;
    *key = NULL;
    Storage storage = keys->count == 1 ? type_storage(keys->items[0]->type) : STORAGE_COUNT;
    if (pieces->count && (storage == STORAGE_INT32 || storage == STORAGE_INT64)) {
        Build *build = op->state;
        TRY_ALLOC(*key = pieces_column(pieces, op->step->carried.count, &build->scratch));
        *key = (*key)->offsets ? NULL : *key;
    }
    return STATUS_OK;
}

static bool find_dense_range(const Vector *key, DenseKeys *dense) {
    int64_t least = INT64_MAX;
    int64_t greatest = INT64_MIN;
    for (uint32_t row = 0; row < key->rows; row++) {
        if (!key->nulls || !key->nulls[row]) {
            least = MIN(least, integer_at(key, row));
            greatest = MAX(greatest, integer_at(key, row));
        }
    }
    uint64_t distance = (uint64_t)greatest - (uint64_t)least;
    *dense = (DenseKeys){.least = least, .span = distance + 1};
    uint64_t most = MAX(ALWAYS_DENSE_SPAN, (uint64_t)key->rows * DENSE_SPAN_PER_ROW);
    return least <= greatest && distance < MIN(most, MAX_JOIN_ROWS);
}

// Null has the entry after the one for values outside.
static Status number_densely(JoinTable *table, const Vector *key, Arena *arena, uint32_t *numbers) {
    DenseKeys *dense = &table->dense;
    size_t entries = dense->span + 2;
    TRY_ALLOC(dense->numbers = ARENA_ARRAY(arena, uint32_t, entries));
    memset(dense->numbers, 0xFF, entries * sizeof *dense->numbers);
    uint32_t count = 0;
    for (uint32_t row = 0; row < key->rows; row++) {
        bool is_null = key->nulls && key->nulls[row];
        uint32_t *number =
            &dense->numbers[is_null ? entries - 1 : (size_t)(integer_at(key, row) - dense->least)];
        *number = *number == NO_GROUP ? count++ : *number;
        numbers[row] = *number;
    }
    for (size_t i = 0; i < entries; i++) {
        dense->numbers[i] = MIN(dense->numbers[i], count);
    }
    table->no_key = count;
    return STATUS_OK;
}

static Status number_rows(Operator *op, const PieceList *pieces, uint32_t *numbers, Error *error) {
    JoinTable *table = op->state;
    const Vector *key;
    TRY(find_integer_key(op, pieces, &key));
    return key && find_dense_range(key, &table->dense)
               ? number_densely(table, key, &op->arena, numbers)
               : number_by_grouper(op, pieces, numbers, error);
}

// A counting sort of the rows by key number.
static Status index_rows(JoinTable *table, const uint32_t *numbers, Arena *arena) {
    uint32_t in_place = 0;
    while (in_place < table->null_row && numbers[in_place] == in_place) {
        in_place++;
    }
    if (in_place == table->null_row && in_place == table->no_key) {
        return STATUS_OK;
    }
    size_t key_count = (size_t)table->no_key + 1;
    uint32_t *starts, *rows;
    TRY_ALLOC(starts = ARENA_ZEROED(arena, uint32_t, key_count + 1));
    for (uint32_t row = 0; row < table->null_row; row++) {
        if (numbers[row] != NO_GROUP) {
            starts[numbers[row]]++;
        }
    }
    size_t total = 0;
    for (size_t key = 0; key < key_count; key++) {
        total += MAX(starts[key], 1);
    }
    TRY_ALLOC(rows = ARENA_ARRAY(arena, uint32_t, total));
    uint32_t end = 0;
    for (size_t key = 0; key < key_count; key++) {
        if (starts[key] == 0) {
            starts[key] = end;
            rows[end++] = table->null_row;
        } else {
            starts[key] = end += starts[key];
        }
    }
    starts[key_count] = end;
    for (uint32_t row = table->null_row; row-- > 0;) {
        if (numbers[row] != NO_GROUP) {
            rows[--starts[numbers[row]]] = row;
        }
    }
    table->starts = total == key_count ? NULL : starts;
    table->rows = rows;
    return STATUS_OK;
}

static Status join_columns(Operator *op, PieceList *pieces) {
    Build *build = op->state;
    const ColumnList *carried = &op->step->carried;
    const Vector **nulls;
    TRY_ALLOC(nulls = ARENA_ARRAY(&build->scratch, const Vector *, carried->count));
    TRY_ALLOC(build->table.columns = ARENA_ARRAY(&op->arena, const Vector *, carried->count));
    TRY(LIST_PUSH(&build->scratch, pieces, (Piece){nulls, 1}));
    for (size_t i = 0; i < carried->count; i++) {
        const Vector *joined;
        Vector *column;
        TRY_ALLOC(nulls[i] = vector_constant(carried->items[i]->type, NULL, 1, &op->arena));
        TRY_ALLOC(joined = pieces_column(pieces, i, &op->arena));
        TRY_ALLOC(build->table.columns[i] = column = ARENA_NEW(&op->arena, Vector));
        *column = *joined;
        column->identity = context_new_identity(op->execution->context);
    }
    return STATUS_OK;
}

static Status build_finish(Operator *op, Error *error) {
    Build *build = op->state;
    PieceList pieces = {0};
    size_t rows = 0;
    TRY(order_pieces(op, &pieces, &rows));
    if (rows > MAX_JOIN_ROWS) {
        return FAIL_AT(error, op->step->node->place, "the right side of a join has over %d rows",
                       MAX_JOIN_ROWS);
    }
    build->table.null_row = (uint32_t)rows;
    uint32_t *numbers;
    TRY_ALLOC(numbers = ARENA_ARRAY(&build->scratch, uint32_t, rows));
    TRY(number_rows(op, &pieces, numbers, error));
    TRY(index_rows(&build->table, numbers, &op->arena));
    TRY(join_columns(op, &pieces));
    for (unsigned i = 0; i < op->execution->context->threads; i++) {
        arena_free(&build->gathered[i].rows.arrays);
    }
    arena_free(&build->scratch);
    arena_free(&build->page_scratch);
    return STATUS_OK;
}

const OperatorClass join_build_operator = {
    .shared_size = sizeof(Build),
    .create = build_create,
    .finish = build_finish,
    .destroy = build_destroy,
    .push = build_push,
};
