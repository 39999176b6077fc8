#include "tables/elasticsearch/snapshot.h"

#include "base/json_text.h"
#include "base/thread.h"

enum {
    // A cluster that does not answer by then lets the point expire instead.
    CLOSING_MILLIS = 2500,
    RENEWALS_PER_LIFE = 4,
};

struct Snapshot {
    const Cluster *cluster;
    const char *names;
    int64_t keep_alive_seconds;
    Arena arena; // the owner's
    Line line;
    pthread_t owner;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    Buffer id;
    bool is_decided; // it is open, or has failed to
    Status status;
    Error error;
    bool is_unwanted;
    bool is_closed;
};

static void raise_flag(Snapshot *snapshot, bool *flag) {
    pthread_mutex_lock(&snapshot->lock);
    *flag = true;
    pthread_cond_broadcast(&snapshot->changed);
    pthread_mutex_unlock(&snapshot->lock);
}

static bool await_flag(Snapshot *snapshot, const bool *flag, int64_t millis) {
    uint64_t deadline = monotonic_nanos() + (uint64_t)millis * 1000000;
    pthread_mutex_lock(&snapshot->lock);
    while (!*flag && condition_wait_until(&snapshot->changed, &snapshot->lock, deadline)) {
    }
    bool is_raised = *flag;
    pthread_mutex_unlock(&snapshot->lock);
    return is_raised;
}

// Keeps the old one if memory runs out, so that it can still be closed.
static Status note_id(Snapshot *snapshot, Str id) {
    pthread_mutex_lock(&snapshot->lock);
    Status status = STATUS_OK;
    if (id.length && !str_equal(id, buffer_str(&snapshot->id))) {
        status = buffer_reserve(&snapshot->id, id.length);
        if (!status) {
            memcpy(snapshot->id.data, id.data, id.length);
            snapshot->id.length = id.length;
        }
    }
    pthread_mutex_unlock(&snapshot->lock);
    return status;
}

// ---- Searching

Status snapshot_id(Snapshot *snapshot, Arena *arena, Str *id, Error *error) {
    Status status = STATUS_OK;
    pthread_mutex_lock(&snapshot->lock);
    while (!snapshot->is_decided && !(status = context_check(snapshot->cluster->context))) {
        condition_wait_millis(&snapshot->changed, &snapshot->lock, TICK_MILLIS);
    }
    if (!status) {
        status = snapshot->status ? FAIL(error, snapshot->status, "%s", snapshot->error.message)
                                  : arena_copy_str(arena, buffer_str(&snapshot->id), id);
    }
    pthread_mutex_unlock(&snapshot->lock);
    return status;
}

Status snapshot_spell(Snapshot *snapshot, Str object, Str members, Arena *arena, Str *body,
                      Error *error) {
    Str id = STR_EMPTY;
    TRY(snapshot_id(snapshot, arena, &id, error));
    Buffer text = {.budget = arena->budget};
    Status status = buffer_append(&text, object.data, object.length - 1);
    status = status ? status
                    : buffer_printf(&text, "%.*s,\"pit\":{\"keep_alive\":\"%" PRId64 "s\",\"id\":",
                                    STR_ARGS(members), snapshot->keep_alive_seconds);
    status = status ? status : json_append_string(&text, id);
    status = status ? status : buffer_append_str(&text, STR("}}"));
    status = status ? status : arena_copy_str(arena, buffer_str(&text), body);
    buffer_free(&text);
    return status;
}

Status snapshot_check(Snapshot *snapshot, const json_t *reply, bool *is_busy, Error *error) {
    TRY(note_id(snapshot, json_str_at(reply, "pit_id")));
    return reply_check_shards(reply, is_busy, error);
}

typedef struct {
    Snapshot *snapshot;
    Arena *arena;
    json_t **reply;
} Asking;

static Status take_answer(void *state, UNUSED HttpCall **call, Str body, bool *is_busy,
                          Error *error) {
    const Asking *asking = state;
    TRY(json_parse_object(body, asking->arena, asking->reply, error));
    return snapshot_check(asking->snapshot, *asking->reply, is_busy, error);
}

Status snapshot_ask(Snapshot *snapshot, const Line *line, Inquiry inquiry, Arena *arena,
                    json_t **reply, Error *error) {
    json_t *search;
    Str object, body;
    TRY(json_keep(arena,
                  json_pack("{si sb sO* sO* sO*}", "size", 0, "track_total_hits", inquiry.counts,
                            "query", inquiry.query, "aggs", inquiry.aggregations, "slice",
                            inquiry.slice),
                  &search));
    TRY(json_spell(search, arena, &object));
    TRY(snapshot_spell(snapshot, object, STR_EMPTY, arena, &body, error));
    return line_search(line, SEARCH_PATH, body, take_answer, &(Asking){snapshot, arena, reply},
                       error);
}

Status reply_total(const json_t *reply, int64_t *total, Error *error) {
    const json_t *count = JSON_AT(reply, "hits", "total");
    *total = json_integer_at(count, "value", -1);
    return *total >= 0 && str_is(json_str_at(count, "relation"), "eq")
               ? STATUS_OK
               : FAIL(error, STATUS_IO, "the cluster gave no exact count of the documents");
}

