// Where a cluster is, who we are to it, what it can do, and how to ask it something.
#pragma once

#include <inttypes.h>

#include "base/thread.h"
#include "common/http/client.h"
#include "esqlake/plugin.h"

// How long a wait goes before it looks for a cancellation.
enum { TICK_MILLIS = 25 };

#define CREDENTIAL_OPTIONS "username", "password", "api_key", "bearer_token"

typedef struct {
    Context *context;
    const char *url; // without a last slash
    HttpHeaders credentials;
    Options options;
    int64_t max_retries;

    // From cluster_identify().
    bool is_opensearch;
    bool can_slice;
} Cluster;

// For the config's own cluster, or else the one in the location. `*names` is what to read there.
MUST_USE Status cluster_locate(const SourceConfig *config, const char *location, Arena *arena,
                               Cluster *cluster, Str *names, Error *error);

// Takes the reply to `GET /`, and refuses a server that has no safe way to page.
MUST_USE Status cluster_identify(Cluster *cluster, const json_t *about, Error *error);

// Connections to a cluster, which are closed with their arena. Thread-safe.
typedef struct {
    const Cluster *cluster;
    Context *context; // cancelling it ends the calls
    HttpClient *client;
} Line;

MUST_USE Status line_open(const Cluster *cluster, Arena *arena, Line *line, Error *error);

// One with a context of its own, which ends before the query does, or after.
MUST_USE Status line_open_apart(const Cluster *cluster, Arena *arena, Line *line, Error *error);

// `body` is JSON, or has NULL data.
MUST_USE Status line_start(const Line *line, const char *method, const char *path, Str body,
                           HttpCall **call, Error *error);

// Waits for a successful reply, which lives as long as the arena, and releases the call.
MUST_USE Status line_finish(HttpCall *call, Arena *arena, json_t **reply, Error *error);

// Describes a reply that is no success.
Status reply_fail(const HttpResponse *response, Budget *budget, Error *error);

// A cluster says 200 even where some shards failed or ran out of time. `*is_busy` is set if they
// only refused for lack of room.
MUST_USE Status reply_check_shards(const json_t *reply, bool *is_busy, Error *error);

// Takes a successful reply, with its call, or fails and leaves that to its caller.
typedef Status (*ReplyTaker)(void *state, HttpCall **call, Str body, bool *is_busy, Error *error);

// Posts a search, and again after a pause for as long as the cluster is busy.
MUST_USE Status line_search(const Line *line, const char *path, Str body, ReplyTaker take,
                            void *state, Error *error);

// ---- JSON that we build

// Gives the value, which may be NULL for lack of memory, to the arena.
MUST_USE Status json_keep(Arena *arena, json_t *value, json_t **kept);

// Both take over the value, which may be NULL for lack of memory.
MUST_USE static inline Status json_put(json_t *object, const char *key, json_t *value) {
    return json_object_set_new(object, key, value) ? STATUS_NO_MEMORY : STATUS_OK;
}

MUST_USE static inline Status json_push(json_t *array, json_t *value) {
    return json_array_append_new(array, value) ? STATUS_NO_MEMORY : STATUS_OK;
}

MUST_USE Status json_spell(const json_t *value, Arena *arena, Str *text);

// The member at the end of some keys: JSON_AT(reply, "hits", "total").
#define JSON_AT(object, ...) json_at(object, (const char *const[]){__VA_ARGS__, NULL})
json_t *json_at(const json_t *object, const char *const *keys);
