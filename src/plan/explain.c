// Describes nodes and steps, a line each. What feeds a join or a union from the side is indented
// below it, as is what a scan takes over.
#include "plan/explain.h"

#include <inttypes.h>

#include "base/hash.h"
#include "plan/tree.h"

struct Explanation {
    Arena *arena;
    Buffer line; // being written
    LIST(Str) lines;
    NodeList right_sides; // shown so far in this section
};

static void release(void *explanation) {
    buffer_free(&((Explanation *)explanation)->line);
}

Status explanation_create(Arena *arena, Explanation **explanation) {
    TRY_ALLOC(*explanation = ARENA_NEW(arena, Explanation));
    **explanation = (Explanation){.arena = arena, .line = {.budget = arena->budget}};
    return arena_defer(arena, release, *explanation);
}

static Status start_line(Explanation *explanation, int depth, const char *text) {
    explanation->line.length = 0;
    return buffer_printf(&explanation->line, "%*s%s", depth * 2, "", text);
}

static Status end_line(Explanation *explanation) {
    Str line;
    TRY(arena_copy_str(explanation->arena, buffer_str(&explanation->line), &line));
    return LIST_PUSH(explanation->arena, &explanation->lines, line);
}

Status explain_line(Explanation *explanation, int depth, const char *text) {
    TRY(start_line(explanation, depth, text));
    return end_line(explanation);
}

// Starts an item of a list.
static Status put_item(Buffer *line, size_t index, Str text) {
    return buffer_printf(line, "%s %.*s", index ? "," : "", STR_ARGS(text));
}

static Status put_columns(Buffer *line, const char *lead, const ColumnList *columns) {
    TRY(buffer_printf(line, "%s", columns->count ? lead : ""));
    for (size_t i = 0; i < columns->count; i++) {
        TRY(put_item(line, i, columns->items[i]->name));
    }
    return STATUS_OK;
}

static Status put_assignments(Buffer *line, const char *lead, const AssignmentList *assignments) {
    TRY(buffer_printf(line, "%s", assignments->count ? lead : ""));
    for (size_t i = 0; i < assignments->count; i++) {
        const Column *column = assignments->items[i].column;
        const Expr *expr = assignments->items[i].expr;
        TRY(put_item(line, i, column->name));
        if (expr->kind != EXPR_COLUMN || !str_equal(expr->column->name, column->name)) {
            TRY(buffer_printf(line, " = "));
            TRY(expr_format(expr, line));
        }
    }
    return STATUS_OK;
}

static Status put_conditions(Buffer *line, const ExprList *conditions) {
    for (size_t i = 0; i < conditions->count; i++) {
        TRY(put_item(line, i, STR("")));
        TRY(expr_format(conditions->items[i], line));
    }
    return STATUS_OK;
}

static Status put_sort_keys(Buffer *line, const SortKeyList *keys) {
    for (size_t i = 0; i < keys->count; i++) {
        SortKey key = keys->items[i];
        const char *nulls = key.nulls_first ? " NULLS FIRST" : " NULLS LAST";
        TRY(put_item(line, i, key.column->name));
        TRY(buffer_printf(line, "%s%s", key.descending ? " DESC" : "",
                          key.nulls_first == key.descending ? "" : nulls));
    }
    return STATUS_OK;
}

static Status put_join(Buffer *line, const JoinNode *join) {
    TRY(buffer_printf(line, join->matches_groups ? " groups" : " lookup"));
    TRY(put_columns(line, " on", &join->left_keys));
    if (join->condition) {
        TRY(buffer_printf(line, " where "));
        TRY(expr_format(join->condition, line));
    }
    return put_columns(line, " adding", &join->added);
}

static Status put_details(Explanation *explanation, const Node *node) {
    Buffer *line = &explanation->line;
    ColumnList made = {0};
    TRY(node_collect_makes(node, explanation->arena, &made));
    switch (node->kind) {
    case NODE_SCAN:
        TRY(put_item(line, 0, node->scan.label));
        return put_columns(line, ":", &made);
    case NODE_VALUES:
        TRY(buffer_printf(line, " %u row%s", node->values.rows, node->values.rows == 1 ? "" : "s"));
        return put_columns(line, ":", &made);
    case NODE_FILTER:
        return put_conditions(line, &node->filter.conditions);
    case NODE_EVAL:
        return put_assignments(line, "", &node->eval.assignments);
    case NODE_EXTRACT:
        TRY(put_columns(line, "", &made));
        TRY(buffer_printf(line, " from "));
        return expr_format(node->extract.text, line);
    case NODE_SAMPLE:
        return buffer_printf(line, " %g", node->sample.probability);
    case NODE_JOIN:
        return put_join(line, &node->join);
    case NODE_LIMIT:
    case NODE_LIMIT_BY:
    case NODE_OFFSET:
        TRY(buffer_printf(line, " %" PRId64, node->limit.count));
        return put_columns(line, " by", &node->limit.keys);
    case NODE_TOP:
        TRY(buffer_printf(line, " %" PRId64 " by", node->sort.count));
        return put_sort_keys(line, &node->sort.keys);
    case NODE_SORT:
        return put_sort_keys(line, &node->sort.keys);
    case NODE_AGGREGATE:
        TRY(put_assignments(line, "", &node->aggregate.aggregates));
        TRY(put_assignments(line, " by", &node->aggregate.keys));
        return node->aggregate.wanted_groups
                   ? buffer_printf(line, "; any %" PRId64 " groups", node->aggregate.wanted_groups)
                   : STATUS_OK;
    default:
        return put_columns(line, "", &made);
    }
}

