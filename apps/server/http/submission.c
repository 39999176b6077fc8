#include "server/http/submission.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/json_parse.h"
#include "server/settings.h"

#define KIND(type) (1U << (type))
#define BOOLEAN (KIND(JSON_TRUE) | KIND(JSON_FALSE))

// A generous guess at the memory of parsed JSON, for each byte of its text.
enum { PARSED_BYTES_PER_BYTE = 32 };

static const struct {
    const char *key;
    unsigned kinds;
    const char *expected;
    bool is_async;
} fields[] = {
    {"query", KIND(JSON_STRING), "a string", false},
    {"params", KIND(JSON_ARRAY), "an array", false},
    {"columnar", BOOLEAN, "true or false", false},
    {"filter", KIND(JSON_OBJECT), "an object", false},
    {"profile", BOOLEAN, "true or false", false},
    {"locale", KIND(JSON_STRING), "a string", false},
    {"time_zone", KIND(JSON_STRING), "a string", false},
    {"settings", KIND(JSON_OBJECT), "an object", false},
    {"pragma", KIND(JSON_OBJECT), "an object", false},
    // These three ask for nothing that applies here.
    {"accept_pragma_risks", BOOLEAN, "true or false", false},
    {"include_ccs_metadata", BOOLEAN, "true or false", false},
    {"include_execution_metadata", BOOLEAN, "true or false", false},
    {"wait_for_completion_timeout", KIND(JSON_STRING) | KIND(JSON_INTEGER), "a time", true},
    {"keep_alive", KIND(JSON_STRING), "a time", true},
    {"keep_on_completion", BOOLEAN, "true or false", true},
};

