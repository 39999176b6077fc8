// Each node has a thread that runs its fragments one after another. The inbox hands on the replies
// in the order of the shipments, whichever node has made them, so rows keep the order that they
// have on one machine.
#include "dist/dispatch.h"

#include <errno.h>
#include <stdio.h>

#include "base/data_nodes_module.h"
#include "base/module.h"
#include "base/thread.h"
#include "dist/schedule.h"

enum {
    WAIT_MILLIS = 10,
    // Past this, nodes start only the fragment that the inbox waits for.
    MOST_BYTES_AHEAD = 256 << 20,
    MOST_NAMED_BYTES = 200, // of the list of lost splits
    MOST_DOUBLINGS = 6,
};

typedef struct Dispatch Dispatch;

typedef struct {
    Dispatch *dispatch;
    size_t node;
    pthread_t thread;
} Worker;

struct Dispatch {
    Inbox inbox;
    const DispatchPlan *plan;
    Arena arena;
    EsqlakeCluster cluster;
    Context link; // of the connections: it is cancelled when this exchange stops
    Worker *workers;
    size_t worker_count;
    bool has_started;
    ReplyRoom room;

    // The reader's.
    size_t next_message;
    size_t lost_splits;
    char lost_names[sizeof(Warning)];
    Error lost_cause;

    pthread_mutex_t lock; // for the rest
    pthread_cond_t changed;
    Schedule schedule;
    size_t next_job; // that the inbox hands on
    Status fatal;
    Error fatal_error;
};

// ---- Workers

static Status encode_shipment(const Dispatch *self, size_t index, Arena *arena, Buffer *bytes,
                              Error *error) {
    const DispatchPlan *plan = self->plan;
    const Positions *portions = &plan->shipments.items[index].portions;
    Fragment fragment = plan->fragment;
    fragment.number = (uint32_t)index;
    size_t count = fragment.sources.count;
    TRY_ALLOC(fragment.sources.items = ARENA_ARRAY(arena, FragmentSource, count));
    memcpy(fragment.sources.items, plan->fragment.sources.items, count * sizeof(FragmentSource));
    FragmentSource *source = &fragment.sources.items[plan->source];
    source->is_read = true;
    TRY(division_share(&plan->division, portions->items, portions->count, arena, &source->share));
    return fragment_encode(&fragment, bytes, error);
}

typedef struct {
    LIST(EsqlakeInput) inputs;
    Buffer messages; // that have come through the coordinator
} MergeInputs;

// Under the lock.
static Status gather_inputs(Dispatch *self, size_t job, Arena *arena, MergeInputs *gathered,
                            Error *error) {
    const Schedule *schedule = &self->schedule;
    bool takes_all = schedule->job_count == schedule->shipment_count + 1;
    size_t partition = job - schedule->shipment_count;
    for (size_t i = 0; i < schedule->shipment_count; i++) {
        Reply *reply = schedule->jobs[i].reply;
        for (size_t k = 0; reply && k < reply->rows.count; k++) {
            if (takes_all || reply->rows.items[k].header.partition == partition) {
                TRY(reply_copy(reply, k, &gathered->messages, error));
            }
        }
        for (size_t k = 0; reply && k < reply->parcels.count; k++) {
            Parcel parcel = reply->parcels.items[k];
            if (takes_all || parcel.partition == partition) {
                TRY(LIST_PUSH(arena, &gathered->inputs, (EsqlakeInput){.parcel = parcel.number}));
            }
        }
    }
    Str messages = buffer_str(&gathered->messages);
    return LIST_PUSH(arena, &gathered->inputs,
                     (EsqlakeInput){.bytes = {messages.data, messages.length}});
}

static bool has_lost_parcel(const Reply *reply, const EsqlakeCall *call) {
    for (size_t i = 0; i < call->input_count; i++) {
        for (size_t k = 0; call->inputs[i].is_lost && k < reply->parcels.count; k++) {
            if (reply->parcels.items[k].number == call->inputs[i].parcel) {
                return true;
            }
        }
    }
    return false;
}

// A shipment gives the same groups in each partition every time, so merges may read different runs
// of it. Under the lock.
static Status settle(Dispatch *self, size_t index, Outcome outcome, Attempt *attempt) {
    Schedule *schedule = &self->schedule;
    TRY(outcome == OUTCOME_FATAL ? attempt->status : STATUS_OK);
    for (size_t i = 0; attempt->call.input_count && i < schedule->shipment_count; i++) {
        const Reply *reply = schedule->jobs[i].reply;
        if (reply && has_lost_parcel(reply, &attempt->call)) {
            TRY(schedule_repeat(schedule, i, attempt));
            TRY(schedule->jobs[i].state == JOB_WAITING ? STATUS_OK : attempt->status);
        }
    }
    TRY(schedule_settle(schedule, index, outcome, attempt));
    // The inbox has passed such a shipment, and would not see that it is missing.
    const Job *job = &schedule->jobs[index];
    return index < self->next_job && job->state > JOB_DONE ? job->status : STATUS_OK;
}

