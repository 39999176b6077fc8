// Inputs that cross a cluster: a fragment, for a node, and a reply, for the coordinator. The seeds
// are recorded from a cluster within this process.
#include "esqlake/cluster.h"

#include <stdio.h>

#include "base/buffer.h"
#include "sandbox.h"
#include "target.h"

static const char *const statements[] = {
    "FROM \"part=*/*.parquet\" METADATA _file.name | WHERE n > ?least | DROP m",
    "FROM \"part=*/*.parquet\" | SORT x DESC | LIMIT 3",
    "FROM \"part=*/*.parquet\" | STATS COUNT(*), SUM(n), AVG(x), MAX(s), STD_DEV(x) BY b, part",
    "FROM \"part=*/*.parquet\" | STATS VALUES(l), TOP(n, 2), MEDIAN(x), LAST(s, ts) BY b",
    "FROM \"part=*/*.parquet\" | STATS COUNT_DISTINCT(s), SAMPLE(n, 2), MIN(ts), PRESENT(x)",
    "FROM requests, notes | EVAL wrong = id / 0 | KEEP id, client, agent, body, wrong",
    "FROM \"table\" | WHERE n > 5 | STATS SUM(x) BY s",
    "SELECT DISTINCT s FROM 'part=*/*.parquet'",
};

static bool discard(UNUSED void *user, UNUSED const void *bytes, UNUSED size_t size) {
    return true;
}

static void run_fragment(UNUSED const Target *self, Str input) {
    EsqlakeQuery *query = sandbox_create_query(STR_EMPTY);
    EsqlakeError error;
    EsqlakeBytes fragment = {input.data, input.length};
    EsqlakeReply reply = {.send = discard};
    sandbox_note_outcome(esqlake_query_run_fragment(query, fragment, NULL, 0, &reply, &error),
                         &error);
    sandbox_free_query(query);
}

static EsqlakeStatus coordinate(size_t statement, void (*run)(void *, EsqlakeCall *), void *user) {
    EsqlakeQuery *query = sandbox_create_query(str_from(statements[statement]));
    EsqlakeCluster cluster = {.nodes = (const char *[]){"node", NULL}, .run = run, .user = user};
    const char *settings[] = {"pragma.external_distribution=round_robin", NULL};
    REQUIRE(esqlake_query_configure(query, settings, NULL) == ESQLAKE_OK);
    REQUIRE(esqlake_query_bind_json(query, "least", "5", NULL) == ESQLAKE_OK);
    REQUIRE(esqlake_query_distribute(query, &cluster, NULL) == ESQLAKE_OK);
    return sandbox_run(query, 0);
}

static void give_reply(void *reply, EsqlakeCall *call) {
    call->receive(call, ((Str *)reply)->data, ((Str *)reply)->length);
}

// The first byte chooses the statement.
static void run_reply(UNUSED const Target *self, Str input) {
    if (input.length) {
        Str reply = str_slice(input, 1, input.length);
        coordinate((uint8_t)input.data[0] % COUNT_OF(statements), give_reply, &reply);
    }
}

// ---- Recording. Of a statement's calls, the last is kept.

typedef struct {
    Buffer fragment;
    Buffer reply;
    EsqlakeCall *call;
} Recording;

static bool pass_on(void *user, const void *bytes, size_t size) {
    Recording *recording = user;
    REQUIRE(buffer_append(&recording->reply, bytes, size) == STATUS_OK);
    return recording->call->receive(recording->call, bytes, size);
}

static void serve(void *user, EsqlakeCall *call) {
    Recording *recording = user;
    recording->call = call;
    recording->fragment.length = 0;
    recording->reply.length = 1;
    REQUIRE(!buffer_append(&recording->fragment, call->fragment.data, call->fragment.size));
    EsqlakeQuery *query;
    EsqlakeReply reply = {.send = pass_on, .user = recording};
    REQUIRE(esqlake_query_create(sandbox_engine(), "", &query, NULL) == ESQLAKE_OK);
    REQUIRE(esqlake_query_run_fragment(query, call->fragment, NULL, 0, &reply, NULL) == ESQLAKE_OK);
    esqlake_query_free(query);
}

static void record(const Target *self, const char *folder) {
    Budget *budget = budget_create(SIZE_MAX);
    for (size_t i = 0; i < COUNT_OF(statements); i++) {
        Recording recording = {.fragment.budget = budget, .reply.budget = budget};
        REQUIRE(budget && buffer_append(&recording.reply, &(uint8_t){i}, 1) == STATUS_OK);
        REQUIRE(coordinate(i, serve, &recording) == ESQLAKE_OK && recording.call);
        char path[64];
        (void)snprintf(path, sizeof path, "%s/%zu", folder, i);
        write_file(path,
                   buffer_str(self->run == run_reply ? &recording.reply : &recording.fragment));
        buffer_free(&recording.fragment);
        buffer_free(&recording.reply);
    }
    budget_destroy(budget);
}

const Target cluster_targets[] = {
    {.name = "fragment", .run = run_fragment, .record_seeds = record},
    {.name = "reply", .run = run_reply, .record_seeds = record},
    {0},
};
