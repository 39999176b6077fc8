// STATS and INLINE STATS.
//
// `STATS x = f(a) + k BY k = g(b)` is an aggregate that makes k and f(a), then an EVAL of x. Within
// an aggregate's arguments and WHERE, names mean the input's columns, or the expressions of the
// keys that hide them. Outside, they can only mean keys.
#include "plan/analyzer/analysis.h"
#include "plan/column_map.h"

typedef struct {
    Environment environment; // over the input
    Scope keys;              // by name
    ColumnMap key_exprs;
} OverRows;

typedef struct {
    Environment environment; // over the keys
    OverRows rows;
    const Command *command;
    const Syntax *filter; // of the current definition
    AggregateNode *node;
} OverGroups;

static Status intercept_key_name(Environment *self, const Syntax *syntax, const Expr **expr) {
    const OverRows *rows = (const OverRows *)self;
    const Column *key = syntax->kind == SYNTAX_NAME ? scope_find(&rows->keys, syntax->name) : NULL;
    *expr = key ? column_map_get(&rows->key_exprs, key) : NULL;
    return *expr ? analyzer_charge_repeats(self->analyzer, *expr, 1, syntax->place) : STATUS_OK;
}

// `f(x) WHERE c` is f(CASE(c, x)), since an aggregate passes over nulls. Constants after the first
// argument are settings, and stay.
static Status apply_filter(OverGroups *groups, ExprList *args) {
    Analyzer *analyzer = groups->environment.analyzer;
    Span place = groups->filter->place;
    const Expr *condition;
    TRY(analyze_in(&groups->rows.environment, groups->filter, &condition));
    TRY(check_condition(analyzer, condition, place));
    for (size_t i = 0; i < args->count; i++) {
        const Expr *choice[] = {condition, args->items[i]};
        if (i == 0 || !expr_known_value(args->items[i])) {
            TRY(expr_call_named(&analyzer->builder, "case", choice, 2, place, &args->items[i]));
        }
    }
    return STATUS_OK;
}

static Status analyze_arguments(OverGroups *groups, const Syntax *call, ExprList *args) {
    Arena *arena = groups->environment.analyzer->arena;
    const SyntaxList *given = &call->args;
    const Expr *arg;
    if (str_is(call->name, "count") &&
        (given->count == 0 || (given->count == 1 && given->items[0]->kind == SYNTAX_STAR))) {
        TRY(expr_literal(arena, TYPE_BOOLEAN, &(Value){.boolean = 1}, call->place, &arg));
        return LIST_PUSH(arena, args, arg);
    }
    for (size_t i = 0; i < given->count; i++) {
        TRY(analyze_in(&groups->rows.environment, given->items[i], &arg));
        TRY(LIST_PUSH(arena, args, arg));
    }
    if (given->count == 1 && (str_is(call->name, "earliest") || str_is(call->name, "latest"))) {
        Syntax timestamp = {.kind = SYNTAX_NAME, .place = call->place, .name = STR("@timestamp")};
        TRY(analyze_in(&groups->rows.environment, &timestamp, &arg));
        TRY(LIST_PUSH(arena, args, arg));
    }
    return STATUS_OK;
}

static Status add_output(OverGroups *groups, AssignmentList *outputs, Assignment output) {
    Analyzer *analyzer = groups->environment.analyzer;
    if (groups->node->keys.count + groups->node->aggregates.count == MAX_STATS_COLUMNS) {
        analyzer->blames_schema = false;
        return FAIL_AT(analyzer->error, output.expr->place,
                       "this STATS has more than %d aggregates and keys", MAX_STATS_COLUMNS);
    }
    return LIST_PUSH(analyzer->arena, outputs, output);
}

static Status add_aggregate(OverGroups *groups, const Function *function, const Syntax *call,
                            const Expr **expr) {
    Analyzer *analyzer = groups->environment.analyzer;
    ExprList args = {0};
    TRY(analyze_arguments(groups, call, &args));
    if (function->ranks_values && args.count) {
        TRY(check_order(analyzer, call->args.items[0], args.items[0]->column));
    }
    if (groups->filter) {
        TRY(apply_filter(groups, &args));
    }
    Assignment made;
    TRY(expr_call(&analyzer->builder, function, args.items, args.count, &call->options, call->place,
                  &made.expr));
    TRY_ALLOC(made.column =
                  column_for(analyzer->arena, analyzer_text(analyzer, call->place), made.expr));
    TRY(add_output(groups, &groups->node->aggregates, made));
    TRY_ALLOC(*expr = expr_column(analyzer->arena, made.column, call->place));
    return STATUS_OK;
}

