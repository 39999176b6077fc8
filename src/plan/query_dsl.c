// Conditions on one field mean what they do in KQL, which is shorthand for this language.
#include "plan/query_dsl.h"

#include <jansson.h>

#include "base/json_parse.h"
#include "base/number.h"
#include "data/convert.h"
#include "plan/kql.h"

enum { MAX_DEPTH = 100, MAX_CLAUSES = 100000 };

typedef struct {
    KqlContext context;
    unsigned depth;
    size_t clauses;
} Translator;

// A query on one field: {"status": 500}, or {"status": {"value": 500, "boost": 2}}.
typedef struct {
    KqlContext context;
    KqlText name;
    json_t *body;
} FieldQuery;

#define REFUSE(context, ...) FAIL_AT((context)->builder.error, (context)->place, __VA_ARGS__)

// What bears only on scores is let pass everywhere.
static Status check_keys(const KqlContext *context, json_t *object, const char *const *known) {
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        if (!name_is_listed(key, known) && strcmp(key, "boost") != 0 && strcmp(key, "_name") != 0) {
            return REFUSE(context, "[%s] is not supported there", key);
        }
    }
    return STATUS_OK;
}

static Status scalar_text(const KqlContext *context, const json_t *scalar, KqlText *text) {
    Arena *arena = context->builder.arena;
    *text = (KqlText){0};
    if (json_is_string(scalar)) {
        return arena_copy_str(arena, str_from(json_string_value(scalar)), &text->text);
    }
    if (!json_is_number(scalar) && !json_is_boolean(scalar)) {
        return REFUSE(context, "a value must be a string, a number or a boolean");
    }
    char spelt[64];
    size_t length;
    TRY_ALLOC(length = json_dumpb(scalar, spelt, sizeof spelt, JSON_ENCODE_ANY));
    return arena_copy_str(arena, (Str){spelt, length}, &text->text);
}

static bool says(const json_t *body, const char *key, const char *word) {
    const char *given = json_string_value(json_object_get(body, key));
    return given && str_is(str_from(given), word);
}

static Status count_clauses(Translator *translator, size_t count) {
    translator->clauses += count;
    return translator->depth > MAX_DEPTH || translator->clauses > MAX_CLAUSES
               ? REFUSE(&translator->context, "there may be %d queries, nested %d deep",
                        MAX_CLAUSES, MAX_DEPTH)
               : STATUS_OK;
}

static Status negate(const KqlContext *context, const Expr **condition) {
    return expr_call_named(&context->builder, "not", condition, 1, context->place, condition);
}

// ---- One field

static Status read_value(FieldQuery *query, const char *const *keys, KqlText *value) {
    TRY(check_keys(&query->context, query->body, keys));
    query->context.ignores_case = json_is_true(json_object_get(query->body, "case_insensitive"));
    const json_t *given =
        json_is_object(query->body) ? json_object_get(query->body, keys[0]) : query->body;
    return scalar_text(&query->context, given, value);
}

static const char *const term_keys[] = {"value", "case_insensitive", "rewrite", NULL};

static Status translate_term(FieldQuery *query, const Expr **condition) {
    KqlText value;
    TRY(read_value(query, term_keys, &value));
    return kql_condition(&query->context, query->name, ":", value, condition);
}

static Status translate_terms(FieldQuery *query, const Expr **condition) {
    if (!json_is_array(query->body) || json_array_size(query->body) > MAX_CLAUSES) {
        return REFUSE(&query->context, "[terms] takes an array of at most %d values", MAX_CLAUSES);
    }
    ExprList conditions = {0};
    for (size_t i = 0; i < json_array_size(query->body); i++) {
        KqlText value;
        TRY(scalar_text(&query->context, json_array_get(query->body, i), &value));
        TRY(kql_condition(&query->context, query->name, ":", value, condition));
        TRY(LIST_PUSH(query->context.builder.arena, &conditions, *condition));
    }
    return kql_join(&query->context, false, conditions, condition);
}

