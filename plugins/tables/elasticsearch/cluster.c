#include "tables/elasticsearch/cluster.h"

#include <stdlib.h>
#include <strings.h>
#include <time.h>

#include "base/base64.h"
#include "base/number.h"

enum { HTTP_BUSY = 429, FIRST_PAUSE_MILLIS = 250, LONGEST_PAUSE_MILLIS = 8000 };

static const char *const credential_options[] = {CREDENTIAL_OPTIONS, NULL};

// ---- Address and credentials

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

// ---- Calls

Status line_open(const Cluster *cluster, Arena *arena, Line *line, Error *error) {
    *line = (Line){.cluster = cluster, .context = cluster->context};
    return http_client_open(line->context, &cluster->options, arena, &line->client, error);
}

typedef struct {
    Context own;
    Context *query;
} Apart;

static void report_traffic(void *state) {
    Apart *apart = state;
    context_count(apart->query, COUNTER_REQUESTS, apart->own.counters[COUNTER_REQUESTS]);
    context_count(apart->query, COUNTER_BYTES_READ, apart->own.counters[COUNTER_BYTES_READ]);
}

Status line_open_apart(const Cluster *cluster, Arena *arena, Line *line, Error *error) {
    Apart *apart;
    TRY_ALLOC(apart = ARENA_NEW(arena, Apart));
    apart->query = cluster->context;
    apart->own.budget = cluster->context->budget;
    apart->own.threads = cluster->context->threads;
    TRY(arena_defer(arena, report_traffic, apart));
    *line = (Line){.cluster = cluster, .context = &apart->own};
    return http_client_open(line->context, &cluster->options, arena, &line->client, error);
}

Status line_start(const Line *line, const char *method, const char *path, Str body, HttpCall **call,
                  Error *error) {
    // Without the last, libcurl would wait for leave to send a long body.
    const char *headers[] = {"Accept: application/json", "Content-Type: application/json",
                             "Expect:"};
    Buffer url = {.budget = line->context->budget};
    Status status = buffer_printf(&url, "%s%s%c", line->cluster->url, path, '\0');
    HttpRequest request = {.method = method,
                           .url = url.data,
                           .headers = {headers, body.data ? COUNT_OF(headers) : 1},
                           .credentials = line->cluster->credentials,
                           .body = body,
                           .keeps_redirects = true,
                           .is_bulky = body.length};
    status = status ? status : http_start(line->client, &request, call, error);
    buffer_free(&url);
    return status;
}

static Status await_reply(HttpCall *call, HttpResponse *response, Error *error) {
    return error_prefix(error, http_wait(call, response, error), "the cluster cannot be reached");
}

Status line_finish(HttpCall *call, Arena *arena, json_t **reply, Error *error) {
    HttpResponse response;
    Status status = await_reply(call, &response, error);
    if (!status) {
        status = http_succeeded(&response) ? json_parse_object(response.body, arena, reply, error)
                                           : reply_fail(&response, arena->budget, error);
    }
    http_release(call);
    return status;
}

// ---- Replies

static Status describe_failure(int code, const json_t *reply, Error *error) {
    const json_t *problem = json_object_get(reply, "error");
    const json_t *cause = json_array_get(json_object_get(problem, "root_cause"), 0);
    cause = cause ? cause : problem;
    Str type = json_str_at(cause, "type");
    if (str_is(type, "index_not_found_exception")) {
        return FAIL(error, STATUS_BAD_QUERY, "unknown index [%.*s]",
                    STR_ARGS(json_str_at(cause, "index")));
    }
    error_set(error, "the cluster answered HTTP %d", code);
    // Its reasons for refusing a login may quote it.
    if (code == 401) {
        error_append(error, ": it needs a valid [username] and [password], [api_key] or "
                            "[bearer_token]");
    } else if (type.length) {
        error_append(error, ", %.*s: %.*s", STR_ARGS(type), STR_ARGS(json_str_at(cause, "reason")));
    }
    if (str_is(type, "index_closed_exception")) {
        error_append(error, " [%.*s]", STR_ARGS(json_str_at(cause, "index")));
    }
    return STATUS_IO;
}

