// Looks each row up in a JoinTable. The added columns are dictionaries over the right side, so
// nothing is copied; and while no row has several matches, the page itself goes on.
#include "data/builder.h"
#include "data/order.h"
#include "exec/join_table.h"
#include "exec/operator.h"
#include "expr/entry_cache.h"

typedef struct {
    const JoinNode *join;
    const JoinTable *table;
    Evaluator *condition;
    EntryCache cache;
    uint32_t *entry_numbers;
    Arena arena; // for a page of pairs
} Probe;

static Status probe_open(Stage *stage) {
    Probe *probe = stage->state;
    const Execution *execution = stage->op->execution;
    probe->join = &stage->op->step->node->join;
    probe->table = execution->operators[stage->op->step->build->id].state;
    probe->arena = (Arena){.budget = execution->context->budget};
    TRY(entry_cache_start(&probe->cache, &stage->driver->arena));
    if (!probe->join->condition) {
        return STATUS_OK;
    }
    return evaluator_create(probe->join->condition, execution->session, &stage->driver->arena,
                            &probe->condition);
}

static void probe_close(Stage *stage) {
    arena_free(&((Probe *)stage->state)->arena);
}

static void warn_of_multivalue(const Stage *stage) {
    context_warn_at(stage->op->execution->context, stage->op->step->node->place,
                    "LOOKUP JOIN encountered multi-value");
}

// ---- Finding keys

static Status find_dense_keys(const Probe *probe, const Vector *key, Arena *arena,
                              uint32_t *numbers) {
    DenseKeys dense = probe->table->dense;
    uint32_t *restrict entries;
    TRY_ALLOC(key = order_values(key, false, arena));
    TRY_ALLOC(entries = ARENA_ARRAY(arena, uint32_t, key->rows));
    const Vector flat = *key;
    for (uint32_t row = 0; row < flat.rows; row++) {
        uint64_t distance = (uint64_t)integer_at(&flat, row) - (uint64_t)dense.least;
        entries[row] = (uint32_t)MIN(distance, dense.span);
    }
    uint32_t null_entry = (uint32_t)dense.span + probe->join->matches_groups;
    for (uint32_t row = 0; flat.nulls && row < flat.rows; row++) {
        entries[row] += (null_entry - entries[row]) * flat.nulls[row];
    }
    gather(numbers, dense.numbers, sizeof *numbers, entries, flat.rows);
    return STATUS_OK;
}

// Numbers keys that hold no multivalue.
static Status find_keys(const Probe *probe, const Vector *const *keys, uint32_t rows, Arena *arena,
                        uint32_t *restrict numbers) {
    if (!probe->table->grouper) {
        return find_dense_keys(probe, keys[0], arena, numbers);
    }
    size_t key_count = probe->join->left_keys.count;
    uint32_t no_key = probe->table->no_key;
    TRY(grouper_find(probe->table->grouper, keys, rows, arena, numbers));
    for (uint32_t row = 0; row < rows; row++) {
        numbers[row] = MIN(numbers[row], no_key);
    }
    uint8_t *flaws = NULL;
    if (!probe->join->matches_groups) {
        TRY(join_find_flaws(keys, key_count, rows, arena, &flaws));
    }
    for (uint32_t row = 0; flaws && row < rows; row++) {
        numbers[row] = flaws[row] ? no_key : numbers[row];
    }
    return STATUS_OK;
}

static Status find_keys_by_entry(Probe *probe, const Vector *const *keys, uint32_t rows,
                                 Arena *arena, uint32_t *numbers) {
    EntryChoice choice = probe->join->left_keys.count == 1
                             ? entry_cache_choose(&probe->cache, keys[0])
                             : ENTRIES_NOT_WORTH_IT;
    if (choice == ENTRIES_NOT_WORTH_IT) {
        return find_keys(probe, keys, rows, arena, numbers);
    }
    if (choice == ENTRIES_TO_COMPUTE) {
        const Vector *entries = keys[0]->dictionary;
        TRY_ALLOC(probe->entry_numbers = ARENA_ARRAY(&probe->cache.arena, uint32_t, entries->rows));
        TRY(find_keys(probe, &entries, entries->rows, arena, probe->entry_numbers));
        probe->cache.filled = true;
    }
    gather(numbers, probe->entry_numbers, sizeof *numbers, keys[0]->codes, rows);
    return STATUS_OK;
}

