#include "plan/condition.h"

#include <math.h>

typedef struct {
    const ScanNode *scan;
    Arena *arena;
    bool equivalent;
} Translator;

// Points the predicate at the field that `expr` is, if it is one.
static bool aim_at_field(const Translator *translator, const Expr *expr, Predicate *predicate) {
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

// A field against one or more constants.
static Status translate_comparison(Translator *translator, const Expr *expr, PredicateKind kind,
                                   Predicate *predicate) {
    Predicate leaf = {.kind = kind, .value_count = expr->arg_count - 1};
    if (!aim_at_field(translator, expr->args[0], &leaf)) {
        return STATUS_OK;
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
    Predicate leaf = {.value_count = 1};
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
    Value *bounds;
    Predicate *sides;
    TRY_ALLOC(end = arena_c_string(translator->arena, prefix));
    TRY_ALLOC(bounds = ARENA_ARRAY(translator->arena, Value, 2));
    TRY_ALLOC(sides = ARENA_ARRAY(translator->arena, Predicate, 2));
    ((uint8_t *)end)[prefix.length - 1]++;
    bounds[0].str = prefix;
    bounds[1].str = (Str){end, prefix.length};
    for (size_t i = 0; i < 2; i++) {
        sides[i] = leaf;
        sides[i].kind = i ? PREDICATE_LESS : PREDICATE_GREATER_EQUAL;
        sides[i].values = &bounds[i];
    }
    *predicate = (Predicate){.kind = PREDICATE_AND, .children = sides, .child_count = 2};
    return STATUS_OK;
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
