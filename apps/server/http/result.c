#include "server/http/result.h"

#include <stdio.h>
#include <stdlib.h>

#include "server/http/outcomes.h"
#include "server/http/relay.h"
#include "server/http/report.h"
#include "server/http/submission.h"

enum {
    MOST_HELD_BYTES = 4 << 20,
    MOST_HELD_BYTES_WITHOUT_CHUNKS = 64 << 20,
    // A reply up to this size goes out with its headers, in one write.
    BLOCK_BYTES = 64 << 10,
};

typedef struct {
    Http *http;
    Client *client;
    ResultSource source;
    Relay relay;
    Response *response;
    char id[ID_LENGTH + 1];
    size_t warnings_sent;
    bool concluded; // what follows the rows has been added
    bool broken;
} Delivery;

static void free_delivery(void *state) {
    Delivery *delivery = state;
    relay_close(&delivery->relay);
    json_decref(delivery->source.report);
    if (delivery->source.release) {
        delivery->source.release(delivery->source.stored);
    }
    free(delivery);
}

// The query has ended well. Completes the report, and the JSON that holds it.
static Status append_report(Delivery *delivery) {
    json_t **report = &delivery->source.report;
    TRY_ALLOC(*report = *report ? *report : report_of(delivery->relay.job));
    if (!presentation_is_json(&delivery->relay.presentation)) {
        return STATUS_OK;
    }
    char *members;
    TRY_ALLOC(members = json_to_text(*report));
    members[0] = ',';
    Status status = relay_append(&delivery->relay, str_from(members));
    free(members);
    return status ? status : relay_append(&delivery->relay, STR("\n"));
}

// For a client that overlooks a broken transfer, the body itself is made invalid.
static Status append_breaker(Relay *relay) {
    TRY(relay_append(relay, relay->presentation.format->breaker));
    size_t start = relay->held.length;
    TRY(relay_append(relay, (Str){relay->error.message, strcspn(relay->error.message, "\n")}));
    for (char *at = relay->held.data + start; at < relay->held.data + relay->held.length; at++) {
        *at = *at == '"' ? '\'' : *at;
    }
    return relay_append(relay, STR("\n"));
}

static bool add_report_fields(Response *response, const json_t *report, size_t first_warning,
                              bool trailing) {
    return response_add_warnings(response, report, first_warning, trailing) &&
           (!json_is_true(json_object_get(report, "is_partial")) ||
            (trailing ? MHD_add_response_footer
                      : MHD_add_response_header)(response, "X-Esqlake-Is-Partial", "true"));
}

static void conclude_stream(Delivery *delivery) {
    Relay *relay = &delivery->relay;
    delivery->concluded = true;
    if (!relay->fault &&
        (append_report(delivery) || !add_report_fields(delivery->response, delivery->source.report,
                                                       delivery->warnings_sent, true))) {
        relay->fault = REFUSE_NO_MEMORY(&relay->error);
    }
    outcomes_record(delivery->http->outcomes, delivery->id, relay->fault,
                    relay->fault ? fault_to_json(relay->fault, &relay->error)
                                 : json_deep_copy(delivery->source.report));
    delivery->broken = relay->fault;
    if (delivery->broken && append_breaker(relay)) {
        buffer_free(&relay->held);
    }
}

static ssize_t read_body(void *state, UNUSED uint64_t position, char *bytes, size_t capacity) {
    Delivery *delivery = state;
    client_stop_clock(delivery->client);
    size_t size = relay_read(&delivery->relay, bytes, capacity);
    if (!size && !delivery->concluded) {
        conclude_stream(delivery);
        size = relay_read(&delivery->relay, bytes, capacity);
    }
    client_start_clock(delivery->client);
    delivery->http->server->metrics.bytes_sent[PROTOCOL_HTTP] += size;
    if (size) {
        return (ssize_t)size;
    }
    // On an error the connection is closed without the last chunk.
    return delivery->broken ? MHD_CONTENT_READER_END_WITH_ERROR : MHD_CONTENT_READER_END_OF_STREAM;
}

