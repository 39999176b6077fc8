// The functions and operators that take patterns.
#include "functions/multivalue/any.h"
#include "functions/patterns/matcher.h"
#include "functions/patterns/replace.h"
#include "functions/strings/parameters.h"

// Each argument after the first is a pattern, or a list of them.
static Status bind_patterns(Binding *binding, PatternParser parse, Error *error) {
    LIST(Str) patterns = {0};
    for (size_t i = 1; i < binding->arg_count; i++) {
        Cell cell = vector_cell(binding->constants[i], 0);
        for (uint32_t k = 0; k < cell.count; k++) {
            TRY(LIST_PUSH(binding->arena, &patterns, cell_value(cell, k).str));
        }
    }
    const Matcher *matcher;
    TRY(matcher_compile(parse, patterns.items, patterns.count, binding->place, binding->arena,
                        &matcher, error));
    binding->bound = matcher;
    binding->input_count = 1;
    return STATUS_OK;
}

static Status bind_wildcards(Binding *binding, Error *error) {
    return bind_patterns(binding, parse_wildcard, error);
}

static Status bind_regexes(Binding *binding, Error *error) {
    return bind_patterns(binding, parse_lucene, error);
}

static Status mark_matches(Call *call, uint8_t *matches) {
    return matcher_run(call->bound, call, call->args[0], matches);
}

static Status matches(Call *call) {
    return mark_matches(call, call->values);
}

static Status any_matches(Call *call) {
    return call_any_value(call, mark_matches);
}

#define OF_PATTERNS(function, several)                                       \
    SIGNATURES({.parameters = {STRING_PARAMETER, CONSTANT_STRING_PARAMETER}, \
                .variadic = (several),                                       \
                .returns = TYPE_BOOLEAN,                                     \
                .kernel = (function)})

static const Function functions[] = {
    {
        .name = "like",
        .usage = "text LIKE pattern, text LIKE (pattern, ...)",
        .doc = "Whether a whole string fits a pattern, where * is any text and ? any character.",
        OF_PATTERNS(matches, true),
        .role = ROLE_LIKE,
        .bind = bind_wildcards,
    },
    {
        .name = "mv_like",
        .usage = "MV_LIKE(texts, pattern)",
        .doc = "Whether any value is LIKE the pattern; false for null.",
        OF_PATTERNS(any_matches, false),
        .input = TAKES_WHOLE_CELLS,
        .bind = bind_wildcards,
    },
    {
        .name = "mv_rlike",
        .usage = "MV_RLIKE(texts, regex)",
        .doc = "Whether any value is RLIKE the expression; false for null.",
        OF_PATTERNS(any_matches, false),
        .input = TAKES_WHOLE_CELLS,
        .bind = bind_regexes,
    },
    {
        .name = "replace",
        .usage = "REPLACE(text, regex, replacement)",
        .doc = "A string with each match of a Java regular expression replaced; $1 is a group.",
        SIGNATURES({.parameters = {STRING_PARAMETER, STRING_PARAMETER, STRING_PARAMETER},
                    .returns = TYPE_KEYWORD,
                    .kernel = replace}),
        .bind = replace_bind,
    },
    {
        .name = "rlike",
        .usage = "text RLIKE regex, text RLIKE (regex, ...)",
        .doc = "Whether a whole string fits a regular expression in Lucene's syntax.",
        OF_PATTERNS(matches, true),
        .bind = bind_regexes,
    },
};

const FunctionFamily pattern_functions = FUNCTION_FAMILY("Patterns", functions);