// A member that is null counts as absent.
static json_t *member(const json_t *object, const char *key) {
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

static bool holds_nul(const json_t *string) {
    return json_is_string(string) && strlen(json_string_value(string)) < json_string_length(string);
}

static Fault check_field(const char *key, const json_t *value, bool is_async, EsqlakeError *error) {
    Suggestion suggestion = {.typed = str_from(key)};
    for (size_t i = 0; i < COUNT_OF(fields) && (is_async || !fields[i].is_async); i++) {
        if (strcmp(key, fields[i].key) != 0) {
            suggestion_offer(&suggestion, str_from(fields[i].key));
        } else if (holds_nul(value)) {
            return REFUSE(error, FAULT_BAD_REQUEST, "[%s] holds a NUL character", key);
        } else {
            return KIND(json_typeof(value)) & (fields[i].kinds | KIND(JSON_NULL))
                       ? FAULT_NONE
                       : REFUSE(error, FAULT_BAD_REQUEST, "[%s] must be %s", key,
                                fields[i].expected);
        }
    }
    return suggestion.best.length
               ? REFUSE(error, FAULT_BAD_REQUEST, "unknown field [%s]; did you mean [%.*s]?", key,
                        STR_ARGS(suggestion.best))
               : REFUSE(error, FAULT_BAD_REQUEST, "unknown field [%s]", key);
}

static Fault check_fields(json_t *body, bool is_async, EsqlakeError *error) {
    const char *key;
    json_t *value;
    json_object_foreach(body, key, value) {
        TRY_FAULT(check_field(key, value, is_async, error));
    }
    return member(body, "query")
               ? FAULT_NONE
               : REFUSE(error, FAULT_BAD_REQUEST, "the body must be an object with a [query]");
}

// ---- Parameters

static Fault bind_value(EsqlakeQuery *query, const char *name, const json_t *value,
                        EsqlakeError *error) {
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
    if (!text) {
        return REFUSE_NO_MEMORY(error);
    }
    Fault fault = fault_of(esqlake_query_bind_json(query, name, text, error), error);
    free(text);
    return fault;
}

// A value, or one of {"value": v}, {"identifier": "name"} and {"pattern": "name*"}.
static Fault bind_named(EsqlakeQuery *query, const char *name, const json_t *value,
                        EsqlakeError *error) {
    if (!json_is_object(value)) {
        return bind_value(query, name, value, error);
    }
    const json_t *plain = json_object_get(value, "value");
    const json_t *pattern = json_object_get(value, "pattern");
    const json_t *text = pattern ? pattern : json_object_get(value, "identifier");
    if (json_object_size(value) != 1 || !(plain || (json_is_string(text) && !holds_nul(text)))) {
        return REFUSE(error, FAULT_BAD_REQUEST,
                      "parameter [%s] must be a value, or an object with one of [value], "
                      "[identifier] and [pattern]",
                      name);
    }
    if (plain) {
        return bind_value(query, name, plain, error);
    }
    return fault_of(esqlake_query_bind_name(query, name, json_string_value(text), pattern, error),
                    error);
}

static Fault bind_parameters(EsqlakeQuery *query, const json_t *parameters, EsqlakeError *error) {
    enum { MOST_PARAMETERS = 65536, MOST_NAMED_PARAMETERS = 4096 };
    bool are_named = json_is_object(json_array_get(parameters, 0));
    size_t most = are_named ? MOST_NAMED_PARAMETERS : MOST_PARAMETERS;
    if (json_array_size(parameters) > most) {
        return REFUSE(error, FAULT_BAD_REQUEST, "there are more than %zu [params]", most);
    }
    for (size_t i = 0; i < json_array_size(parameters); i++) {
        json_t *parameter = json_array_get(parameters, i);
        if (json_is_object(parameter) != are_named) {
            return REFUSE(error, FAULT_BAD_REQUEST, "[params] cannot mix named and unnamed ones");
        }
        if (are_named && json_object_size(parameter) != 1) {
            return REFUSE(error, FAULT_BAD_REQUEST, "parameter %zu must have just one name", i + 1);
        }
        void *only = json_object_iter(parameter);
        TRY_FAULT(are_named ? bind_named(query, json_object_iter_key(only),
                                         json_object_iter_value(only), error)
                            : bind_value(query, NULL, parameter, error));
    }
    return FAULT_NONE;
}

// ---- Settings

typedef Fault (*Setter)(Job *job, const char *name, const char *value, EsqlakeError *error);

// Passes a string as it is, and any other value as JSON.
static Fault set_from_json(Setter set, Job *job, const char *name, const json_t *value,
                           EsqlakeError *error) {
    if (json_is_string(value)) {
        return set(job, name, json_string_value(value), error);
    }
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
    Fault fault = text ? set(job, name, text, error) : REFUSE_NO_MEMORY(error);
    free(text);
    return fault;
}

static Fault configure(Job *job, const json_t *body, EsqlakeError *error) {
    const char *name;
    json_t *value;
    json_object_foreach(member(body, "settings"), name, value) {
        if (strcmp(name, "time_zone") != 0) {
            return REFUSE(error, FAULT_BAD_REQUEST, "[settings] takes only time_zone, not [%s]",
                          name);
        }
        TRY_FAULT(set_from_json(job_configure, job, name, value, error));
    }
    static const char *const settings[] = {"filter", "locale", "profile", "time_zone"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if ((value = member(body, settings[i]))) {
            TRY_FAULT(set_from_json(job_configure, job, settings[i], value, error));
        }
    }
    json_object_foreach(member(body, "pragma"), name, value) {
        TRY_FAULT(set_from_json(job_set_pragma, job, name, value, error));
    }
    return bind_parameters(job->query, member(body, "params"), error);
}

Fault read_time_value(const char *name, const char *text, uint64_t *nanos, EsqlakeError *error) {
    return !text || parse_duration(str_from(text), nanos)
               ? FAULT_NONE
               : REFUSE(error, FAULT_BAD_REQUEST, "[%s] must be a time such as 30s, not [%s]", name,
                        text);
}

static Fault read_time_field(Request *request, const json_t *body, const char *name,
                             uint64_t *nanos) {
    const json_t *value = member(body, name);
    char number[24];
    (void)snprintf(number, sizeof number, "%lld", json_integer_value(value));
    const char *text = json_is_integer(value) ? number : json_string_value(value);
    return read_time_value(name, text ? text : request_argument(request, name), nanos,
                           &request->error);
}

static Fault read_async_fields(Request *request, const json_t *body, Submission *submission) {
    submission->wait_nanos = 1000000000;
    submission->keep_nanos = submission->wait_nanos * 5 * 86400;
    submission->keeps_on_completion = json_is_true(member(body, "keep_on_completion"));
    TRY_FAULT(request_flag(request, "keep_on_completion", &submission->keeps_on_completion));
    TRY_FAULT(read_time_field(request, body, "keep_alive", &submission->keep_nanos));
    return read_time_field(request, body, "wait_for_completion_timeout", &submission->wait_nanos);
}

static Fault read_fields(Request *request, json_t *body, bool is_async, Submission *submission) {
    EsqlakeError *error = &request->error;
    TRY_FAULT(check_fields(body, is_async, error));
    TRY_FAULT(is_async ? read_async_fields(request, body, submission) : FAULT_NONE);
    Presentation *presentation = &submission->presentation;
    presentation->columnar = json_is_true(member(body, "columnar"));
    if (presentation->columnar && !presentation_is_json(presentation)) {
        return REFUSE(error, FAULT_BAD_REQUEST, "[columnar] is only for JSON, not for [%s]",
                      presentation->format->name);
    }
    TRY_FAULT(job_create(request->http->server, PROTOCOL_HTTP,
                         json_string_value(member(body, "query")),
                         is_async ? -1 : request->client->socket, &submission->job, error));
    bool allows_partial = false;
    TRY_FAULT(request_flag(request, "allow_partial_results", &allows_partial));
    // The server's own pragma counts only for JSON: elsewhere a trailer may be the only sign.
    if (request_argument(request, "allow_partial_results") || !presentation_is_json(presentation)) {
        TRY_FAULT(job_set_pragma(submission->job, "allow_partial_results",
                                 allows_partial ? "true" : "false", error));
    }
    return configure(submission->job, body, error);
}

static Fault parse_body(Request *request, bool is_async, Submission *submission) {
    Str text = buffer_str(&request->body);
    str_take_prefix(&text, STR("\uFEFF"));
    json_error_t problem;
    json_t *body;
    if (json_parse(text, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &body, &problem)) {
        return REFUSE_NO_MEMORY(&request->error);
    }
    if (!body) {
        return REFUSE(&request->error, FAULT_BAD_REQUEST,
                      "the body is not valid JSON at line %d, column %d: %s", problem.line,
                      problem.column, problem.text);
    }
    Fault fault = read_fields(request, body, is_async, submission);
    json_decref(body);
    return fault;
}

Fault submission_read(Request *request, bool is_async, Submission *submission) {
    *submission = (Submission){0};
    TRY_FAULT(presentation_read(request, &submission->presentation));
    TRY_FAULT(request_decode_body(request));
    size_t parsed_bytes = request->body.length * PARSED_BYTES_PER_BYTE;
    if (!budget_charge(request->http->budget, parsed_bytes)) {
        return REFUSE(&request->error, FAULT_BUSY, "the server is busy with large requests");
    }
    Fault fault = parse_body(request, is_async, submission);
    budget_refund(request->http->budget, parsed_bytes);
    buffer_free(&request->body);
    if (fault && submission->job) {
        fault = job_end(submission->job, fault, &request->error);
        submission->job = NULL;
    }
    return fault;
}
