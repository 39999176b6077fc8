// The list of rules, and the loop that runs them.
#include "plan/optimizer.h"

#include "plan/check.h"
#include "plan/pushdown.h"
#include "plan/rules/rule.h"

// This runs once, while conditions are still as the analyzer made them.
static const Rule *const opening_rules[] = {&rule_delegate_searches, NULL};

// These open the way for each other, so they take turns until none has anything left to do.
static const Rule *const reshaping_rules[] = {
    &rule_propagate_constants,
    &rule_simplify_logic,
    &rule_unwrap_casts,
    &rule_combine_alternatives,
    &rule_split_conditions,
    &rule_skip_empty,
    &rule_prune_columns,
    &rule_merge_evals,
    &rule_push_filters,
    &rule_drop_sorts,
    &rule_raise_sorts,
    &rule_defer_evals,
    &rule_form_top,
    &rule_push_limits,
    &rule_bound_groups,
    &rule_share_aggregates,
    &rule_drop_dependent_keys,
    NULL,
};

// These run once, on the final shape.
static const Rule *const finishing_rules[] = {
    &rule_filter_lookups,
    &rule_order_conditions,
    &rule_delegate_stats,
    &rule_delegate_top,
    &rule_limit_groups,
    &rule_share_subexpressions,
    NULL,
};

// Every round leaves a correct plan, so one that is still changing can be left as it is.
enum { MAX_ROUNDS = 12 };

static bool offer_rule(Suggestion *suggestion, const char *name) {
    suggestion_offer(suggestion, str_from(name));
    return str_is(suggestion->typed, name);
}

static Status check_switch(Str name, Error *error) {
    Suggestion suggestion = {.typed = name};
    bool known = name.length == 0 || offer_rule(&suggestion, "all");
    const Rule *const *const lists[] = {opening_rules, reshaping_rules, finishing_rules};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const Rule *const *rule = lists[i]; *rule; rule++) {
            known |= offer_rule(&suggestion, (*rule)->name);
        }
    }
    for (const char *const *physical = physical_rule_names; *physical; physical++) {
        known |= offer_rule(&suggestion, *physical);
    }
    if (known) {
        return STATUS_OK;
    }
    return suggestion_add(
        &suggestion,
        FAIL(error, STATUS_BAD_QUERY, "pragma disable: unknown rule [%.*s]", STR_ARGS(name)),
        error);
}

Status optimizer_check_switches(const Context *context, Error *error) {
    const char *disabled = options_get(&context->pragmas, "disable");
    if (!disabled) {
        return STATUS_OK;
    }
    Str rest = str_from(disabled);
    for (Str name; str_split(&rest, ',', &name);) {
        TRY(check_switch(str_trim(name), error));
    }
    return STATUS_OK;
}

// From the top down, so that a node which a rule moves down meets the rule again.
static Status rewrite_nodes(Optimizer *optimizer, const Rule *rule, Node *node, bool ends_branch) {
    for (; node; node = node->input, ends_branch = false) {
        TRY(context_check(optimizer->plan->session->context));
        arena_reset(&optimizer->scratch);
        optimizer->ends_branch = ends_branch;
        if (rule->rewrite_node) {
            TRY(rule->rewrite_node(optimizer, node));
        }
        const Expr **expr;
        for (size_t i = 0; rule->rewrite_expr && (expr = node_expr(node, i)); i++) {
            TRY(rewrite_bottom_up(optimizer, expr, rule->rewrite_expr, NULL));
        }
        for (size_t i = 0; node->kind == NODE_UNION && i < node->union_all.branches.count; i++) {
            TRY(rewrite_nodes(optimizer, rule, node->union_all.branches.items[i], true));
        }
    }
    return STATUS_OK;
}

static Status apply_rule(Optimizer *optimizer, const Rule *rule) {
    arena_reset(&optimizer->scratch);
    optimizer->roots.count = 0;
    TRY(tree_list_roots(optimizer->plan->root, optimizer->arena, &optimizer->roots));
    if (rule->rewrite_plan) {
        return rule->rewrite_plan(optimizer);
    }
    for (size_t i = 0; i < optimizer->roots.count; i++) {
        TRY(rewrite_nodes(optimizer, rule, optimizer->roots.items[i], false));
    }
    return STATUS_OK;
}

static Status note_fired(Arena *arena, const Rule *rule, RuleNames *fired) {
    for (size_t i = 0; i < fired->count; i++) {
        if (fired->items[i] == rule->name) {
            return STATUS_OK;
        }
    }
    return LIST_PUSH(arena, fired, rule->name);
}

static Status run_round(Optimizer *optimizer, const Rule *const *rules, RuleNames *fired,
                        bool *changed) {
    Error *error = optimizer->builder.error;
    *changed = false;
    for (; *rules; rules++) {
        const Rule *rule = *rules;
        optimizer->changed = false;
        if (rule_enabled(optimizer->plan->session->context, rule->name)) {
            TRY(apply_rule(optimizer, rule));
        }
        if (optimizer->changed) {
            *changed = true;
            TRY(note_fired(optimizer->arena, rule, fired));
            TRY(error_prefix(error, plan_check(optimizer->plan, &optimizer->scratch, error),
                             "internal error in rule %s", rule->name));
        }
    }
    return STATUS_OK;
}

static Status run_rounds(Optimizer *optimizer, RuleNames *fired) {
    bool changed;
    TRY(run_round(optimizer, opening_rules, fired, &changed));
    changed = true;
    for (int round = 0; changed && round < MAX_ROUNDS; round++) {
        TRY(run_round(optimizer, reshaping_rules, fired, &changed));
    }
    return run_round(optimizer, finishing_rules, fired, &changed);
}

Status optimize_plan(LogicalPlan *plan, Arena *arena, RuleNames *fired, Error *error) {
    Optimizer optimizer = {.plan = plan,
                           .builder = {plan->session, arena, error},
                           .arena = arena,
                           .scratch = {.budget = arena->budget}};
    Status status = run_rounds(&optimizer, fired);
    arena_free(&optimizer.scratch);
    return status;
}
