#include "exec/aggregate_layout.h"

typedef struct {
    const AggregateNode *node;
    Arena *arena;
    AggregateLayout *layout;
} Builder;

static Status find_feed(const Builder *builder, const Expr *call, Feed *feed) {
    AggregateLayout *layout = builder->layout;
    bool is_distinct = call->aggregate->distinct;
    bool is_sent = call->aggregate->stays_in_process && builder->node->phase != AGGREGATE_WHOLE;
    *feed = DIRECT_FEED;
    if (!is_distinct && !is_sent) {
        return STATUS_OK;
    }
    for (*feed = 1; *feed < layout->feeds.count; ++*feed) {
        const FeedPlan *other = &layout->feeds.items[*feed];
        if (other->is_distinct == is_distinct &&
            (is_sent || expr_equal(other->inputs.items[0], call->args[0]))) {
            return STATUS_OK;
        }
    }
    return LIST_PUSH(builder->arena, &layout->feeds, (FeedPlan){.is_distinct = is_distinct});
}

// Aggregates of one expression share its column.
static Status find_input(const Builder *builder, Feed feed, const Expr *expr,
                         AggregateInput *input) {
    if (expr->kind == EXPR_CONSTANT && feed == DIRECT_FEED) {
        input->constant = expr->constant;
        return STATUS_OK;
    }
    ExprList *inputs = &builder->layout->feeds.items[feed].inputs;
    size_t position = 0;
    while (position < inputs->count && !expr_equal(inputs->items[position], expr)) {
        position++;
    }
    input->column = (uint32_t)(builder->node->keys.count + position);
    return position < inputs->count ? STATUS_OK : LIST_PUSH(builder->arena, inputs, expr);
}

static Status lay_out_use(const Builder *builder, const Expr *call, AggregateUse *use) {
    *use = (AggregateUse){.aggregate = call->aggregate,
                          .bound = call->bound,
                          .input_type = call->args[0]->type,
                          .result_type = call->type,
                          .place = call->place};
    TRY(find_feed(builder, call, &use->feed));
    for (size_t i = 0; i < aggregate_input_count(call->aggregate); i++) {
        TRY(find_input(builder, use->feed, call->args[i], &use->inputs[i]));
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
static Status lay_out_keys(const Builder *builder, const Expr *extra, GroupLayout *groups) {
    const AssignmentList *keys = &builder->node->keys;
    Type *types;
    TRY_ALLOC(groups->key_types = types = ARENA_ARRAY(builder->arena, Type, keys->count + 1));
    for (size_t i = 0; i < keys->count; i++) {
        types[groups->key_count++] = keys->items[i].expr->type;
    }
    if (extra) {
        types[groups->key_count++] = extra->type;
    }
    return STATUS_OK;
}

Status aggregate_lay_out(const AggregateNode *node, Arena *arena, AggregateLayout *layout) {
    const AssignmentList *aggregates = &node->aggregates;
    Builder builder = {node, arena, layout};
    AggregateUse *uses;
    TRY_ALLOC(uses = ARENA_ARRAY(arena, AggregateUse, aggregates->count));
    GroupLayout groups = {.uses = uses,
                          .use_count = aggregates->count,
                          .yields_states = node->phase == AGGREGATE_PARTIAL};
    *layout = (AggregateLayout){.direct_is_idle = aggregates->count > 0};
    TRY(lay_out_keys(&builder, NULL, &groups));
    TRY(LIST_PUSH(arena, &layout->feeds, (FeedPlan){.groups = groups}));
    for (size_t i = 0; i < aggregates->count; i++) {
        TRY(lay_out_use(&builder, aggregates->items[i].expr, &uses[i]));
        uses[i].owner = find_owner(aggregates, i);
        layout->direct_is_idle &= uses[i].feed != DIRECT_FEED;
    }
    for (size_t i = 1; i < layout->feeds.count; i++) {
        FeedPlan *feed = &layout->feeds.items[i];
        TRY(feed->is_distinct ? lay_out_keys(&builder, feed->inputs.items[0], &feed->groups)
                              : STATUS_OK);
    }
    return STATUS_OK;
}

// ---- Channels

static size_t saved_width(const GroupLayout *layout, size_t use) {
    return layout->uses[use].owner == use ? layout->uses[use].aggregate->partial_count : 0;
}

static Status add_field(Arena *arena, Schema *schema, Type type, bool multivalued) {
    return LIST_PUSH(arena, schema,
                     (Field){.name = STR_EMPTY, .type = type, .multivalued = multivalued});
}

static Status add_state_fields(const GroupLayout *groups, Arena *arena, Schema *schema) {
    for (size_t i = 0; i < groups->use_count; i++) {
        const AggregateUse *use = &groups->uses[i];
        for (size_t k = 0; use->feed == DIRECT_FEED && k < saved_width(groups, i); k++) {
            TRY(add_field(arena, schema, aggregate_partial_type(use, k),
                          use->aggregate->saves_multivalues));
        }
    }
    return STATUS_OK;
}

Status aggregate_channels(const AggregateNode *node, Arena *arena, Channels *channels) {
    AggregateLayout layout;
    TRY(aggregate_lay_out(node, arena, &layout));
    for (size_t i = 0; i < layout.feeds.count; i++) {
        const FeedPlan *feed = &layout.feeds.items[i];
        bool is_grouped = i == DIRECT_FEED || feed->is_distinct;
        size_t key_count = node->keys.count;
        size_t width = key_count + (i == DIRECT_FEED ? 0 : feed->inputs.count);
        Schema schema = {0};
        for (size_t k = 0; k < width; k++) {
            const Expr *expr =
                k < key_count ? node->keys.items[k].expr : feed->inputs.items[k - key_count];
            TRY(add_field(arena, &schema, expr->type, expr->multivalued && !is_grouped));
        }
        TRY(add_state_fields(&feed->groups, arena, &schema));
        TRY(LIST_PUSH(arena, channels, schema));
    }
    return STATUS_OK;
}

static Status reshape_states(const GroupLayout *layout, bool for_sending, FeedRows *states,
                             Arena *arena) {
    const Vector **from = states->columns + layout->key_count, **to;
    size_t most = layout->key_count + layout->use_count * MAX_PARTIAL_COLUMNS;
    TRY_ALLOC(to = ARENA_ARRAY(arena, const Vector *, most));
    memcpy((void *)to, (void *)states->columns, layout->key_count * sizeof *to);
    states->columns = to;
    states->width = layout->key_count;
    for (size_t i = 0; i < layout->use_count; i++) {
        const AggregateUse *use = &layout->uses[i];
        for (size_t k = 0; k < saved_width(layout, i); k++) {
            if (use->feed == DIRECT_FEED) {
                to[states->width++] = *from++;
            } else if (for_sending) {
                from++;
            } else {
                // The state of no rows: a count of zero, or an empty list.
                const Value *empty = use->aggregate->distinct ? &(Value){0} : NULL;
                TRY_ALLOC(to[states->width++] = vector_constant(aggregate_partial_type(use, k),
                                                                empty, states->count, arena));
            }
        }
    }
    return STATUS_OK;
}

Status states_for_sending(const GroupLayout *layout, FeedRows *states, Arena *arena) {
    return reshape_states(layout, true, states, arena);
}

Status states_from_sent(const GroupLayout *layout, FeedRows *states, Arena *arena) {
    return reshape_states(layout, false, states, arena);
}
