// A source with an index of words decides MATCH and KQL itself, since only it knows how its texts
// are analyzed. The verdict is a column of the scan.
//
//     Scan | WHERE MATCH(t, "a") OR n > 1   =>   Scan with found | WHERE found OR n > 1
//
// Where files stand beside it, `found` is null in their rows, and the call decides.
#include "esqlake/delegate.h"
#include "expr/comparison.h"
#include "functions/full_text/match.h"
#include "plan/physical.h"
#include "plan/rules/rule.h"

typedef struct {
    Optimizer *optimizer;
    Node *scan;
    bool fits;     // the expression is a Search so far
    bool searches; // and does more than test for nulls
} Translation;

static bool is_call_of(const Expr *expr, const char *name) {
    return expr->kind == EXPR_CALL && strcmp(expr->function->name, name) == 0;
}

static void aim(Translation *translation, const Expr *expr, SearchKind kind, Search *search) {
    search->kind = kind;
    translation->fits &= expr->kind == EXPR_COLUMN &&
                         scan_find_field(&translation->scan->scan, expr->column, &search->column);
    translation->searches |= kind != SEARCH_PRESENT;
}

static void take_text(Translation *translation, const Expr *call, Search *search) {
    Value value = {0};
    translation->fits &= call->arg_count == 2 && type_in(call->args[1]->type, TYPES_STRING) &&
                         expr_single_value(call->args[1], &value);
    search->text = value.str;
    search->options = call->options;
}

static Status add_comparison(Translation *translation, PredicateKind kind, Type type, Value value,
                             Search *search) {
    Value *kept;
    TRY_ALLOC(kept = ARENA_NEW(translation->optimizer->arena, Value));
    *kept = value;
    search->comparisons[search->comparison_count++] =
        (Predicate){.kind = kind, .type = type, .values = kept, .value_count = 1};
    return STATUS_OK;
}

static Status add_bound(Translation *translation, PredicateKind kind, const Expr *tested,
                        const Expr *bound, Search *search) {
    Value value = {0};
    translation->fits &= bound->type == tested->type && expr_single_value(bound, &value);
    return add_comparison(translation, kind, tested->type, value, search);
}

static Status translate_match(Translation *translation, const Expr *call, Search *search) {
    Type type = call->args[0]->type;
    if (type_in(type, TYPES_STRING)) {
        aim(translation, call->args[0],
            is_call_of(call, "match_phrase") ? SEARCH_PHRASE : SEARCH_WORDS, search);
        take_text(translation, call, search);
        return STATUS_OK;
    }
    Value low = {0}, high = {0};
    aim(translation, call->args[0], SEARCH_RANGE, search);
    translation->fits &= match_call_bounds(call->kernel, call->bound, &low, &high);
    TRY(add_comparison(translation, PREDICATE_GREATER_EQUAL, type, low, search));
    return add_comparison(translation, PREDICATE_LESS_EQUAL, type, high, search);
}

// How KQL spells `x < c` where x may have several values: MV_MIN(x) < c AND x IS NOT NULL.
static PredicateKind comparison_of_any(const Expr *expr) {
    if (expr_role(expr) != ROLE_AND || expr->arg_count != 2 ||
        expr_role(expr->args[1]) != ROLE_NOT_NULL) {
        return PREDICATE_UNKNOWN;
    }
    Role role = expr_role(expr->args[0]);
    PredicateKind kind = role == ROLE_LESS            ? PREDICATE_LESS
                         : role == ROLE_LESS_EQUAL    ? PREDICATE_LESS_EQUAL
                         : role == ROLE_GREATER       ? PREDICATE_GREATER
                         : role == ROLE_GREATER_EQUAL ? PREDICATE_GREATER_EQUAL
                                                      : PREDICATE_UNKNOWN;
    const char *extreme = role == ROLE_LESS || role == ROLE_LESS_EQUAL ? "mv_min" : "mv_max";
    return kind && is_call_of(expr->args[0]->args[0], extreme) &&
                   expr_equal(expr->args[0]->args[0]->args[0], expr->args[1]->args[0])
               ? kind
               : PREDICATE_UNKNOWN;
}

