#include "plan/condition.h"

#include <math.h>

#include "plan/value_range.h"

typedef struct {
    const ScanNode *scan;
    Arena *arena;
    bool equivalent;
} Translator;

// Points the predicate at the field that `expr` is, if it is one.
static bool aim_at_field(const Translator *translator, const Expr *expr, Predicate *predicate) {
    if (expr_role(expr) == ROLE_CAST && type_in(expr->type, TYPES_STRING) &&
        type_in(expr->args[0]->type, TYPES_STRING)) {
        expr = expr->args[0];
    }
    predicate->type = expr->type;
    return expr->kind == EXPR_COLUMN && expr->type != TYPE_NULL &&
           scan_find_field(translator->scan, expr->column, &predicate->column);
}

static bool comparable_constant(const Expr *expr, Type type, Value *value) {
    bool same_type =
        expr->type == type || (type_in(type, TYPES_STRING) && type_in(expr->type, TYPES_STRING));
    if (expr->kind != EXPR_CONSTANT || !same_type || vector_cell(expr->constant, 0).count != 1) {
        return false;
    }
    *value = cell_value(vector_cell(expr->constant, 0), 0);
    return type != TYPE_DOUBLE || !isnan(value->real);
}

// The values from bounds[0] to bounds[1], by those of the two comparisons that are not unknown.
static Status between(Arena *arena, Predicate leaf, const PredicateKind kinds[2],
                      const Value bounds[2], Predicate *predicate) {
    Predicate *sides;
    TRY_ALLOC(sides = ARENA_ARRAY(arena, Predicate, 2));
    for (size_t i = 0; i < 2; i++) {
        Value *bound;
        TRY_ALLOC(bound = ARENA_NEW(arena, Value));
        *bound = bounds[i];
        sides[i] = leaf;
        sides[i].kind = kinds[i];
        sides[i].values = bound;
        sides[i].value_count = 1;
    }
    *predicate = kinds[0] && kinds[1]
                     ? (Predicate){.kind = PREDICATE_AND, .children = sides, .child_count = 2}
                     : sides[!kinds[0]];
    return STATUS_OK;
}

// A bucket or cast of a field against constants.
static Status translate_range(Translator *translator, const Expr *expr, PredicateKind kind,
                              Predicate *predicate) {
    const Expr *tested = expr->args[0];
    const Expr *column = range_column(tested);
    Predicate leaf = {0};
    if (kind == PREDICATE_NOT_IN || !column || !aim_at_field(translator, column, &leaf)) {
        return STATUS_OK;
    }
    ValueRange range = {INFINITY, -INFINITY};
    for (size_t i = 1; i < expr->arg_count; i++) {
        Value value;
        if (!comparable_constant(expr->args[i], tested->type, &value)) {
            return STATUS_OK;
        }
        ValueRange point = range_of_value(tested, value);
        range = (ValueRange){MIN(range.least, point.least), MAX(range.most, point.most)};
    }
    if (kind == PREDICATE_LESS || kind == PREDICATE_LESS_EQUAL) {
        range.least = -INFINITY;
    } else if (kind != PREDICATE_IN) {
        range.most = INFINITY;
    }
    range = range_under(tested, range);
    Value bounds[2] = {0};
    bool has_least = range_end_value(leaf.type, range.least, true, &bounds[0]);
    bool has_most = range_end_value(leaf.type, range.most, false, &bounds[1]);
    PredicateKind kinds[] = {has_least ? PREDICATE_GREATER_EQUAL : PREDICATE_UNKNOWN,
                             has_most ? PREDICATE_LESS_EQUAL : PREDICATE_UNKNOWN};
    translator->equivalent = false;
    return between(translator->arena, leaf, kinds, bounds, predicate);
}

// A field against one or more constants.
static Status translate_comparison(Translator *translator, const Expr *expr, PredicateKind kind,
                                   Predicate *predicate) {
    Predicate leaf = {.kind = kind, .value_count = expr->arg_count - 1};
    if (!aim_at_field(translator, expr->args[0], &leaf)) {
        return translate_range(translator, expr, kind, predicate);
    }
    Value *values;
    TRY_ALLOC(leaf.values = values = ARENA_ARRAY(translator->arena, Value, leaf.value_count));
    for (size_t i = 0; i < leaf.value_count; i++) {
        if (!comparable_constant(expr->args[i + 1], leaf.type, &values[i])) {
            return STATUS_OK;
        }
    }
    *predicate = leaf;
    return STATUS_OK;
}

static Status translate_order(Translator *translator, const Expr *expr, bool negated,
                              PredicateKind kind, PredicateKind opposite, Predicate *predicate) {
    // NaN fails both a comparison and its opposite, but passes the negation.
    if (negated && expr->args[0]->type == TYPE_DOUBLE) {
        return STATUS_OK;
    }
    return translate_comparison(translator, expr, negated ? opposite : kind, predicate);
}