static Status explain_right_side(Explanation *explanation, Node *right, int depth) {
    size_t position = node_position(&explanation->right_sides, right);
    bool is_new = position == explanation->right_sides.count;
    TRY(start_line(explanation, depth, "right side"));
    TRY(buffer_printf(&explanation->line, " %zu%s", position + 1, is_new ? "" : ", as above"));
    TRY(end_line(explanation));
    if (!is_new) {
        return STATUS_OK;
    }
    TRY(LIST_PUSH(explanation->arena, &explanation->right_sides, right));
    return explain_tree(explanation, right, depth + 1);
}

Status explain_tree(Explanation *explanation, const Node *node, int depth) {
    if (node->input) {
        TRY(explain_tree(explanation, node->input, depth));
    }
    TRY(start_line(explanation, depth, node_kind_name(node->kind)));
    TRY(put_details(explanation, node));
    TRY(end_line(explanation));
    for (size_t i = 0; node->kind == NODE_UNION && i < node->union_all.branches.count; i++) {
        TRY(explain_line(explanation, depth + 1, "branch"));
        TRY(explain_tree(explanation, node->union_all.branches.items[i], depth + 2));
    }
    return node->kind == NODE_JOIN ? explain_right_side(explanation, node->join.right, depth + 1)
                                   : STATUS_OK;
}

Status explain_logical(Explanation *explanation, const char *title, const LogicalPlan *plan) {
    explanation->right_sides.count = 0;
    TRY(explain_line(explanation, 0, title));
    TRY(explain_tree(explanation, plan->root, 1));
    TRY(start_line(explanation, 1, "Result"));
    for (size_t i = 0; i < plan->schema.count; i++) {
        Str name = plan->schema.items[i].name;
        Str own_name = plan->outputs.items[i]->name;
        TRY(put_item(&explanation->line, i, name));
        if (!str_equal(name, own_name)) {
            TRY(buffer_printf(&explanation->line, " = %.*s", STR_ARGS(own_name)));
        }
    }
    return end_line(explanation);
}

Status explain_rules(Explanation *explanation, const RuleNames *fired) {
    TRY(start_line(explanation, 0, fired->count ? "Rules:" : "Rules: none"));
    for (size_t i = 0; i < fired->count; i++) {
        TRY(put_item(&explanation->line, i, str_from(fired->items[i])));
    }
    return end_line(explanation);
}

enum { PUSHDOWN_DEPTH = 3 };

static Status explain_scan_conditions(Explanation *explanation, const ScanStep *scan) {
    for (size_t i = 0; i < scan->conditions.count; i++) {
        const ScanCondition *condition = &scan->conditions.items[i];
        const char *use = condition->predicate.kind == PREDICATE_UNKNOWN ? ""
                          : condition->equivalent && scan->trusts_full_matches
                              ? " (statistics may rule it out or prove it)"
                              : " (statistics may rule it out)";
        TRY(start_line(explanation, PUSHDOWN_DEPTH, "filter: "));
        TRY(expr_format(condition->expr, &explanation->line));
        TRY(buffer_printf(&explanation->line, "%s", use));
        TRY(end_line(explanation));
    }
    return STATUS_OK;
}

static Status explain_skipping(Explanation *explanation, const ScanRequest *request) {
    static const struct {
        SkipMethod method;
        const char *name;
    } methods[] = {{SKIP_BY_PARTITION, "partition"},       {SKIP_BY_STATISTICS, "statistics"},
                   {SKIP_BY_PAGE_INDEX, "page index"},     {SKIP_BY_DICTIONARY, "dictionary"},
                   {SKIP_BY_BLOOM_FILTER, "bloom filter"}, {SKIP_BY_QUERY, "query"}};
    if (!request->filter || !request->skip_methods) {
        return STATUS_OK;
    }
    TRY(start_line(explanation, PUSHDOWN_DEPTH, "skips by:"));
    for (size_t i = 0, shown = 0; i < COUNT_OF(methods); i++) {
        if (request->skip_methods & methods[i].method) {
            TRY(put_item(&explanation->line, shown++, str_from(methods[i].name)));
        }
    }
    return end_line(explanation);
}

static Status explain_order(Explanation *explanation, const Schema *schema,
                            const ScanRequest *request) {
    if (!request->order_count) {
        return STATUS_OK;
    }
    TRY(start_line(explanation, PUSHDOWN_DEPTH, "in order of:"));
    for (size_t i = 0; i < request->order_count; i++) {
        TRY(put_item(&explanation->line, i, schema->items[request->order[i].column].name));
        TRY(buffer_printf(&explanation->line, "%s", request->order[i].descending ? " DESC" : ""));
    }
    return end_line(explanation);
}

