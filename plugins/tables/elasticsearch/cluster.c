#include "tables/elasticsearch/cluster.h"

#include <stdlib.h>
#include <strings.h>

#include "base/base64.h"
#include "base/number.h"

static const char *const credential_options[] = {CREDENTIAL_OPTIONS, NULL};

static Status authorize(Cluster *cluster, const char *scheme, const char *secret, bool encodes,
                        Arena *arena) {
    TRY_ALLOC(secret);
    if (encodes) {
        char *encoded;
        TRY_ALLOC(encoded = arena_zeroed(arena, base64_encoded_length(strlen(secret)) + 1));
        base64_encode(str_from(secret), encoded);
        secret = encoded;
    }
    return HTTP_ADD(arena, &cluster->credentials, "Authorization: %s %s", scheme, secret);
}

static Status read_credentials(Cluster *cluster, Arena *arena, Error *error) {
    const char *user = options_get(&cluster->options, "username");
    const char *password = options_get(&cluster->options, "password");
    const char *key = options_get(&cluster->options, "api_key");
    const char *token = options_get(&cluster->options, "bearer_token");
    if (!user != !password || !!user + !!key + !!token > 1) {
        return FAIL(error, STATUS_BAD_QUERY,
                    "give one of [username] with [password], [api_key] and [bearer_token]");
    }
    if (user) {
        return authorize(cluster, "Basic", arena_printf(arena, "%s:%s", user, password), true,
                         arena);
    }
    if (key) {
        return authorize(cluster, "ApiKey", key, strchr(key, ':'), arena);
    }
    return token ? authorize(cluster, "Bearer", token, false, arena) : STATUS_OK;
}

static const char *find_credential(const Options *options) {
    const char *const *name = credential_options;
    while (*name && !options_get(options, *name)) {
        name++;
    }
    return *name;
}

static Status add_environment(Options *options, bool with_credentials, Arena *arena) {
    static const Option variables[] = {{"ca_file", "ESQLAKE_ES_CA_FILE"},
                                       {"username", "ESQLAKE_ES_USERNAME"},
                                       {"password", "ESQLAKE_ES_PASSWORD"},
                                       {"api_key", "ESQLAKE_ES_API_KEY"},
                                       {"bearer_token", "ESQLAKE_ES_BEARER_TOKEN"}};
    for (size_t i = 0; i < (with_credentials ? COUNT_OF(variables) : 1); i++) {
        const char *value = secure_getenv(variables[i].value);
        if (value && *value) {
            TRY(LIST_PUSH(arena, options, (Option){variables[i].key, value}));
        }
    }
    return STATUS_OK;
}

// The environment's secrets are for this cluster alone, and a query has no say in whom they reach.
static Status gather_own_options(const SourceConfig *config, Arena *arena, Options *options,
                                 Error *error) {
    const char *given = find_credential(&config->options);
    if (given) {
        return FAIL(error, STATUS_BAD_QUERY,
                    "[%s] cannot be set by a query for the engine's cluster", given);
    }
    const Options *own = &config->cluster->options;
    bool lacks_password = options_get(own, "username") && !options_get(own, "password");
    TRY(add_environment(options, !find_credential(own) || lacks_password, arena));
    TRY(LIST_APPEND(arena, options, own));
    for (size_t i = 0; i < config->options.count; i++) {
        if (strcmp(config->options.items[i].key, "ca_file") != 0) {
            TRY(LIST_PUSH(arena, options, config->options.items[i]));
        }
    }
    return STATUS_OK;
}

// es+https://host:9200/prefix/names
static Status split_location(const char *location, Arena *arena, Str *url, Str *names,
                             Error *error) {
    Str authority = url_authority(location);
    const char *slash = strrchr(authority.data + authority.length, '/');
    if (!slash || !slash[1]) {
        return FAIL(error, STATUS_BAD_QUERY, "the address must end with the name of an index");
    }
    const char *start = strchr(location, '+') + 1;
    *url = (Str){start, (size_t)(slash - start)};
    return url_decode(str_from(slash + 1), arena, names);
}

Status cluster_locate(const SourceConfig *config, const char *location, Arena *arena,
                      Cluster *cluster, Str *names, Error *error) {
    *cluster = (Cluster){.context = config->context, .max_retries = 5};
    // An aggregation sends nothing until it is done.
    TRY(LIST_PUSH(arena, &cluster->options, (Option){"request_timeout", "120"}));
    Str url;
    if (config->cluster) {
        url = str_from(config->cluster->url);
        *names = str_from(location);
        TRY(gather_own_options(config, arena, &cluster->options, error));
    } else {
        TRY(split_location(location, arena, &url, names, error));
        TRY(LIST_APPEND(arena, &cluster->options, &config->options));
    }
    if (strncasecmp(url.data, "http://", 7) != 0 && strncasecmp(url.data, "https://", 8) != 0) {
        return FAIL(error, STATUS_BAD_QUERY, "a cluster's URL starts with http:// or https://");
    }
    while (str_ends_with(url, STR("/"))) {
        url.length--;
    }
    TRY_ALLOC(cluster->url = arena_c_string(arena, url));
    TRY(options_integer(&cluster->options, "max_retries", 0, 20, &cluster->max_retries, error));
    return read_credentials(cluster, arena, error);
}

Status cluster_identify(Cluster *cluster, const json_t *about, Error *error) {
    const json_t *version = json_object_get(about, "version");
    Str number = json_str_at(version, "number"), rest = number, piece;
    int64_t major, minor;
    if (!str_split(&rest, '.', &piece) || !parse_int64(piece, &major) ||
        !str_split(&rest, '.', &piece) || !parse_int64(piece, &minor)) {
        return FAIL(error, STATUS_IO, "the server is neither Elasticsearch nor OpenSearch");
    }
    cluster->is_opensearch = str_is(json_str_at(version, "distribution"), "opensearch");
    int64_t least_major = cluster->is_opensearch ? 2 : 7;
    int64_t least_minor = cluster->is_opensearch ? 4 : 12;
    if (major < least_major || (major == least_major && minor < least_minor)) {
        return FAIL(error, STATUS_IO,
                    "%s %.*s is too old: paging without loss needs Elasticsearch 7.12 or "
                    "OpenSearch 2.4",
                    cluster->is_opensearch ? "OpenSearch" : "Elasticsearch", STR_ARGS(number));
    }
    cluster->can_slice = cluster->is_opensearch || major > 7 || minor >= 15;
    return STATUS_OK;
}
