// Message digests, as a module that loads on first use.

#include <openssl/err.h>
#include <openssl/evp.h>

#include "base/digest_module.h"
#include "md5.h"

static void sha1_compress(Lanes *lanes) {
    for (size_t lane = 0; lane < LANES; lane++) {
        if (lanes->busy[lane]) {
            SHA1_Transform(&lanes->states[lane].sha1, lanes->blocks[lane]);
        }
    }
}

static void sha256_compress(Lanes *lanes) {
    for (size_t lane = 0; lane < LANES; lane++) {
        if (lanes->busy[lane]) {
            SHA256_Transform(&lanes->states[lane].sha256, lanes->blocks[lane]);
        }
    }
}

static const BlockHash md5 = {
    md5_compress, false, 4, {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476}};
static const BlockHash sha1 = {
    sha1_compress, true, 5, {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0}};
static const BlockHash sha256 = {sha256_compress,
                                 true,
                                 8,
                                 {0x6A09E667, 0xBB67AE85, 0x3C6EF372, 0xA54FF53A, 0x510E527F,
                                  0x9B05688C, 0x1F83D9AB, 0x5BE0CD19}};

static bool hash_in_lanes(void *context, const Str *texts, size_t count, uint8_t *digests) {
    lanes_hash(context, texts, count, digests);
    return true;
}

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
    if (digest->hash == hash_any) {
        EVP_MD_CTX_free(digest->context);
    }
    *digest = (Digest){0};
}

static bool open_digest(const char *algorithm, Digest *digest) {
    static const struct {
        const char *name;
        const BlockHash *hash;
    } common[] = {{"md5", &md5},    {"sha", &sha1},      {"sha1", &sha1},
                  {"sha-1", &sha1}, {"sha256", &sha256}, {"sha-256", &sha256}};
    for (size_t i = 0; i < COUNT_OF(common); i++) {
        if (str_is(str_from(algorithm), common[i].name)) {
            *digest =
                (Digest){hash_in_lanes, 4 * common[i].hash->state_words, (void *)common[i].hash};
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
