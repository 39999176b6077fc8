// What the services' credentials share: where settings are found, and renewal before expiry.
#pragma once

#include "base/context.h"
#include "base/thread.h"

// An option, else an environment variable; either name may be NULL. Empty counts as absent.
const char *setting_find(const Options *options, const char *key, const char *variable);

// The NUL-terminated text of a file of at most 1 MB. Messages do not repeat the path, where a user
// may have put the secret itself.
MUST_USE Status secret_file_read(const char *path, Arena *arena, Str *text, Error *error);

typedef struct {
    const char *key_id;
    const char *secret;
    const char *token;
    int64_t expires; // milliseconds since the epoch, or 0 for never
} Credential;

typedef Status (*CredentialSource)(void *state, Arena *arena, Credential *credential, Error *error);

// Holds a credential, and renews it shortly before it expires.
typedef struct {
    CredentialSource source;
    void *state;
    Arena arena;

    pthread_mutex_t lock;
    Credential current;
    int64_t renew_at;
    bool is_known;
    Status failure;
    Error error;
} CredentialCache;

// The cache is freed with `owner`.
MUST_USE Status credential_cache_init(CredentialCache *cache, CredentialSource source, void *state,
                                      Arena *owner);

// Thread-safe. The texts last as long as the cache.
MUST_USE Status credential_cache_get(CredentialCache *cache, Credential *credential, Error *error);