static Status explain_link(Explanation *explanation, const char *text, const Step *other) {
    if (!other) {
        return STATUS_OK;
    }
    TRY(start_line(explanation, PUSHDOWN_DEPTH, text));
    TRY(buffer_printf(&explanation->line, " step %u", other->id));
    return end_line(explanation);
}

static Status explain_scan(Explanation *explanation, const Step *step) {
    const ScanStep *scan = &step->scan;
    const Schema *schema = &step->node->scan.source->schema;
    TRY(start_line(explanation, PUSHDOWN_DEPTH,
                   scan->request.column_count ? "columns:" : "columns: none"));
    for (size_t i = 0; i < scan->request.column_count; i++) {
        TRY(put_item(&explanation->line, i, schema->items[scan->request.columns[i]].name));
    }
    TRY(end_line(explanation));
    TRY(explain_scan_conditions(explanation, scan));
    TRY(explain_skipping(explanation, &scan->request));
    TRY(explain_order(explanation, schema, &scan->request));
    if (scan->request.limit != COUNT_UNKNOWN) {
        TRY(start_line(explanation, PUSHDOWN_DEPTH, "limit:"));
        TRY(buffer_printf(&explanation->line, " %" PRId64, scan->request.limit));
        TRY(end_line(explanation));
    }
    TRY(explain_link(explanation, "statistics may answer", scan->answers));
    TRY(explain_link(explanation, "skips what cannot enter", scan->bounded_by));

    return scan->row_id
               ? explain_line(explanation, PUSHDOWN_DEPTH, "leaves other columns to a late fetch")
               : STATUS_OK;
}

// A step that keeps rows is described where it takes them in.
static Status explain_step(Explanation *explanation, const Step *step, bool is_first) {
    Buffer *line = &explanation->line;
    TRY(start_line(explanation, 2, ""));
    bool is_source = step->kind == STEP_SCAN || step->kind == STEP_FETCH ||
                     step->kind == STEP_VALUES || step->kind == STEP_EXCHANGE;
    if (is_first && !is_source) {
        TRY(buffer_printf(line, "rows of step %u", step->id));
        if (step->aggregate.count) {
            TRY(buffer_printf(line, ", without groups whose %.*s is too low",
                              STR_ARGS(step->aggregate.count->column->name)));
        }
        return end_line(explanation);
    }
    TRY(buffer_printf(line, "%u %s", step->id, step_kind_name(step->kind)));
    if (step->kind == STEP_SCAN) {
        TRY(put_item(line, 0, step->node->scan.label));
        TRY(end_line(explanation));
        return explain_scan(explanation, step);
    }
    if (step->node && step->kind != STEP_JOIN_BUILD) {
        TRY(put_details(explanation, step->node));
    }
    TRY(end_line(explanation));
    TRY(explain_link(explanation, "reads only the rows kept by", step->fetch.top));
    return explain_link(explanation, "probes", step->build);
}

Status explain_physical(Explanation *explanation, const PhysicalPlan *plan) {
    TRY(explain_line(explanation, 0, "Pipelines"));
    for (size_t i = 0; i < plan->pipelines.count; i++) {
        const Pipeline *pipeline = &plan->pipelines.items[i];
        TRY(start_line(explanation, 1, "pipeline"));
        TRY(buffer_printf(&explanation->line, " %zu%s", i + 1,
                          pipeline->ordered ? ", in order" : ""));
        TRY(end_line(explanation));
        for (size_t j = 0; j < pipeline->steps.count; j++) {
            TRY(explain_step(explanation, pipeline->steps.items[j], j == 0));
        }
    }
    return STATUS_OK;
}

uint64_t explanation_hash(const Explanation *explanation) {
    uint64_t hash = 0;
    for (size_t i = 0; i < explanation->lines.count; i++) {
        hash = hash_combine(hash, hash_str(explanation->lines.items[i]));
    }
    return hash;
}

Status explanation_as_plan(const Explanation *explanation, LogicalPlan *plan) {
    Arena *arena = explanation->arena;
    ValuesNode values = {.rows = (uint32_t)explanation->lines.count};
    Str *lines;
    TRY_ALLOC(values.vectors = ARENA_NEW(arena, const Vector *));
    TRY_ALLOC(values.vectors[0] = vector_new(TYPE_KEYWORD, values.rows, arena, &lines));
    memcpy(lines, explanation->lines.items, values.rows * sizeof(Str));
    Column *column;
    TRY_ALLOC(column = ARENA_NEW(arena, Column));
    *column = (Column){.name = STR("plan"), .type = TYPE_KEYWORD};
    TRY(LIST_PUSH(arena, &values.columns, column));

    *plan = (LogicalPlan){.session = plan->session, .outputs = values.columns};
    TRY_ALLOC(plan->root = node_new(arena, (Node){.kind = NODE_VALUES, .values = values}));
    return LIST_PUSH(arena, &plan->schema, (Field){.name = column->name, .type = column->type});
}