Status reply_fail(const HttpResponse *response, Budget *budget, Error *error) {
    Arena arena = {.budget = budget};
    json_t *reply;
    bool is_json = !json_parse_object(response->body, &arena, &reply, error);
    Status status = describe_failure(response->status, is_json ? reply : NULL, error);
    arena_free(&arena);
    return status;
}

Status reply_check_shards(const json_t *reply, bool *is_busy, Error *error) {
    const json_t *shards = json_object_get(reply, "_shards");
    int64_t total = json_integer_at(shards, "total", -1);
    int64_t lost =
        MAX(json_integer_at(shards, "failed", 0), total - json_integer_at(shards, "successful", 0));
    if (total < 0) {
        return FAIL(error, STATUS_IO, "the cluster's reply does not say how its shards fared");
    }
    if (json_is_true(json_object_get(reply, "timed_out"))) {
        return FAIL(error, STATUS_IO, "a search timed out in the cluster, so rows are missing");
    }
    if (lost <= 0) {
        return STATUS_OK;
    }
    const json_t *failure = json_array_get(json_object_get(shards, "failures"), 0);
    const json_t *reason = json_object_get(failure, "reason");
    Str type = json_str_at(reason, "type");
    *is_busy = str_ends_with(type, STR("rejected_execution_exception")) ||
               str_is(type, "circuit_breaking_exception");
    return FAIL(error, STATUS_IO, "%" PRId64 " of %" PRId64 " shards failed%s%.*s%s%.*s", lost,
                total, reason ? ", " : "", STR_ARGS(type), reason ? ": " : "",
                STR_ARGS(json_str_at(reason, "reason")));
}

// The clock's low digits scatter the pause, so that slices which failed together return apart.
static Status pause_after(const Line *line, int64_t attempt) {
    int64_t millis = MIN((int64_t)FIRST_PAUSE_MILLIS << attempt, LONGEST_PAUSE_MILLIS);
    millis = millis / 2 + (int64_t)(monotonic_nanos() / 1000) % (millis / 2);
    for (; millis > 0; millis -= TICK_MILLIS) {
        TRY(context_check(line->context));
        nanosleep(&(struct timespec){.tv_nsec = TICK_MILLIS * 1000000L}, NULL);
    }
    return STATUS_OK;
}

Status line_search(const Line *line, const char *path, Str body, ReplyTaker take, void *state,
                   Error *error) {
    for (int64_t attempt = 0;; attempt++) {
        HttpCall *call;
        HttpResponse response;
        bool is_busy = false;
        TRY(line_start(line, "POST", path, body, &call, error));
        Status status = await_reply(call, &response, error);
        if (!status) {
            is_busy = response.status == HTTP_BUSY;
            status = http_succeeded(&response)
                         ? take(state, &call, response.body, &is_busy, error)
                         : reply_fail(&response, line->context->budget, error);
        }
        http_release(call);
        if (!is_busy || attempt == line->cluster->max_retries) {
            return status;
        }
        TRY(pause_after(line, attempt));
    }
}

// ---- JSON

static void release_json(void *value) {
    json_decref(value);
}

Status json_keep(Arena *arena, json_t *value, json_t **kept) {
    TRY_ALLOC(*kept = value);
    return arena_defer(arena, release_json, value);
}

Status json_spell(const json_t *value, Arena *arena, Str *text) {
    char *spelt;
    TRY_ALLOC(spelt = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY));
    Status status = arena_copy_str(arena, str_from(spelt), text);
    free(spelt);
    return status;
}

json_t *json_at(const json_t *object, const char *const *keys) {
    json_t *member = json_object_get(object, *keys);
    return keys[1] ? json_at(member, keys + 1) : member;
}
