// Where a column has one value a row, conditions become plain comparisons, which sources can use
// to skip data.
#include "plan/kql_condition.h"

#include <ctype.h>

#include "base/number.h"
#include "data/time_span.h"
#include "functions/full_text/bounds.h"
#include "functions/full_text/match.h"
#include "source/glob.h"

static Status call(const KqlContext *context, const char *name, const Expr *first,
                   const Expr *second, const Expr **result) {
    return expr_call_named(&context->builder, name, (const Expr *[]){first, second}, second ? 2 : 1,
                           context->place, result);
}

static Status literal(const KqlContext *context, Type type, Value value, const Expr **result) {
    return expr_literal(context->builder.arena, type, &value, context->place, result);
}

static Status call_with_text(const KqlContext *context, const char *name, const Expr *first,
                             Str text, bool lowered, const Expr **result) {
    const Expr *second;
    TRY(literal(context, TYPE_KEYWORD, (Value){.str = text}, &second));
    if (lowered) {
        TRY(call(context, "to_lower", first, NULL, &first));
        TRY(call(context, "to_lower", second, NULL, &second));
    }
    return call(context, name, first, second, result);
}

Status kql_join(const KqlContext *context, bool is_and, ExprList conditions, const Expr **joined) {
    if (conditions.count == 0) {
        return literal(context, TYPE_BOOLEAN, (Value){.boolean = is_and}, joined);
    }
    *joined = conditions.items[0];
    return conditions.count == 1
               ? STATUS_OK
               : expr_call_named(&context->builder, is_and ? "and" : "or", conditions.items,
                                 conditions.count, context->place, joined);
}

// Makes a condition on a column false, rather than null, where the column is null.
static Status where_present(const KqlContext *context, const Expr *column, const Expr **condition) {
    const Expr *present;
    TRY(call(context, "is not null", column, NULL, &present));
    return call(context, "and", *condition, present, condition);
}

// ---- Date math

Status kql_use_zone(KqlContext *context, const char *zone) {
    ExprBuilder *builder = &context->builder;
    if (!zone) {
        return STATUS_OK;
    }
    Session *session;
    TRY_ALLOC(session = ARENA_NEW(builder->arena, Session));
    *session = *builder->session;
    builder->session = session;
    return time_zone_find(str_from(zone), builder->arena, &session->zone, builder->error);
}

// Takes a count, if there is one, and a unit off the text.
static Status take_span(const KqlContext *context, Str *text, const Expr **span) {
    static const char letters[] = "yMwdhHms";
    static const char *const units[] = {"year", "month", "week",   "day",
                                        "hour", "hour",  "minute", "second"};
    size_t digits = 0;
    while (digits < text->length && isdigit((uint8_t)text->data[digits])) {
        digits++;
    }
    const char *letter =
        digits < text->length ? memchr(letters, text->data[digits], COUNT_OF(units)) : NULL;
    int64_t count = 1;
    Type type;
    Value value;
    if (!letter || (digits && !parse_int64(str_slice(*text, 0, digits), &count)) ||
        !time_span_of(count, str_from(units[letter - letters]), &type, &value)) {
        return STATUS_BAD_DATA;
    }
    *text = str_slice(*text, digits + 1, text->length);
    return literal(context, type, value, span);
}

// Applies steps such as -1d/h. Rounding up gives the last moment of the unit.
static Status apply_steps(const KqlContext *context, Str steps, bool rounds_up, const Expr **date) {
    while (steps.length) {
        char sign = steps.data[0];
        steps = str_slice(steps, 1, steps.length);
        const Expr *span;
        TRY(sign == '+' || sign == '-' || sign == '/' ? take_span(context, &steps, &span)
                                                      : STATUS_BAD_DATA);
        if (sign == '/') {
            TRY(call(context, "date_trunc", span, *date, date));
        }
        if (sign != '/' || rounds_up) {
            TRY(call(context, sign == '-' ? "-" : "+", *date, span, date));
        }
        Value moment;
        if (!expr_single_value(*date, &moment)) {
            return STATUS_BAD_DATA;
        }
        moment.int64 -= sign == '/' && rounds_up;
        TRY(literal(context, (*date)->type, moment, date));
    }
    return STATUS_OK;
}