static Status translate_wildcard(FieldQuery *query, const Expr **condition) {
    KqlText value;
    TRY(read_value(query, term_keys, &value));
    TRY_ALLOC(value.pattern = arena_c_string(query->context.builder.arena, value.text));
    return kql_condition(&query->context, query->name, ":", value, condition);
}

static Status translate_prefix(FieldQuery *query, const Expr **condition) {
    KqlText value;
    char *end;
    TRY(read_value(query, term_keys, &value));
    TRY_ALLOC(value.pattern = end =
                  arena_bytes(query->context.builder.arena, value.text.length * 2 + 2));
    for (size_t i = 0; i < value.text.length; i++) {
        end += strchr("*?\\", value.text.data[i]) ? (*end = '\\', 1) : 0;
        *end++ = value.text.data[i];
    }
    memcpy(end, "*", 2);
    return kql_condition(&query->context, query->name, ":", value, condition);
}

// Kibana's filter for a value is a phrase, so on a keyword it is exact.
static Status translate_phrase(FieldQuery *query, const Expr **condition) {
    KqlText value;
    TRY(read_value(query, (const char *const[]){"query", NULL}, &value));
    value.quoted = true;
    return kql_condition(&query->context, query->name, ":", value, condition);
}

static Status translate_match(FieldQuery *query, const Expr **condition) {
    KqlText value;
    TRY(read_value(query, (const char *const[]){"query", "operator", NULL}, &value));
    query->context.is_exact = false;
    query->context.needs_all_words = says(query->body, "operator", "and");
    return kql_condition(&query->context, query->name, ":", value, condition);
}

// For a date, a number counts from the epoch.
static Status read_bound(const FieldQuery *query, const json_t *bound, KqlText *value) {
    TRY(scalar_text(&query->context, bound, value));
    const Column *column = scope_find(query->context.scope, query->name.text);
    const char *format = json_string_value(json_object_get(query->body, "format"));
    bool counts = format ? strstr(format, "epoch_") != NULL : json_is_integer(bound);
    Value millis;
    if (!column || !type_in(column->type, TYPES_INSTANT) || !counts ||
        !parse_int64(value->text, &millis.int64)) {
        return STATUS_OK;
    }
    bool in_seconds = format && strstr(format, "epoch_second");
    if (in_seconds && __builtin_mul_overflow(millis.int64, 1000, &millis.int64)) {
        return REFUSE(&query->context, "[%.*s] is too far from 1970", STR_ARGS(value->text));
    }
    Buffer text = {.budget = query->context.builder.arena->budget};
    Status status = value_format(TYPE_DATE, millis, &text);
    if (!status) {
        status = arena_copy_str(query->context.builder.arena, buffer_str(&text), &value->text);
    }
    buffer_free(&text);
    return status;
}

static Status check_format(const FieldQuery *query) {
    const char *format = json_string_value(json_object_get(query->body, "format"));
    Str rest = str_from(format ? format : "");
    for (Str name; str_split(&rest, '|', &name);) {
        if (name.length && !str_starts_with(name, STR("epoch_")) &&
            !str_starts_with(name, STR("strict_date")) && !str_starts_with(name, STR("date")) &&
            !str_starts_with(name, STR("yyyy-MM"))) {
            return REFUSE(&query->context, "a range's dates must be ISO-8601 or epoch numbers");
        }
    }
    return STATUS_OK;
}

