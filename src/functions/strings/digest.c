// HASH, MD5, SHA1 and SHA256.
#include "functions/strings/digest.h"

#include <errno.h>
#include <stdio.h>

#include "base/base64.h"
#include "base/digest_module.h"
#include "base/module.h"
#include "functions/kernel.h"
#include "functions/strings/parameters.h"

enum { MAX_ALGORITHM_NAME = 32 };

typedef struct {
    const DigestModule *module;
    char algorithm[MAX_ALGORITHM_NAME]; // empty if it varies by row, and none is open
    Digest digest;
} Hasher;

static void hasher_close(void *object) {
    Hasher *hasher = object;
    hasher->module->close(&hasher->digest);
}

// Leaves no digest open for an unknown algorithm.
static Status hasher_open(Hasher *hasher, Str algorithm) {
    if (hasher->digest.hash && str_is(algorithm, hasher->algorithm)) {
        return STATUS_OK;
    }
    hasher_close(hasher);
    if (algorithm.length >= MAX_ALGORITHM_NAME || memchr(algorithm.data, 0, algorithm.length)) {
        return STATUS_OK;
    }
    (void)snprintf(hasher->algorithm, MAX_ALGORITHM_NAME, "%.*s", STR_ARGS(algorithm));
    errno = 0;
    TRY_ALLOC(hasher->module->open(hasher->algorithm, &hasher->digest) || errno != ENOMEM);
    return STATUS_OK;
}

Status digest_bind(Binding *binding, Error *error) {
    void *module;
    TRY(module_load("digests", "esqlake_digests", binding->arena, &module, error));
    Hasher hasher = {.module = module};
    Str algorithm = str_from(binding->function->name);
    if (binding->arg_count == 1 || binding_string(binding, 0, &algorithm)) {
        TRY(hasher_open(&hasher, algorithm));
        if (!hasher.digest.hash) {
            return FAIL_AT(
                error, binding->place,
                "unknown hash algorithm [%.*s]; try md5, sha1, sha256, sha512 or sha3-256",
                STR_ARGS(algorithm));
        }
        hasher_close(&hasher);
    }
    return binding_keep(binding, &hasher, sizeof hasher);
}

static Status hash_rows(Call *call, Hasher *hasher, Str algorithm, uint32_t first, uint32_t count) {
    TRY(hasher_open(hasher, algorithm));
    if (!hasher->digest.hash) {
        for (uint32_t row = first; row < first + count; row++) {
            call_fail(call, row, "unknown hash algorithm");
        }
        return STATUS_OK;
    }
    size_t size = hasher->digest.size;
    char *digests;
    char *digits;
    TRY_ALLOC(digests = arena_alloc(call->arena, count * size));
    TRY_ALLOC(digits = arena_alloc(call->arena, 2 * size * count));
    const Str *texts = CALL_ARG(call, call->arg_count - 1, Str) + first;
    errno = 0;
    if (!hasher->digest.hash(hasher->digest.context, texts, count, (uint8_t *)digests)) {
        TRY_ALLOC(errno != ENOMEM);
        return FAIL(call->error, STATUS_IO, "libcrypto failed to compute a digest with %s",
                    hasher->algorithm);
    }
    hex_encode((Str){digests, count * size}, digits);
    for (uint32_t i = 0; i < count; i++) {
        ((Str *)call->values)[first + i] = (Str){digits + 2 * size * i, 2 * size};
    }
    return STATUS_OK;
}

Status digest(Call *call) {
    const Hasher *bound = call->bound;
    Hasher *hasher = *call->state;
    if (!hasher) {
        TRY_ALLOC(hasher = ARENA_NEW(call->state_arena, Hasher));
        hasher->module = bound->module;
        TRY(arena_defer(call->state_arena, hasher_close, hasher));
        *call->state = hasher;
    }
    if (bound->algorithm[0]) {
        return hash_rows(call, hasher, str_from(bound->algorithm), 0, call->rows);
    }
    FOR_EACH_ROW (call, row) {
        TRY(hash_rows(call, hasher, CALL_ARG(call, 0, Str)[row], row, 1));
    }
    return STATUS_OK;
}
