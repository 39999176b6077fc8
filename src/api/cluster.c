#include "api/cluster.h"

#include <stdlib.h>

#include "api/failure.h"
#include "api/query.h"
#include "base/text_file.h"
#include "dist/node.h"

enum { MAX_NODES = 4096 };

typedef LIST(const char *) Names;

static Status set_nodes(Names *names, Arena *arena, ClusterSetup *setup, Error *error) {
    if (!names->count || names->count > MAX_NODES) {
        return FAIL(error, STATUS_BAD_QUERY, "a cluster has 1 to %d nodes", MAX_NODES);
    }
    setup->node_count = names->count;
    TRY(LIST_PUSH(arena, names, NULL));
    setup->cluster.nodes = names->items;
    return STATUS_OK;
}

static bool is_address(Str url) {
    Str scheme = str_starts_with(url, STR("grpc://")) ? STR("grpc://") : STR("grpc+tls://");
    if (!str_starts_with(url, scheme)) {
        return false;
    }
    Str rest = str_slice(url, scheme.length, url.length);
    return memchr(rest.data, ':', rest.length) && !memchr(rest.data, '@', rest.length) &&
           !memchr(rest.data, '?', rest.length);
}

static Status find_token(Options *options, Arena *arena, Error *error) {
    const char *path = options_get(options, "token_file");
    const char *token = secure_getenv("ESQLAKE_TOKEN");
    Str text = token ? str_trim(str_from(token)) : STR_EMPTY;
    Status status = path ? text_file_read_trimmed(path, arena, &text, error) : STATUS_OK;
    TRY(status == STATUS_IO ? error_prefix(error, STATUS_BAD_QUERY, "cannot read [%s]", path)
                            : status);
    if (!text.length || options_get(options, "token")) {
        return STATUS_OK;
    }
    TRY_ALLOC(token = arena_c_string(arena, text));
    return LIST_PUSH(arena, options, (Option){"token", token});
}

Status cluster_from_config(const EsqlakeConfig *config, Arena *arena, ClusterSetup *setup,
                           Error *error) {
    static const char *const known[] = {"token", "token_file", "ca_file", NULL};
    if (!config->nodes) {
        return STATUS_OK;
    }
    Names names = {0};
    Str rest = str_from(config->nodes);
    for (Str url; str_split(&rest, ',', &url);) {
        const char *name;
        if (!is_address(str_trim(url))) {
            return FAIL(error, STATUS_BAD_QUERY,
                        "node %zu is not like grpc://host:port or grpc+tls://host:port",
                        names.count + 1);
        }
        TRY_ALLOC(name = arena_c_string(arena, str_trim(url)));
        TRY(LIST_PUSH(arena, &names, name));
    }
    TRY(settings_parse(config->node_options, arena, &setup->options, error));
    TRY(options_check_known(&setup->options, (const char *const *const[]){known}, 1, error));
    TRY(find_token(&setup->options, arena, error));
    return set_nodes(&names, arena, setup, error);
}

static Status use_cluster(EsqlakeQuery *query, const EsqlakeCluster *cluster, Error *error) {
    if (query->has_run || !cluster->run || !cluster->nodes) {
        return FAIL(error, STATUS_BAD_QUERY, "a query takes a cluster with nodes, before it runs");
    }
    Names names = {0};
    for (const char *const *node = cluster->nodes; *node; node++) {
        const char *name;
        TRY_ALLOC(name = arena_c_string(&query->arena, str_from(*node)));
        TRY(LIST_PUSH(&query->arena, &names, name));
    }
    ClusterSetup *setup;
    TRY_ALLOC(setup = ARENA_NEW(&query->arena, ClusterSetup));
    setup->cluster = *cluster;
    TRY(set_nodes(&names, &query->arena, setup, error));
    query->cluster = setup;
    return STATUS_OK;
}

EsqlakeStatus esqlake_query_distribute(EsqlakeQuery *query, const EsqlakeCluster *cluster,
                                       EsqlakeError *error) {
    Error cause = {0};
    return failure_report_usage(use_cluster(query, cluster, &cause), &cause, NULL, error);
}

EsqlakeStatus esqlake_query_run_fragment(EsqlakeQuery *query, EsqlakeBytes fragment,
                                         const EsqlakeBytes *inputs, size_t input_count,
                                         const EsqlakeReply *reply, EsqlakeError *error) {
    Error cause = {0};
    Status status = query_start(query, &cause);
    if (status) {
        return failure_report_usage(status, &cause, NULL, error);
    }
    NodeRequest request = {.context = &query->context,
                           .registry = query->engine->registry,
                           .catalog = query->engine->catalog,
                           .arena = &query->arena,
                           .fragment = fragment,
                           .inputs = inputs,
                           .input_count = input_count,
                           .reply = reply};
    return failure_report(node_run(&request, &cause), &cause, &query->context, error);
}
