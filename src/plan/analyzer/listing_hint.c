// Turns the WHEREs right after a FROM into a predicate for its listing. No column has a type yet,
// so this reads the syntax: comparisons of a bare name with constants, under AND, OR and NOT.
// Anything else is unknown, which rules nothing out.
#include "plan/analyzer/analysis.h"

enum { MAX_HINTED_NAMES = 256 };

typedef struct {
    Analyzer *analyzer;
    StrList *names;
} Hinter;

static const struct {
    const char *symbol;
    PredicateKind plain;
    PredicateKind mirrored; // with the name on the right
} comparisons[] = {
    {"==", PREDICATE_IN, PREDICATE_IN},
    {"in", PREDICATE_IN, PREDICATE_UNKNOWN},
    {"!=", PREDICATE_NOT_IN, PREDICATE_NOT_IN},
    {"<", PREDICATE_LESS, PREDICATE_GREATER},
    {"<=", PREDICATE_LESS_EQUAL, PREDICATE_GREATER_EQUAL},
    {">", PREDICATE_GREATER, PREDICATE_LESS},
    {">=", PREDICATE_GREATER_EQUAL, PREDICATE_LESS_EQUAL},
};

// NaN keeps an ordering from having an opposite.
static PredicateKind opposite(PredicateKind kind) {
    return kind == PREDICATE_IN       ? PREDICATE_NOT_IN
           : kind == PREDICATE_NOT_IN ? PREDICATE_IN
                                      : PREDICATE_UNKNOWN;
}

static Status name_position(Hinter *hinter, Str name, uint32_t *position) {
    StrList *names = hinter->names;
    for (*position = 0; *position < names->count; ++*position) {
        if (str_equal(names->items[*position], name)) {
            return STATUS_OK;
        }
    }
    return LIST_PUSH(hinter->analyzer->arena, names, name);
}

static Status hint_comparison(Hinter *hinter, PredicateKind kind, Str name,
                              const Syntax *const *operands, size_t count, Predicate *predicate) {
    Value *values;
    TRY_ALLOC(values = ARENA_ARRAY(hinter->analyzer->arena, Value, count));
    Predicate made = {.kind = kind, .values = values, .value_count = count};
    for (size_t i = 0; i < count; i++) {
        Type type;
        TRY(analyze_constant(hinter->analyzer, operands[i], &type, &values[i]));
        if (type == TYPE_NULL || !type_in(type, TYPES_ANY) || (i > 0 && type != made.type)) {
            return STATUS_OK;
        }
        made.type = type;
    }
    if (kind != PREDICATE_UNKNOWN && hinter->names->count < MAX_HINTED_NAMES) {
        TRY(name_position(hinter, name, &made.column));
        *predicate = made;
    }
    return STATUS_OK;
}

static Status hint_condition(Hinter *hinter, const Syntax *syntax, bool negated,
                             Predicate *predicate);

static Status hint_chain(Hinter *hinter, PredicateKind kind, const SyntaxList *conditions,
                         bool negated, Predicate *predicate) {
    Predicate *children;
    TRY_ALLOC(children = ARENA_ARRAY(hinter->analyzer->arena, Predicate, conditions->count));
    for (size_t i = 0; i < conditions->count; i++) {
        TRY(hint_condition(hinter, conditions->items[i], negated, &children[i]));
    }
    *predicate = (Predicate){.kind = kind, .children = children, .child_count = conditions->count};
    return STATUS_OK;
}

static Status hint_condition(Hinter *hinter, const Syntax *syntax, bool negated,
                             Predicate *predicate) {
    *predicate = (Predicate){.kind = PREDICATE_UNKNOWN};
    const Syntax *const *args = syntax->args.items;
    size_t count = syntax->args.count;
    if (syntax->kind != SYNTAX_CALL || count == 0) {
        return STATUS_OK;
    }
    if (str_is(syntax->name, "not")) {
        return hint_condition(hinter, args[0], !negated, predicate);
    }
    if (str_is(syntax->name, "and") || str_is(syntax->name, "or")) {
        PredicateKind kind = str_is(syntax->name, "and") != negated ? PREDICATE_AND : PREDICATE_OR;
        return hint_chain(hinter, kind, &syntax->args, negated, predicate);
    }
    bool mirrored = args[0]->kind != SYNTAX_NAME;
    for (size_t i = 0; i < COUNT_OF(comparisons) && count >= 2; i++) {
        if (str_is(syntax->name, comparisons[i].symbol) && args[mirrored]->kind == SYNTAX_NAME) {
            PredicateKind kind = mirrored ? comparisons[i].mirrored : comparisons[i].plain;
            return hint_comparison(hinter, negated ? opposite(kind) : kind, args[mirrored]->name,
                                   args + !mirrored, count - 1, predicate);
        }
    }
    return STATUS_OK;
}

Status listing_hint(Analyzer *analyzer, const CommandList *commands, ListingHint *hint) {
    SyntaxList conditions = {0};
    for (size_t i = 1; i < commands->count && commands->items[i]->kind == COMMAND_WHERE; i++) {
        TRY(LIST_PUSH(analyzer->arena, &conditions, commands->items[i]->operand));
    }
    Predicate *filter;
    TRY_ALLOC(filter = ARENA_NEW(analyzer->arena, Predicate));
    TRY(hint_chain(&(Hinter){analyzer, &hint->names}, PREDICATE_AND, &conditions, false, filter));
    hint->filter = hint->names.count ? filter : NULL;
    return STATUS_OK;
}
