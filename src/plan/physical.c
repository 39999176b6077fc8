// Cuts the logical tree into pipelines. The walk goes from the result down, so each node learns
// which steps follow it and which columns they need.
#include "plan/physical.h"

#include "plan/column_map.h"
#include "plan/pushdown.h"

const char *step_kind_name(StepKind kind) {
    static const char *const names[STEP_KIND_COUNT] = {
        [STEP_SCAN] = "Scan",
        [STEP_FETCH] = "Fetch",
        [STEP_VALUES] = "Values",
        [STEP_FILTER] = "Filter",
        [STEP_EVAL] = "Eval",
        [STEP_EXTRACT] = "Extract",
        [STEP_EXPAND] = "Expand",
        [STEP_SAMPLE] = "Sample",
        [STEP_JOIN_BUILD] = "JoinBuild",
        [STEP_JOIN_PROBE] = "JoinProbe",
        [STEP_LIMIT] = "Limit",
        [STEP_LIMIT_BY] = "LimitBy",
        [STEP_OFFSET] = "Offset",
        [STEP_SORT] = "Sort",
        [STEP_TOP] = "Top",
        [STEP_AGGREGATE] = "Aggregate",
        [STEP_EXCHANGE] = "Exchange",
        [STEP_RESULT] = "Result",
    };
    return names[kind];
}

#define NO_ID UINT32_MAX

typedef struct {
    const Context *context;
    Arena *arena;
    PhysicalPlan *plan;
    LIST(const Node *) joins;
    StepList builds; // of joins, and of kept rows
} Planner;

// The rest of a pipeline.
typedef struct Downstream Downstream;
struct Downstream {
    Step *step;
    const Downstream *next;
    ColumnList needed; // by this step or later ones
    bool last_input;
    Column *row_id; // if the scan is to make one
};

static void give_slots(Planner *planner, const ColumnList *columns) {
    for (size_t i = 0; i < columns->count; i++) {
        Column *column = columns->items[i];
        if (!column->has_slot) {
            column->has_slot = true;
            column->slot = planner->plan->slot_count++;
        }
    }
}

// A step that passes on the `needed` columns which its node does not make.
static Status new_step(Planner *planner, StepKind kind, const Node *node, const ColumnList *needed,
                       Step **step) {
    Arena *arena = planner->arena;
    TRY_ALLOC(*step = ARENA_NEW(arena, Step));
    **step = (Step){.kind = kind, .id = NO_ID, .node = node};
    ColumnList made = {0};
    ColumnSet left_out = {0};
    if (node && kind != STEP_JOIN_BUILD) {
        TRY(node_collect_makes(node, arena, &made));
        TRY(column_set_add_list(&left_out, arena, &made));
        give_slots(planner, &made);
    }
    for (size_t i = 0; i < needed->count; i++) {
        if (!column_set_has(&left_out, needed->items[i])) {
            TRY(column_set_add(&left_out, arena, needed->items[i]));
            TRY(LIST_PUSH(arena, &(*step)->carried, needed->items[i]));
        }
    }
    return STATUS_OK;
}

// Puts a step before `next`; without `next`, the step ends its pipeline.
static Status prepend(Planner *planner, Step *step, const Downstream *next, Downstream *rest) {
    *rest = (Downstream){.step = step,
                         .next = next,
                         .last_input = !next || next->last_input,
                         .row_id = next ? next->row_id : NULL};
    TRY(LIST_APPEND(planner->arena, &rest->needed, &step->carried));
    if (step->kind == STEP_JOIN_BUILD) {
        return LIST_APPEND(planner->arena, &rest->needed, &step->node->join.right_keys);
    }
    return step->node ? node_collect_reads(step->node, planner->arena, &rest->needed) : STATUS_OK;
}

static Status add_to_pipeline(Planner *planner, Step *step, Pipeline *pipeline) {
    if (step->id == NO_ID) {
        step->id = (uint32_t)planner->plan->steps.count;
        TRY(LIST_PUSH(planner->arena, &planner->plan->steps, step));
    }
    return LIST_PUSH(planner->arena, &pipeline->steps, step);
}

static Status add_pipeline(Planner *planner, Step *producer, const Downstream *rest) {
    Pipeline pipeline = {.last_input = rest->last_input};
    TRY(add_to_pipeline(planner, producer, &pipeline));
    for (; rest; rest = rest->next) {
        StepKind kind = rest->step->kind;
        pipeline.ordered |= kind == STEP_LIMIT || kind == STEP_LIMIT_BY || kind == STEP_OFFSET ||
                            kind == STEP_RESULT;
        TRY(add_to_pipeline(planner, rest->step, &pipeline));
    }
    return LIST_PUSH(planner->arena, &planner->plan->pipelines, pipeline);
}

