// Azure Blob Storage.
#include <openssl/hmac.h>
#include <time.h>

#include "account.h"
#include "base/base64.h"
#include "common/http/xml_page.h"

#define API_VERSION "2021-08-06"

typedef struct {
    Service service;
    Account account;
} Azure;

// ---- Requests

// By hand, since strftime() would follow the host's language.
static char *http_date_now(Arena *arena) {
    struct tm now;
    gmtime_r(&(time_t){time(NULL)}, &now);
    return arena_printf(arena, "%.3s, %02d %.3s %d %02d:%02d:%02d GMT",
                        &"SunMonTueWedThuFriSat"[(size_t)now.tm_wday * 3], now.tm_mday,
                        &"JanFebMarAprMayJunJulAugSepOctNovDec"[(size_t)now.tm_mon * 3],
                        now.tm_year + 1900, now.tm_hour, now.tm_min, now.tm_sec);
}

// Shared Key. `resource` is the path and then the parameters, a line each.
static Status sign(const Account *account, const char *resource, const char *range, Arena *arena,
                   HttpRequest *request) {
    const char *date, *statement;
    TRY_ALLOC(date = http_date_now(arena));
    // Of the eleven standard headers, only the last is ever sent.
    TRY_ALLOC(statement = arena_printf(
                  arena, "GET\n\n\n\n\n\n\n\n\n\n\n%s\nx-ms-date:%s\nx-ms-version:%s\n/%s%s",
                  range ? range : "", date, API_VERSION, account->name, resource));
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned size;
    TRY_ALLOC(HMAC(EVP_sha256(), account->key.data, (int)account->key.length,
                   (const unsigned char *)statement, strlen(statement), digest, &size));
    char signature[2 * EVP_MAX_MD_SIZE] = {0};
    base64_encode((Str){(const char *)digest, size}, signature);
    TRY(HTTP_ADD(arena, &request->headers, "x-ms-date: %s", date));
    return HTTP_ADD(arena, &request->credentials, "Authorization: SharedKey %s:%s", account->name,
                    signature);
}

// The parameters are in the order of their names, and end with one that has none.
static Status make_request(const Account *account, ObjectName name, const Option *parameters,
                           const char *range, Arena *arena, HttpRequest *request, Error *error) {
    Str container;
    str_split(&name.bucket, '@', &container);
    size_t is_system = str_starts_with(container, STR("$"));
    TRY(name_check(str_slice(container, is_system, container.length), "a container", error));
    const char *blob, *address, *query = account->sas ? account->sas : "";
    TRY_ALLOC(blob = url_encode_path(name.key, arena));
    TRY_ALLOC(address = arena_printf(arena, "%s/%.*s%s%s", account->endpoint, STR_ARGS(container),
                                     *blob ? "/" : "", blob));
    Str host = url_authority(address);
    const char *resource = host.data + host.length;
    for (const Option *each = parameters; each->key; each++) {
        if (each->value && *each->value) {
            TRY(url_add_parameter(&query, each->key, each->value, arena));
            TRY_ALLOC(resource =
                          arena_printf(arena, "%s\n%s:%s", resource, each->key, each->value));
        }
    }
    TRY_ALLOC(request->url = arena_printf(arena, "%s%s%s", address, *query ? "?" : "", query));
    TRY(HTTP_ADD(arena, &request->headers, "x-ms-version: %s", API_VERSION));
    TRY(range ? HTTP_ADD(arena, &request->headers, "Range: %s", range) : STATUS_OK);
    return account->key.length ? sign(account, resource, range, arena, request) : STATUS_OK;
}

static Status request_object(Service *self, const char *location, const char *range, Arena *arena,
                             HttpRequest *request, Error *error) {
    return make_request(&((Azure *)self)->account, object_name(location), &(Option){0}, range,
                        arena, request, error);
}

static Status request_page(Service *self, const PageQuery *page, Arena *arena, HttpRequest *request,
                           Error *error) {
    const Option parameters[] = {
        {"comp", "list"},
        {"delimiter", page->delimiter},
        {"marker", page->token},
        {"maxresults", page->limit},
        {"prefix", page->prefix},
        {"restype", "container"},
        {0},
    };
    return make_request(&((Azure *)self)->account, (ObjectName){page->bucket, STR_EMPTY},
                        parameters, NULL, arena, request, error);
}

// With a hierarchical namespace, a folder answers as an empty blob.
static bool marks_folder(const HttpResponse *response) {
    return str_is(http_header(response, "x-ms-meta-hdi_isfolder"), "true");
}

// ---- Listings

static const PageElements page_elements = {
    .service = "Azure",
    .root = "/EnumerationResults",
    .token = "/NextMarker",
    .folder = "/Blobs/BlobPrefix/Name",
    .object = "/Blobs/Blob",
    .key = "/Blobs/Blob/Name",
    .size = "/Blobs/Blob/Properties/Content-Length",
    .modified = "/Blobs/Blob/Properties/Last-Modified",
    .version = "/Blobs/Blob/Properties/Etag",
};

static Status leave_out_folders(UNUSED void *state, Str path, Str text, UNUSED Error *error) {
    return str_is(path, "/Blobs/Blob/Properties/ResourceType") && str_is(text, "directory")
               ? STATUS_ENOUGH
               : STATUS_OK;
}

static Status parse_page(Str body, Arena *arena, ListingPage *page, Error *error) {
    return xml_page_parse(body, &page_elements, leave_out_folders, NULL, arena, page, error);
}

// ---- The plugin

static Status create_service(const char *location, const Options *options,
                             UNUSED HttpClient *client, Arena *arena, Service **service,
                             Error *error) {
    Azure *azure;
    TRY_ALLOC(azure = ARENA_NEW(arena, Azure));
    azure->service = (Service){.version_header = "etag",
                               .request_object = request_object,
                               .request_page = request_page,
                               .parse_page = parse_page,
                               .marks_folder = marks_folder};
    *service = &azure->service;
    TRY(account_find(location, options, arena, &azure->account, error));
    if (!azure->account.key.length && !azure->account.sas) {
        azure->service.advice =
            "the request was anonymous: set [key], [sas_token] or [connection_string]";
    }
    return STATUS_OK;
}

static Status connect_store(Context *context, const char *location, const Options *options,
                            Store **store, Error *error) {
    return remote_store_open(context, location, options, create_service, store, error);
}

static const StorageProvider provider = {
    .schemes = (const char *const[]){"az", "wasb", "wasbs", "abfs", "abfss", NULL},
    .options = (const char *const[]){"connection_string", "account", "key", "sas_token", "auth",
                                     "endpoint", HTTP_OPTIONS, NULL},
    .connect = connect_store,
};

ESQLAKE_PLUGIN = {.abi = ESQLAKE_PLUGIN_ABI,
                  .storage = (const StorageProvider *const[]){&provider, NULL}};
