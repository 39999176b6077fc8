// The commands that each become one node.
#include "base/hash.h"
#include "base/parallel.h"
#include "plan/analyzer/analysis.h"

Status analyze_where(Analyzer *analyzer, const Command *command, Relation *relation) {
    const Expr *condition;
    TRY(analyze_expr(analyzer, &relation->scope, command->operand, &condition));
    TRY(check_condition(analyzer, condition, command->operand->place));
    TRY(expr_cast(&analyzer->builder, condition, TYPE_BOOLEAN, condition->place, &condition));
    Node filter = {.kind = NODE_FILTER, .place = command->place};
    TRY(LIST_PUSH(analyzer->arena, &filter.filter.conditions, condition));
    return relation_add(analyzer, relation, filter);
}

static Status compute(Analyzer *analyzer, Relation *relation, Str name, const Syntax *syntax,
                      Column **column) {
    const Expr *expr;
    TRY(analyze_expr(analyzer, &relation->scope, syntax, &expr));
    TRY(check_storable(analyzer, expr, syntax->place));
    return relation_compute_written(analyzer, relation, name, syntax, expr, column);
}

Status analyze_eval(Analyzer *analyzer, const Command *command, Relation *relation) {
    for (size_t i = 0; i < command->definitions.count; i++) {
        const Definition *definition = &command->definitions.items[i];
        Column *column;
        TRY(compute(analyzer, relation, definition->name, definition->value, &column));
        TRY(scope_define(&relation->scope, analyzer->arena, definition->name, column));
    }
    return STATUS_OK;
}

Status analyze_sort(Analyzer *analyzer, const Command *command, Relation *relation) {
    Node sort = {.kind = NODE_SORT, .place = command->place};
    for (size_t i = 0; i < command->orderings.count; i++) {
        Ordering ordering = command->orderings.items[i];
        SortKey key = {.descending = ordering.descending, .nulls_first = ordering.nulls_first};
        Str name = analyzer_text(analyzer, ordering.value->place);
        TRY(compute(analyzer, relation, name, ordering.value, &key.column));
        TRY(check_order(analyzer, ordering.value, key.column));
        TRY(LIST_PUSH(analyzer->arena, &sort.sort.keys, key));
    }
    return relation_add(analyzer, relation, sort);
}

static Status analyze_count(Analyzer *analyzer, const char *keyword, const Syntax *syntax,
                            int64_t *count) {
    Type type;
    Value value;
    if (syntax->use) {
        syntax->use->type = TYPE_LONG;
        *count = 1;
        return STATUS_OK;
    }
    TRY(analyze_constant(analyzer, syntax, &type, &value));
    *count = type == TYPE_INTEGER ? value.int32 : type == TYPE_LONG ? value.int64 : -1;
    if (*count < 0) {
        analyzer->blames_schema = false;
        return FAIL_AT(analyzer->error, syntax->place,
                       "%s takes a constant whole number that is not negative", keyword);
    }
    return STATUS_OK;
}

// In SQL, a count that is null is absent.
static bool is_given(const Syntax *count) {
    return count &&
           (count->kind != SYNTAX_LITERAL || count->use || count->literal->type != TYPE_NULL);
}

Status analyze_window(Analyzer *analyzer, const Command *command, Relation *relation) {
    Node limit = {.kind = NODE_LIMIT, .place = command->place};
    Node offset = {.kind = NODE_OFFSET, .place = command->place};
    if (is_given(command->offset)) {
        TRY(analyze_count(analyzer, "OFFSET", command->offset, &offset.limit.count));
    }
    if (is_given(command->operand)) {
        TRY(analyze_count(analyzer, "LIMIT", command->operand, &limit.limit.count));
        limit.limit.count += MIN(offset.limit.count, INT64_MAX - limit.limit.count);
        TRY(relation_add(analyzer, relation, limit));
    }
    return offset.limit.count ? relation_add(analyzer, relation, offset) : STATUS_OK;
}

Status analyze_limit(Analyzer *analyzer, const Command *command, Relation *relation) {
    int64_t count;
    TRY(analyze_count(analyzer, "LIMIT", command->operand, &count));
    Node limit = {.kind = command->keys.count ? NODE_LIMIT_BY : NODE_LIMIT,
                  .place = command->place,
                  .limit.count = count};
    for (size_t i = 0; i < command->keys.count; i++) {
        const Definition *definition = &command->keys.items[i];
        Column *key;
        TRY(compute(analyzer, relation, definition->name, definition->value, &key));
        TRY(LIST_PUSH(analyzer->arena, &limit.limit.keys, key));
    }
    return relation_add(analyzer, relation, limit);
}

