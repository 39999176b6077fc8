#include "exec/tally.h"

#include "functions/aggregates/totals.h"

enum {
    // Reading costs as much as this many rows, for each different one, so a small job goes without.
    FEWEST_REPEATS = 128,
    ROWS_BEFORE_START = 4 * PAGE_ROWS,
    MOST_DIFFERENT_ROWS = PAGE_ROWS / 2,
};

// ---- Planning

// Work is measured in passes over a page. Counting takes two, and one for each column.
static bool would_pay(const AggregateNode *node, const GroupLayout *direct,
                      const ColumnList *columns) {
    size_t passes = 0;
    for (size_t i = 0; i < direct->use_count; i++) {
        if (direct->uses[i].owner == i) {
            passes += 1 + (node->aggregates.items[i].expr->args[0]->kind == EXPR_CALL);
        }
    }
    for (size_t i = 0; i < columns->count; i++) {
        if (columns->items[i]->type == TYPE_DOUBLE) {
            return false; // a grouper takes the two zeros for one, and a function may not
        }
    }
    return group_layout_is_compact(direct) && columns->count && passes >= 2 * (2 + columns->count);
}

Status tally_lay_out(const AggregateNode *node, const GroupLayout *direct, Arena *arena,
                     TallyLayout *layout) {
    *layout = (TallyLayout){0};
    ColumnList columns = {0};
    Node without_keys = {.kind = NODE_AGGREGATE, .aggregate = {.aggregates = node->aggregates}};
    TRY(node_collect_reads(&without_keys, arena, &columns));
    if (!would_pay(node, direct, &columns)) {
        return STATUS_OK;
    }
    size_t width = direct->key_count + columns.count;
    Type *types;
    TRY_ALLOC(types = ARENA_ARRAY(arena, Type, width));
    for (size_t i = 0; i < width; i++) {
        types[i] = i < direct->key_count ? direct->key_types[i]
                                         : columns.items[i - direct->key_count]->type;
    }
    AggregateUse *count;
    TRY_ALLOC(count = ARENA_NEW(arena, AggregateUse));
    *count = (AggregateUse){
        .aggregate = &count_aggregate, .input_type = TYPE_BOOLEAN, .result_type = TYPE_LONG};
    TRY_ALLOC(count->inputs[0].constant =
                  vector_constant(TYPE_BOOLEAN, &(Value){.boolean = true}, 1, arena));
    *layout = (TallyLayout){
        columns, {.key_types = types, .key_count = width, .uses = count, .use_count = 1}};
    return STATUS_OK;
}

// ---- Counting

Tally tally_start(Context *context, const TallyLayout *layout) {
    return (Tally){.context = context, .layout = layout, .is_off = !layout->columns.count};
}

void tally_free(Tally *tally) {
    group_table_destroy(tally->table);
    tally->table = NULL;
}

static size_t first_column(const Tally *tally) {
    return tally->layout->groups.key_count - tally->layout->columns.count;
}

Status tally_add(Tally *tally, const Vector *const *keys, Page *page, bool *counted, Error *error) {
    const TallyLayout *layout = tally->layout;
    *counted = false;
    tally->rows += page->rows;
    if (tally->is_off || tally->rows <= ROWS_BEFORE_START) {
        return STATUS_OK;
    }
    FeedRows rows = {.count = page->rows, .width = layout->groups.key_count};
    TRY_ALLOC(rows.columns = ARENA_ARRAY(page->arena, const Vector *, rows.width));
    for (size_t i = 0, first = first_column(tally); i < rows.width; i++) {
        if (i < first) {
            rows.columns[i] = keys[i];
        } else {
            TRY(page_get(page, layout->columns.items[i - first]->slot, &rows.columns[i], error));
        }
        if (vector_owner(rows.columns[i])->offsets) {
            return STATUS_OK;
        }
    }
    if (!tally->table) {
        TRY(group_table_create(tally->context, &layout->groups, &tally->table));
    }
    GroupIds ids;
    *counted = true;
    return group_table_add(tally->table, rows, page->arena, &ids, error);
}

bool tally_is_full(const Tally *tally) {
    return tally->table && (group_table_count(tally->table) > MOST_DIFFERENT_ROWS ||
                            budget_is_tight(tally->context->budget));
}

// ---- Reading

static Status read_page(Tally *tally, uint32_t first, Arena *arena, TallyConsumer consume,
                        void *state, Error *error) {
    const ColumnList *columns = &tally->layout->columns;
    FeedRows rows;
    TRY(group_table_finish(tally->table, first, arena, &rows, error));
    uint32_t width = 0;
    for (size_t i = 0; i < columns->count; i++) {
        width = MAX(width, columns->items[i]->slot + 1);
    }
    Page page;
    TRY(page_start(&page, width, rows.count, arena));
    for (size_t i = 0; i < columns->count; i++) {
        page_set(&page, columns->items[i]->slot, rows.columns[first_column(tally) + i]);
    }
    return consume(state, rows.columns, &page, rows.columns[rows.width - 1]->values);
}

Status tally_read(Tally *tally, TallyConsumer consume, void *state, Error *error) {
    uint32_t count = tally->table ? group_table_count(tally->table) : 0;
    Arena arena = {.budget = tally->context->budget};
    Status status = STATUS_OK;
    for (uint32_t first = 0; first < count && !status; first += PAGE_ROWS) {
        status = read_page(tally, first, &arena, consume, state, error);
    }
    arena_free(&arena);
    tally_free(tally);
    tally->is_off |= tally->rows < (uint64_t)count * FEWEST_REPEATS;
    tally->rows = 0;
    return status;
}
