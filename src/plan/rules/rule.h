// What a rule is, and the tools that rules share. Each rule's file states its identity.
#pragma once

#include "plan/column_map.h"
#include "plan/tree.h"

typedef struct {
    LogicalPlan *plan;
    NodeList roots; // see tree_list_roots
    ExprBuilder builder;
    Arena *arena;  // the plan's
    Arena scratch; // reset for each node
    bool
        ends_branch; // the node at hand is the EVAL that ends a branch of a union, and must stay so
    bool changed;    // the rule sets this
    size_t columns_made; // to name them apart
} Optimizer;

// May replace `*expr` by an equal expression of the same type.
typedef Status (*ExprRewrite)(Optimizer *optimizer, const Expr **expr, const void *state);

typedef struct {
    const char *name;
    Status (*rewrite_node)(Optimizer *optimizer, Node *node); // each node, from the top down
    ExprRewrite rewrite_expr; // each part of each expression, from the bottom up
    Status (*rewrite_plan)(Optimizer *optimizer); // instead of those, for a walk of its own
} Rule;

extern const Rule rule_bound_groups, rule_combine_alternatives, rule_defer_evals,
    rule_delegate_searches, rule_delegate_stats, rule_delegate_top, rule_drop_dependent_keys,
    rule_drop_sorts, rule_filter_lookups, rule_form_top, rule_limit_groups, rule_merge_evals,
    rule_order_conditions, rule_propagate_constants, rule_prune_columns, rule_push_filters,
    rule_push_limits, rule_raise_sorts, rule_share_aggregates, rule_share_subexpressions,
    rule_simplify_logic, rule_skip_empty, rule_split_conditions, rule_unwrap_casts;

// ---- Expressions

// The same call on equal arguments, folded if they are all constants.
MUST_USE Status expr_with_args(Optimizer *optimizer, const Expr *call, const Expr *const *args,
                               const Expr **changed);

MUST_USE Status rewrite_bottom_up(Optimizer *optimizer, const Expr **expr, ExprRewrite rewrite,
                                  const void *state);

// Replaces each column that the map has by its value there, an Expr.
MUST_USE Status substitute_columns(Optimizer *optimizer, const Expr **expr, const ColumnMap *map);

// AND or OR, by name, of one or more conditions.
MUST_USE Status connect_conditions(Optimizer *optimizer, const char *connective,
                                   const ExprList *conditions, Span place, const Expr **expr);

// Whether it is that constant.
bool expr_is_boolean(const Expr *expr, bool value);

// Whether it only compares single values, and so cannot warn on any row.
bool expr_is_silent(const Expr *expr);

// ---- Nodes

// Whether it yields at least one row for each of its input's, in order, and looks at no other row.
bool node_keeps_rows(const Node *node);

// A scratch set of the columns that a node makes, or reads.
MUST_USE Status node_makes(Optimizer *optimizer, const Node *node, ColumnSet *columns);
MUST_USE Status node_reads(Optimizer *optimizer, const Node *node, ColumnSet *columns);

// Adds an EVAL above the node, unless there is nothing to assign.
MUST_USE Status assign_above(Optimizer *optimizer, Node *node, AssignmentList assignments);
