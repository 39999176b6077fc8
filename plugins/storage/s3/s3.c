// Amazon S3, and the stores that speak its protocol.
#include <ctype.h>
#include <stdio.h>

#include "chain.h"
#include "common/http/xml_page.h"
#include "signature.h"

typedef enum {
    ADDRESSING_AUTO,
    ADDRESSING_PATH,
    ADDRESSING_VIRTUAL_HOSTED,
} Addressing;

typedef struct {
    char name[64];
} Region;

typedef struct {
    Service service;
    const char *endpoint; // NULL for Amazon's own
    int addressing;
    Chain chain;
    CredentialCache credentials;

    pthread_mutex_t lock;
    Region region; // a reply may correct it
} S3;

// ---- Requests

// A dot would not match Amazon's certificate, and old names are no host names at all.
static bool fits_in_host(Str bucket) {
    for (size_t i = 0; i < bucket.length; i++) {
        if (strchr("._", bucket.data[i]) || isupper((unsigned char)bucket.data[i])) {
            return false;
        }
    }
    return true;
}

// `rest` is an escaped key, or a query.
static Status make_request(S3 *s3, Str bucket, const char *rest, Arena *arena, HttpRequest *request,
                           Error *error) {
    TRY(name_check(bucket, "a bucket", error));
    pthread_mutex_lock(&s3->lock);
    Region region = s3->region;
    pthread_mutex_unlock(&s3->lock);
    const char *endpoint = s3->endpoint;
    if (!endpoint) {
        TRY_ALLOC(endpoint = arena_printf(arena, "https://s3.%s.%s", region.name,
                                          aws_domain(region.name)));
    }
    if (s3->addressing == ADDRESSING_VIRTUAL_HOSTED ||
        (s3->addressing == ADDRESSING_AUTO && !s3->endpoint && fits_in_host(bucket))) {
        const char *host = url_authority(endpoint).data;
        request->url = arena_printf(arena, "%.*s%.*s.%s/%s", (int)(host - endpoint), endpoint,
                                    STR_ARGS(bucket), host, rest);
    } else {
        request->url = arena_printf(arena, "%s/%.*s%s%s", endpoint, STR_ARGS(bucket),
                                    *rest == '?' ? "" : "/", rest);
    }
    TRY_ALLOC(request->url);
    request->keeps_redirects = true;

    Credential credential;
    TRY(credential_cache_get(&s3->credentials, &credential, error));
    if (!credential.key_id) {
        s3->service.advice = "the request was anonymous: set [access_key] and [secret_key], or "
                             "AWS_PROFILE";
        return STATUS_OK;
    }
    return aws_sign(request, &credential, region.name, "s3", arena);
}

static Status request_object(Service *self, const char *location, const char *range, Arena *arena,
                             HttpRequest *request, Error *error) {
    ObjectName name = object_name(location);
    const char *key;
    TRY_ALLOC(key = url_encode_path(name.key, arena));
    TRY(range ? HTTP_ADD(arena, &request->headers, "Range: %s", range) : STATUS_OK);
    return make_request((S3 *)self, name.bucket, key, arena, request, error);
}

static Status request_page(Service *self, const PageQuery *page, Arena *arena, HttpRequest *request,
                           Error *error) {
    const char *query = "";
    TRY(url_add_parameter(&query, "continuation-token", page->token, arena));
    TRY(url_add_parameter(&query, "delimiter", page->delimiter, arena));
    // XML cannot hold every character that a key can.
    TRY(url_add_parameter(&query, "encoding-type", "url", arena));
    TRY(url_add_parameter(&query, "list-type", "2", arena));
    TRY(url_add_parameter(&query, "max-keys", page->limit, arena));
    TRY(url_add_parameter(&query, "prefix", page->prefix, arena));
    TRY_ALLOC(query = arena_printf(arena, "?%s", query));
    return make_request((S3 *)self, page->bucket, query, arena, request, error);
}

static Status set_region(S3 *s3, Str name, Error *error) {
    TRY(name_check(name, "a region", error));
    pthread_mutex_lock(&s3->lock);
    snprintf(s3->region.name, sizeof s3->region.name, "%.*s", STR_ARGS(name));
    pthread_mutex_unlock(&s3->lock);
    return STATUS_OK;
}

static Status visit_refusal(void *state, Str path, Str text, Error *error) {
    if (!str_is(path, "/Error/Region") || !text.length) {
        return STATUS_OK;
    }
    TRY(set_region(state, text, error));
    return STATUS_ENOUGH;
}

