// Resolves the names of columns and functions in an expression. Overloads, implicit casts and
// folding are expr_call's.

#include "functions/reference.h"
#include "plan/analyzer/analysis.h"
#include "plan/kql.h"

// Names that end in * stand for all that start so.
static const struct {
    const char *names;
    const char *reason;
} refused_functions[] = {
    {"st_* to_geo* to_cartesian*", "there are no spatial types"},
    {"v_* knn to_dense_vector", "there are no vectors"},
    {"text_embedding embedding", "there are no inference endpoints"},
    {"score decay top_snippets", "rows are not scored"},
    {"chunk", "use SPLIT or SUBSTRING"},
    {"qstr multi_match term", "use KQL or MATCH"},
    {"categorize", "there is no machine learning"},
    {"rate irate delta idelta increase deriv tbucket trange to_aggregate_metric_double "
     "to_aggregatemetricdouble to_counter to_gauge to_tdigest to_exponential_histogram",
     "there are no time series indices"},
};

static bool is_listed(Str name, const char *names) {
    Str rest = str_from(names);
    for (Str item; str_split(&rest, ' ', &item);) {
        bool is_prefix = str_ends_with(item, STR("*"));
        size_t length = item.length - is_prefix;
        if ((is_prefix ? name.length > length : name.length == length) &&
            str_equal_any_case(str_slice(name, 0, length), str_slice(item, 0, length))) {
            return true;
        }
    }
    return false;
}

static const char *refusal(Str name) {
    Str suffix = STR("_over_time");
    if (name.length > suffix.length &&
        str_is(str_slice(name, name.length - suffix.length, name.length), suffix.data)) {
        return "there are no time series indices";
    }
    for (size_t i = 0; i < COUNT_OF(refused_functions); i++) {
        if (is_listed(name, refused_functions[i].names)) {
            return refused_functions[i].reason;
        }
    }
    return NULL;
}

static Status reject_function(Analyzer *analyzer, const Syntax *call) {
    analyzer->blames_schema = false;
    const char *reason = refusal(call->name);
    if (reason) {
        return FAIL_AT(analyzer->error, call->place, "function [%.*s] is not supported: %s",
                       STR_ARGS(call->name), reason);
    }
    Suggestion suggestion = {.typed = call->name};
    for (const FunctionFamily *const *family = function_families; *family; family++) {
        for (size_t i = 0; i < (*family)->count; i++) {
            suggestion_offer(&suggestion, str_from((*family)->functions[i].name));
        }
    }
    return suggestion_add(
        &suggestion,
        FAIL_AT(analyzer->error, call->place, "unknown function [%.*s]", STR_ARGS(call->name)),
        analyzer->error);
}

static bool is_known_text(const Expr *expr) {
    const Vector *value = expr_known_value(expr);
    return value && type_in(expr->type, TYPES_STRING) && vector_cell(value, 0).count == 1;
}

// What KQL becomes depends on the types of columns, also of those that it then leaves unread.
static Status analyze_kql(Environment *environment, const Syntax *call, const Expr *query,
                          const Expr **expr) {
    Analyzer *analyzer = environment->analyzer;
    Str text = cell_value(vector_cell(expr_known_value(query), 0), 0).str;
    analyzer->rests_on_types = true;
    TRY(kql_translate(&analyzer->builder, text, &call->options, environment->scope, call->place,
                      expr));
    return analyzer_charge_repeats(analyzer, *expr, 1, call->place);
}

// A column without values is no span, so beside one it is a date.
static Status type_empty_columns(Analyzer *analyzer, const Expr **args, size_t count) {
    for (size_t i = 0; count == 2 && i < 2; i++) {
        if (args[i]->kind == EXPR_COLUMN && args[i]->type == TYPE_NULL &&
            type_in(args[1 - i]->type, TYPES_SPAN)) {
            TRY(expr_convert(&analyzer->builder, args[i], TYPE_DATE, &args[i]));
        }
    }
    return STATUS_OK;
}