static Status translate_range(FieldQuery *query, const Expr **condition) {
    static const char *const keys[] = {"gt", "gte", "lt", "lte", "format", "time_zone", NULL};
    static const char *const comparisons[] = {">", ">=", "<", "<="};
    if (!json_is_object(query->body)) {
        return REFUSE(&query->context, "[range] takes an object with gt, gte, lt or lte");
    }
    TRY(check_keys(&query->context, query->body, keys));
    TRY(check_format(query));
    TRY(kql_use_zone(&query->context,
                     json_string_value(json_object_get(query->body, "time_zone"))));
    KqlBound bounds[COUNT_OF(comparisons)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(comparisons); i++) {
        const json_t *bound = json_object_get(query->body, keys[i]);
        if (bound && !json_is_null(bound)) {
            bounds[count].comparison = comparisons[i];
            TRY(read_bound(query, bound, &bounds[count++].value));
        }
    }
    return kql_range(&query->context, query->name, bounds, count, condition);
}

// Any other absent field matches nothing, as in an index that does not map it.
static Status check_metadata(const KqlContext *context, Str field) {
    bool is_absent =
        (str_is(field, "_index") || str_is(field, "_id")) && !scope_find(context->scope, field);
    return is_absent ? REFUSE(context, "to test [%.*s], name it after METADATA in the query",
                              STR_ARGS(field))
                     : STATUS_OK;
}

static Status open_field(const KqlContext *context, const char *kind, json_t *body,
                         FieldQuery *query) {
    *query = (FieldQuery){.context = *context};
    size_t count = 0;
    const char *key;
    json_t *value;
    json_object_foreach(body, key, value) {
        if (json_object_size(body) == 1 ||
            (strcmp(key, "boost") != 0 && strcmp(key, "_name") != 0)) {
            query->name.text = str_from(key);
            query->body = value;
            count++;
        }
    }
    return count == 1 ? check_metadata(context, query->name.text)
                      : REFUSE(context, "[%s] takes one field", kind);
}

// ---- Several fields

static Status find_wildcards(const KqlContext *context, KqlText *text) {
    if (str_contains(text->text, '*')) {
        TRY_ALLOC(text->pattern = arena_c_string(context->builder.arena, text->text));
    }
    return STATUS_OK;
}

// In any of `fields`, or else in any column.
static Status search_fields(Translator *translator, const KqlContext *context, const json_t *body,
                            KqlText value, const Expr **condition) {
    const json_t *fields = json_object_get(body, "fields");
    ExprList conditions = {0};
    if (fields && !json_is_array(fields)) {
        return REFUSE(context, "[fields] takes an array");
    }
    for (size_t i = 0; i < MAX(json_array_size(fields), 1); i++) {
        KqlText field = {.text = STR("*")};
        TRY(json_array_size(fields) ? scalar_text(context, json_array_get(fields, i), &field)
                                    : STATUS_OK);
        Str boosted = field.text;
        str_split(&boosted, '^', &field.text);
        TRY(check_metadata(context, field.text));
        TRY(find_wildcards(context, &field));
        TRY(count_clauses(translator, field.pattern ? context->scope->entries.count : 1));
        TRY(kql_condition(context, field, ":", value, condition));
        TRY(LIST_PUSH(context->builder.arena, &conditions, *condition));
    }
    return kql_join(context, false, conditions, condition);
}

static Status translate_multi_match(Translator *translator, json_t *body, const Expr **condition) {
    static const char *const keys[] = {"query", "fields", "type", "operator", "lenient", NULL};
    KqlContext context = translator->context;
    KqlText value;
    TRY(check_keys(&context, body, keys));
    TRY(scalar_text(&context, json_object_get(body, "query"), &value));
    value.quoted = says(body, "type", "phrase");
    if (json_object_get(body, "type") && !value.quoted && !says(body, "type", "best_fields") &&
        !says(body, "type", "most_fields")) {
        return REFUSE(&context, "[multi_match] has the types best_fields, most_fields and phrase");
    }
    context.is_exact = false;
    context.needs_all_words = says(body, "operator", "and");
    return search_fields(translator, &context, body, value, condition);
}