// Makes the multivalues of a key null, which matches nothing either.
static Status drop_multivalues(const Stage *stage, const Vector **key, Arena *arena) {
    VectorBuilder builder;
    bool dropped = false;
    TRY(builder_start(&builder, (*key)->type, (*key)->rows, arena));
    for (uint32_t row = 0; row < (*key)->rows; row++) {
        Cell cell = vector_cell(*key, row);
        if (cell.count == 1) {
            TRY(builder_add(&builder, cell_value(cell, 0)));
        }
        dropped |= cell.count > 1;
        builder_end_row(&builder);
    }
    if (dropped) {
        warn_of_multivalue(stage);
    }
    TRY_ALLOC(*key = builder_finish(&builder));
    return STATUS_OK;
}

// ---- Making rows

static Status add_columns(const Stage *stage, Page *page, const uint32_t *right_rows) {
    const Probe *probe = stage->state;
    const ColumnList *columns = &stage->op->step->build->carried;
    for (size_t i = 0; i < columns->count; i++) {
        const Vector *vector;
        TRY_ALLOC(vector = vector_dictionary(probe->table->columns[i], right_rows, page->rows,
                                             page->arena));
        if (probe->join->left_keys.count == 0 && probe->join->matches_groups) {
            TRY_ALLOC(vector = vector_repeat(vector, page->rows, page->arena));
        }
        page_set(page, columns->items[i]->slot, vector);
    }
    return STATUS_OK;
}

static uint32_t first_match(const JoinTable *table, uint32_t key) {
    return table->starts ? table->starts[key] : key;
}

static uint32_t match_row(const JoinTable *table, uint32_t match) {
    return table->rows ? table->rows[match] : match;
}

// A row that INLINE STATS would put in several groups gets the values of them all.
static Status add_values_of_groups(Stage *stage, Page *page, const Vector **keys) {
    const Probe *probe = stage->state;
    const JoinTable *table = probe->table;
    const ColumnList *columns = &stage->op->step->build->carried;
    Selection sources;
    uint32_t *numbers;
    TRY(keys_expand(keys, probe->join->left_keys.count, page->rows, page->arena, &sources));
    uint32_t count = sources.rows ? sources.count : page->rows;
    TRY_ALLOC(numbers = ARENA_ARRAY(page->arena, uint32_t, count));
    TRY(find_keys(probe, keys, count, page->arena, numbers));
    for (size_t i = 0; i < columns->count; i++) {
        VectorBuilder builder;
        const Vector *vector;
        TRY(builder_start(&builder, columns->items[i]->type, page->rows, page->arena));
        for (uint32_t j = 0; j < count; j++) {
            uint32_t row = match_row(table, first_match(table, numbers[j]));
            TRY(builder_add_cell(&builder, vector_cell(table->columns[i], row)));
            if (j + 1 == count || selection_row(sources, j + 1) != selection_row(sources, j)) {
                builder_end_row(&builder);
            }
        }
        TRY_ALLOC(vector = builder_finish(&builder));
        page_set(page, columns->items[i]->slot, vector);
    }
    return stage_emit(stage, page);
}

// Walks the pairs of a page's rows and their matches, a page of pairs at a time.
typedef struct {
    const uint32_t *numbers;
    uint32_t row;
    uint32_t matches_done; // of that row
    bool row_has_passed;   // one of those met the condition
    uint32_t *left_rows;
    uint32_t *right_rows;
    uint32_t count;
} Pairs;

static void next_pairs(const JoinTable *table, uint32_t rows, Pairs *pairs) {
    uint32_t count = 0;
    while (pairs->row < rows && count < PAGE_ROWS) {
        uint32_t key = pairs->numbers[pairs->row];
        uint32_t match = first_match(table, key) + pairs->matches_done;
        uint32_t left = first_match(table, key + 1) - match;
        uint32_t taken = MIN(left, PAGE_ROWS - count);
        for (uint32_t i = 0; i < taken; i++) {
            pairs->left_rows[count] = pairs->row;
            pairs->right_rows[count++] = match_row(table, match + i);
        }
        pairs->matches_done = taken == left ? 0 : pairs->matches_done + taken;
        pairs->row += taken == left;
    }
    pairs->count = count;
}