Status analyze_sample(Analyzer *analyzer, const Command *command, Relation *relation) {
    Type type;
    Value probability;
    TRY(analyze_constant(analyzer, command->operand, &type, &probability));
    if (type != TYPE_DOUBLE || !(probability.real > 0 && probability.real < 1)) {
        analyzer->blames_schema = false;
        return FAIL_AT(analyzer->error, command->operand->place,
                       "SAMPLE takes a constant probability above 0 and below 1");
    }
    int64_t seed = (int64_t)monotonic_nanos();
    TRY(options_integer(&analyzer->builder.session->context->pragmas, "seed", INT64_MIN, INT64_MAX,
                        &seed, analyzer->error));
    SampleNode sample = {probability.real,
                         hash_combine(hash_word((uint64_t)seed), command->place.offset)};
    return relation_add(analyzer, relation,
                        (Node){.kind = NODE_SAMPLE, .place = command->place, .sample = sample});
}

Status analyze_mv_expand(Analyzer *analyzer, const Command *command, Relation *relation) {
    const Syntax *operand = command->operand;
    if (operand->kind != SYNTAX_NAME) {
        return FAIL_AT(analyzer->error, operand->place, "MV_EXPAND takes the name of a column");
    }
    ExpandNode expand;
    TRY(analyze_name(analyzer, &relation->scope, operand->name, operand->place, &expand.from));
    TRY(column_of_field(analyzer, (Field){.name = operand->name, .type = expand.from->type},
                        &expand.to));
    expand.to->may_be_prose = expand.from->may_be_prose;
    expand.to->misorders = expand.from->misorders;
    expand.to->doubt = expand.from->doubt;
    TRY(scope_replace(&relation->scope, analyzer->arena, operand->name, operand->name, expand.to));
    return relation_add(analyzer, relation,
                        (Node){.kind = NODE_EXPAND, .place = command->place, .expand = expand});
}

static Status compile_patterns(Analyzer *analyzer, const Command *command,
                               const Extractor **extractor) {
    Str *patterns;
    TRY_ALLOC(patterns = ARENA_ARRAY(analyzer->arena, Str, command->patterns.count));
    for (size_t i = 0; i < command->patterns.count; i++) {
        const Syntax *pattern = command->patterns.items[i];
        Type type;
        Value value;
        TRY(analyze_constant(analyzer, pattern, &type, &value));
        if (!type_in(type, TYPES_STRING)) {
            return FAIL_AT(analyzer->error, pattern->place, "a pattern must be one string");
        }
        patterns[i] = value.str;
    }
    Span place = command->patterns.items[0]->place;
    if (command->kind == COMMAND_GROK) {
        return grok_compile(patterns, command->patterns.count, place, analyzer->arena, extractor,
                            analyzer->error);
    }
    const char *separator = options_get(&command->options, "append_separator");
    return dissect_compile(patterns[0], separator ? str_from(separator) : STR_EMPTY, place,
                           analyzer->arena, extractor, analyzer->error);
}

Status analyze_extract(Analyzer *analyzer, const Command *command, Relation *relation) {
    ExtractNode extract;
    TRY(analyze_expr(analyzer, &relation->scope, command->operand, &extract.text));
    if (!type_in(extract.text->type, TYPES_STRING | TYPE_BIT(TYPE_NULL))) {
        return FAIL_AT(
            analyzer->error, command->operand->place, "%s takes a string, but this is %s",
            command->kind == COMMAND_GROK ? "GROK" : "DISSECT", type_name(extract.text->type));
    }
    if (extract.text->type == TYPE_NULL) {
        TRY(expr_cast(&analyzer->builder, extract.text, TYPE_KEYWORD, command->place,
                      &extract.text));
    }
    Status status = compile_patterns(analyzer, command, &extract.extractor);
    if (status) {
        analyzer->blames_schema = false;
        return status;
    }
    const Schema *outputs = &extract.extractor->outputs;
    TRY_ALLOC(extract.outputs = ARENA_ARRAY(analyzer->arena, Column *, outputs->count));
    for (size_t i = 0; i < outputs->count; i++) {
        Field field = outputs->items[i];
        field.multivalued |= extract.text->multivalued;
        TRY(column_of_field(analyzer, field, &extract.outputs[i]));
        TRY(scope_define(&relation->scope, analyzer->arena, field.name, extract.outputs[i]));
    }
    return relation_add(analyzer, relation,
                        (Node){.kind = NODE_EXTRACT, .place = command->place, .extract = extract});
}
