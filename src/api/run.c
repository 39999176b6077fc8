// The schema of a text file is a guess from a sample until its source is settled, which takes a
// pass over the whole input. Most queries never need that pass. Those that aggregate or sort have
// seen every value before their first row leaves. For the others, rows are held back for as long
// as they are few, which covers a look at the head of a file and any selective filter. An output
// that can be rewound needs none of that.
#include "api/run.h"

#include "api/profile.h"
#include "base/thread.h"
#include "dist/coordinator.h"
#include "exec/execute.h"

enum { MOST_BYTES_HELD = 16 << 20 };

// One plan and its execution.
typedef struct {
    ResultSink sink;
    Arena arena;
    Writer *writer;
    size_t hold_room; // how many more bytes may be held back
    bool holding;
    LIST(Chunk *) held;
    size_t next_held;
    bool rows_out;
} Attempt;

typedef struct {
    EsqlakeQuery *query;
    const FormatWriter *format;
    WriterConfig *config;
    PlanRequest request;
    bool settled;
    unsigned attempts;
} Run;

static bool step_rests_on_guess(const Step *step) {
    return step->kind == STEP_SCAN
               ? scan_rests_on_guess(&step->node->scan)
               : step->kind == STEP_EXCHANGE && step->node->exchange.rests_on_guess;
}

// Whether a guess could be overturned after the first row has reached the result.
static bool rows_may_outrun_guess(const PhysicalPlan *plan) {
    bool rows_flow = false;
    for (size_t i = 0; i < plan->pipelines.count; i++) {
        const StepList *steps = &plan->pipelines.items[i].steps;
        const Step *first = steps->items[0];
        rows_flow |= steps->items[steps->count - 1]->kind == STEP_RESULT;
        if (rows_flow && step_rests_on_guess(first)) {
            return true;
        }
    }
    return false;
}

static bool reads_pipe(const PhysicalPlan *plan) {
    for (size_t i = 0; i < plan->steps.count; i++) {
        const Step *step = plan->steps.items[i];
        if (step->kind == STEP_SCAN && step->node->scan.source->reads_once) {
            return true;
        }
    }
    return false;
}

// Beside a pipe there is no second try, so every guess must be settled before the pipe is read.
static bool pipe_meets_guess(const PhysicalPlan *plan) {
    bool guess = false;
    for (size_t i = 0; i < plan->steps.count; i++) {
        guess |= step_rests_on_guess(plan->steps.items[i]);
    }
    return guess && reads_pipe(plan);
}

static bool can_rewind(const Run *run) {
    return run->config->output && run->config->output->rewind;
}

static Status give_up_guess(Error *error) {
    return FAIL(error, STATUS_SCHEMA_CHANGED, "the schema is not settled");
}

static Status open_encoder(ResultSink *sink, Encoder **encoder, Error *error) {
    Writer *writer = ((Attempt *)sink)->writer;
    return writer->open_encoder(writer, encoder, error);
}

static Status deliver(ResultSink *sink, Chunk *chunk, Error *error) {
    Attempt *attempt = (Attempt *)sink;
    if (!attempt->holding) {
        attempt->rows_out = !attempt->writer->writes_at_end;
        return attempt->writer->write(attempt->writer, chunk, error);
    }
    Status status = chunk->size > attempt->hold_room
                        ? give_up_guess(error)
                        : LIST_PUSH(&attempt->arena, &attempt->held, chunk);
    if (status) {
        chunk->release(chunk);
    } else {
        attempt->hold_room -= chunk->size;
    }
    return status;
}

static Status finish_writing(Attempt *attempt, Error *error) {
    attempt->holding = false;
    while (attempt->next_held < attempt->held.count) {
        TRY(deliver(&attempt->sink, attempt->held.items[attempt->next_held++], error));
    }
    return attempt->writer->finish(attempt->writer, error);
}

