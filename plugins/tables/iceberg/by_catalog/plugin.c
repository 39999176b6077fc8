// Tables that a REST catalog names: iceberg://namespace.table, with the option `catalog`.
#include <stdlib.h>

#include "common/http/client.h"
#include "tables/iceberg/source.h"

#define SCHEME "iceberg://"

enum { HTTP_NOT_FOUND = 404 };

// What a catalog calls the options of the stores. A user may give them too, and then has the say.
static const struct {
    const char *scheme;
    const char *property;
    const char *option;
} storage_properties[] = {
    {"s3", "s3.access-key-id", "access_key"},    {"s3", "s3.secret-access-key", "secret_key"},
    {"s3", "s3.session-token", "session_token"}, {"s3", "s3.endpoint", "endpoint"},
    {"s3", "client.region", "region"},           {"s3", "s3.region", "region"},
    {"gs", "gcs.oauth2.token", "access_token"},
};

typedef struct {
    Table *table;
    Arena *arena;
    const Options *options;
    HttpClient *client;
    Str url; // with no slash at its end
    const char *token;
    const json_t *defaults;
    const json_t *overrides;
    Error *error;
} Catalog;

static Str without_last_slash(Str url) {
    return str_slice(url, 0, url.length - str_ends_with(url, STR("/")));
}

static const char *setting(const Catalog *catalog, const char *key) {
    const char *value = json_text_at(catalog->overrides, key);
    return value ? value : json_text_at(catalog->defaults, key);
}

// ---- Requests

// The OAuth2 flow for client credentials, which are "id:secret" or a bare secret.
static Status sign_in(Catalog *catalog, const char *credential) {
    Arena *arena = catalog->arena;
    const char *colon = strchr(credential, ':');
    const char *scope = options_get(catalog->options, "scope");
    const char *form = "", *id = NULL;
    if (colon) {
        TRY_ALLOC(id = arena_c_string(arena, (Str){credential, (size_t)(colon - credential)}));
    }
    TRY(url_add_parameter(&form, "grant_type", "client_credentials", arena));
    TRY(url_add_parameter(&form, "client_id", id, arena));
    TRY(url_add_parameter(&form, "client_secret", colon ? colon + 1 : credential, arena));
    TRY(url_add_parameter(&form, "scope", scope ? scope : "catalog", arena));
    HttpRequest request = {.method = "POST",
                           .url = options_get(catalog->options, "oauth2_server_uri"),
                           .body = str_from(form)};
    if (!request.url) {
        TRY_ALLOC(request.url =
                      arena_printf(arena, "%.*s/v1/oauth/tokens", STR_ARGS(catalog->url)));
    }
    HttpResponse response;
    json_t *reply;
    TRY(http_fetch(catalog->client, &request, arena, &response, catalog->error));
    TRY(http_json(&response, arena, &reply, catalog->error));
    catalog->token = json_text_at(reply, "access_token");
    return catalog->token ? STATUS_OK
                          : FAIL(catalog->error, STATUS_IO, "the reply has no access token");
}

// `path` is NULL if memory ran out.
static Status get(const Catalog *catalog, const char *path, HttpResponse *response) {
    Arena *arena = catalog->arena;
    HttpRequest request = {0};
    TRY_ALLOC(request.url =
                  path ? arena_printf(arena, "%.*s/v1/%s", STR_ARGS(catalog->url), path) : NULL);
    TRY(HTTP_ADD(arena, &request.headers, "X-Iceberg-Access-Delegation: vended-credentials"));
    if (catalog->token) {
        TRY(HTTP_ADD(arena, &request.credentials, "Authorization: Bearer %s", catalog->token));
    }
    return http_fetch(catalog->client, &request, arena, response, catalog->error);
}

static Status configure(Catalog *catalog) {
    const char *query = "";
    TRY(url_add_parameter(&query, "warehouse", options_get(catalog->options, "warehouse"),
                          catalog->arena));
    HttpResponse response;
    json_t *reply;
    TRY(get(catalog, arena_printf(catalog->arena, "config%s%s", *query ? "?" : "", query),
            &response));
    TRY(http_json(&response, catalog->arena, &reply, catalog->error));
    catalog->defaults = json_object_get(reply, "defaults");
    catalog->overrides = json_object_get(reply, "overrides");
    return STATUS_OK;
}

// The levels of a name are parted by slashes if it has any, else by dots.
static Status table_path(const Catalog *catalog, Str name, const char **path) {
    Arena *arena = catalog->arena;
    char separator = memchr(name.data, '/', name.length) ? '/' : '.';
    const char *last = memrchr(name.data, separator, name.length);
    if (!last) {
        return FAIL(catalog->error, STATUS_BAD_QUERY, "name a table as " SCHEME "namespace.table");
    }
    const char *prefix = setting(catalog, "prefix");
    const char *joiner = setting(catalog, "namespace-separator");
    bool has_prefix = prefix && *prefix;
    TRY_ALLOC(*path = arena_printf(arena, "%s%snamespaces", has_prefix ? prefix : "",
                                   has_prefix ? "/" : ""));
    Str levels = {name.data, (size_t)(last - name.data)};
    const char *before = "/", *encoded;
    for (Str level; str_split(&levels, separator, &level); before = joiner ? joiner : "%1F") {
        TRY_ALLOC(encoded = url_encode(level, arena));
        TRY_ALLOC(*path = arena_printf(arena, "%s%s%s", *path, before, encoded));
    }
    TRY_ALLOC(encoded = url_encode(str_from(last + 1), arena));
    TRY_ALLOC(*path = arena_printf(arena, "%s/tables/%s", *path, encoded));
    return STATUS_OK;
}