static const StepList *latest_pipeline(const Planner *planner) {
    return &planner->plan->pipelines.items[planner->plan->pipelines.count - 1].steps;
}

static Status plan_node(Planner *planner, const Node *node, const Downstream *rest);

static Status plan_scan(Planner *planner, const Node *node, const FilterNode *filter,
                        const Downstream *rest) {
    Step *step;
    TRY(new_step(planner, STEP_SCAN, node, &(ColumnList){0}, &step));
    step->scan.row_id = rest->row_id;
    TRY(add_pipeline(planner, step, rest));
    return push_into_scan(latest_pipeline(planner), filter, planner->context, planner->arena);
}

static Status plan_streaming(Planner *planner, StepKind kind, const Node *node, const Step *build,
                             const Downstream *rest) {
    Step *step;
    Downstream longer;
    TRY(new_step(planner, kind, node, &rest->needed, &step));
    step->build = build;
    TRY(prepend(planner, step, rest, &longer));
    return plan_node(planner, node->input, &longer);
}

// Plans a step that ends the pipelines of `input`.
static Status plan_keeping(Planner *planner, StepKind kind, const Node *node, const Node *input,
                           const ColumnList *needed, Column *row_id, Step **step) {
    Downstream end;
    TRY(new_step(planner, kind, node, needed, step));
    TRY(prepend(planner, *step, NULL, &end));
    end.row_id = row_id;
    return plan_node(planner, input, &end);
}

static Status plan_breaker(Planner *planner, StepKind kind, const Node *node,
                           const Downstream *rest) {
    Step *step;
    TRY(plan_keeping(planner, kind, node, node->input, &rest->needed, NULL, &step));
    return add_pipeline(planner, step, rest);
}

// The fetched rows have passed the filters, but their computed columns must be made again.
static Status plan_fetch(Planner *planner, const Node *node, FetchStep fetch,
                         const Downstream *rest) {
    Step *step;
    if (node->kind == NODE_FILTER) {
        return plan_fetch(planner, node->input, fetch, rest);
    }
    TRY(new_step(planner, node->kind == NODE_EVAL ? STEP_EVAL : STEP_FETCH, node, &rest->needed,
                 &step));
    if (node->kind == NODE_EVAL) {
        Downstream longer;
        TRY(prepend(planner, step, rest, &longer));
        return plan_fetch(planner, node->input, fetch, &longer);
    }
    step->fetch = fetch;
    return add_pipeline(planner, step, rest);
}

static Status plan_top(Planner *planner, const Node *node, const Downstream *rest) {
    const Node *scan;
    TRY(find_late_fetch(node, &rest->needed, planner->context, planner->arena, &scan));
    if (!scan) {
        return plan_breaker(planner, STEP_TOP, node, rest);
    }
    Column *row_id;
    TRY_ALLOC(row_id = ARENA_NEW(planner->arena, Column));
    *row_id = (Column){.name = STR("_row"), .type = TYPE_LONG};
    ColumnList only_row_id = {&row_id, 1, 1};
    give_slots(planner, &only_row_id);

    Step *finding;
    TRY(plan_keeping(planner, STEP_TOP, node, node->input, &only_row_id, row_id, &finding));
    FetchStep fetch = {latest_pipeline(planner)->items[0], finding};

    Step *ordering;
    Downstream end;
    TRY(new_step(planner, STEP_TOP, node, &rest->needed, &ordering));
    TRY(prepend(planner, ordering, NULL, &end));
    TRY(plan_fetch(planner, node->input, fetch, &end));
    return add_pipeline(planner, ordering, rest);
}

// Whether a join's rows are just those of its right side.
static bool brings_back_rows(const Node *node) {
    const Node *input = node->input;
    return node->join.kept_marker && columns_contain(&node->join.added, node->join.kept_marker) &&
           input->kind == NODE_VALUES && input->values.rows == 1 && !input->values.columns.count;
}

// Kept rows go into a sort on their marker, which leaves their order and can spill.
static Status plan_kept_rows(Planner *planner, const Node *join, const ColumnList *needed,
                             Step **step) {
    Node *sort;
    TRY_ALLOC(sort = ARENA_NEW(planner->arena, Node));
    *sort = (Node){.kind = NODE_SORT, .place = join->place, .input = join->join.right};
    TRY(LIST_PUSH(planner->arena, &sort->sort.keys, (SortKey){.column = join->join.kept_marker}));
    return plan_keeping(planner, STEP_SORT, sort, sort->input, needed, NULL, step);
}