// For a parameter without a value: the type of what stands beside it, if that fits its place, or
// else the widest that does.
static Type type_wanted(const Function *function, const Expr **args, size_t count, size_t index) {
    TypeSet fitting = 0;
    bool goes_with_others = function_is_operator(function);
    for (size_t i = 0; i < function->signature_count; i++) {
        const Parameter *parameter = function->signatures[i].parameters;
        for (size_t k = 0; k < index && k + 1 < MAX_PARAMETERS && parameter[1].types; k++) {
            parameter++;
        }
        fitting |= parameter->types;
        goes_with_others |= parameter->unify;
    }
    for (size_t i = 0; goes_with_others && i < count; i++) {
        Type other = args[(index + count - i) % count]->type;
        if (other != TYPE_NULL && type_in(other, fitting & TYPES_ANY)) {
            return other == TYPE_INTEGER ? TYPE_LONG : other;
        }
    }
    static const Type widest[] = {TYPE_KEYWORD, TYPE_DOUBLE, TYPE_LONG, TYPE_INTEGER, TYPE_DATE};
    for (size_t i = 0; !goes_with_others && i < COUNT_OF(widest); i++) {
        if (type_in(widest[i], fitting)) {
            return widest[i];
        }
    }
    return TYPE_NULL;
}

Status check_order(Analyzer *analyzer, const Syntax *syntax, const Column *column) {
    if (syntax->kind != SYNTAX_NAME || !column || !column->misorders) {
        return STATUS_OK;
    }
    return FAIL_AT(analyzer->error, syntax->place,
                   "column [%.*s] %s. To order it as text, write ::keyword after it",
                   STR_ARGS(analyzer_text(analyzer, syntax->place)), column->doubt);
}

static bool orders_arguments(const Function *function) {
    return function->ranks_values ||
           (function->role >= ROLE_LESS && function->role <= ROLE_GREATER_EQUAL);
}

static Status analyze_call(Environment *environment, const Syntax *call, const Expr **expr) {
    Analyzer *analyzer = environment->analyzer;
    const Function *function = function_find(call->name);
    if (!function) {
        return reject_function(analyzer, call);
    }
    if (function_is_aggregate(function)) {
        analyzer->blames_schema = false;
        return FAIL_AT(analyzer->error, call->place,
                       "aggregate [%.*s] can only stand before BY in STATS or INLINE STATS, and "
                       "not within another aggregate or its WHERE",
                       STR_ARGS(call->name));
    }
    const Expr **args;
    TRY_ALLOC(args = ARENA_ARRAY(analyzer->arena, const Expr *, call->args.count));
    bool varies = false;
    for (size_t i = 0; i < call->args.count; i++) {
        environment->cast_operand = function->role == ROLE_CAST ? call->args.items[i] : NULL;
        TRY(analyze_in(environment, call->args.items[i], &args[i]));
        TRY(orders_arguments(function) ? check_order(analyzer, call->args.items[i], args[i]->column)
                                       : STATUS_OK);
        varies |= !expr_known_value(args[i]);
    }
    for (size_t i = 0; i < call->args.count; i++) {
        ParameterUse *use = call->args.items[i]->use;
        if (use && use->type == TYPE_NULL) {
            use->type = type_wanted(function, args, call->args.count, i);
        }
    }
    if (str_is(call->name, "kql") && call->args.count == 1 && is_known_text(args[0])) {
        return analyze_kql(environment, call, args[0], expr);
    }
    TRY(type_empty_columns(analyzer, args, call->args.count));
    if (function->searches_words && call->args.count && expr_may_be_prose(args[0])) {
        TRY(expr_convert(&analyzer->builder, args[0], TYPE_TEXT, &args[0]));
    }
    TRY(expr_call(&analyzer->builder, function, args, call->args.count, &call->options, call->place,
                  expr));
    analyzer->rests_on_types |= varies && expr_known_value(*expr);
    bool repeats_value = function->role == ROLE_IN && expr_role(*expr) == ROLE_OR;
    return repeats_value
               ? analyzer_charge_repeats(analyzer, args[0], (*expr)->arg_count - 1, call->place)
               : STATUS_OK;
}

Status analyze_name(Analyzer *analyzer, const Scope *scope, Str name, Span place, Column **column) {
    if (!analyzer->collects_unmapped || scope_find(scope, name)) {
        return scope_require(scope, name, place, column, analyzer->error);
    }
    *column = scope_find(&analyzer->unmapped, name);
    if (*column) {
        return STATUS_OK;
    }
    TRY(column_of_field(analyzer, (Field){.name = name, .type = analyzer->unmapped_type}, column));
    return scope_define(&analyzer->unmapped, analyzer->arena, name, *column);
}