Response *response_with_async_headers(Response *response, const json_t *report) {
    const char *id = json_string_value(json_object_get(report, "id"));
    const json_t *is_running = json_object_get(report, "is_running");
    response = id ? response_with_header(response, "X-Elasticsearch-Async-Id", id) : response;
    return is_running ? response_with_header(response, "X-Elasticsearch-Async-Is-Running",
                                             json_is_true(is_running) ? "?1" : "?0")
                      : response;
}

// Takes over the report.
static Fault send_with_report(Request *request, Response *response, json_t *report) {
    if (response && !(report && add_report_fields(response, report, 0, false))) {
        MHD_destroy_response(response);
        response = NULL;
    }
    response = response_with_async_headers(response, report);
    json_decref(report);
    return reply_send(request, MHD_HTTP_OK, response);
}

// The response takes over the delivery.
static Response *respond_from(Delivery *delivery, uint64_t size) {
    const char *type = delivery->relay.presentation.format->media_type;
    delivery->response =
        MHD_create_response_from_callback(size, BLOCK_BYTES, read_body, delivery, free_delivery);
    if (!delivery->response) {
        free_delivery(delivery);
        return NULL;
    }
    return response_with_header(delivery->response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
}

static Fault send_held(Request *request, Delivery *delivery) {
    delivery->concluded = true;
    json_t *report = append_report(delivery) ? NULL : json_incref(delivery->source.report);
    Str body = buffer_str(&delivery->relay.held);
    if (body.length > BLOCK_BYTES) {
        return send_with_report(request, respond_from(delivery, body.length), report);
    }
    request->http->server->metrics.bytes_sent[PROTOCOL_HTTP] += body.length;
    Response *response = response_of_bytes(body, delivery->relay.presentation.format->media_type);
    // The client need not wait while the query's memory is freed.
    request->leftover = (Leftover){free_delivery, delivery};
    return send_with_report(request, response, report);
}

static Fault send_stream(Request *request, Delivery *delivery) {
    Fault fault = make_id(delivery->id, &request->error);
    if (fault) {
        free_delivery(delivery);
        return fault;
    }
    json_t *stored = delivery->source.report;
    json_t *report = stored ? json_incref(stored) : report_so_far(delivery->relay.job);
    delivery->warnings_sent = json_array_size(json_object_get(report, "warnings"));
    char path[sizeof OUTCOME_PATH + ID_LENGTH];
    (void)snprintf(path, sizeof path, OUTCOME_PATH "%s", delivery->id);
    Response *response = respond_from(delivery, MHD_SIZE_UNKNOWN);
    response = response_with_header(response, "X-Esqlake-Outcome", path);
    response =
        response_with_header(response, MHD_HTTP_HEADER_TRAILER, "Warning, X-Esqlake-Is-Partial");
    return send_with_report(request, response, report);
}

Fault result_send(Request *request, ResultSource source) {
    Delivery *delivery = malloc(sizeof *delivery);
    if (!delivery) {
        job_free(source.job);
        json_decref(source.report);
        if (source.release) {
            source.release(source.stored);
        }
        return REFUSE_NO_MEMORY(&request->error);
    }
    bool chunks = request->takes_chunks;
    *delivery =
        (Delivery){.http = request->http,
                   .client = request->client,
                   .source = source,
                   .relay = {.job = source.job,
                             .presentation = source.presentation,
                             .held = {.budget = request->http->budget},
                             .most_held = chunks ? MOST_HELD_BYTES : MOST_HELD_BYTES_WITHOUT_CHUNKS,
                             .may_stream = chunks}};
    bool streams = false;
    Fault fault = relay_start(&delivery->relay, &streams, &request->error);
    if (fault) {
        free_delivery(delivery);
        return fault;
    }
    return streams ? send_stream(request, delivery) : send_held(request, delivery);
}

Fault handle_query(Request *request) {
    Submission submission;
    TRY_FAULT(submission_read(request, false, &submission));
    Fault fault = job_admit(submission.job, &request->error);
    if (fault) {
        return job_end(submission.job, fault, &request->error);
    }
    return result_send(
        request, (ResultSource){.job = submission.job, .presentation = submission.presentation});
}