// Kibana writes a KQL value that has a wildcard as a query string of one term.
static Status translate_query_string(Translator *translator, json_t *body, const Expr **condition) {
    static const char *const keys[] = {"query",   "fields",    "analyze_wildcard",
                                       "lenient", "time_zone", NULL};
    KqlContext context = translator->context;
    KqlText raw, value;
    TRY(check_keys(&context, body, keys));
    TRY(kql_use_zone(&context, json_string_value(json_object_get(body, "time_zone"))));
    TRY(scalar_text(&context, json_object_get(body, "query"), &raw));
    for (size_t i = 0; i < raw.text.length; i += 1 + (raw.text.data[i] == '\\')) {
        if (strchr(i ? " \t\n:\"()[]{}~^?/!<>" : " \t\n:\"()[]{}~^?/!<>+-", raw.text.data[i])) {
            return REFUSE(&context, "[query_string] takes one term, which may have * in it; "
                                    "for more, use KQL");
        }
    }
    TRY(kql_resolve_escapes(context.builder.arena, raw.text, false, &value));
    context.is_exact = false;
    return search_fields(translator, &context, body, value, condition);
}

// ---- Compound queries

static Status translate(Translator *translator, json_t *query, const Expr **condition);

// One query stands for an array of it.
static Status translate_each(Translator *translator, json_t *queries, ExprList *conditions) {
    size_t count = json_is_array(queries) ? json_array_size(queries) : queries != NULL;
    for (size_t i = 0; i < count; i++) {
        const Expr *condition;
        TRY(translate(translator, json_is_array(queries) ? json_array_get(queries, i) : queries,
                      &condition));
        TRY(LIST_PUSH(translator->context.builder.arena, conditions, condition));
    }
    return STATUS_OK;
}

static Status require_some(const KqlContext *context, ExprList options, int64_t least,
                           const Expr **condition) {
    const ExprBuilder *builder = &context->builder;
    if (least == 1) {
        return kql_join(context, false, options, condition);
    }
    const Expr *args[2];
    TRY(expr_literal(builder->arena, TYPE_LONG, &(Value){.int64 = 0}, context->place, &args[0]));
    for (size_t i = 0; i < options.count; i++) {
        TRY(expr_cast(builder, options.items[i], TYPE_LONG, context->place, &args[1]));
        TRY(expr_call_named(builder, "+", args, 2, context->place, &args[0]));
    }
    TRY(expr_literal(builder->arena, TYPE_LONG, &(Value){.int64 = least}, context->place,
                     &args[1]));
    return expr_call_named(builder, ">=", args, 2, context->place, condition);
}

// A negative count says how many may fail. Where nothing else is required, one must hold.
static Status count_required(const KqlContext *context, const json_t *given, size_t options,
                             bool has_other, int64_t *least) {
    *least = 0;
    KqlText text;
    TRY(given ? scalar_text(context, given, &text) : STATUS_OK);
    if (given && !parse_int64(text.text, least)) {
        return REFUSE(context, "[minimum_should_match] must be a whole number");
    }
    *least = MAX(*least < 0 ? (int64_t)options + *least : *least, options && !has_other);
    if (*least > 1 && options > MAX_DEPTH) {
        return REFUSE(context, "[minimum_should_match] counts at most %d queries", MAX_DEPTH);
    }
    return STATUS_OK;
}

static Status translate_bool(Translator *translator, json_t *body, const Expr **condition) {
    static const char *const keys[] = {
        "must", "filter", "should", "must_not", "minimum_should_match", "adjust_pure_negative",
        NULL};
    const KqlContext *context = &translator->context;
    ExprList required = {0}, options = {0}, forbidden = {0};
    int64_t least;
    TRY(check_keys(context, body, keys));
    TRY(translate_each(translator, json_object_get(body, "must"), &required));
    TRY(translate_each(translator, json_object_get(body, "filter"), &required));
    TRY(translate_each(translator, json_object_get(body, "should"), &options));
    TRY(translate_each(translator, json_object_get(body, "must_not"), &forbidden));
    TRY(count_required(context, json_object_get(body, "minimum_should_match"), options.count,
                       required.count, &least));
    if (least > 0) {
        TRY(require_some(context, options, least, condition));
        TRY(LIST_PUSH(context->builder.arena, &required, *condition));
    }
    if (forbidden.count) {
        TRY(kql_join(context, false, forbidden, condition));
        TRY(negate(context, condition));
        TRY(LIST_PUSH(context->builder.arena, &required, *condition));
    }
    return kql_join(context, true, required, condition);
}

