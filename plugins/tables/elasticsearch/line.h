// Asks a cluster something, and judges its reply.
#pragma once

#include "tables/elasticsearch/cluster.h"

// How long a wait goes before it looks for a cancellation.
enum { TICK_MILLIS = 25 };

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

// A cluster says 200 even where some shards failed or ran out of time. `*is_busy` is set if they
// only refused for lack of room.
MUST_USE Status reply_check_shards(const json_t *reply, bool *is_busy, Error *error);

// Takes a successful reply, with its call, or fails and leaves that to its caller.
typedef Status (*ReplyTaker)(void *state, HttpCall **call, Str body, bool *is_busy, Error *error);

// Posts a search, and again after a pause for as long as shards are busy.
MUST_USE Status line_search(const Line *line, const char *path, Str body, ReplyTaker take,
                            void *state, Error *error);
