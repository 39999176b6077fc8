// Google Cloud Storage, through its JSON API.
#include "base/number.h"
#include "common/http/service.h"
#include "token.h"

typedef struct {
    Service service;
    const char *endpoint;
    const char *project; // that pays, where the bucket's owner does not; or NULL
    TokenSource source;
    CredentialCache credentials;
} Gcs;

static Status make_request(Gcs *gcs, Str bucket, const char *object, const char *query,
                           Arena *arena, HttpRequest *request, Error *error) {
    TRY(name_check(bucket, "a bucket", error));
    TRY(url_add_parameter(&query, "userProject", gcs->project, arena));
    TRY_ALLOC(request->url = arena_printf(arena, "%s%s/storage/v1/b/%.*s/o%s%s?%s", gcs->endpoint,
                                          *object ? "/download" : "", STR_ARGS(bucket),
                                          *object ? "/" : "", object, query));
    Credential credential;
    TRY(credential_cache_get(&gcs->credentials, &credential, error));
    if (!credential.token) {
        gcs->service.advice = "the request was anonymous: set [credentials], or "
                              "GOOGLE_APPLICATION_CREDENTIALS";
        return STATUS_OK;
    }
    return HTTP_ADD(arena, &request->credentials, "Authorization: Bearer %s", credential.token);
}

static Status request_object(Service *self, const char *location, const char *range, Arena *arena,
                             HttpRequest *request, Error *error) {
    ObjectName name = object_name(location);
    const char *object;
    TRY_ALLOC(object = url_encode(name.key, arena));
    TRY(range ? HTTP_ADD(arena, &request->headers, "Range: %s", range) : STATUS_OK);
    // Otherwise an object that is stored compressed comes decompressed, whatever the range.
    TRY(HTTP_ADD(arena, &request->headers, "Accept-Encoding: gzip"));
    return make_request((Gcs *)self, name.bucket, object, "alt=media", arena, request, error);
}

static Status request_page(Service *self, const PageQuery *page, Arena *arena, HttpRequest *request,
                           Error *error) {
    const char *query = "";
    TRY(url_add_parameter(&query, "prefix", page->prefix, arena));
    TRY(url_add_parameter(&query, "delimiter", page->delimiter, arena));
    TRY(url_add_parameter(&query, "maxResults", page->limit, arena));
    TRY(url_add_parameter(&query, "pageToken", page->token, arena));
    TRY(url_add_parameter(&query, "fields",
                          "items(name,size,updated,generation),prefixes,nextPageToken", arena));
    return make_request((Gcs *)self, page->bucket, "", query, arena, request, error);
}

static Status parse_page(Str body, Arena *arena, ListingPage *page, Error *error) {
    json_t *reply, *each;
    size_t i;
    TRY(json_parse_object(body, arena, &reply, error));
    json_array_foreach(json_object_get(reply, "items"), i, each) {
        PageEntry entry = {.key = json_str_at(each, "name"),
                           .modified = http_parse_time(json_str_at(each, "updated")),
                           .version = json_str_at(each, "generation")};
        if (!parse_int64(json_str_at(each, "size"), &entry.size)) {
            entry.size = COUNT_UNKNOWN;
        }
        TRY(LIST_PUSH(arena, &page->entries, entry));
    }
    json_array_foreach(json_object_get(reply, "prefixes"), i, each) {
        TRY(LIST_PUSH(arena, &page->entries,
                      (PageEntry){.key = json_str(each), .is_folder = true}));
    }
    page->token = json_str_at(reply, "nextPageToken");
    return STATUS_OK;
}

static Status create_service(const char *location, const Options *options, HttpClient *client,
                             Arena *arena, Service **service, Error *error) {
    TRY(name_check(object_name(location).bucket, "a bucket", error));
    const char *endpoint = setting_find(options, "endpoint", "STORAGE_EMULATOR_HOST");
    Gcs *gcs;
    TRY_ALLOC(gcs = ARENA_NEW(arena, Gcs));
    *gcs = (Gcs){.service = {.version_header = "x-goog-generation",
                             .has_suffix_ranges = true,
                             .request_object = request_object,
                             .request_page = request_page,
                             .parse_page = parse_page},
                 .endpoint = endpoint ? endpoint : "https://storage.googleapis.com",
                 .project = setting_find(options, "user_project", NULL),
                 .source = {client, options}};
    *service = &gcs->service;
    TRY(endpoint_parse(&gcs->endpoint, arena, error));
    return credential_cache_init(&gcs->credentials, token_resolve, &gcs->source, arena);
}

static Status connect_store(Context *context, const char *location, const Options *options,
                            Store **store, Error *error) {
    return remote_store_open(context, location, options, create_service, store, error);
}

static const StorageProvider provider = {
    .schemes = (const char *const[]){"gs", "gcs", NULL},
    .options = (const char *const[]){"credentials", "access_token", "token_uri", "auth",
                                     "project_id", "user_project", "endpoint", HTTP_OPTIONS, NULL},
    .connect = connect_store,
};

ESQLAKE_PLUGIN = {.abi = ESQLAKE_PLUGIN_ABI,
                  .storage = (const StorageProvider *const[]){&provider, NULL}};
