// A point in time: the view of the indices that all searches of one query share.
//
// One thread owns it from opening to closing, and keeps it alive meanwhile. That thread pays no
// heed to the query's cancellation, so a point that the cluster has opened is closed, once.
#pragma once

#include "tables/elasticsearch/line.h"

#define SEARCH_PATH "/_search?allow_partial_search_results=false"

typedef struct Snapshot Snapshot;

// Opens it in the background. It is closed with the arena. `names` is percent-encoded.
MUST_USE Status snapshot_open(const Cluster *cluster, const char *names, int64_t keep_alive_seconds,
                              Arena *arena, Snapshot **snapshot, Error *error);

// One that another process owns.
MUST_USE Status snapshot_borrow(const Cluster *cluster, Str id, int64_t keep_alive_seconds,
                                Arena *arena, Snapshot **snapshot);

// The functions below are thread-safe.

// The newest id. Waits until it is open.
MUST_USE Status snapshot_id(Snapshot *snapshot, Arena *arena, Str *id, Error *error);

// Makes the text of a search from a JSON object and, unless they are empty, more of its members.
MUST_USE Status snapshot_spell(Snapshot *snapshot, Str object, Str members, Arena *arena, Str *body,
                               Error *error);

// Checks a search's reply as reply_check_shards() does, and notes the id that it gives.
MUST_USE Status snapshot_check(Snapshot *snapshot, const json_t *reply, bool *is_busy,
                               Error *error);

// A search for no hits. `aggregations` and `slice` may be NULL. The reply has the exact count only
// if it `counts`.
typedef struct {
    json_t *query;
    json_t *aggregations;
    json_t *slice;
    bool counts;
} Inquiry;

MUST_USE Status snapshot_ask(Snapshot *snapshot, const Line *line, Inquiry inquiry, Arena *arena,
                             json_t **reply, Error *error);

// The count in such a reply.
MUST_USE Status reply_total(const json_t *reply, int64_t *total, Error *error);