static Status plan_and_execute(Run *run, Attempt *attempt, Error *error) {
    EsqlakeQuery *query = run->query;
    const PhysicalPlan *plan;
    TRY(context_check(&query->context));
    TRY(plan_query(&run->request, &attempt->arena, &plan, error));
    run->query->reads_pipe = reads_pipe(plan);
    if (!run->settled && pipe_meets_guess(plan)) {
        return give_up_guess(error);
    }

    Profile profile;
    TRY(profile_start(&profile, query, plan, run->attempts, &attempt->arena));
    run->config->schema = plan->logical->schema;
    TRY(run->format->open(run->config, &attempt->writer, error));
    attempt->holding = !run->settled && !attempt->writer->writes_at_end && !can_rewind(run) &&
                       rows_may_outrun_guess(plan);
    attempt->hold_room = MIN(MOST_BYTES_HELD, budget_limit(query->context.budget) / 8);
    Status status = execute(plan, &attempt->sink, profile.steps, error);
    if (!status) {
        status = finish_writing(attempt, error);
    }
    return status && status != STATUS_ENOUGH ? status : profile_finish(&profile, query);
}

static Status run_attempt(Run *run, bool *rows_out, Error *error) {
    Attempt attempt = {.sink = {.open_encoder = open_encoder, .deliver = deliver},
                       .arena = {.budget = run->query->context.budget}};
    run->attempts++;
    Status status = plan_and_execute(run, &attempt, error);
    for (size_t i = attempt.next_held; i < attempt.held.count; i++) {
        attempt.held.items[i]->release(attempt.held.items[i]);
    }
    if (attempt.writer) {
        attempt.writer->close(attempt.writer);
    }
    arena_free(&attempt.arena);
    *rows_out = attempt.rows_out;
    return status;
}

// Forgets what an abandoned attempt has left in the context.
static void start_over(EsqlakeQuery *query) {
    Context *context = &query->context;
    context->warning_count = 0;
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++) {
        context->counters[counter] = 0;
    }
    context->work_total = context->work_done = context->input_bytes = context->rows_out = 0;
    context->is_partial = context->cancelled = false;
    if (query->cancelled) {
        context->cancelled = true;
    }
}

static Status run_until_schema_holds(Run *run, Error *error) {
    bool rows_out;
    Status status = run_attempt(run, &rows_out, error);
    if (status != STATUS_SCHEMA_CHANGED || (rows_out && !can_rewind(run))) {
        return status;
    }
    start_over(run->query);
    *error = (Error){0};
    TRY(rows_out ? run->config->output->rewind(run->config->output, error) : STATUS_OK);
    TRY(resolver_settle_guesses(run->request.resolver, error));
    run->settled = true;
    return run_attempt(run, &rows_out, error);
}

Status run_prepare(EsqlakeQuery *query, PlanRequest *request) {
    *request = (PlanRequest){.context = &query->context,
                             .text = {.text = query->context.query,
                                      .parameters = query->parameters.items,
                                      .parameter_count = query->parameters.count},
                             .settings = query->settings,
                             .now = wall_clock_millis()};
    return resolver_create(&query->context, query->engine->registry, query->engine->catalog,
                           &request->resolver);
}

Status run_query(EsqlakeQuery *query, const FormatWriter *format, WriterConfig *config,
                 Error *error) {
    query->context.result_is_text = format->is_text;
    config->context = &query->context;
    config->started = query->started;
    Run run = {.query = query, .format = format, .config = config};
    TRY(run_prepare(query, &run.request));
    const ClusterSetup *cluster = query->cluster ? query->cluster : &query->engine->cluster;
    Status status = cluster->node_count
                        ? coordinator_create(cluster, query->engine->registry, &query->arena,
                                             &run.request.distributor)
                        : STATUS_OK;
    status = status ? status : run_until_schema_holds(&run, error);
    resolver_destroy(run.request.resolver);
    return status;
}
