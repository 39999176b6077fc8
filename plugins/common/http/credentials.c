#include "common/http/credentials.h"

#include <stdlib.h>

#include "base/text_file.h"

enum {
    // Longer than a signed request waits in line and is retried.
    RENEWAL_MARGIN_MILLIS = 5 * 60 * 1000,
    LEAST_USE_MILLIS = 100,
};

const char *setting_find(const Options *options, const char *key, const char *variable) {
    const char *value = key ? options_get(options, key) : NULL;
    if ((!value || !*value) && variable) {
        value = getenv(variable);
    }
    return value && *value ? value : NULL;
}

Status secret_file_read(const char *path, Arena *arena, Str *text, Error *error) {
    return error_prefix(error, text_file_read_trimmed(path, arena, text, error),
                        "cannot open the file");
}

Status credential_cache_init(CredentialCache *cache, CredentialSource source, void *state,
                             Arena *owner) {
    *cache = (CredentialCache){.source = source,
                               .state = state,
                               .arena.budget = owner->budget,
                               .lock = PTHREAD_MUTEX_INITIALIZER};
    return arena_adopt(owner, &cache->arena);
}

// A failure is kept, so that the threads in line do not each wait through it again.
static void renew(CredentialCache *cache) {
    Credential fresh = {0};
    cache->failure = cache->source(cache->state, &cache->arena, &fresh, &cache->error);
    int64_t now = wall_clock_millis();
    if (!cache->failure) {
        cache->current = fresh;
    } else if (cache->current.expires > now) {
        cache->failure = STATUS_OK;
    }
    int64_t left = cache->current.expires - now;
    cache->renew_at = now + MAX(MAX(left - RENEWAL_MARGIN_MILLIS, left / 2), LEAST_USE_MILLIS);
    cache->is_known = cache->failure != STATUS_CANCELLED;
}

Status credential_cache_get(CredentialCache *cache, Credential *credential, Error *error) {
    pthread_mutex_lock(&cache->lock);
    bool is_due = cache->current.expires && wall_clock_millis() >= cache->renew_at;
    if (!cache->is_known || (is_due && !cache->failure)) {
        renew(cache);
    }
    *credential = cache->current;
    Status status = cache->failure;
    if (status) {
        error_set(error, "%s", cache->error.message);
    }
    pthread_mutex_unlock(&cache->lock);
    return status;
}