static Status translate_exists(const KqlContext *context, json_t *body, const Expr **condition) {
    KqlText field;
    TRY(check_keys(context, body, (const char *const[]){"field", NULL}));
    TRY(scalar_text(context, json_object_get(body, "field"), &field));
    TRY(check_metadata(context, field.text));
    TRY(find_wildcards(context, &field));
    return kql_condition(context, field, ":", (KqlText){.pattern = "*"}, condition);
}

static Status translate_kind(Translator *translator, const char *kind, json_t *body,
                             const Expr **condition) {
    static const struct {
        const char *kind;
        Status (*translate)(FieldQuery *query, const Expr **condition);
    } on_fields[] = {
        {"term", translate_term},     {"terms", translate_terms},
        {"range", translate_range},   {"wildcard", translate_wildcard},
        {"prefix", translate_prefix}, {"match_phrase", translate_phrase},
        {"match", translate_match},
    };
    const KqlContext *context = &translator->context;
    for (size_t i = 0; i < COUNT_OF(on_fields); i++) {
        if (strcmp(kind, on_fields[i].kind) == 0) {
            FieldQuery query;
            TRY(open_field(context, kind, body, &query));
            return on_fields[i].translate(&query, condition);
        }
    }
    if (strcmp(kind, "match_all") == 0 || strcmp(kind, "match_none") == 0) {
        return kql_join(context, strcmp(kind, "match_all") == 0, (ExprList){0}, condition);
    }
    if (strcmp(kind, "multi_match") == 0) {
        return translate_multi_match(translator, body, condition);
    }
    if (strcmp(kind, "query_string") == 0) {
        return translate_query_string(translator, body, condition);
    }
    if (strcmp(kind, "constant_score") == 0) {
        return translate(translator, json_object_get(body, "filter"), condition);
    }
    return strcmp(kind, "bool") == 0     ? translate_bool(translator, body, condition)
           : strcmp(kind, "exists") == 0 ? translate_exists(context, body, condition)
                                         : REFUSE(context,
                                                  "[%s] is not supported; there are bool, term, "
                                                  "terms, range, exists, prefix, wildcard, match, "
                                                  "match_phrase, multi_match, query_string, "
                                                  "match_all and constant_score",
                                                  kind);
}

static Status translate(Translator *translator, json_t *query, const Expr **condition) {
    const KqlContext *context = &translator->context;
    void *entry = json_object_iter(query);
    if (json_object_size(query) != 1 || !json_is_object(json_object_iter_value(entry))) {
        return REFUSE(context, "a query is an object with one key, such as {\"term\": {...}}");
    }
    translator->depth++;
    TRY(count_clauses(translator, 1));
    TRY(translate_kind(translator, json_object_iter_key(entry), json_object_iter_value(entry),
                       condition));
    translator->depth--;
    return STATUS_OK;
}

Status query_dsl_translate(const ExprBuilder *builder, const char *json, const Scope *scope,
                           Span place, const Expr **result) {
    Translator translator = {
        .context = {.builder = *builder, .scope = scope, .place = place, .is_exact = true}};
    json_error_t problem;
    json_t *query;
    TRY(json_parse(str_from(json), JSON_REJECT_DUPLICATES, &query, &problem));
    Status status = query ? translate(&translator, query, result)
                          : REFUSE(&translator.context, "it is not valid JSON, at its character %d",
                                   problem.position);
    json_decref(query);
    return error_prefix(builder->error, status, "the filter");
}