static const Function *aggregate_called(const Syntax *syntax) {
    const Function *function = syntax->kind == SYNTAX_CALL ? function_find(syntax->name) : NULL;
    return function && function_is_aggregate(function) ? function : NULL;
}

bool syntax_has_aggregate(const Syntax *syntax) {
    for (size_t i = 0; i < syntax->args.count; i++) {
        if (syntax_has_aggregate(syntax->args.items[i])) {
            return true;
        }
    }
    return aggregate_called(syntax);
}

static bool resembles_a_key(const OverGroups *groups, const Syntax *syntax) {
    const DefinitionList *keys = &groups->command->keys;
    for (size_t i = 0; i < keys->count; i++) {
        const Syntax *key = keys->items[i].value;
        if (key->kind == syntax->kind && key->depth == syntax->depth &&
            key->args.count == syntax->args.count) {
            return !syntax_has_aggregate(syntax);
        }
    }
    return false;
}

// A key may be spelt out again, as in `BUCKET(x, 5) + 1 BY BUCKET(x, 5)`.
static Status find_repeated_key(OverGroups *groups, const Syntax *syntax, const Expr **expr) {
    const Expr *wanted;
    TRY(analyze_in(&groups->rows.environment, syntax, &wanted));
    const AssignmentList *keys = &groups->node->keys;
    for (size_t i = 0; i < keys->count && !expr_known_value(wanted); i++) {
        if (expr_equal(keys->items[i].expr, wanted)) {
            Arena *arena = groups->environment.analyzer->arena;
            TRY_ALLOC(*expr = expr_column(arena, keys->items[i].column, syntax->place));
            break;
        }
    }
    return STATUS_OK;
}

static Status intercept_aggregate(Environment *self, const Syntax *syntax, const Expr **expr) {
    OverGroups *groups = (OverGroups *)self;
    const Function *function = aggregate_called(syntax);
    if (function) {
        return add_aggregate(groups, function, syntax, expr);
    }
    bool is_name = syntax->kind == SYNTAX_NAME;
    if (is_name ? scope_find(self->scope, syntax->name) != NULL
                : !resembles_a_key(groups, syntax)) {
        return STATUS_OK;
    }
    TRY(find_repeated_key(groups, syntax, expr));
    if (is_name && !*expr) {
        self->analyzer->blames_schema = false;
        return FAIL_AT(self->analyzer->error, syntax->place,
                       "column [%.*s] must stand after BY, or within an aggregate",
                       STR_ARGS(syntax->name));
    }
    return STATUS_OK;
}

// Unlike in EVAL, a name that is given twice here is likely a slip.
static void warn_if_hidden(const Analyzer *analyzer, const Scope *scope,
                           const Definition *definition) {
    Context *context = analyzer->builder.session->context;
    if (scope_find(scope, definition->name) && context->warning_count < MAX_WARNINGS) {
        LineColumn place = span_locate(context->query, definition->place);
        context_warn(context,
                     "line %u:%u: STATS has several columns named [%.*s]; only the last is kept",
                     place.line, place.column, STR_ARGS(definition->name));
    }
}

// Of keys with one name, only the last counts.
static Status add_keys(OverGroups *groups) {
    OverRows *rows = &groups->rows;
    Analyzer *analyzer = rows->environment.analyzer;
    for (size_t i = 0; i < groups->command->keys.count; i++) {
        const Definition *definition = &groups->command->keys.items[i];
        const Expr *expr;
        TRY(analyze_expr(analyzer, rows->environment.scope, definition->value, &expr));
        TRY(check_storable(analyzer, expr, definition->place));
        Column *key;
        TRY(column_of_field(analyzer, (Field){.name = definition->name, .type = expr->type}, &key));
        key->constant = expr->multivalued ? NULL : expr_known_value(expr);
        if (definition->value->kind == SYNTAX_NAME && expr->kind == EXPR_COLUMN) {
            key->misorders = expr->column->misorders;
            key->doubt = expr->column->doubt;
        }
        warn_if_hidden(analyzer, &rows->keys, definition);
        TRY(scope_define(&rows->keys, analyzer->arena, definition->name, key));
        TRY(column_map_put(&rows->key_exprs, analyzer->arena, key, expr));
    }
    FOR_EACH_NAME (&rows->keys, entry) {
        Assignment key = {entry->column, column_map_get(&rows->key_exprs, entry->column)};
        TRY(add_output(groups, &groups->node->keys, key));
    }
    return STATUS_OK;
}