static Status view_pairs(Stage *stage, Page *page, const Pairs *pairs, Page *view) {
    Probe *probe = stage->state;
    TRY(page_view(page, (Selection){pairs->left_rows, pairs->count}, &probe->arena, view));
    return add_columns(stage, view, pairs->right_rows);
}

// Drops the pairs that fail the condition. A row that loses them all is paired with nulls.
static Status test_pairs(Stage *stage, Page *page, Pairs *pairs) {
    const Probe *probe = stage->state;
    Page view;
    const Vector *passes;
    TRY(view_pairs(stage, page, pairs, &view));
    TRY(evaluator_run(probe->condition, &view, &passes, stage->driver->error));
    uint8_t *passed;
    TRY_ALLOC(passed = arena_alloc(view.arena, pairs->count));
    for (uint32_t i = 0; i < pairs->count; i++) {
        Cell cell = vector_cell(passes, i);
        passed[i] = cell.count == 1 && ((const uint8_t *)cell.owner->values)[cell.first];
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < pairs->count; i++) {
        uint32_t row = pairs->left_rows[i];
        bool ends_row = row != (i + 1 < pairs->count ? pairs->left_rows[i + 1] : pairs->row);
        pairs->left_rows[kept] = row;
        pairs->right_rows[kept] = passed[i] ? pairs->right_rows[i] : probe->table->null_row;
        kept += passed[i] || (ends_row && !pairs->row_has_passed);
        pairs->row_has_passed = !ends_row && (pairs->row_has_passed || passed[i]);
    }
    pairs->count = kept;
    return STATUS_OK;
}

static Status emit_pairs(Stage *stage, Page *page, const uint32_t *numbers) {
    Probe *probe = stage->state;
    Pairs pairs = {.numbers = numbers};
    TRY_ALLOC(pairs.left_rows = ARENA_ARRAY(page->arena, uint32_t, PAGE_ROWS));
    TRY_ALLOC(pairs.right_rows = ARENA_ARRAY(page->arena, uint32_t, PAGE_ROWS));
    while (pairs.row < page->rows) {
        arena_reset(&probe->arena);
        next_pairs(probe->table, page->rows, &pairs);
        if (probe->condition) {
            TRY(context_check(stage->op->execution->context));
            TRY(test_pairs(stage, page, &pairs));
        }
        if (pairs.count) {
            Page view;
            TRY(view_pairs(stage, page, &pairs, &view));
            TRY(stage_emit(stage, &view));
        }
    }
    return STATUS_OK;
}

static void check_right_multivalues(const Stage *stage, const uint32_t *numbers, uint32_t rows) {
    const uint8_t *in_multivalue = ((const Probe *)stage->state)->table->in_multivalue;
    for (uint32_t row = 0; in_multivalue && row < rows; row++) {
        if (in_multivalue[numbers[row]]) {
            warn_of_multivalue(stage);
            return;
        }
    }
}

static Status probe_push(Stage *stage, Page *page) {
    Probe *probe = stage->state;
    const JoinTable *table = probe->table;
    const Vector **keys;
    TRY(page_get_columns(page, &probe->join->left_keys, &keys, stage->driver->error));
    for (size_t i = 0; i < probe->join->left_keys.count; i++) {
        if (vector_owner(keys[i])->offsets) {
            if (probe->join->matches_groups) {
                return add_values_of_groups(stage, page, keys);
            }
            TRY(drop_multivalues(stage, &keys[i], page->arena));
        }
    }
    uint32_t *numbers;
    TRY_ALLOC(numbers = ARENA_ARRAY(page->arena, uint32_t, page->rows));
    TRY(find_keys_by_entry(probe, keys, page->rows, page->arena, numbers));
    check_right_multivalues(stage, numbers, page->rows);
    if (table->starts || probe->condition) {
        return emit_pairs(stage, page, numbers);
    }
    for (uint32_t row = 0; table->rows && row < page->rows; row++) {
        numbers[row] = table->rows[numbers[row]];
    }
    TRY(add_columns(stage, page, numbers));
    return stage_emit(stage, page);
}

const OperatorClass join_probe_operator = {
    .stage_size = sizeof(Probe),
    .open = probe_open,
    .push = probe_push,
    .close = probe_close,
};