// The least and greatest values that a text stands for.
static Status find_bounds(const KqlContext *context, Type type, Str text, const Expr *bounds[2]) {
    const ExprBuilder *builder = &context->builder;
    bool is_date = type_in(type, TYPES_INSTANT);
    const char *bars = is_date ? memmem(text.data, text.length, "||", 2) : NULL;
    bool from_now = is_date && str_starts_with(text, STR("now"));
    size_t anchor = from_now ? 3 : bars ? (size_t)(bars - text.data) : text.length;
    Value values[2] = {{.int64 = builder->session->now}};
    if (!from_now) {
        TRY(match_bounds(type, str_slice(text, 0, anchor), builder->session->zone, builder->arena,
                         &values[0], &values[1]));
    }
    Str steps = str_slice(text, anchor + (bars && !from_now ? 2 : 0), text.length);
    for (size_t i = 0; i < 2; i++) {
        TRY(literal(context, from_now ? TYPE_DATE : type, values[from_now || bars ? 0 : i],
                    &bounds[i]));
        TRY(expr_convert(builder, bounds[i], type, &bounds[i]));
        TRY(apply_steps(context, steps, i == 1, &bounds[i]));
    }
    return STATUS_OK;
}

// ---- One column

// The forms for several values are also those that a source with an index can take over.
static bool tests_any_value(const Expr *column) {
    return column->multivalued || (column->kind == EXPR_COLUMN && column->column->is_indexed);
}

static Status match_wildcard(const KqlContext *context, const Expr *column, Str pattern,
                             const Expr **condition) {
    bool lowered = context->ignores_case || column->type == TYPE_TEXT;
    TRY(column->type == TYPE_TEXT
            ? expr_call(&context->builder, &words_function, &column, 1, NULL, context->place,
                        &column)
            : expr_cast(&context->builder, column, TYPE_KEYWORD, context->place, &column));
    return call_with_text(context, "mv_like", column, pattern, lowered, condition);
}

static Status match_value(const KqlContext *context, const Expr *column, KqlText value,
                          const Expr **condition) {
    if (column->type == TYPE_TEXT && context->needs_all_words && !value.quoted) {
        const Expr *args[2] = {column};
        Options options = {.items = &(Option){"operator", "and"}, .count = 1};
        TRY(literal(context, TYPE_KEYWORD, (Value){.str = value.text}, &args[1]));
        return expr_call(&context->builder, function_find(STR("match")), args, 2, &options,
                         context->place, condition);
    }
    if (column->type == TYPE_TEXT) {
        return call_with_text(context, value.quoted ? "match_phrase" : "match", column, value.text,
                              false, condition);
    }
    if (column->type == TYPE_KEYWORD) {
        bool is_match = tests_any_value(column);
        TRY(call_with_text(context, is_match ? "match" : "==", column, value.text,
                           context->ignores_case, condition));
        return is_match ? STATUS_OK : where_present(context, column, condition);
    }
    const Expr *args[3] = {column};
    TRY(find_bounds(context, column->type, value.text, args + 1));
    if (tests_any_value(column) || column->type == TYPE_BOOLEAN) {
        return expr_call_named(&context->builder, "mv_in_range", args, 3, context->place,
                               condition);
    }
    bool is_one_value = expr_equal(args[1], args[2]);
    TRY(call(context, is_one_value ? "==" : ">=", column, args[1], condition));
    if (!is_one_value) {
        TRY(call(context, "<=", column, args[2], &args[2]));
        TRY(call(context, "and", *condition, args[2], condition));
    }
    return where_present(context, column, condition);
}

static Status match_as(const KqlContext *context, const Expr *column, Type type, KqlText value,
                       ExprList *conditions) {
    const Expr *condition;
    TRY(expr_convert(&context->builder, column, type, &column));
    TRY(value.pattern ? match_wildcard(context, column, str_from(value.pattern), &condition)
                      : match_value(context, column, value, &condition));
    return LIST_PUSH(context->builder.arena, conditions, condition);
}

// Nothing says whether an index would hold such a column as keyword, text or ip. A value without
// spaces is a phrase, so that web-1 does not find web-2.
static Status match_prose(const KqlContext *context, const Expr *column, KqlText value,
                          ExprList *conditions) {
    Str text = value.text;
    value.quoted |= !str_contains(text, ' ');
    TRY(match_as(context, column, TYPE_TEXT, value, conditions));
    Value block[2];
    Status status =
        value.pattern || !str_contains(text, '/')
            ? STATUS_BAD_DATA
            : match_bounds(TYPE_IP, text, NULL, context->builder.arena, &block[0], &block[1]);
    TRY(status == STATUS_BAD_DATA ? STATUS_OK : status);
    return match_as(context, column, status ? TYPE_KEYWORD : TYPE_IP, value, conditions);
}

static Status compare(const KqlContext *context, const Expr *column, const char *comparison,
                      Str text, const Expr **condition) {
    bool is_less = comparison[0] == '<';
    const Expr *bounds[2];
    TRY(find_bounds(context, column->type, text, bounds));
    const Expr *extreme = column;
    if (tests_any_value(column)) {
        TRY(call(context, is_less ? "mv_min" : "mv_max", column, NULL, &extreme));
    }
    // A number need not be one that the column can hold.
    TRY(type_in(column->type, TYPES_NUMERIC)
            ? call_with_text(context, comparison, extreme, text, false, condition)
            : call(context, comparison, extreme, bounds[is_less == (comparison[1] == '=')],
                   condition));
    return where_present(context, column, condition);
}

