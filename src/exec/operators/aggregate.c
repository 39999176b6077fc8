// STATS, or one half of it; aggregate_layout.h says which rows go where.
#include "exec/aggregate.h"

#include "base/parallel.h"
#include "exec/aggregate_layout.h"
#include "exec/grouping/aggregation.h"
#include "exec/grouping/gate.h"
#include "exec/tally.h"
#include "exec/top.h"

typedef struct {
    Feed feed;
    size_t index;
} Part;

typedef struct {
    AggregateLayout layout;
    Aggregation **aggregations; // of each feed that has groups
    LIST(Part) parts;           // to be read
    atomic_size_t next_part;
    Gate gate;
    TallyLayout tallied;
} AggregateState;

typedef struct {
    Evaluator **keys;
    Evaluator **inputs; // of each feed in turn
    Tally tally;
} AggregateStage;

static const AggregateNode *node_of(const Operator *op) {
    return &op->step->node->aggregate;
}

static const GroupLayout *groups_of(const AggregateState *shared) {
    return &shared->layout.feeds.items[DIRECT_FEED].groups;
}

static Status aggregate_create(Operator *op, UNUSED Error *error) {
    AggregateState *shared = op->state;
    // The nodes of a cluster would each let in other groups.
    gate_init(&shared->gate, op->arena.budget,
              node_of(op)->phase == AGGREGATE_WHOLE ? node_of(op)->wanted_groups : 0);
    TRY(aggregate_lay_out(node_of(op), &op->arena, &shared->layout));
    if (op->step->aggregate.count) {
        GroupLayout *groups = &shared->layout.feeds.items[DIRECT_FEED].groups;
        groups->sifted_by =
            &groups->uses[op->step->aggregate.count - node_of(op)->aggregates.items];
    }
    TRY(tally_lay_out(node_of(op), groups_of(shared), &op->arena, &shared->tallied));
    size_t count = shared->layout.feeds.count;
    TRY_ALLOC(shared->aggregations = ARENA_ZEROED(&op->arena, Aggregation *, count));
    for (size_t i = 0; i < count; i++) {
        const FeedPlan *feed = &shared->layout.feeds.items[i];
        if (i == DIRECT_FEED || feed->is_distinct) {
            TRY(aggregation_create(op->execution->context, &feed->groups,
                                   op->execution->scanned_rows, &shared->aggregations[i]));
        }
    }
    return STATUS_OK;
}

static void aggregate_destroy(Operator *op) {
    AggregateState *shared = op->state;
    for (size_t i = 0; shared->aggregations && i < shared->layout.feeds.count; i++) {
        aggregation_destroy(shared->aggregations[i]);
    }
    gate_free(&shared->gate);
}

static Status send_rows(Stage *stage, Feed channel, FeedRows rows, Arena *scratch) {
    Outbox *outbox = node_of(stage->op)->outbox;
    ChannelRows sent = {channel, rows.count, rows.width, rows.columns};
    return rows.width
               ? outbox->send(outbox, stage->driver->index, sent, scratch, stage->driver->error)
               : STATUS_OK;
}

// ---- Taking pages