static Status add_definition(OverGroups *groups, const Definition *definition, Relation *relation) {
    Analyzer *analyzer = groups->environment.analyzer;
    if (definition->filter && !syntax_has_aggregate(definition->value)) {
        return FAIL_AT(analyzer->error, definition->filter->place,
                       "this WHERE has no aggregate to apply to");
    }
    groups->filter = definition->filter;
    const Expr *expr;
    TRY(analyze_in(&groups->environment, definition->value, &expr));
    TRY(check_storable(analyzer, expr, definition->place));
    Column *column;
    TRY(relation_compute_written(analyzer, relation, definition->name, definition->value, expr,
                                 &column));
    if (aggregate_called(definition->value)) {
        column->name = definition->name;
    }
    warn_if_hidden(analyzer, &relation->scope, definition);
    warn_if_hidden(analyzer, &groups->rows.keys, definition);
    return scope_define(&relation->scope, analyzer->arena, definition->name, column);
}

static Status add_aggregation(Analyzer *analyzer, const Command *command, Relation *relation,
                              AssignmentList *keys) {
    Scope input = relation->scope;
    relation->scope = (Scope){0};
    TRY(relation_add(analyzer, relation, (Node){.kind = NODE_AGGREGATE, .place = command->place}));
    Node *node = relation->node;
    OverGroups groups = {.environment = {analyzer, &groups.rows.keys, intercept_aggregate},
                         .rows.environment = {analyzer, &input, intercept_key_name},
                         .command = command,
                         .node = &node->aggregate};
    TRY(add_keys(&groups));
    for (size_t i = 0; i < command->definitions.count; i++) {
        TRY(add_definition(&groups, &command->definitions.items[i], relation));
    }
    *keys = node->aggregate.keys;
    if (keys->count == 0 && node->aggregate.aggregates.count == 0) {
        *node = (Node){.kind = NODE_VALUES, .place = command->place, .values.rows = 1};
    }
    return scope_extend(&relation->scope, analyzer->arena, &groups.rows.keys);
}

Status analyze_stats(Analyzer *analyzer, const Command *command, Relation *relation) {
    AssignmentList keys;
    return add_aggregation(analyzer, command, relation, &keys);
}

// A join with the STATS of a copy of the input. Rows keep their own values of the keys, and a row
// in several groups gets the results of all.
Status analyze_inline_stats(Analyzer *analyzer, const Command *command, Relation *relation) {
    Relation groups;
    AssignmentList keys;
    TRY(relation_repeat(analyzer, relation, command->place, &groups));
    TRY(add_aggregation(analyzer, command, &groups, &keys));

    JoinNode join = {.right = groups.node, .matches_groups = true};
    Scope own_keys = {0};
    bool several_groups = false;
    for (size_t i = 0; i < keys.count; i++) {
        Assignment key = keys.items[i];
        Column *own;
        TRY(relation_compute(analyzer, relation, key.column->name, key.expr, &own));
        TRY(LIST_PUSH(analyzer->arena, &join.left_keys, own));
        TRY(LIST_PUSH(analyzer->arena, &join.right_keys, key.column));
        TRY(scope_define(&own_keys, analyzer->arena, key.column->name, own));
        scope_drop(&groups.scope, key.column->name);
        several_groups |= own->multivalued;
    }
    FOR_EACH_NAME (&groups.scope, entry) {
        entry->column->multivalued |= several_groups;
        entry->column->constant = NULL;
    }
    TRY(list_distinct_columns(analyzer, &groups.scope, &join.added));
    TRY(scope_extend(&relation->scope, analyzer->arena, &groups.scope));
    TRY(scope_extend(&relation->scope, analyzer->arena, &own_keys));
    return relation_add(analyzer, relation,
                        (Node){.kind = NODE_JOIN, .place = command->place, .join = join});
}
