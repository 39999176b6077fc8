// libcurl can sign too, but before version 8 it gets escaped keys and empty parameters wrong.
#include "signature.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <time.h>

#include "base/base64.h"

typedef struct {
    unsigned char bytes[SHA256_DIGEST_LENGTH];
} Digest;

typedef struct {
    char text[2 * SHA256_DIGEST_LENGTH + 1];
} HexDigest;

static Str digest_str(const Digest *digest) {
    return (Str){(const char *)digest->bytes, sizeof digest->bytes};
}

static Status hash(Str text, HexDigest *hex) {
    Digest digest;
    TRY_ALLOC(SHA256((const unsigned char *)text.data, text.length, digest.bytes));
    *hex = (HexDigest){0};
    hex_encode(digest_str(&digest), hex->text);
    return STATUS_OK;
}

// Each text is signed with the digest of the one before.
static Status sign_chain(Str key, const char *const *texts, HexDigest *hex) {
    Digest digest = {0};
    for (; *texts; texts++) {
        Digest next;
        TRY_ALLOC(HMAC(EVP_sha256(), key.data, (int)key.length, (const unsigned char *)*texts,
                       strlen(*texts), next.bytes, NULL));
        digest = next;
        key = digest_str(&digest);
    }
    *hex = (HexDigest){0};
    hex_encode(digest_str(&digest), hex->text);
    return STATUS_OK;
}

// Adds the headers, and gives their canonical lines.
static Status add_headers(HttpRequest *request, const HexDigest *body, const char *moment,
                          const char *token, Arena *arena, const char **lines) {
    HttpHeaders *headers = &request->credentials;
    Str host = url_authority(request->url);
    TRY(HTTP_ADD(arena, headers, "host:%.*s", STR_ARGS(host)));
    TRY(HTTP_ADD(arena, headers, "x-amz-content-sha256:%s", body->text));
    TRY(HTTP_ADD(arena, headers, "x-amz-date:%s", moment));
    TRY(token ? HTTP_ADD(arena, headers, "x-amz-security-token:%s", token) : STATUS_OK);
    *lines = "";
    for (size_t i = 0; i < headers->count; i++) {
        TRY_ALLOC(*lines = arena_printf(arena, "%s%s\n", *lines, headers->items[i]));
    }
    return STATUS_OK;
}

Status aws_sign(HttpRequest *request, const Credential *credential, const char *region,
                const char *service, Arena *arena) {
    char moment[sizeof "20240101T000000Z"], day[sizeof "20240101"];
    struct tm now;
    gmtime_r(&(time_t){time(NULL)}, &now);
    strftime(moment, sizeof moment, "%Y%m%dT%H%M%SZ", &now);
    strftime(day, sizeof day, "%Y%m%d", &now);

    HexDigest body, summary, signature;
    const char *lines, *canonical, *scope, *statement, *key;
    TRY(hash(request->body.data ? request->body : STR_EMPTY, &body));
    TRY(add_headers(request, &body, moment, credential->token, arena, &lines));
    const char *names = credential->token
                            ? "host;x-amz-content-sha256;x-amz-date;x-amz-security-token"
                            : "host;x-amz-content-sha256;x-amz-date";
    Str host = url_authority(request->url);
    Str path = {host.data + host.length, strcspn(host.data + host.length, "?")};
    const char *query = path.data + path.length + (path.data[path.length] == '?');
    TRY_ALLOC(canonical = arena_printf(arena, "%s\n%.*s\n%s\n%s\n%s\n%s",
                                       request->body.data ? "POST" : "GET", STR_ARGS(path), query,
                                       lines, names, body.text));
    TRY(hash(str_from(canonical), &summary));
    TRY_ALLOC(scope = arena_printf(arena, "%s/%s/%s/aws4_request", day, region, service));
    TRY_ALLOC(statement =
                  arena_printf(arena, "AWS4-HMAC-SHA256\n%s\n%s\n%s", moment, scope, summary.text));
    TRY_ALLOC(key = arena_printf(arena, "AWS4%s", credential->secret));
    TRY(sign_chain(str_from(key),
                   (const char *const[]){day, region, service, "aws4_request", statement, NULL},
                   &signature));
    return HTTP_ADD(arena, &request->credentials,
                    "Authorization: AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, "
                    "Signature=%s",
                    credential->key_id, scope, names, signature.text);
}