static Status aggregate_open(Stage *stage) {
    AggregateState *shared = stage->op->state;
    AggregateStage *local = stage->state;
    Arena *arena = &stage->driver->arena;
    local->tally = tally_start(stage->op->execution->context, &shared->tallied);
    AssignmentList inputs = {0};
    for (size_t i = 0; i < shared->layout.feeds.count; i++) {
        const ExprList *exprs = &shared->layout.feeds.items[i].inputs;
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

static Status pass_gate(Stage *stage, Page *page, const Vector **keys) {
    Gate *gate = &((AggregateState *)stage->op->state)->gate;
    Evaluator **evaluators = ((AggregateStage *)stage->state)->keys;
    const AssignmentList *assigned = &node_of(stage->op)->keys;
    Error *error = stage->driver->error;
    if (!gate->is_settled) {
        TRY(evaluate_all(evaluators, assigned->count, page, keys, error));
        for (size_t i = 0; i < assigned->count; i++) {
            keys[i] = assigned->items[i].expr->multivalued ? NULL : keys[i];
        }
        TRY(gate_settle(gate, keys, assigned->count, page->arena));
    }
    if (!gate->values) {
        return STATUS_OK;
    }
    Selection admitted;
    TRY(evaluator_run(evaluators[gate->key], page, &keys[gate->key], error));
    TRY(gate_admit(gate, keys[gate->key], page->arena, &admitted));
    return page_narrow(page, admitted);
}

// With `counts`, each row stands for so many.
static Status feed_page(void *state, const Vector **keys, Page *page, const int64_t *counts) {
    Stage *stage = state;
    AggregateState *shared = stage->op->state;
    Driver *driver = stage->driver;
    size_t key_count = groups_of(shared)->key_count;
    Evaluator **inputs = ((AggregateStage *)stage->state)->inputs;
    for (size_t i = shared->layout.direct_is_idle; i < shared->layout.feeds.count; i++) {
        const FeedPlan *feed = &shared->layout.feeds.items[i];
        FeedRows rows = {DIRECT_FEED, page->rows, key_count + feed->inputs.count, NULL};
        TRY_ALLOC(rows.columns = ARENA_ARRAY(page->arena, const Vector *, rows.width));
        memcpy(rows.columns, keys, key_count * sizeof(const Vector *));
        TRY(evaluate_all(inputs, feed->inputs.count, page, rows.columns + key_count,
                         driver->error));
        inputs += feed->inputs.count;
        Aggregation *aggregation = shared->aggregations[i];
        if (!aggregation) {
            TRY(send_rows(stage, (Feed)i, rows, page->arena));
        } else if (counts && !feed->is_distinct) {
            TRY(aggregation_add_repeated(aggregation, driver->index, rows, counts, driver->error));
        } else {
            TRY(aggregation_add(aggregation, driver->index, rows, page->arena, driver->error));
        }
    }
    return STATUS_OK;
}

static Status feed_tally(Stage *stage) {
    AggregateStage *local = stage->state;
    return tally_read(&local->tally, feed_page, stage, stage->driver->error);
}

static Status aggregate_push(Stage *stage, Page *page) {
    AggregateStage *local = stage->state;
    Error *error = stage->driver->error;
    size_t key_count = node_of(stage->op)->keys.count;
    const Vector **keys;
    TRY_ALLOC(keys = ARENA_ARRAY(page->arena, const Vector *, key_count));
    TRY(pass_gate(stage, page, keys));
    if (page->rows == 0) {
        return STATUS_OK;
    }
    TRY(evaluate_all(local->keys, key_count, page, keys, error));
    bool counted;
    TRY(tally_add(&local->tally, keys, page, &counted, error));
    if (!counted) {
        return feed_page(stage, keys, page, NULL);
    }
    return tally_is_full(&local->tally) ? feed_tally(stage) : STATUS_OK;
}

static void aggregate_close(Stage *stage) {
    tally_free(&((AggregateStage *)stage->state)->tally);
}

Status aggregate_merge(Stage *aggregate, ChannelRows sent, Arena *scratch) {
    AggregateState *shared = aggregate->op->state;
    Driver *driver = aggregate->driver;
    Aggregation *into = shared->aggregations[DIRECT_FEED];
    FeedRows rows = {sent.channel, sent.rows, sent.width, sent.columns};
    if (sent.channel == DIRECT_FEED) {
        rows.feed = SAVED_STATES;
        TRY(states_from_sent(groups_of(shared), &rows, scratch));
    } else if (shared->aggregations[sent.channel]) {
        rows.feed = DIRECT_FEED;
        into = shared->aggregations[sent.channel];
    }
    aggregate->profile.rows_in += sent.rows;
    Stage *caller = driver_enter(driver, aggregate);
    Status status = aggregation_add(into, driver->index, rows, scratch, driver->error);
    driver_enter(driver, caller);
    return status;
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
    const GroupLayout *layout = groups_of(shared);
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
    Selection admitted = {.count = 1};
    TRY(gate_settle(&shared->gate, state.columns, 0, arena));
    if (shared->gate.values) {
        TRY(gate_admit(&shared->gate, state.columns[shared->gate.key], arena, &admitted));
    }
    return admitted.count ? aggregation_add(shared->aggregations[DIRECT_FEED], driver->index, state,
                                            arena, driver->error)
                          : STATUS_OK;
}

// ---- Finishing

static Status list_parts(Operator *op, Feed feed, Error *error) {
    AggregateState *shared = op->state;
    size_t count;
    TRY(aggregation_finish(shared->aggregations[feed], &count, error));
    for (size_t i = 0; i < count; i++) {
        TRY(LIST_PUSH(&op->arena, &shared->parts, (Part){feed, i}));
    }
    return STATUS_OK;
}

static bool claim_part(AggregateState *shared, Part *part) {
    size_t next = shared->next_part++;
    if (next < shared->parts.count) {
        *part = shared->parts.items[next];
    }
    return next < shared->parts.count;
}

typedef struct {
    AggregateState *shared;
    Part part;
    unsigned thread;
    Error *error;
} DistinctReader;

static Status feed_distinct(void *state, FeedRows groups, Arena *arena) {
    const DistinctReader *reader = state;
    groups.feed = reader->part.feed;
    return aggregation_add(reader->shared->aggregations[DIRECT_FEED], reader->thread, groups, arena,
                           reader->error);
}

static Status read_distinct(void *state, size_t thread, Error *error) {
    DistinctReader reader = {.shared = state, .thread = (unsigned)thread, .error = error};
    while (claim_part(reader.shared, &reader.part)) {
        TRY(aggregation_read(reader.shared->aggregations[reader.part.feed], reader.part.index,
                             feed_distinct, &reader, error));
    }
    return STATUS_OK;
}

static Status count_distinct(Operator *op, Feed feed, Error *error) {
    AggregateState *shared = op->state;
    Context *context = op->execution->context;
    TRY(parallel_for(context, context->threads, MIN(context->threads, shared->parts.count),
                     read_distinct, shared, error));
    shared->next_part = shared->parts.count = 0;
    aggregation_destroy(shared->aggregations[feed]);
    shared->aggregations[feed] = NULL;
    return STATUS_OK;
}

static Status aggregate_finish(Operator *op, Error *error) {
    AggregateState *shared = op->state;
    for (Feed i = 1; i < shared->layout.feeds.count; i++) {
        if (shared->aggregations[i]) {
            TRY(list_parts(op, i, error));
            TRY(node_of(op)->phase == AGGREGATE_PARTIAL ? STATUS_OK : count_distinct(op, i, error));
        }
    }
    return list_parts(op, DIRECT_FEED, error);
}

// ---- Producing

static size_t aggregate_split_count(Operator *op) {
    return ((AggregateState *)op->state)->parts.count;
}

static Status aggregate_claim(Stage *stage, bool *claimed) {
    *claimed = claim_part(stage->op->state, stage->state);
    return STATUS_OK;
}

static Status send_groups(void *state, FeedRows groups, Arena *arena) {
    Stage *stage = state;
    Feed feed = ((const Part *)stage->state)->feed;
    TRY(context_check(stage->op->execution->context));
    if (feed == DIRECT_FEED) {
        TRY(states_for_sending(groups_of(stage->op->state), &groups, arena));
    }
    return send_rows(stage, feed, groups, arena);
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

static Status update_least_count(Stage *stage) {
    const AggregateStep *step = &stage->op->step->aggregate;
    Value bound;
    bool known = false;
    if (step->bounded_by) {
        TRY(top_bound(&stage->op->execution->operators[step->bounded_by->id],
                      &stage->driver->page_arena, &bound, &known));
    }
    aggregation_want_count(((AggregateState *)stage->op->state)->aggregations[DIRECT_FEED],
                           known ? MAX(bound.int64, step->least) : step->least);
    return STATUS_OK;
}

static Status aggregate_produce(Stage *stage) {
    TRY(update_least_count(stage));
    AggregateState *shared = stage->op->state;
    const Part *part = stage->state;
    GroupConsumer consume = node_of(stage->op)->outbox ? send_groups : emit_groups;
    return aggregation_read(shared->aggregations[part->feed], part->index, consume, stage,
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
    .drain = feed_tally,
    .close = aggregate_close,
    .producer_size = sizeof(Part),
    .split_count = aggregate_split_count,
    .claim = aggregate_claim,
    .produce = aggregate_produce,
};
