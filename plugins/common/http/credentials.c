#include "common/http/credentials.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/buffer.h"

enum {
    LARGEST_SECRET_FILE = 1 << 20,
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

static Status read_all(FILE *file, Buffer *bytes, Error *error) {
    while (!feof(file)) {
        TRY(buffer_reserve(bytes, BUFSIZ));
        bytes->length += fread(bytes->data + bytes->length, 1, BUFSIZ, file);
        if (ferror(file) || bytes->length > LARGEST_SECRET_FILE) {
            return FAIL(error, STATUS_IO, "cannot read the file: %s",
                        strerror(ferror(file) ? errno : EFBIG));
        }
    }
    return STATUS_OK;
}

Status secret_file_read(const char *path, Arena *arena, Str *text, Error *error) {
    FILE *file = fopen(path, "re");
    if (!file) {
        return FAIL(error, STATUS_IO, "cannot open the file: %s", strerror(errno));
    }
    Buffer bytes = {.budget = arena->budget};
    Status status = read_all(file, &bytes, error);
    fclose(file);
    Str trimmed = str_trim(buffer_str(&bytes));
    *text = (Str){arena_c_string(arena, trimmed), trimmed.length};
    buffer_free(&bytes);
    TRY_ALLOC(text->data);
    return status;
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