// ---- Access to the files

static Status add_properties(const Catalog *catalog, const json_t *properties, Str where,
                             Options *options) {
    // A session token goes with its own key only.
    bool has_own_key = options_get(catalog->options, "access_key");
    for (size_t i = 0; i < COUNT_OF(storage_properties); i++) {
        Option option = {storage_properties[i].option,
                         json_text_at(properties, storage_properties[i].property)};
        if (option.value && str_starts_with(where, str_from(storage_properties[i].scheme)) &&
            !(has_own_key && strcmp(option.key, "session_token") == 0)) {
            TRY(LIST_PUSH(catalog->arena, options, option));
        }
    }
    return STATUS_OK;
}

// Later options override earlier ones. The catalog's token is no store's business.
static Status add_grant(const Catalog *catalog, const json_t *reply, const json_t *credential) {
    Grant grant = {.prefix = json_str_at(credential, "prefix")};
    Str where =
        credential ? grant.prefix : json_str_at(json_object_get(reply, "metadata"), "location");
    const json_t *layers[] = {catalog->defaults, catalog->overrides,
                              json_object_get(reply, "config"),
                              json_object_get(credential, "config")};
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        TRY(add_properties(catalog, layers[i], where, &grant.options));
    }
    for (size_t i = 0; i < catalog->options->count; i++) {
        Option option = catalog->options->items[i];
        TRY(strcmp(option.key, "token") ? LIST_PUSH(catalog->arena, &grant.options, option)
                                        : STATUS_OK);
    }
    return LIST_PUSH(catalog->arena, &catalog->table->storage.grants, grant);
}

static Status refuse_what_needs_the_server(const Catalog *catalog, const json_t *reply) {
    const json_t *config = json_object_get(reply, "config");
    if (str_is(json_str_at(config, "scan-planning-mode"), "server")) {
        return FAIL(catalog->error, STATUS_BAD_DATA,
                    "the catalog demands server-side scan planning, which is not supported");
    }
    if (str_is(json_str_at(config, "s3.remote-signing-enabled"), "true") &&
        !options_get(catalog->options, "access_key") &&
        !json_object_get(config, "s3.access-key-id") &&
        !json_array_size(json_object_get(reply, "storage-credentials"))) {
        return FAIL(catalog->error, STATUS_BAD_DATA,
                    "the catalog demands remote signing, which is not supported; give [access_key] "
                    "and [secret_key]");
    }
    return STATUS_OK;
}

// ---- The table

static Status load_table(Catalog *catalog, Str name) {
    const char *path;
    HttpResponse response;
    json_t *reply;
    TRY(table_path(catalog, name, &path));
    TRY(get(catalog, path, &response));
    if (response.status == HTTP_NOT_FOUND) {
        return FAIL(catalog->error, STATUS_BAD_QUERY, "the catalog has no such table");
    }
    TRY(http_json(&response, catalog->arena, &reply, catalog->error));
    TRY(refuse_what_needs_the_server(catalog, reply));
    const json_t *credentials = json_object_get(reply, "storage-credentials");
    TRY(add_grant(catalog, reply, NULL));
    for (size_t i = 0; i < json_array_size(credentials); i++) {
        TRY(add_grant(catalog, reply, json_array_get(credentials, i)));
    }
    catalog->table->metadata = json_object_get(reply, "metadata");
    return table_interpret(catalog->table, catalog->error);
}

static Status find_table(Table *table, const char *location, Error *error) {
    const Options *options = &table->storage.config->options;
    const char *url = options_get(options, "catalog");
    const char *credential = options_get(options, "credential");
    if (!url) {
        return FAIL(error, STATUS_BAD_QUERY, "the option [catalog] must give the catalog's URL");
    }
    Catalog catalog = {.table = table,
                       .arena = &table->arena,
                       .options = options,
                       .url = without_last_slash(str_from(url)),
                       .token = options_get(options, "token"),
                       .error = error};
    TRY(http_client_open(table->context, options, &table->arena, &catalog.client, error));
    if (credential && !catalog.token) {
        TRY(error_prefix(error, sign_in(&catalog, credential), "signing in to the catalog"));
    }
    TRY(error_prefix(error, configure(&catalog), "the catalog's configuration"));
    return load_table(&catalog, str_from(location + strlen(SCHEME)));
}

static Status open_table(const SourceConfig *config, const char *location, Source **source,
                         Error *error) {
    return source_open(config, location, find_table, source, error);
}

static const SourceFactory by_catalog = {
    .schemes = (const char *const[]){"iceberg", NULL},
    .options = (const char *const[]){TABLE_OPTIONS,
                                     HTTP_OPTIONS,
                                     "catalog",
                                     "warehouse",
                                     "token",
                                     "credential",
                                     "scope",
                                     "oauth2_server_uri",
                                     "access_key",
                                     "secret_key",
                                     "session_token",
                                     "endpoint",
                                     "region",
                                     "addressing_style",
                                     "credentials",
                                     "access_token",
                                     "connection_string",
                                     "account",
                                     "key",
                                     "sas_token",
                                     "auth",
                                     NULL},
    .harmless_options = (const char *const[]){TABLE_OPTIONS, NULL},
    .open = open_table,
};

ESQLAKE_PLUGIN = {.abi = ESQLAKE_PLUGIN_ABI,
                  .sources = (const SourceFactory *const[]){&by_catalog, NULL}};
