// STATS.
//
// Most aggregates take their inputs straight from the page. One that must see each value once
// (COUNT_DISTINCT) has the page's keys and values go to a second aggregation, which only
// groups by them; at the end its groups are fed to the first. So repeats are removed in parallel,
// and on disk when need be, by the same code as everything else.
#include "exec/aggregate.h"

#include "base/parallel.h"
#include "exec/grouping/aggregation.h"

// The expressions whose values follow the keys in a feed's rows.
typedef struct {
    ExprList inputs;
    GroupLayout layout; // these two are for a feed of distinct values
    Aggregation *distinct;
} FeedPlan;

enum { DIRECT_FEED = 0 };

typedef struct {
    GroupLayout layout;
    LIST(FeedPlan) feeds;
    bool direct_is_idle; // every aggregate is distinct, so their feeds bring all the groups
    Aggregation *aggregation;
    size_t part_count;
    atomic_size_t next_part;
} AggregateState;

typedef struct {
    Evaluator **keys;
    Evaluator **inputs; // of each feed in turn
} AggregateStage;

static const AggregateNode *node_of(const Operator *op) {
    return &op->step->node->aggregate;
}

// ---- Laying out

static Status find_feed(Operator *op, const Expr *call, Feed *feed) {
    AggregateState *shared = op->state;
    *feed = DIRECT_FEED;
    if (!call->aggregate->distinct) {
        return STATUS_OK;
    }
    for (*feed = 1; *feed < shared->feeds.count; ++*feed) {
        if (expr_equal(shared->feeds.items[*feed].inputs.items[0], call->args[0])) {
            return STATUS_OK;
        }
    }
    return LIST_PUSH(&op->arena, &shared->feeds, (FeedPlan){0});
}

// Aggregates of one expression share its column.
static Status find_input(Operator *op, Feed feed, const Expr *expr, AggregateInput *input) {
    AggregateState *shared = op->state;
    if (expr->kind == EXPR_CONSTANT && feed == DIRECT_FEED) {
        input->constant = expr->constant;
        return STATUS_OK;
    }
    ExprList *inputs = &shared->feeds.items[feed].inputs;
    size_t position = 0;
    while (position < inputs->count && !expr_equal(inputs->items[position], expr)) {
        position++;
    }
    input->column = (uint32_t)(shared->layout.key_count + position);
    return position < inputs->count ? STATUS_OK : LIST_PUSH(&op->arena, inputs, expr);
}

static Status lay_out_use(Operator *op, const Expr *call, AggregateUse *use) {
    *use = (AggregateUse){.aggregate = call->aggregate,
                          .bound = call->bound,
                          .input_type = call->args[0]->type,
                          .result_type = call->type,
                          .place = call->place};
    TRY(find_feed(op, call, &use->feed));
    for (size_t i = 0; i < aggregate_input_count(call->aggregate); i++) {
        TRY(find_input(op, use->feed, call->args[i], &use->inputs[i]));
    }
    return STATUS_OK;
}

// Aggregates that differ only in how they finish have equal states.
static size_t find_owner(const AssignmentList *aggregates, size_t index) {
    const Expr *call = aggregates->items[index].expr;
    for (size_t i = 0; i < index && !call->aggregate->from_statistics; i++) {
        const Expr *other = aggregates->items[i].expr;
        bool unbound = !other->bound && !call->bound && other->arg_count + call->arg_count == 2;
        if (other->aggregate->add == call->aggregate->add &&
            (unbound || call->aggregate->shares_states) &&
            other->aggregate->distinct == call->aggregate->distinct &&
            expr_equal(other->args[0], call->args[0])) {
            return i;
        }
    }
    return index;
}

// The keys' types, then `extra`'s if it is given.
static Status lay_out_keys(Operator *op, const Expr *extra, GroupLayout *layout) {
    const AssignmentList *keys = &node_of(op)->keys;
    Type *types;
    TRY_ALLOC(layout->key_types = types = ARENA_ARRAY(&op->arena, Type, keys->count + 1));
    for (size_t i = 0; i < keys->count; i++) {
        types[layout->key_count++] = keys->items[i].expr->type;
    }
    if (extra) {
        types[layout->key_count++] = extra->type;
    }
    return STATUS_OK;
}

