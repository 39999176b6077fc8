// Binds text and JSON values to a query's parameters.
#include <jansson.h>

#include "api/failure.h"
#include "api/query.h"
#include "base/json_parse.h"
#include "base/number.h"
#include "data/builder.h"

static Status add_parameter(EsqlakeQuery *query, const char *name, QueryParameter parameter,
                            Error *error) {
    TRY_ALLOC(parameter.value);
    if (query->has_run) {
        return FAIL(error, STATUS_BAD_QUERY, "parameters are bound before the query runs");
    }
    TRY(arena_copy_str(&query->arena, str_from(name ? name : ""), &parameter.name));
    for (size_t i = 0; parameter.name.length && i < query->parameters.count; i++) {
        if (str_equal(query->parameters.items[i].name, parameter.name)) {
            return FAIL(error, STATUS_BAD_QUERY, "parameter [%s] is given twice", name);
        }
    }
    return LIST_PUSH(&query->arena, &query->parameters, parameter);
}

// TYPE_COUNT for what is no scalar.
static Type scalar_type(const json_t *scalar) {
    json_int_t number = json_integer_value(scalar);
    return json_is_null(scalar)        ? TYPE_NULL
           : json_is_boolean(scalar)   ? TYPE_BOOLEAN
           : json_is_string(scalar)    ? TYPE_KEYWORD
           : json_is_real(scalar)      ? TYPE_DOUBLE
           : !json_is_integer(scalar)  ? TYPE_COUNT
           : number == (int32_t)number ? TYPE_INTEGER
                                       : TYPE_LONG;
}

static Status add_scalar(VectorBuilder *builder, const json_t *scalar) {
    Value value;
    switch (builder->type) {
    case TYPE_BOOLEAN:
        value.boolean = json_is_true(scalar);
        break;
    case TYPE_INTEGER:
        value.int32 = (int32_t)json_integer_value(scalar);
        break;
    case TYPE_LONG:
        value.int64 = json_integer_value(scalar);
        break;
    case TYPE_DOUBLE:
        value.real = json_number_value(scalar);
        break;
    default:
        TRY(arena_copy_str(builder->arena,
                           (Str){json_string_value(scalar), json_string_length(scalar)},
                           &value.str));
    }
    return builder_add(builder, value);
}

// A scalar counts as an array of one.
static const json_t *item_at(const json_t *json, size_t index) {
    return json_is_array(json) ? json_array_get(json, index) : index == 0 ? json : NULL;
}

static Status vector_from_json(const json_t *json, Arena *arena, const Vector **vector,
                               Error *error) {
    Type type = TYPE_NULL;
    for (size_t i = 0; item_at(json, i); i++) {
        Type next = scalar_type(item_at(json, i));
        if (next == TYPE_NULL || next == type) {
            continue;
        }
        bool numbers = type_in(type, TYPES_SIGNED) && type_in(next, TYPES_SIGNED);
        if (next == TYPE_COUNT || (type != TYPE_NULL && !numbers)) {
            return FAIL(error, STATUS_BAD_QUERY,
                        "a parameter is a scalar, or an array of scalars of one kind");
        }
        type = numbers ? type_widen(type, next) : next;
    }
    VectorBuilder builder;
    TRY(builder_start(&builder, type, 1, arena));
    for (size_t i = 0; item_at(json, i); i++) {
        if (!json_is_null(item_at(json, i))) {
            TRY(add_scalar(&builder, item_at(json, i)));
        }
    }
    builder_end_row(&builder);
    TRY_ALLOC(*vector = builder_finish(&builder));
    TRY_ALLOC(*vector = vector_repeat(*vector, 1, arena));
    return STATUS_OK;
}

static Status parse_json(const char *text, Arena *arena, const Vector **vector, Error *error) {
    json_error_t problem;
    json_t *json;
    TRY(json_parse(str_from(text), JSON_DECODE_ANY | JSON_ALLOW_NUL, &json, &problem));
    if (json) {
        Status status = vector_from_json(json, arena, vector, error);
        json_decref(json);
        return status;
    }
    // The library's integers are signed.
    Value large;
    if (json_error_code(&problem) == json_error_numeric_overflow &&
        parse_uint64(str_trim(str_from(text)), &large.uint64)) {
        *vector = vector_constant(TYPE_UNSIGNED_LONG, &large, 1, arena);
        return STATUS_OK;
    }
    return FAIL(error, STATUS_BAD_QUERY, "a parameter is not valid JSON, at its character %d",
                problem.position);
}

EsqlakeStatus esqlake_query_bind_json(EsqlakeQuery *query, const char *name, const char *json,
                                      EsqlakeError *error) {
    Error cause = {0};
    const Vector *value = NULL;
    Status status = parse_json(json, &query->arena, &value, &cause);
    if (!status) {
        status = add_parameter(query, name, (QueryParameter){.value = value}, &cause);
    }
    return failure_report_usage(status, &cause, &query->context, error);
}

static EsqlakeStatus bind_string(EsqlakeQuery *query, const char *name, const char *text,
                                 ParameterRole role, EsqlakeError *error) {
    Error cause = {0};
    const Vector *value =
        vector_constant(TYPE_KEYWORD, &(Value){.str = str_from(text)}, 1, &query->arena);
    Status status =
        add_parameter(query, name, (QueryParameter){.value = value, .role = role}, &cause);
    return failure_report_usage(status, &cause, &query->context, error);
}

EsqlakeStatus esqlake_query_bind_name(EsqlakeQuery *query, const char *name, const char *text,
                                      bool is_pattern, EsqlakeError *error) {
    return bind_string(query, name, text, is_pattern ? PARAMETER_PATTERN : PARAMETER_NAME, error);
}

EsqlakeStatus esqlake_query_bind_text(EsqlakeQuery *query, const char *name, const char *text,
                                      EsqlakeError *error) {
    return bind_string(query, name, text, PARAMETER_VALUE, error);
}
