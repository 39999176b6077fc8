#include "dist/schedule.h"

static void set_state(Schedule *schedule, size_t index, JobState state) {
    Job *job = &schedule->jobs[index];
    int change = (state < JOB_DONE) - (job->state < JOB_DONE);
    schedule->nodes[job->node].load += change * (job->size + 1);
    schedule->unsettled_shipments += index < schedule->shipment_count ? (size_t)change : 0;
    job->state = state;
}

static void queue(Schedule *schedule, size_t index, size_t node) {
    set_state(schedule, index, JOB_DONE);
    schedule->jobs[index].node = node;
    set_state(schedule, index, JOB_WAITING);
    schedule->nodes[node].first_job = MIN(schedule->nodes[node].first_job, index);
}

static void add_job(Schedule *schedule, size_t node, int64_t size) {
    schedule->jobs[schedule->job_count] = (Job){.state = JOB_DONE, .size = size};
    queue(schedule, schedule->job_count++, node);
}

Status schedule_init(Schedule *schedule, Context *context, const ShipmentList *shipments,
                     size_t node_count, size_t most_merges, Arena *arena) {
    *schedule = (Schedule){
        .context = context, .node_count = node_count, .shipment_count = shipments->count};
    TRY_ALLOC(schedule->nodes = ARENA_ZEROED(arena, NodeState, node_count));
    TRY_ALLOC(schedule->jobs = ARENA_ARRAY(arena, Job, shipments->count + most_merges));
    for (size_t i = 0; i < shipments->count; i++) {
        add_job(schedule, shipments->items[i].node, shipments->items[i].size);
    }
    return STATUS_OK;
}

void schedule_destroy(Schedule *schedule) {
    for (size_t i = 0; i < schedule->job_count; i++) {
        reply_destroy(schedule->jobs[i].reply);
        memory_free(schedule->jobs[i].error);
    }
    schedule->job_count = 0;
}

static bool was_tried_on(const Job *job, size_t node) {
    for (unsigned i = 0; i < job->tries; i++) {
        if (job->tried[i] == node) {
            return true;
        }
    }
    return false;
}

// The least loaded one that may take the job; the number of nodes if there is none.
static size_t choose_node(const Schedule *schedule, const Job *job) {
    size_t best = schedule->node_count;
    for (size_t i = 0; i < schedule->node_count && job->tries < MOST_TRIES; i++) {
        const NodeState *node = &schedule->nodes[i];
        if (!node->is_lost && (schedule->is_managed || !was_tried_on(job, i)) &&
            (best == schedule->node_count || node->load < schedule->nodes[best].load)) {
            best = i;
        }
    }
    return best;
}

// If every node is lost, the first one gets another try.
void schedule_add_merges(Schedule *schedule, size_t count) {
    for (size_t i = 0; i < count; i++) {
        add_job(schedule, choose_node(schedule, &(Job){0}) % schedule->node_count, 0);
    }
}

size_t schedule_next(Schedule *schedule, size_t node) {
    size_t *next = &schedule->nodes[node].first_job;
    while (*next < schedule->job_count &&
           (schedule->jobs[*next].state != JOB_WAITING || schedule->jobs[*next].node != node)) {
        ++*next;
    }
    bool must_wait = *next >= schedule->shipment_count && schedule->unsettled_shipments;
    return must_wait ? schedule->job_count : *next;
}

static Status end_badly(Schedule *schedule, size_t index, JobState state, const Attempt *attempt) {
    Job *job = &schedule->jobs[index];
    TRY_ALLOC(job->error = memory_resize(schedule->context->budget, job->error, sizeof(Error)));
    *job->error = attempt->error;
    job->status = attempt->status;
    set_state(schedule, index, state);
    return STATUS_OK;
}

static Status move_elsewhere(Schedule *schedule, size_t index, const Attempt *attempt) {
    size_t node = choose_node(schedule, &schedule->jobs[index]);
    if (node == schedule->node_count) {
        return end_badly(schedule, index, JOB_LOST, attempt);
    }
    queue(schedule, index, node);
    return STATUS_OK;
}

static Status give_up_node(Schedule *schedule, size_t node, const Attempt *attempt) {
    schedule->nodes[node].is_lost = true;
    for (size_t i = 0; i < schedule->job_count; i++) {
        if (schedule->jobs[i].state == JOB_WAITING && schedule->jobs[i].node == node) {
            TRY(move_elsewhere(schedule, i, attempt));
        }
    }
    return STATUS_OK;
}

Status schedule_settle(Schedule *schedule, size_t index, Outcome outcome, Attempt *attempt) {
    Job *job = &schedule->jobs[index];
    size_t node = job->node;
    if (outcome == OUTCOME_DONE) {
        job->reply = attempt->reply;
        attempt->reply = NULL;
        set_state(schedule, index, JOB_DONE);
        return STATUS_OK;
    }
    if (outcome == OUTCOME_FAILED) {
        return end_badly(schedule, index, JOB_FAILED, attempt);
    }
    // Tries are few, so that a fragment which kills its node does not kill them all.
    if (outcome == OUTCOME_UNANSWERED && (!schedule->is_managed || attempt->has_stalled)) {
        job->unanswered++;
    } else {
        job->tried[job->tries++] = node;
    }
    if (outcome != OUTCOME_REFUSED && !schedule->is_managed) {
        TRY(give_up_node(schedule, node, attempt));
    }
    TRY(move_elsewhere(schedule, index, attempt));
    if (job->state == JOB_WAITING && !schedule->is_managed) {
        context_warn(schedule->context, "other nodes took over from %s", attempt->error.message);
    }
    return STATUS_OK;
}

Status schedule_repeat(Schedule *schedule, size_t index, const Attempt *attempt) {
    Job *job = &schedule->jobs[index];
    reply_destroy(job->reply);
    job->reply = NULL;
    job->tried[job->tries++] = job->node;
    return move_elsewhere(schedule, index, attempt);
}