// STATUS_BAD_DATA, with no message, if the value is not of the column's type.
static Status add_condition(const KqlContext *context, Column *source, const char *comparison,
                            KqlText value, ExprList *conditions) {
    const Expr *column;
    const Expr *condition;
    TRY_ALLOC(column = expr_column(context->builder.arena, source, context->place));
    if (column->type == TYPE_NULL ||
        (comparison[0] == ':' && value.pattern && strcmp(value.pattern, "*") == 0)) {
        TRY(call(context, "is not null", column, NULL, &condition));
    } else if (comparison[0] != ':') {
        TRY(compare(context, column, comparison, value.text, &condition));
    } else {
        return expr_may_be_prose(column) && !context->is_exact
                   ? match_prose(context, column, value, conditions)
                   : match_as(context, column, column->type, value, conditions);
    }
    return LIST_PUSH(context->builder.arena, conditions, condition);
}

// Columns whose types do not suit the value are passed over.
static Status add_each_column(const KqlContext *context, const char *pattern,
                              const char *comparison, KqlText value, ExprList *conditions) {
    bool has_wildcard = value.pattern && strcmp(value.pattern, "*") != 0;
    FOR_EACH_NAME (context->scope, entry) {
        const char *name;
        TRY_ALLOC(name = arena_c_string(context->builder.arena, entry->name));
        if (glob_matches(pattern, name) &&
            (!has_wildcard || type_in(entry->column->type, TYPES_STRING))) {
            Status status = add_condition(context, entry->column, comparison, value, conditions);
            TRY(status == STATUS_BAD_DATA ? STATUS_OK : status);
        }
    }
    return STATUS_OK;
}

Status kql_condition(const KqlContext *context, KqlText field, const char *comparison,
                     KqlText value, const Expr **condition) {
    ExprList conditions = {0};
    Column *column = field.pattern ? NULL : scope_find(context->scope, field.text);
    if (column) {
        Status status = add_condition(context, column, comparison, value, &conditions);
        if (status == STATUS_BAD_DATA) {
            return FAIL_AT(context->builder.error, context->place,
                           "the search term [%.*s] is not a value of [%.*s], which has type %s",
                           STR_ARGS(value.text), STR_ARGS(field.text), type_name(column->type));
        }
        TRY(status);
    } else if (field.pattern) {
        TRY(add_each_column(context, field.pattern, comparison, value, &conditions));
    } else if (value.pattern && strcmp(value.pattern, "*") == 0) {
        // An object exists if any of its fields does.
        const char *members;
        TRY_ALLOC(members = arena_printf(context->builder.arena, "%.*s.*", STR_ARGS(field.text)));
        TRY(add_each_column(context, members, comparison, value, &conditions));
    }
    return kql_join(context, false, conditions, condition);
}

// Each bound alone might be met by another of the values.
static Status range_of_many(const KqlContext *context, Column *column, const KqlBound ends[2],
                            const Expr **condition) {
    const Expr *args[3], *bounds[2];
    Option inclusions[] = {{"include_lower", "false"}, {"include_upper", "false"}};
    TRY_ALLOC(args[0] = expr_column(context->builder.arena, column, context->place));
    for (size_t i = 0; i < 2; i++) {
        bool is_included = ends[i].comparison[1] == '=';
        TRY(find_bounds(context, column->type, ends[i].value.text, bounds));
        args[i + 1] = bounds[is_included == (i == 1)];
        inclusions[i].value = is_included ? "true" : "false";
    }
    return expr_call(&context->builder, function_find(STR("mv_in_range")), args, 3,
                     &(Options){inclusions, 2, 2}, context->place, condition);
}

Status kql_range(const KqlContext *context, KqlText field, const KqlBound *bounds, size_t count,
                 const Expr **condition) {
    ExprList conditions = {0};
    TRY(kql_condition(context, field, ":", (KqlText){.pattern = "*"}, condition));
    for (size_t i = 0; i < count; i++) {
        TRY(kql_condition(context, field, bounds[i].comparison, bounds[i].value, condition));
        TRY(LIST_PUSH(context->builder.arena, &conditions, *condition));
    }
    Column *column = scope_find(context->scope, field.text);
    for (size_t i = 1; column && column->multivalued && column->type != TYPE_NULL && i < count;
         i++) {
        if (*bounds[i - 1].comparison != *bounds[i].comparison) {
            TRY(range_of_many(context, column, &bounds[i - 1], condition));
            TRY(LIST_PUSH(context->builder.arena, &conditions, *condition));
        }
    }
    return count ? kql_join(context, true, conditions, condition) : STATUS_OK;
}