Status analyze_in(Environment *environment, const Syntax *syntax, const Expr **expr) {
    Analyzer *analyzer = environment->analyzer;
    TRY(analyzer_charge_terms(analyzer, 1, syntax->place));
    *expr = NULL;
    if (environment->intercept) {
        TRY(environment->intercept(environment, syntax, expr));
    }
    if (*expr) {
        return STATUS_OK;
    }
    switch (syntax->kind) {
    case SYNTAX_LITERAL:
        TRY_ALLOC(*expr = expr_constant(analyzer->arena, syntax->literal, syntax->place));
        return STATUS_OK;
    case SYNTAX_NAME: {
        Column *column;
        Str name = syntax->table_name ? sql_column_name(environment->scope, syntax) : syntax->name;
        TRY(analyze_name(analyzer, environment->scope, name, syntax->place, &column));
        if (column->conflict && syntax != environment->cast_operand) {
            return FAIL_AT(analyzer->error, syntax->place,
                           "column [%.*s] %s; choose one with a cast, such as ::keyword",
                           STR_ARGS(name), column->conflict);
        }
        analyzer->rests_on_types |= column->type == TYPE_NULL && !column->constant;
        TRY_ALLOC(*expr = expr_column(analyzer->arena, column, syntax->place));
        // As text, so that even a cast to keyword gives another column than this one.
        return column->conflict ? expr_convert(&analyzer->builder, *expr, TYPE_TEXT, expr)
                                : STATUS_OK;
    }
    case SYNTAX_CAST: {
        const Expr *operand;
        environment->cast_operand = syntax->args.items[0];
        TRY(analyze_in(environment, syntax->args.items[0], &operand));
        if (syntax->table_name && type_in(syntax->type, TYPES_INSTANT)) {
            TRY(sql_timestamp_as_iso(analyzer, &operand));
        }
        return expr_cast(&analyzer->builder, operand, syntax->type, syntax->place, expr);
    }
    case SYNTAX_CALL:
        return analyze_call(environment, syntax, expr);
    default:
        return FAIL_AT(analyzer->error, syntax->place, "only COUNT takes [*]");
    }
}

Status analyze_expr(Analyzer *analyzer, const Scope *scope, const Syntax *syntax,
                    const Expr **expr) {
    return analyze_in(&(Environment){.analyzer = analyzer, .scope = scope}, syntax, expr);
}

Status check_condition(Analyzer *analyzer, const Expr *expr, Span place) {
    if (expr->type != TYPE_BOOLEAN && expr->type != TYPE_NULL) {
        return FAIL_AT(analyzer->error, place, "a condition must be boolean, but this is %s",
                       type_name(expr->type));
    }
    return STATUS_OK;
}

Status check_storable(Analyzer *analyzer, const Expr *expr, Span place) {
    if (!type_in(expr->type, TYPES_ANY)) {
        return FAIL_AT(analyzer->error, place,
                       "a column cannot hold a %s; add it to a date, or give it to a function",
                       type_name(expr->type));
    }
    return STATUS_OK;
}

static bool has_names(const Syntax *syntax) {
    for (size_t i = 0; i < syntax->args.count; i++) {
        if (has_names(syntax->args.items[i])) {
            return true;
        }
    }
    return syntax->kind == SYNTAX_NAME;
}

Status analyze_constant(Analyzer *analyzer, const Syntax *syntax, Type *type, Value *value) {
    *type = TYPE_NULL;
    *value = (Value){0};
    if (has_names(syntax)) {
        return STATUS_OK;
    }
    const Expr *expr;
    TRY(analyze_expr(analyzer, &(Scope){0}, syntax, &expr));
    *type = expr_single_value(expr, value) ? expr->type : TYPE_NULL;
    return STATUS_OK;
}

Str analyzer_text(const Analyzer *analyzer, Span place) {
    return str_slice(analyzer->builder.session->context->query, place.offset,
                     place.offset + place.length);
}