// The strings with a prefix lie from it up to the prefix with its last byte raised.
static Status translate_prefix(Translator *translator, const Expr *expr, Predicate *predicate) {
    Predicate leaf = {0};
    Value pattern;
    if (expr->arg_count != 2 || !aim_at_field(translator, expr->args[0], &leaf) ||
        !type_in(leaf.type, TYPES_STRING) ||
        !comparable_constant(expr->args[1], leaf.type, &pattern)) {
        return STATUS_OK;
    }
    Str prefix = pattern.str;
    if (expr_role(expr) == ROLE_LIKE) {
        prefix.length = 0;
        while (prefix.length < pattern.str.length && !strchr("*?\\", prefix.data[prefix.length])) {
            prefix.length++;
        }
        translator->equivalent &=
            str_equal(str_slice(pattern.str, prefix.length, pattern.str.length), STR("*"));
    }
    if (prefix.length == 0 || (uint8_t)prefix.data[prefix.length - 1] == UINT8_MAX) {
        return STATUS_OK;
    }
    char *end;
    TRY_ALLOC(end = arena_c_string(translator->arena, prefix));
    ((uint8_t *)end)[prefix.length - 1]++;
    return between(translator->arena, leaf,
                   (PredicateKind[]){PREDICATE_GREATER_EQUAL, PREDICATE_LESS},
                   (Value[]){{.str = prefix}, {.str = {end, prefix.length}}}, predicate);
}

static Status translate(Translator *translator, const Expr *expr, bool negated,
                        Predicate *predicate);

static Status translate_connective(Translator *translator, const Expr *expr, bool negated,
                                   Predicate *predicate) {
    Predicate *children;
    TRY_ALLOC(children = ARENA_ARRAY(translator->arena, Predicate, expr->arg_count));
    bool is_and = (expr_role(expr) == ROLE_AND) != negated;
    size_t unknown = 0;
    for (size_t i = 0; i < expr->arg_count; i++) {
        TRY(translate(translator, expr->args[i], negated, &children[i]));
        unknown += children[i].kind == PREDICATE_UNKNOWN;
    }
    if (is_and ? unknown < expr->arg_count : unknown == 0) {
        *predicate = (Predicate){.kind = is_and ? PREDICATE_AND : PREDICATE_OR,
                                 .children = children,
                                 .child_count = expr->arg_count};
    }
    return STATUS_OK;
}

// The rows where `expr` is true or, if `negated`, false.
static Status translate(Translator *translator, const Expr *expr, bool negated,
                        Predicate *predicate) {
    static const Value booleans[] = {{.boolean = 0}, {.boolean = 1}};
    *predicate = (Predicate){.kind = PREDICATE_UNKNOWN};
    Role role = expr_role(expr);
    switch (role) {
    case ROLE_AND:
    case ROLE_OR:
        return translate_connective(translator, expr, negated, predicate);
    case ROLE_NOT:
        return translate(translator, expr->args[0], !negated, predicate);
    case ROLE_IS_NULL:
    case ROLE_NOT_NULL:
        if (aim_at_field(translator, expr->args[0], predicate)) {
            predicate->kind =
                (role == ROLE_IS_NULL) != negated ? PREDICATE_IS_NULL : PREDICATE_NOT_NULL;
        }
        return STATUS_OK;
    case ROLE_EQUAL:
    case ROLE_NOT_EQUAL:
    case ROLE_IN:
        negated ^= role == ROLE_NOT_EQUAL;
        return translate_comparison(translator, expr, negated ? PREDICATE_NOT_IN : PREDICATE_IN,
                                    predicate);
    case ROLE_LESS:
        return translate_order(translator, expr, negated, PREDICATE_LESS, PREDICATE_GREATER_EQUAL,
                               predicate);
    case ROLE_LESS_EQUAL:
        return translate_order(translator, expr, negated, PREDICATE_LESS_EQUAL, PREDICATE_GREATER,
                               predicate);
    case ROLE_GREATER:
        return translate_order(translator, expr, negated, PREDICATE_GREATER, PREDICATE_LESS_EQUAL,
                               predicate);
    case ROLE_GREATER_EQUAL:
        return translate_order(translator, expr, negated, PREDICATE_GREATER_EQUAL, PREDICATE_LESS,
                               predicate);
    case ROLE_LIKE:
    case ROLE_STARTS_WITH:
        return negated ? STATUS_OK : translate_prefix(translator, expr, predicate);
    default:
        if (aim_at_field(translator, expr, predicate)) {
            predicate->kind = PREDICATE_IN;
            predicate->values = &booleans[!negated];
            predicate->value_count = 1;
        }
        return STATUS_OK;
    }
}

Status condition_from_expr(const Expr *expr, const ScanNode *scan, Arena *arena,
                           ScanCondition *condition) {
    Translator translator = {scan, arena, true};
    condition->expr = expr;
    TRY(translate(&translator, expr, false, &condition->predicate));
    condition->equivalent = translator.equivalent;
    return STATUS_OK;
}