// ---- The owner

static Status create_point(Snapshot *snapshot, Arena *arena, Error *error) {
    bool is_opensearch = snapshot->cluster->is_opensearch;
    const char *path;
    TRY_ALLOC(path = arena_printf(arena, "/%s/%skeep_alive=%" PRId64 "s", snapshot->names,
                                  is_opensearch
                                      ? "_search/point_in_time?allow_partial_pit_creation=false&"
                                      : "_pit?",
                                  snapshot->keep_alive_seconds));
    HttpCall *call;
    json_t *reply;
    TRY(line_start(&snapshot->line, "POST", path, STR_EMPTY, &call, error));
    TRY(line_finish(call, arena, &reply, error));
    Str id = json_str_at(reply, is_opensearch ? "pit_id" : "id");
    TRY(id.length ? note_id(snapshot, id) : FAIL(error, STATUS_IO, "the reply has no id"));
    bool is_busy;
    return json_object_get(reply, "_shards") ? reply_check_shards(reply, &is_busy, error)
                                             : STATUS_OK;
}

static Status delete_point(Snapshot *snapshot, Arena *arena, Error *error) {
    bool is_opensearch = snapshot->cluster->is_opensearch;
    Str id = buffer_str(&snapshot->id), body;
    json_t *request, *reply;
    HttpCall *call;
    TRY(json_keep(arena,
                  is_opensearch ? json_pack("{s[s%]}", "pit_id", id.data, id.length)
                                : json_pack("{ss%}", "id", id.data, id.length),
                  &request));
    TRY(json_spell(request, arena, &body));
    TRY(line_start(&snapshot->line, "DELETE", is_opensearch ? "/_search/point_in_time" : "/_pit",
                   body, &call, error));
    return line_finish(call, arena, &reply, error);
}

// If renewing or deleting fails there is nothing to do: the next page will tell, or it will expire.
static void *own_point(void *state) {
    Snapshot *snapshot = state;
    Arena scratch = {.budget = snapshot->arena.budget};
    Error *error = &snapshot->error, ignored;
    snapshot->status =
        error_prefix(error, create_point(snapshot, &scratch, error), "cannot open a point in time");
    raise_flag(snapshot, &snapshot->is_decided);
    while (!snapshot->status &&
           !await_flag(snapshot, &snapshot->is_unwanted,
                       snapshot->keep_alive_seconds * 1000 / RENEWALS_PER_LIFE)) {
        json_t *reply;
        arena_reset(&scratch);
        (void)!snapshot_ask(snapshot, &snapshot->line, (Inquiry){0}, &scratch, &reply, &ignored);
    }
    if (snapshot->id.length) {
        (void)!delete_point(snapshot, &scratch, &ignored);
    }
    arena_free(&scratch);
    raise_flag(snapshot, &snapshot->is_closed);
    return NULL;
}

static void stop_owner(void *state) {
    Snapshot *snapshot = state;
    raise_flag(snapshot, &snapshot->is_unwanted);
    if (!await_flag(snapshot, &snapshot->is_closed, CLOSING_MILLIS)) {
        snapshot->line.context->cancelled = true;
    }
    pthread_join(snapshot->owner, NULL);
}

static void free_snapshot(void *state) {
    Snapshot *snapshot = state;
    arena_free(&snapshot->arena);
    buffer_free(&snapshot->id);
}

static Status new_snapshot(const Cluster *cluster, int64_t keep_alive_seconds, Arena *arena,
                           Snapshot **snapshot) {
    TRY_ALLOC(*snapshot = ARENA_NEW(arena, Snapshot));
    **snapshot = (Snapshot){.cluster = cluster,
                            .keep_alive_seconds = keep_alive_seconds,
                            .arena.budget = arena->budget,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER,
                            .id.budget = arena->budget};
    return arena_defer(arena, free_snapshot, *snapshot);
}

Status snapshot_open(const Cluster *cluster, const char *names, int64_t keep_alive_seconds,
                     Arena *arena, Snapshot **opened, Error *error) {
    Snapshot *snapshot;
    TRY(new_snapshot(cluster, keep_alive_seconds, arena, &snapshot));
    snapshot->names = names;
    TRY(line_open_apart(cluster, &snapshot->arena, &snapshot->line, error));
    if (thread_spawn(&snapshot->owner, own_point, snapshot)) {
        return FAIL(error, STATUS_IO, "cannot start a thread");
    }
    TRY(arena_defer(arena, stop_owner, snapshot));
    *opened = snapshot;
    return STATUS_OK;
}

Status snapshot_borrow(const Cluster *cluster, Str id, int64_t keep_alive_seconds, Arena *arena,
                       Snapshot **snapshot) {
    TRY(new_snapshot(cluster, keep_alive_seconds, arena, snapshot));
    (*snapshot)->is_decided = true;
    return note_id(*snapshot, id);
}
