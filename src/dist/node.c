#include "dist/node.h"

#include "dist/fragment.h"
#include "dist/outbox.h"
#include "exec/aggregate_layout.h"
#include "exec/execute.h"
#include "plan/tree.h"
#include "source/registry.h"

typedef struct {
    ResultSink sink;
    Inbox inbox;
    const NodeRequest *request;
    Arena arena;
    Fragment fragment;
    Sender sender;
    PageCodec rows;
    PageCodec states;
    size_t next_input;
    Str input; // what is left of the one in hand
} NodeRun;

// ---- The fragment's rows

static Status open_encoder(ResultSink *sink, Encoder **encoder, UNUSED Error *error) {
    return pages_open_encoder(&((NodeRun *)sink)->rows, 0, encoder);
}

static Status deliver(ResultSink *sink, Chunk *chunk, Error *error) {
    NodeRun *run = (NodeRun *)sink;
    return sender_send(&run->sender, &run->rows, 0, 0, chunk, error);
}

// ---- The states that a merge reads

static Status next_input(Inbox *inbox, Delivery **delivery, bool *has_ended, Error *error) {
    NodeRun *run = (NodeRun *)((char *)inbox - offsetof(NodeRun, inbox));
    while (!run->input.length && run->next_input < run->request->input_count) {
        EsqlakeBytes input = run->request->inputs[run->next_input++];
        run->input = (Str){input.data, input.size};
    }
    *has_ended = !run->input.length;
    if (*has_ended) {
        return STATUS_OK;
    }
    MessageHeader header = {0};
    memcpy(&header, run->input.data, MIN(sizeof header, run->input.length));
    size_t end = sizeof header + header.size;
    if (header.kind != MESSAGE_ROWS || end > run->input.length) {
        return FAIL(error, STATUS_IO, "an input of the fragment is damaged");
    }
    Str body = str_slice(run->input, sizeof header, end);
    run->input = str_slice(run->input, end, run->input.length);
    return pages_deliver(&run->states, header.channel, body, NULL, delivery, error);
}

static void stop_input(UNUSED Inbox *inbox) {
}

// ---- Running

// Turns the plan's last STATS into the phase that the fragment asks for.
static Status cut_aggregate(NodeRun *run, const LogicalPlan *plan, Outbox **outbox, Error *error) {
    bool is_merge = run->fragment.kind == FRAGMENT_MERGE;
    Node *node = plan->root;
    while (is_merge && node && node->kind != NODE_AGGREGATE) {
        node = node->input;
    }
    if (!node || node->kind != NODE_AGGREGATE) {
        return FAIL(error, STATUS_IO, "the fragment has no STATS");
    }
    AggregateNode *aggregate = &node->aggregate;
    Channels channels = {0};
    const FormatReader *reader = NULL;
    aggregate->phase = is_merge ? AGGREGATE_FINAL : AGGREGATE_PARTIAL;
    TRY(aggregate_channels(aggregate, &run->arena, &channels));
    TRY(is_merge ? registry_format_named(run->request->registry, STR("arrow"), &reader, error)
                 : STATUS_OK);
    TRY(page_codec_init(&run->states, run->request->context, &channels, reader, &run->arena));
    if (is_merge) {
        Node exchange = {.kind = NODE_EXCHANGE, .exchange = {&run->inbox, .brings_states = true}};
        TRY_ALLOC(node->input = node_new(&run->arena, exchange));
        return STATUS_OK;
    }
    TRY(outbox_create(&run->sender, &run->states, aggregate->keys.count, run->fragment.partitions,
                      &run->arena, &aggregate->outbox));
    *outbox = aggregate->outbox;
    return STATUS_OK;
}

static Status open_sources(NodeRun *run, Source **sources, Error *error) {
    const NodeRequest *request = run->request;
    for (size_t i = 0; i < run->fragment.sources.count; i++) {
        const FragmentSource *source = &run->fragment.sources.items[i];
        TRY(source->is_read
                ? share_open(&source->share, &source->outline, request->context, request->registry,
                             request->catalog, &run->arena, &sources[i], error)
                : outline_open(&source->outline, &run->arena, &sources[i]));
    }
    return STATUS_OK;
}

static Status adopt_settings(const NodeRequest *request, const Fragment *fragment) {
    enum { IDENTITIES_BITS = 32 };
    Context *context = request->context;
    Options pragmas = {0};
    TRY(LIST_APPEND(request->arena, &pragmas, &context->pragmas));
    TRY(LIST_PUSH(request->arena, &pragmas, (Option){"disable", fragment->disabled_rules}));
    context->pragmas = pragmas;
    context->query = fragment->text;
    context->max_rows = 0;
    // The aggregate SAMPLE draws from these, and must not draw alike in two fragments.
    context->last_identity = (uint64_t)fragment->number << IDENTITIES_BITS;
    return STATUS_OK;
}

static Status run_fragment(NodeRun *run, Error *error) {
    const NodeRequest *request = run->request;
    Fragment *fragment = &run->fragment;
    Arena *arena = &run->arena;
    Str bytes = {request->fragment.data, request->fragment.size};
    TRY(fragment_decode(bytes, request->arena, fragment, error));
    TRY(adopt_settings(request, fragment));
    TRY(sender_start(&run->sender, fragment->heartbeat_millis, fragment->partitions, error));
    const EsqlakeReply *reply = request->reply;
    const char *refusal = reply->await_turn ? reply->await_turn(reply->user) : NULL;
    if (refusal) {
        return FAIL(error, STATUS_IO, "%s", refusal);
    }

    Source **sources;
    LogicalPlan plan;
    Outbox *outbox = NULL;
    const PhysicalPlan *physical;
    TRY_ALLOC(sources = ARENA_ARRAY(arena, Source *, fragment->sources.count));
    TRY(open_sources(run, sources, error));
    TRY(fragment_plan(fragment, sources, request->context, arena, &plan, error));
    TRY(fragment->kind == FRAGMENT_ROWS ? STATUS_OK : cut_aggregate(run, &plan, &outbox, error));
    TRY(page_codec_init(&run->rows, request->context, &(Channels){&plan.schema, 1, 1}, NULL,
                        arena));
    TRY(physical_plan(&plan, arena, &physical, error));
    TRY(execute(physical, &run->sink, NULL, error));
    return outbox ? outbox_flush(outbox, error) : STATUS_OK;
}

Status node_run(const NodeRequest *request, Error *error) {
    NodeRun run = {.sink = {.open_encoder = open_encoder, .deliver = deliver},
                   .inbox = {next_input, stop_input},
                   .request = request,
                   .arena.budget = request->context->budget};
    sender_init(&run.sender, request->context, request->reply);
    Status status = run_fragment(&run, error);
    arena_free(&run.arena);
    return sender_finish(&run.sender, status, error);
}