// A bucket in another region answers with a redirect, or refuses the signature.
static bool recover(Service *self, const HttpResponse *response) {
    S3 *s3 = (S3 *)self;
    Error ignored;
    if (response->status != 301 && response->status != 307 && response->status != 400) {
        return false;
    }
    return !set_region(s3, http_header(response, "x-amz-bucket-region"), &ignored) ||
           xml_walk(response->body, s3->credentials.arena.budget, visit_refusal, s3, &ignored) ==
               STATUS_ENOUGH;
}

// ---- Listings

static const PageElements page_elements = {
    .service = "S3",
    .root = "/ListBucketResult",
    .token = "/NextContinuationToken",
    .folder = "/CommonPrefixes/Prefix",
    .object = "/Contents",
    .key = "/Contents/Key",
    .size = "/Contents/Size",
    .modified = "/Contents/LastModified",
    .version = "/Contents/ETag",
};

typedef struct {
    bool is_truncated;
    bool is_encoded;
} PageFlags;

static Status note_flags(void *state, Str path, Str text, UNUSED Error *error) {
    PageFlags *flags = state;
    flags->is_truncated |= str_is(path, "/IsTruncated") && str_is(text, "true");
    flags->is_encoded |= str_is(path, "/EncodingType") && str_is(text, "url");
    return STATUS_OK;
}

static Status parse_page(Str body, Arena *arena, ListingPage *page, Error *error) {
    PageFlags flags = {0};
    TRY(xml_page_parse(body, &page_elements, note_flags, &flags, arena, page, error));
    if (flags.is_truncated && !page->token.length) {
        return FAIL(error, STATUS_IO, "the server cut its listing short, with no way to go on");
    }
    page->token.length *= flags.is_truncated;
    for (size_t i = 0; i < page->entries.count && flags.is_encoded; i++) {
        TRY(url_decode(page->entries.items[i].key, arena, &page->entries.items[i].key));
    }
    return STATUS_OK;
}

// ---- The plugin

// An option, else either variable, else the profile's setting.
static const char *find(const S3 *s3, const char *key, const char *variable, const char *fallback,
                        const char *profile_key) {
    const char *value = setting_find(s3->chain.options, key, variable);
    value = value ? value : setting_find(NULL, NULL, fallback);
    return value ? value : setting_find(&s3->chain.profile, profile_key, NULL);
}

static Status create_service(const char *location, const Options *options, HttpClient *client,
                             Arena *arena, Service **service, Error *error) {
    static const char *const styles[] = {"auto", "path", "virtual_hosted", NULL};
    TRY(name_check(object_name(location).bucket, "a bucket", error));
    S3 *s3;
    TRY_ALLOC(s3 = ARENA_NEW(arena, S3));
    *s3 = (S3){.service = {.version_header = "etag",
                           .has_suffix_ranges = true,
                           .request_object = request_object,
                           .request_page = request_page,
                           .parse_page = parse_page,
                           .recover = recover},
               .lock = PTHREAD_MUTEX_INITIALIZER};
    *service = &s3->service;
    TRY(options_choice(options, "addressing_style", styles, &s3->addressing, error));
    TRY(chain_init(&s3->chain, options, arena, error));
    s3->endpoint = find(s3, "endpoint", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "endpoint_url");
    TRY(s3->endpoint ? endpoint_parse(&s3->endpoint, arena, error) : STATUS_OK);
    const char *region = find(s3, "region", "AWS_REGION", "AWS_DEFAULT_REGION", "region");
    region = region ? region : "us-east-1";
    TRY(set_region(s3, str_from(region), error));
    s3->chain.issuing = (Issuing){client, region};
    return credential_cache_init(&s3->credentials, chain_resolve, &s3->chain, arena);
}

static Status connect_store(Context *context, const char *location, const Options *options,
                            Store **store, Error *error) {
    return remote_store_open(context, location, options, create_service, store, error);
}

static const StorageProvider provider = {
    .schemes = (const char *const[]){"s3", "s3a", "s3n", NULL},
    .options =
        (const char *const[]){"access_key", "secret_key", "session_token", "profile", "role_arn",
                              "auth", "endpoint", "region", "addressing_style", HTTP_OPTIONS, NULL},
    .connect = connect_store,
};

ESQLAKE_PLUGIN = {.abi = ESQLAKE_PLUGIN_ABI,
                  .storage = (const StorageProvider *const[]){&provider, NULL}};