static Status translate(Translation *translation, const Expr *expr, Search *search) {
    *search = (Search){0};
    Role role = expr_role(expr);
    PredicateKind comparison = comparison_of_any(expr);
    if (comparison) {
        const Expr *column = expr->args[1]->args[0];
        aim(translation, column, SEARCH_RANGE, search);
        return add_bound(translation, comparison, column, expr->args[0]->args[1], search);
    }
    if (role == ROLE_AND || role == ROLE_OR || role == ROLE_NOT) {
        search->kind = role == ROLE_AND ? SEARCH_AND : role == ROLE_OR ? SEARCH_OR : SEARCH_NOT;
        TRY_ALLOC(search->children =
                      ARENA_ARRAY(&translation->optimizer->scratch, Search, expr->arg_count));
        for (size_t i = 0; i < expr->arg_count && translation->fits; i++) {
            TRY(translate(translation, expr->args[i], &search->children[search->child_count++]));
        }
    } else if (role == ROLE_NOT_NULL) {
        aim(translation, expr->args[0], SEARCH_PRESENT, search);
    } else if (expr->kind == EXPR_CALL && expr->function->searches_words) {
        return translate_match(translation, expr, search);
    } else if (is_call_of(expr, "mv_like")) {
        const Expr *texts = expr->args[0];
        bool lowers_words = is_call_of(texts, "to_lower") && is_call_of(texts->args[0], "words");
        aim(translation, lowers_words ? texts->args[0]->args[0] : texts,
            lowers_words ? SEARCH_WORD_LIKE : SEARCH_LIKE, search);
        take_text(translation, expr, search);
    } else if (is_call_of(expr, "mv_in_range") && !expr->options.count) {
        aim(translation, expr->args[0], SEARCH_RANGE, search);
        TRY(add_bound(translation, PREDICATE_GREATER_EQUAL, expr->args[0], expr->args[1], search));
        return add_bound(translation, PREDICATE_LESS_EQUAL, expr->args[0], expr->args[2], search);
    } else {
        translation->fits = false;
    }
    return STATUS_OK;
}

// The second half changes no row's result, but it is a condition that a scan can take.
//
//     COALESCE(found, call) AND (found OR found IS NULL)
static Status fall_back(Optimizer *optimizer, const Expr *found, const Expr **expr) {
    const ExprBuilder *builder = &optimizer->builder;
    Span place = (*expr)->place;
    const Expr *halves[2], *unknown;
    TRY(expr_call_named(builder, "coalesce", (const Expr *[]){found, *expr}, 2, place, &halves[0]));
    TRY(expr_call_named(builder, "is null", &found, 1, place, &unknown));
    TRY(expr_call_named(builder, "or", (const Expr *[]){found, unknown}, 2, place, &halves[1]));
    return expr_call_named(builder, "and", halves, 2, place, expr);
}

static Status read_verdict(Optimizer *optimizer, ScanNode *scan, bool is_partial,
                           const Expr **expr) {
    Arena *arena = optimizer->arena;
    Buffer text = {.budget = arena->budget};
    Status status = expr_format(*expr, &text);
    const char *name =
        status ? NULL : arena_printf(arena, "found(%.*s)", STR_ARGS(buffer_str(&text)));
    buffer_free(&text);
    TRY_ALLOC(name);
    Column *column;
    const Expr *found;
    TRY_ALLOC(column = ARENA_NEW(arena, Column));
    *column = (Column){.name = str_from(name), .type = TYPE_BOOLEAN};
    uint32_t field = (uint32_t)scan->source->schema.count - 1;
    TRY(LIST_PUSH(arena, &scan->columns, (ScanColumn){column, field}));
    TRY_ALLOC(found = expr_column(arena, column, (*expr)->place));
    optimizer->changed = true;
    if (is_partial) {
        return fall_back(optimizer, found, expr);
    }
    *expr = found;
    return STATUS_OK;
}

// The largest parts that the source accepts.
static Status delegate_expr(Optimizer *optimizer, Node *scan, const Expr **expr) {
    const Expr *call = *expr;
    if (call->kind != EXPR_CALL) {
        return STATUS_OK;
    }
    Translation translation = {optimizer, scan, .fits = true};
    Search search;
    bool accepted = false, is_partial = false;
    TRY(translate(&translation, call, &search));
    Source *source = scan->scan.source;
    if (translation.fits && translation.searches) {
        TRY(source->delegate->search(source, &search, &accepted, &is_partial,
                                     optimizer->builder.error));
    }
    if (accepted) {
        return read_verdict(optimizer, &scan->scan, is_partial, expr);
    }
    const Expr **args;
    bool differs = false;
    TRY_ALLOC(args = ARENA_ARRAY(optimizer->arena, const Expr *, call->arg_count));
    for (size_t i = 0; i < call->arg_count; i++) {
        args[i] = call->args[i];
        TRY(delegate_expr(optimizer, scan, &args[i]));
        differs |= args[i] != call->args[i];
    }
    return differs ? expr_with_args(optimizer, call, args, expr) : STATUS_OK;
}

static Status delegate(Optimizer *optimizer, Node *node) {
    Node *scan = node->input;
    while (scan && !node_replaces_columns(scan)) {
        scan = scan->input;
    }
    if (!scan || scan->kind != NODE_SCAN || !scan->scan.source->delegate ||
        node->kind == NODE_JOIN) {
        return STATUS_OK;
    }
    const Expr **expr;
    for (size_t i = 0; (expr = node_expr(node, i)); i++) {
        TRY(delegate_expr(optimizer, scan, expr));
    }
    return STATUS_OK;
}

const Rule rule_delegate_searches = {.name = "delegate_searches", .rewrite_node = delegate};