// Joins that share a right side share its step.
static Status plan_right_side(Planner *planner, const Node *node, Step **step) {
    const Node *right = node->join.right;
    for (size_t i = 0; i < planner->builds.count; i++) {
        *step = planner->builds.items[i];
        const Node *planned = (*step)->node;
        if ((planned->kind == NODE_SORT ? planned->input : planned->join.right) == right) {
            return STATUS_OK;
        }
    }
    ColumnList needed = {0};
    bool only_kept = true;
    for (size_t i = 0; i < planner->joins.count; i++) {
        const Node *sharer = planner->joins.items[i];
        if (sharer->join.right == right) {
            TRY(LIST_APPEND(planner->arena, &needed, &sharer->join.added));
            only_kept &= brings_back_rows(sharer);
        }
    }
    TRY(only_kept ? plan_kept_rows(planner, node, &needed, step)
                  : plan_keeping(planner, STEP_JOIN_BUILD, node, right, &needed, NULL, step));
    return LIST_PUSH(planner->arena, &planner->builds, *step);
}

static Status plan_join(Planner *planner, const Node *node, const Downstream *rest) {
    Step *right;
    TRY(plan_right_side(planner, node, &right));
    if (right->kind == STEP_JOIN_BUILD) {
        return plan_streaming(planner, STEP_JOIN_PROBE, node, right, rest);
    }
    for (size_t i = 0; i < planner->plan->pipelines.count; i++) {
        Pipeline *earlier = &planner->plan->pipelines.items[i];
        earlier->read_again |= earlier->steps.items[0] == right;
    }
    return add_pipeline(planner, right, rest);
}

// Every branch gets a pipeline of its own, and they all share the steps after the union.
static Status plan_union(Planner *planner, const UnionNode *node, const Downstream *rest) {
    for (size_t i = 0; i < node->branches.count; i++) {
        Downstream branch = *rest;
        branch.last_input &= i + 1 == node->branches.count;
        TRY(plan_node(planner, node->branches.items[i], &branch));
    }
    return STATUS_OK;
}

static Status plan_node(Planner *planner, const Node *node, const Downstream *rest) {
    static const StepKind streaming[NODE_KIND_COUNT] = {
        [NODE_FILTER] = STEP_FILTER,     [NODE_EVAL] = STEP_EVAL,     [NODE_EXTRACT] = STEP_EXTRACT,
        [NODE_EXPAND] = STEP_EXPAND,     [NODE_SAMPLE] = STEP_SAMPLE, [NODE_LIMIT] = STEP_LIMIT,
        [NODE_LIMIT_BY] = STEP_LIMIT_BY, [NODE_OFFSET] = STEP_OFFSET,
    };
    Step *step;
    switch (node->kind) {
    case NODE_SCAN:
        return plan_scan(planner, node, NULL, rest);
    case NODE_VALUES:
    case NODE_EXCHANGE:
        TRY(new_step(planner, node->kind == NODE_VALUES ? STEP_VALUES : STEP_EXCHANGE, node,
                     &(ColumnList){0}, &step));
        return add_pipeline(planner, step, rest);
    case NODE_SORT:
        return plan_breaker(planner, STEP_SORT, node, rest);
    case NODE_AGGREGATE:
        TRY(plan_breaker(planner, STEP_AGGREGATE, node, rest));
        push_into_aggregate(latest_pipeline(planner), planner->context);
        return STATUS_OK;
    case NODE_TOP:
        return plan_top(planner, node, rest);
    case NODE_JOIN:
        return plan_join(planner, node, rest);
    case NODE_UNION:
        return plan_union(planner, &node->union_all, rest);
    default:
        if (node->kind == NODE_FILTER && node->input->kind == NODE_SCAN) {
            return plan_scan(planner, node->input, &node->filter, rest);
        }
        return plan_streaming(planner, streaming[node->kind], node, NULL, rest);
    }
}

static Status find_joins(Planner *planner, const Node *node) {
    for (; node; node = node->input) {
        for (size_t i = 0; node->kind == NODE_UNION && i < node->union_all.branches.count; i++) {
            TRY(find_joins(planner, node->union_all.branches.items[i]));
        }
        if (node->kind != NODE_JOIN) {
            continue;
        }
        bool seen = false;
        for (size_t i = 0; i < planner->joins.count; i++) {
            seen |= planner->joins.items[i]->join.right == node->join.right;
        }
        TRY(LIST_PUSH(planner->arena, &planner->joins, node));
        if (!seen) {
            TRY(find_joins(planner, node->join.right));
        }
    }
    return STATUS_OK;
}

Status physical_plan(const LogicalPlan *logical, Arena *arena, const PhysicalPlan **plan,
                     UNUSED Error *error) {
    Planner planner = {.context = logical->session->context, .arena = arena};
    TRY_ALLOC(*plan = planner.plan = ARENA_NEW(arena, PhysicalPlan));
    planner.plan->logical = logical;
    TRY(find_joins(&planner, logical->root));
    Step *result;
    return plan_keeping(&planner, STEP_RESULT, NULL, logical->root, &logical->outputs, NULL,
                        &result);
}
