#include "rest.h"

enum { HTTP_UNAUTHORIZED = 401, HTTP_NOT_FOUND = 404, HTTP_TOKEN_EXPIRED = 419 };

static Str without_last_slash(Str url) {
    return str_slice(url, 0, url.length - str_ends_with(url, STR("/")));
}

static const char *setting(const RestCatalog *catalog, const char *key) {
    const char *value = json_text_at(catalog->overrides, key);
    return value ? value : json_text_at(catalog->defaults, key);
}

// The OAuth2 flow for client credentials, which are "id:secret" or a bare secret.
static Status fetch_token(RestCatalog *catalog, const char *credential, Error *error) {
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
    TRY(http_fetch(catalog->client, &request, arena, &response, error));
    TRY(http_json(&response, arena, &reply, error));
    catalog->token = json_text_at(reply, "access_token");
    return catalog->token ? STATUS_OK : FAIL(error, STATUS_IO, "the reply has no access token");
}

static Status sign_in(RestCatalog *catalog, Error *error) {
    Status status = fetch_token(catalog, options_get(catalog->options, "credential"), error);
    return error_prefix(error, status, "signing in to the catalog");
}

// `path` is NULL if memory ran out.
static Status get(const RestCatalog *catalog, const char *path, Arena *arena,
                  HttpResponse *response, Error *error) {
    HttpRequest request = {0};
    TRY_ALLOC(request.url =
                  path ? arena_printf(arena, "%.*s/v1/%s", STR_ARGS(catalog->url), path) : NULL);
    TRY(HTTP_ADD(arena, &request.headers, "X-Iceberg-Access-Delegation: vended-credentials"));
    if (catalog->token) {
        TRY(HTTP_ADD(arena, &request.credentials, "Authorization: Bearer %s", catalog->token));
    }
    return http_fetch(catalog->client, &request, arena, response, error);
}

static Status configure(RestCatalog *catalog, Error *error) {
    const char *query = "";
    TRY(url_add_parameter(&query, "warehouse", options_get(catalog->options, "warehouse"),
                          catalog->arena));
    HttpResponse response;
    json_t *reply;
    TRY(get(catalog, arena_printf(catalog->arena, "config%s%s", *query ? "?" : "", query),
            catalog->arena, &response, error));
    TRY(http_json(&response, catalog->arena, &reply, error));
    catalog->defaults = json_object_get(reply, "defaults");
    catalog->overrides = json_object_get(reply, "overrides");
    return STATUS_OK;
}

// The levels of a name are parted by slashes if it has any, else by dots.
static Status table_path(const RestCatalog *catalog, Str name, const char **path, Error *error) {
    Arena *arena = catalog->arena;
    char separator = str_contains(name, '/') ? '/' : '.';
    const char *last = memrchr(name.data, separator, name.length);
    if (!last) {
        return FAIL(error, STATUS_BAD_QUERY, "name a table as " CATALOG_SCHEME "namespace.table");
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

Status catalog_connect(RestCatalog *catalog, Context *context, const Options *options,
                       const char *location, Arena *arena, Error *error) {
    const char *url = options_get(options, "catalog");
    if (!url) {
        return FAIL(error, STATUS_BAD_QUERY, "the option [catalog] must give the catalog's URL");
    }
    *catalog = (RestCatalog){.arena = arena,
                             .options = options,
                             .url = without_last_slash(str_from(url)),
                             .token = options_get(options, "token")};
    TRY(http_client_open(context, options, arena, &catalog->client, error));
    TRY(options_get(options, "credential") && !catalog->token ? sign_in(catalog, error)
                                                              : STATUS_OK);
    TRY(error_prefix(error, configure(catalog, error), "the catalog's configuration"));
    return table_path(catalog, str_from(location + strlen(CATALOG_SCHEME)), &catalog->table_path,
                      error);
}

Status catalog_load_table(RestCatalog *catalog, Arena *arena, json_t **reply, Error *error) {
    HttpResponse response;
    TRY(get(catalog, catalog->table_path, arena, &response, error));
    // A long query outlasts its token.
    if ((response.status == HTTP_UNAUTHORIZED || response.status == HTTP_TOKEN_EXPIRED) &&
        options_get(catalog->options, "credential")) {
        TRY(sign_in(catalog, error));
        TRY(get(catalog, catalog->table_path, arena, &response, error));
    }
    if (response.status == HTTP_NOT_FOUND) {
        return FAIL(error, STATUS_BAD_QUERY, "the catalog has no such table");
    }
    return http_json(&response, arena, reply, error);
}
