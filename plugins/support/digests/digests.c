// Message digests, as a module that loads on first use.

// On short strings, libcrypto's general interface costs as much as the hashing. So SHA-1 and
// SHA-256 go through its older, direct one.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include "functions/strings/digest.h"
#include "md5.h"

static bool hash_md5(UNUSED void *context, const Str *texts, size_t count, uint8_t *digests) {
    md5_many(texts, count, digests);
    return true;
}

#define DIRECT_HASH(name, Context, prefix, size)                                               \
    static bool name(UNUSED void *context, const Str *texts, size_t count, uint8_t *digests) { \
        bool sound = true;                                                                     \
        for (size_t i = 0; i < count; i++) {                                                   \
            Context state;                                                                     \
            sound &= prefix##_Init(&state) &&                                                  \
                     prefix##_Update(&state, texts[i].data, texts[i].length) &&                \
                     prefix##_Final(digests + i * (size), &state);                             \
        }                                                                                      \
        return sound;                                                                          \
    }

DIRECT_HASH(hash_sha1, SHA_CTX, SHA1, SHA_DIGEST_LENGTH)
DIRECT_HASH(hash_sha256, SHA256_CTX, SHA256, SHA256_DIGEST_LENGTH)

static bool hash_any(void *context, const Str *texts, size_t count, uint8_t *digests) {
    for (size_t i = 0; i < count; i++) {
        unsigned size;
        if (!EVP_DigestInit_ex2(context, NULL, NULL) ||
            !EVP_DigestUpdate(context, texts[i].data, texts[i].length) ||
            !EVP_DigestFinal_ex(context, digests, &size)) {
            return false;
        }
        digests += size;
    }
    return true;
}

static void close_digest(Digest *digest) {
    EVP_MD_CTX_free(digest->context);
    *digest = (Digest){0};
}

static bool open_digest(const char *algorithm, Digest *digest) {
    static const struct {
        const char *name;
        Digest digest;
    } direct[] = {
        {"md5", {hash_md5, MD5_BYTES, NULL}},
        {"sha", {hash_sha1, SHA_DIGEST_LENGTH, NULL}},
        {"sha1", {hash_sha1, SHA_DIGEST_LENGTH, NULL}},
        {"sha-1", {hash_sha1, SHA_DIGEST_LENGTH, NULL}},
        {"sha256", {hash_sha256, SHA256_DIGEST_LENGTH, NULL}},
        {"sha-256", {hash_sha256, SHA256_DIGEST_LENGTH, NULL}},
    };
    for (size_t i = 0; i < COUNT_OF(direct); i++) {
        if (str_is(str_from(algorithm), direct[i].name)) {
            *digest = direct[i].digest;
            return true;
        }
    }
    EVP_MD *kind = EVP_MD_fetch(NULL, algorithm, NULL);
    int size = kind ? EVP_MD_get_size(kind) : 0;
    *digest = (Digest){hash_any, (size_t)size, size > 0 ? EVP_MD_CTX_new() : NULL};
    if (!digest->context || !EVP_DigestInit_ex2(digest->context, kind, NULL)) {
        close_digest(digest);
        ERR_clear_error();
    }
    EVP_MD_free(kind);
    return digest->hash != NULL;
}

__attribute__((visibility("default")))
const DigestModule esqlake_digests = {open_digest, close_digest};
