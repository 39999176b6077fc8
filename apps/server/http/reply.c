#include "server/http/reply.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/json_parse.h"
#include "base/json_text.h"

static const struct {
    unsigned status;
    const char *type;
} fault_forms[FAULT_COUNT] = {
    [FAULT_NONE] = {200, ""},
    [FAULT_BAD_REQUEST] = {400, "illegal_argument_exception"},
    [FAULT_SYNTAX] = {400, "parsing_exception"},
    [FAULT_BAD_QUERY] = {400, "verification_exception"},
    [FAULT_BAD_DATA] = {400, "bad_data_exception"},
    [FAULT_IO] = {500, "i_o_exception"},
    [FAULT_NO_MEMORY] = {429, "circuit_breaking_exception"},
    [FAULT_UNAUTHENTICATED] = {401, "security_exception"},
    [FAULT_DENIED] = {403, "security_exception"},
    [FAULT_NOT_FOUND] = {404, "resource_not_found_exception"},
    [FAULT_REQUEST_TOO_LARGE] = {413, "content_too_large_exception"},
    [FAULT_RESULT_TOO_LARGE] = {400, "result_too_large_exception"},
    [FAULT_BUSY] = {429, "es_rejected_execution_exception"},
    // Not 408 or 504, on which browsers and Elastic's clients would run the query again.
    [FAULT_TIMED_OUT] = {500, "timeout_exception"},
    [FAULT_CANCELLED] = {400, "task_cancelled_exception"},
    [FAULT_SHUTTING_DOWN] = {503, "node_closed_exception"},
};

unsigned fault_status(Fault fault) {
    return fault_forms[fault].status;
}

json_t *json_of_text(Str text) {
    json_t *json = json_stringn(text.data, text.length);
    if (json) {
        return json;
    }
    Buffer quoted = {.budget = budget_create(SIZE_MAX)};
    if (!quoted.budget || json_append_string(&quoted, text) ||
        json_parse(buffer_str(&quoted), JSON_DECODE_ANY, &json, NULL)) {
        json = NULL;
    }
    buffer_free(&quoted);
    budget_destroy(quoted.budget);
    return json;
}

char *json_to_text(const json_t *json) {
    return json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(15));
}

json_t *fault_to_json(Fault fault, const EsqlakeError *error) {
    Str excerpt = str_from(error->message);
    Str reason = excerpt;
    bool has_excerpt =
        error->line && strchr(error->message, '\n') && str_split(&excerpt, '\n', &reason);
    const char *type = fault_forms[fault].type;
    json_t *cause = json_pack("{ss so}", "type", type, "reason", json_of_text(reason));
    json_t *whole = json_pack("{s[o] ss so}", "root_cause", cause, "type", type, "reason",
                              json_of_text(reason));
    if (has_excerpt &&
        json_object_update_new(whole, json_pack("{si si so}", "line", error->line, "col",
                                                error->column, "excerpt", json_of_text(excerpt)))) {
        json_decref(whole);
        return NULL;
    }
    return json_pack("{so si}", "error", whole, "status", fault_status(fault));
}

Response *response_with_header(Response *response, const char *name, const char *value) {
    if (response && !MHD_add_response_header(response, name, value)) {
        MHD_destroy_response(response);
        return NULL;
    }
    return response;
}

Response *response_of_bytes(Str bytes, const char *type) {
    Response *response =
        MHD_create_response_from_buffer(bytes.length, (void *)bytes.data, MHD_RESPMEM_MUST_COPY);
    return response_with_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
}

Response *response_of_json(json_t *json) {
    char *text = json_to_text(json);
    Response *response = text ? response_of_bytes(str_from(text), JSON_TYPE) : NULL;
    free(text);
    json_decref(json);
    return response;
}

// Twenty of these stay within the 16 KB of headers that Node.js takes.
enum { MOST_WARNING_BYTES = 600 };

// Clients split the header at every double quote, escaped or not.
static void spell_warning(const char *text, char header[static MOST_WARNING_BYTES]) {
    char *to = stpcpy(header, "299 Elasticsearch-" ELASTICSEARCH_VERSION "-esqlake \"");
    for (; *text && to + sizeof "%00\"" <= header + MOST_WARNING_BYTES; text++) {
        if (*text < ' ' || *text > '~' || *text == '\\' || *text == '%') {
            to += snprintf(to, sizeof "%00", "%%%02X", (unsigned char)*text);
        } else {
            *to++ = *text == '"' ? '\'' : *text;
        }
    }
    stpcpy(to, "\"");
}

bool response_add_warnings(Response *response, const json_t *report, size_t first, bool trailing) {
    const json_t *warnings = json_object_get(report, "warnings");
    for (size_t i = first; i < json_array_size(warnings); i++) {
        char header[MOST_WARNING_BYTES];
        spell_warning(json_string_value(json_array_get(warnings, i)), header);
        if (!(trailing ? MHD_add_response_footer : MHD_add_response_header)(response, "Warning",
                                                                            header)) {
            return false;
        }
    }
    return true;
}

Fault reply_send(Request *request, unsigned status, Response *response) {
    // Elastic's clients refuse a reply without this.
    response = response_with_header(response, "X-Elastic-Product", "Elasticsearch");
    response = response_with_header(response, "X-Content-Type-Options", "nosniff");
    response = response_with_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    if (response) {
        request->replied = MHD_queue_response(request->connection, status, response);
        MHD_destroy_response(response);
    }
    return request->replied ? FAULT_NONE : REFUSE_NO_MEMORY(&request->error);
}

void reply_fault(Request *request, Fault fault) {
    unsigned status = request->allowed_method ? MHD_HTTP_METHOD_NOT_ALLOWED : fault_status(fault);
    json_t *json = fault_to_json(fault, &request->error);
    json_integer_set(json_object_get(json, "status"), status);
    Response *response = response_of_json(json);
    if (request->allowed_method) {
        response = response_with_header(response, MHD_HTTP_HEADER_ALLOW, request->allowed_method);
    }
    if (fault == FAULT_UNAUTHENTICATED) {
        response = response_with_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE,
                                        "Basic realm=\"esqlake\", Bearer, ApiKey");
    }
    if (fault == FAULT_BUSY) {
        response = response_with_header(response, MHD_HTTP_HEADER_RETRY_AFTER, "1");
    }
    reply_send(request, status, response);
}
