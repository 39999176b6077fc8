// Message digests from libcrypto, as a module that loads on first use.
#include <openssl/err.h>
#include <openssl/evp.h>

#include "functions/strings/digest.h"

static void close_hasher(void *hasher) {
    EVP_MD_CTX_free(hasher);
}

static void *open_hasher(const char *algorithm, size_t *digest_size) {
    EVP_MD *digest = EVP_MD_fetch(NULL, algorithm, NULL);
    EVP_MD_CTX *hasher = digest && EVP_MD_get_size(digest) > 0 ? EVP_MD_CTX_new() : NULL;
    if (hasher && EVP_DigestInit_ex2(hasher, digest, NULL)) {
        *digest_size = (size_t)EVP_MD_get_size(digest);
    } else {
        close_hasher(hasher);
        hasher = NULL;
        ERR_clear_error();
    }
    EVP_MD_free(digest);
    return hasher;
}

static bool hash(void *hasher, const Str *texts, size_t count, uint8_t *digests) {
    for (size_t i = 0; i < count; i++) {
        unsigned size;
        if (!EVP_DigestInit_ex2(hasher, NULL, NULL) ||
            !EVP_DigestUpdate(hasher, texts[i].data, texts[i].length) ||
            !EVP_DigestFinal_ex(hasher, digests, &size)) {
            return false;
        }
        digests += size;
    }
    return true;
}

__attribute__((visibility("default")))
const DigestModule esqlake_digests = {open_hasher, hash, close_hasher};