// It is called under the lock, which it gives up meanwhile.
static Status run_job(Dispatch *self, size_t index, Attempt *attempt) {
    const DispatchPlan *plan = self->plan;
    Budget *budget = plan->context->budget;
    Error *error = &attempt->error;
    bool is_merge = index >= self->schedule.shipment_count;
    Arena arena = {.budget = budget};
    Buffer bytes = {.budget = budget};
    MergeInputs gathered = {.messages.budget = budget};
    Outcome outcome = OUTCOME_FATAL;
    Status status = is_merge ? gather_inputs(self, index, &arena, &gathered, error) : STATUS_OK;
    pthread_mutex_unlock(&self->lock);
    if (!status) {
        status = is_merge ? fragment_encode(plan->merge, &bytes, error)
                          : encode_shipment(self, index, &arena, &bytes, error);
    }
    status = status ? status : reply_create(plan->context, &self->room, &attempt->reply);
    if (!status) {
        attempt->call.fragment = (EsqlakeBytes){bytes.data, bytes.length};
        attempt->call.inputs = gathered.inputs.items;
        attempt->call.input_count = gathered.inputs.count;
        outcome = attempt_run(attempt);
    }
    pthread_mutex_lock(&self->lock);
    status = status || self->link.cancelled ? status : settle(self, index, outcome, attempt);
    reply_destroy(attempt->reply);
    buffer_free(&gathered.messages);
    buffer_free(&bytes);
    arena_free(&arena);
    return status;
}

static bool may_start(const Dispatch *self, size_t job) {
    const Schedule *schedule = &self->schedule;
    bool is_kept_for_merges = self->plan->merge && job < schedule->shipment_count;
    return job < schedule->job_count &&
           (job <= self->next_job || is_kept_for_merges || self->room.in_all < MOST_BYTES_AHEAD);
}

