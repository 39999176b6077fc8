#include "server/http/about.h"

#include <stdlib.h>

#include "server/http/reply.h"
#include "server/job.h"

Fault handle_info(Request *request) {
    json_t *version = json_pack("{ss ss ss ss sb ss ss}", "number", ELASTICSEARCH_VERSION,
                                "esqlake", esqlake_version(), "build_flavor", "default",
                                "build_type", "esqlake", "build_snapshot", false,
                                "minimum_wire_compatibility_version", ELASTICSEARCH_VERSION,
                                "minimum_index_compatibility_version", ELASTICSEARCH_VERSION);
    json_t *info =
        json_pack("{ss ss ss so ss}", "name", "esqlake", "cluster_name", "esqlake", "cluster_uuid",
                  "_na_", "version", version, "tagline", "ES|QL over data where it lies");
    return reply_send(request, MHD_HTTP_OK, response_of_json(info));
}

Fault handle_health(Request *request) {
    bool draining = admission_is_closed(request->http->server->admission);
    return reply_send(request, draining ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_OK,
                      response_of_json(json_pack("{ss}", "status", draining ? "red" : "green")));
}

Fault handle_metrics(Request *request) {
    Buffer text = {.budget = request->http->budget};
    Response *response =
        metrics_append(&request->http->server->metrics, &text)
            ? NULL
            : response_of_bytes(buffer_str(&text), "text/plain; version=0.0.4; charset=utf-8");
    buffer_free(&text);
    return reply_send(request, MHD_HTTP_OK, response);
}

static json_t *datasets_of(Str lines) {
    json_t *datasets = json_array();
    for (Str name; str_split(&lines, '\n', &name);) {
        if (name.length &&
            json_array_append_new(datasets, json_pack("{so}", "name", json_of_text(name)))) {
            json_decref(datasets);
            return NULL;
        }
    }
    return json_pack("{so}", "datasets", datasets);
}

Fault handle_datasets(Request *request) {
    EsqlakeEngine *engine = request->http->server->engine;
    EsqlakeError *error = &request->error;
    char *names;
    TRY_FAULT(fault_of(esqlake_list_names(engine, ESQLAKE_NAMES_OF_SOURCES, &names, error), error));
    Response *response = response_of_json(datasets_of(str_from(names)));
    free(names);
    return reply_send(request, MHD_HTTP_OK, response);
}
