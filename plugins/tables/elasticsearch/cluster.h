// Where a cluster is, who we are to it, and what it can do.
#pragma once

#include <inttypes.h>

#include "common/http/client.h"
#include "esqlake/plugin.h"
#include "tables/elasticsearch/json.h"

#define CREDENTIAL_OPTIONS "username", "password", "api_key", "bearer_token"

typedef struct {
    Context *context;
    const char *url; // without a last slash
    HttpHeaders credentials;
    Options options;
    int64_t max_retries;

    // From cluster_identify().
    bool is_opensearch;
    bool can_slice;
} Cluster;

// For the config's own cluster, or else the one in the location. `*names` is what to read there.
MUST_USE Status cluster_locate(const SourceConfig *config, const char *location, Arena *arena,
                               Cluster *cluster, Str *names, Error *error);

// Takes the reply to `GET /`, and refuses a server that has no safe way to page.
MUST_USE Status cluster_identify(Cluster *cluster, const json_t *about, Error *error);