static void *work(void *state) {
    const Worker *worker = state;
    Dispatch *self = worker->dispatch;
    pthread_mutex_lock(&self->lock);
    while (!self->link.cancelled && !self->fatal) {
        size_t index = schedule_next(&self->schedule, worker->node);
        if (!may_start(self, index)) {
            pthread_cond_wait(&self->changed, &self->lock);
            continue;
        }
        Job *job = &self->schedule.jobs[index];
        job->state = JOB_RUNNING;
        // A manager may only be busy, or may have given the call to a frozen process.
        unsigned doublings =
            self->cluster.is_managed ? MIN(job->unanswered + 1, MOST_DOUBLINGS) : 0;
        Attempt attempt = {.call.node = worker->node,
                           .cluster = &self->cluster,
                           .is_stopped = &self->link.cancelled,
                           .timeout_millis = (uint64_t)self->plan->pragmas.timeout_millis,
                           .first_patience = (uint64_t)1 << doublings};
        Status status = run_job(self, index, &attempt);
        if (status && !self->fatal) {
            self->fatal = status;
            self->fatal_error = attempt.error;
        }
        pthread_cond_broadcast(&self->changed);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static Status start(Dispatch *self, Error *error) {
    const DispatchPlan *plan = self->plan;
    size_t node_count = plan->setup->node_count;
    self->has_started = true;
    if (!self->cluster.run) {
        void *module;
        TRY(module_load("data_nodes", "esqlake_data_nodes", &self->arena, &module, error));
        TRY(((const DataNodesModule *)module)
                ->open(&self->link, &plan->setup->options, plan->pragmas.timeout_millis,
                       &self->arena, &self->cluster, error));
    }
    TRY(schedule_init(&self->schedule, plan->context, &plan->shipments, node_count,
                      plan->fragment.partitions, &self->arena));
    self->schedule.is_managed = self->cluster.is_managed;
    plan->context->work_total += plan->division.portions.count;
    TRY_ALLOC(self->workers = ARENA_ARRAY(&self->arena, Worker, node_count));
    for (; self->worker_count < node_count; self->worker_count++) {
        Worker *worker = &self->workers[self->worker_count];
        *worker = (Worker){.dispatch = self, .node = self->worker_count};
        errno = thread_spawn(&worker->thread, work, worker);
        if (errno) {
            return FAIL(error, STATUS_IO, "cannot start a thread for each node: %m");
        }
    }
    return STATUS_OK;
}

// ---- The inbox

static Status note_loss(Dispatch *self, size_t index) {
    const DispatchPlan *plan = self->plan;
    const Positions *portions =
        index < plan->shipments.count ? &plan->shipments.items[index].portions : NULL;
    self->lost_cause = *self->schedule.jobs[index].error;
    for (size_t i = 0; i < (portions ? portions->count : 1); i++, self->lost_splits++) {
        size_t length = strlen(self->lost_names);
        const char *name = "";
        if (length < MOST_NAMED_BYTES) {
            TRY_ALLOC(name = portions ? division_name_portion(&plan->division, portions->items[i],
                                                              &self->arena)
                                      : "a part of the groups");
        } else if (self->lost_names[length - 1] != '.') {
            name = "...";
        }
        (void)snprintf(self->lost_names + length, sizeof self->lost_names - length, "%s%s",
                       length && *name ? ", " : "", name);
    }
    return STATUS_OK;
}

static void describe_loss(const Dispatch *self, Error *error) {
    error_set(error, "no node could finish %zu split%s (%s): %s", self->lost_splits,
              self->lost_splits == 1 ? "" : "s", self->lost_names, self->lost_cause.message);
}

static Status pass_bad_job(Dispatch *self, const Job *job, Error *error) {
    if (job->state == JOB_FAILED || job->status == STATUS_DENIED) {
        *error = *job->error;
        return job->status;
    }
    TRY(note_loss(self, self->next_job));
    if (!self->plan->pragmas.allows_partial_results) {
        describe_loss(self, error);
        return STATUS_IO;
    }
    self->plan->context->is_partial = true;
    return STATUS_OK;
}

// Small states all go to one merge.
static void add_merges(Dispatch *self) {
    Schedule *schedule = &self->schedule;
    bool has_parcels = false;
    for (size_t i = 0; i < schedule->shipment_count; i++) {
        has_parcels |= schedule->jobs[i].reply && schedule->jobs[i].reply->parcels.count;
    }
    schedule_add_merges(schedule, has_parcels ? self->plan->fragment.partitions : 1);
}

// Moves past the jobs that have nothing more to give, and finds one that has. Under the lock.
static Status find_reply(Dispatch *self, Reply **reply, Error *error) {
    const DispatchPlan *plan = self->plan;
    Schedule *schedule = &self->schedule;
    while (!self->fatal && self->next_job < schedule->job_count &&
           schedule->jobs[self->next_job].state >= JOB_DONE) {
        Job *job = &schedule->jobs[self->next_job];
        bool is_shipment = self->next_job < schedule->shipment_count;
        bool is_kept_for_merges = plan->merge && is_shipment;
        if (job->state != JOB_DONE) {
            TRY(pass_bad_job(self, job, error));
        } else if (self->next_message == 0) {
            report_apply(&job->reply->report, plan->context);
        }
        if (job->reply && !is_kept_for_merges) {
            if (self->next_message < job->reply->rows.count) {
                *reply = job->reply;
                return STATUS_OK;
            }
            reply_destroy(job->reply);
            job->reply = NULL;
        }
        plan->context->work_done +=
            is_shipment ? plan->shipments.items[self->next_job].portions.count : 0;
        self->next_message = 0;
        if (++self->next_job == schedule->shipment_count && plan->merge) {
            add_merges(self);
        }
        pthread_cond_broadcast(&self->changed);
    }
    if (self->fatal) {
        *error = self->fatal_error;
    }
    return self->fatal;
}

static Status next_delivery(Inbox *inbox, Delivery **delivery, bool *has_ended, Error *error) {
    Dispatch *self = (Dispatch *)inbox;
    Reply *reply = NULL;
    TRY(self->has_started ? STATUS_OK : start(self, error));
    pthread_mutex_lock(&self->lock);
    Status status = find_reply(self, &reply, error);
    *has_ended = self->next_job == self->schedule.job_count;
    if (!status && !reply && !*has_ended) {
        condition_wait_millis(&self->changed, &self->lock, WAIT_MILLIS);
    }
    pthread_mutex_unlock(&self->lock);
    if (!reply) {
        return status;
    }
    MessageHeader header = reply->rows.items[self->next_message].header;
    char *body;
    TRY(reply_take(reply, self->next_message++, &body, error));
    return pages_deliver(&self->plan->codec, header.channel, (Str){body, header.size}, body,
                         delivery, error);
}

static void stop(Inbox *inbox) {
    Dispatch *self = (Dispatch *)inbox;
    pthread_mutex_lock(&self->lock);
    self->link.cancelled = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    while (self->worker_count) {
        pthread_join(self->workers[--self->worker_count].thread, NULL);
    }
    if (self->lost_splits && self->plan->pragmas.allows_partial_results) {
        Error loss = {0};
        describe_loss(self, &loss);
        context_warn(self->plan->context, "the result is partial: %s", loss.message);
        self->lost_splits = 0;
    }
    schedule_destroy(&self->schedule);
    arena_free(&self->arena);
}

static void stop_with_arena(void *inbox) {
    stop(inbox);
}

Status dispatch_create(const DispatchPlan *plan, Arena *arena, Inbox **inbox) {
    Budget *budget = plan->context->budget;
    Dispatch *self;
    TRY_ALLOC(self = ARENA_NEW(arena, Dispatch));
    *self = (Dispatch){
        .inbox = {next_delivery, stop},
        .plan = plan,
        .arena.budget = budget,
        .cluster = plan->setup->cluster,
        .link = {.budget = budget, .threads = 1, .warnings_lock = PTHREAD_MUTEX_INITIALIZER},
        .room = {&self->cluster, .most_in_memory = MIN(MOST_BYTES_AHEAD, budget_limit(budget) / 8)},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER};
    *inbox = &self->inbox;
    return arena_defer(arena, stop_with_arena, self);
}