static Status aggregate_create(Operator *op, UNUSED Error *error) {
    AggregateState *shared = op->state;
    Context *context = op->execution->context;
    const AssignmentList *aggregates = &node_of(op)->aggregates;
    AggregateUse *uses;
    TRY(lay_out_keys(op, NULL, &shared->layout));
    TRY(LIST_PUSH(&op->arena, &shared->feeds, (FeedPlan){0}));
    TRY_ALLOC(shared->layout.uses = uses =
                  ARENA_ARRAY(&op->arena, AggregateUse, aggregates->count));
    shared->layout.use_count = aggregates->count;
    shared->direct_is_idle = aggregates->count > 0;
    for (size_t i = 0; i < aggregates->count; i++) {
        TRY(lay_out_use(op, aggregates->items[i].expr, &uses[i]));
        uses[i].owner = find_owner(aggregates, i);
        shared->direct_is_idle &= uses[i].feed != DIRECT_FEED;
    }
    for (size_t i = 1; i < shared->feeds.count; i++) {
        FeedPlan *feed = &shared->feeds.items[i];
        TRY(lay_out_keys(op, feed->inputs.items[0], &feed->layout));
        TRY(aggregation_create(context, &feed->layout, op->execution->scanned_rows,
                               &feed->distinct));
    }
    return aggregation_create(context, &shared->layout, op->execution->scanned_rows,
                              &shared->aggregation);
}

static void aggregate_destroy(Operator *op) {
    AggregateState *shared = op->state;
    for (size_t i = 0; i < shared->feeds.count; i++) {
        aggregation_destroy(shared->feeds.items[i].distinct);
    }
    aggregation_destroy(shared->aggregation);
}

// ---- Taking pages

static Status aggregate_open(Stage *stage) {
    AggregateState *shared = stage->op->state;
    AggregateStage *local = stage->state;
    Arena *arena = &stage->driver->arena;
    AssignmentList inputs = {0};
    for (size_t i = 0; i < shared->feeds.count; i++) {
        const ExprList *exprs = &shared->feeds.items[i].inputs;
        for (size_t k = 0; k < exprs->count; k++) {
            TRY(LIST_PUSH(arena, &inputs, (Assignment){.expr = exprs->items[k]}));
        }
    }
    TRY(stage_create_evaluators(stage, &node_of(stage->op)->keys, &local->keys));
    return stage_create_evaluators(stage, &inputs, &local->inputs);
}

static Status evaluate_all(Evaluator **evaluators, size_t count, Page *page, const Vector **vectors,
                           Error *error) {
    for (size_t i = 0; i < count; i++) {
        TRY(evaluator_run(evaluators[i], page, &vectors[i], error));
    }
    return STATUS_OK;
}

static Status aggregate_push(Stage *stage, Page *page) {
    AggregateState *shared = stage->op->state;
    AggregateStage *local = stage->state;
    Driver *driver = stage->driver;
    size_t key_count = shared->layout.key_count;
    const Vector **keys;
    TRY_ALLOC(keys = ARENA_ARRAY(page->arena, const Vector *, key_count));
    TRY(evaluate_all(local->keys, key_count, page, keys, driver->error));

    Evaluator **inputs = local->inputs;
    for (size_t i = shared->direct_is_idle; i < shared->feeds.count; i++) {
        const FeedPlan *feed = &shared->feeds.items[i];
        FeedRows rows = {DIRECT_FEED, page->rows, key_count + feed->inputs.count, NULL};
        TRY_ALLOC(rows.columns = ARENA_ARRAY(page->arena, const Vector *, rows.width));
        memcpy(rows.columns, keys, key_count * sizeof(const Vector *));
        TRY(evaluate_all(inputs, feed->inputs.count, page, rows.columns + key_count,
                         driver->error));
        inputs += feed->inputs.count;
        TRY(aggregation_add(feed->distinct ? feed->distinct : shared->aggregation, driver->index,
                            rows, page->arena, driver->error));
    }
    return STATUS_OK;
}

// ---- Answers from statistics

static ColumnStatistics statistics_of(const Expr *expr, const ScanNode *scan,
                                      const Statistics *statistics) {
    uint32_t field;
    if (expr->kind == EXPR_COLUMN && scan_find_field(scan, expr->column, &field)) {
        return statistics_describe(statistics, field);
    }
    Cell cell = vector_cell(expr->constant, 0);
    Value value = cell.count ? cell_value(cell, 0) : (Value){0};
    return cell.count > 1 ? STATISTICS_UNKNOWN
                          : statistics_of_constant(expr->type, cell.count ? &value : NULL,
                                                   statistics_sure_rows(statistics));
}

// Column `index` of the one saved state that the rows would make: a key, then the aggregates.
static bool answer_column(const AggregateNode *node, size_t index, const ScanNode *scan,
                          const Statistics *statistics, Value *value, bool *is_null) {
    if (index >= node->keys.count) {
        const Expr *call = node->aggregates.items[index - node->keys.count].expr;
        ColumnStatistics known = statistics_of(call->args[0], scan, statistics);
        known.nan_count = call->args[0]->type == TYPE_DOUBLE ? known.nan_count : 0;
        return call->aggregate->from_statistics(&known, statistics_sure_rows(statistics), value,
                                                is_null);
    }
    const Expr *key = node->keys.items[index].expr;
    ColumnStatistics known = statistics_of(key, scan, statistics);
    *value = known.min;
    *is_null = known.null_count == statistics_sure_rows(statistics);
    return *is_null ||
           (known.has_bounds && known.exact && !known.multivalued && known.null_count == 0 &&
            (key->type != TYPE_DOUBLE || known.nan_count == 0) &&
            value_compare(key->type, known.min, known.max) == 0);
}

bool aggregate_can_answer(const Stage *aggregate, const ScanNode *scan,
                          const Statistics *statistics) {
    const AggregateNode *node = node_of(aggregate->op);
    bool answered = statistics_sure_rows(statistics) > 0;
    for (size_t i = 0; answered && i < node->keys.count + node->aggregates.count; i++) {
        Value value;
        bool is_null;
        answered = answer_column(node, i, scan, statistics, &value, &is_null);
    }
    return answered;
}

Status aggregate_answer(Stage *aggregate, const ScanNode *scan, const Statistics *statistics) {
    AggregateState *shared = aggregate->op->state;
    const GroupLayout *layout = &shared->layout;
    Driver *driver = aggregate->driver;
    Arena *arena = &driver->page_arena;
    arena_reset(arena);
    FeedRows state = {SAVED_STATES, 1, layout->key_count + layout->use_count, NULL};
    TRY_ALLOC(state.columns = ARENA_ARRAY(arena, const Vector *, state.width));
    for (size_t i = 0; i < state.width; i++) {
        Value value;
        bool is_null = false;
        answer_column(node_of(aggregate->op), i, scan, statistics, &value, &is_null);
        Type type = i < layout->key_count
                        ? layout->key_types[i]
                        : aggregate_partial_type(&layout->uses[i - layout->key_count], 0);
        TRY_ALLOC(state.columns[i] = vector_constant(type, is_null ? NULL : &value, 1, arena));
    }
    return aggregation_add(shared->aggregation, driver->index, state, arena, driver->error);
}

// ---- Finishing

typedef struct {
    AggregateState *shared;
    Feed feed;
    unsigned thread;
    Error *error;
} DistinctReader;

static Status feed_distinct(void *state, FeedRows groups, Arena *arena) {
    const DistinctReader *reader = state;
    groups.feed = reader->feed;
    return aggregation_add(reader->shared->aggregation, reader->thread, groups, arena,
                           reader->error);
}

static Status read_distinct(void *state, size_t thread, Error *error) {
    DistinctReader reader = *(const DistinctReader *)state;
    AggregateState *shared = reader.shared;
    reader.thread = (unsigned)thread;
    reader.error = error;
    for (size_t part; (part = shared->next_part++) < shared->part_count;) {
        TRY(aggregation_read(shared->feeds.items[reader.feed].distinct, part, feed_distinct,
                             &reader, error));
    }
    return STATUS_OK;
}

static Status aggregate_finish(Operator *op, Error *error) {
    AggregateState *shared = op->state;
    Context *context = op->execution->context;
    for (Feed i = 1; i < shared->feeds.count; i++) {
        FeedPlan *feed = &shared->feeds.items[i];
        TRY(aggregation_finish(feed->distinct, &shared->part_count, error));
        TRY(parallel_for(context, context->threads, MIN(context->threads, shared->part_count),
                         read_distinct, &(DistinctReader){.shared = shared, .feed = i}, error));
        shared->next_part = 0;
        aggregation_destroy(feed->distinct);
        feed->distinct = NULL;
    }
    return aggregation_finish(shared->aggregation, &shared->part_count, error);
}

// ---- Producing

static size_t aggregate_split_count(Operator *op) {
    return ((AggregateState *)op->state)->part_count;
}

static Status aggregate_claim(Stage *stage, bool *claimed) {
    AggregateState *shared = stage->op->state;
    size_t *part = stage->state;
    *part = shared->next_part++;
    *claimed = *part < shared->part_count;
    return STATUS_OK;
}

static Status emit_groups(void *state, FeedRows groups, UNUSED Arena *arena) {
    Stage *stage = state;
    const AggregateNode *node = node_of(stage->op);
    Page page;
    TRY(driver_start_page(stage->driver, groups.count, &page));
    for (size_t i = 0; i < groups.width; i++) {
        const Assignment *output = i < node->keys.count
                                       ? &node->keys.items[i]
                                       : &node->aggregates.items[i - node->keys.count];
        page_set(&page, output->column->slot, groups.columns[i]);
    }
    return stage_emit(stage, &page);
}

static Status aggregate_produce(Stage *stage) {
    AggregateState *shared = stage->op->state;
    return aggregation_read(shared->aggregation, *(size_t *)stage->state, emit_groups, stage,
                            stage->driver->error);
}

const OperatorClass aggregate_operator = {
    .shared_size = sizeof(AggregateState),
    .create = aggregate_create,
    .finish = aggregate_finish,
    .destroy = aggregate_destroy,
    .stage_size = sizeof(AggregateStage),
    .open = aggregate_open,
    .push = aggregate_push,
    .producer_size = sizeof(size_t),
    .split_count = aggregate_split_count,
    .claim = aggregate_claim,
    .produce = aggregate_produce,
};
