#include "exec/driver.h"

#include "base/parallel.h"

#define NO_SPLIT UINT64_MAX

struct PipelineRun {
    Execution *execution;
    const Pipeline *pipeline;
    uint64_t first_rank;
    unsigned driver_count;
    atomic_bool satisfied; // some stage has had enough
    atomic_bool failed;

    pthread_mutex_t claim_lock; // held while the producer finds the next split, which may be slow
    bool producer_broke;        // under that lock

    pthread_mutex_t lock;
    pthread_cond_t progress;
    uint64_t claimed;
    uint64_t *in_hand; // the number of each driver's split
    _Atomic uint64_t oldest_in_hand;
};

// ---- What stages call

Stage *driver_enter(Driver *driver, Stage *stage) {
    Stage *left = driver->running;
    if (driver->execution->profile) {
        uint64_t now = monotonic_nanos();
        if (left) {
            left->profile.nanos += now - driver->running_since;
        }
        driver->running_since = now;
    }
    driver->running = stage;
    return left;
}

Status stage_emit(Stage *stage, Page *page) {
    Driver *driver = stage->driver;
    PipelineRun *run = driver->run;
    TRY(context_check(driver->execution->context));
    if (atomic_load_explicit(&run->failed, memory_order_relaxed)) {
        return STATUS_CANCELLED;
    }
    // Later stages may still hold rows that a limit has let through.
    if (stage == driver->stages && atomic_load_explicit(&run->satisfied, memory_order_relaxed)) {
        return STATUS_ENOUGH;
    }
    if (page->rows == 0) {
        return STATUS_OK;
    }
    Stage *next = stage->next;
    stage->profile.rows_out += page->rows;
    next->profile.rows_in += page->rows;
    Stage *caller = driver_enter(driver, next);
    Status status = next->op->class->push(next, page);
    driver_enter(driver, caller);
    return status;
}

Status driver_start_page(Driver *driver, uint32_t rows, Page *page) {
    arena_reset(&driver->page_arena);
    return page_start(page, driver->execution->plan->slot_count, rows, &driver->page_arena);
}

Status page_get_columns(Page *page, const ColumnList *columns, const Vector ***vectors,
                        Error *error) {
    TRY_ALLOC(*vectors = ARENA_ARRAY(page->arena, const Vector *, columns->count));
    for (size_t i = 0; i < columns->count; i++) {
        TRY(page_get(page, columns->items[i]->slot, &(*vectors)[i], error));
    }
    return STATUS_OK;
}

void page_set_columns(Page *page, const ColumnList *columns, const Vector *const *vectors) {
    for (size_t i = 0; i < columns->count; i++) {
        page_set(page, columns->items[i]->slot, vectors[i]);
    }
}

Status stage_create_evaluators(Stage *stage, const AssignmentList *assignments,
                               Evaluator ***evaluators) {
    Driver *driver = stage->driver;
    TRY_ALLOC(*evaluators = ARENA_ARRAY(&driver->arena, Evaluator *, assignments->count));
    for (size_t i = 0; i < assignments->count; i++) {
        TRY(evaluator_create(assignments->items[i].expr, driver->execution->session, &driver->arena,
                             &(*evaluators)[i]));
    }
    return STATUS_OK;
}

bool driver_is_first(Driver *driver) {
    return driver->run->oldest_in_hand == driver->run->in_hand[driver->index];
}

bool driver_should_stop(const Driver *driver) {
    return driver->run->satisfied || driver->run->failed;
}

Status driver_wait_until_first(Driver *driver) {
    PipelineRun *run = driver->run;
    Stage *waiting = driver_enter(driver, NULL);
    pthread_mutex_lock(&run->lock);
    while (!driver_is_first(driver) && !run->failed && !run->satisfied) {
        pthread_cond_wait(&run->progress, &run->lock);
    }
    pthread_mutex_unlock(&run->lock);
    driver_enter(driver, waiting);
    return run->failed ? STATUS_CANCELLED : driver_is_first(driver) ? STATUS_OK : STATUS_ENOUGH;
}

// ---- The driver's loop

static void announce(PipelineRun *run, atomic_bool *flag) {
    pthread_mutex_lock(&run->lock);
    *flag = true;
    run->execution->stopping = true;
    pthread_cond_broadcast(&run->progress);
    pthread_mutex_unlock(&run->lock);
}

static void hold_split(Driver *driver, bool take_next) {
    PipelineRun *run = driver->run;
    pthread_mutex_lock(&run->lock);
    run->in_hand[driver->index] = take_next ? run->claimed++ : NO_SPLIT;
    uint64_t oldest = run->claimed;
    for (unsigned i = 0; i < run->driver_count; i++) {
        oldest = MIN(oldest, run->in_hand[i]);
    }
    run->oldest_in_hand = oldest;
    pthread_cond_broadcast(&run->progress);
    pthread_mutex_unlock(&run->lock);
}

// A producer's failure takes a place in row order, as a split does.
static Status claim_split(Driver *driver, bool *claimed) {
    PipelineRun *run = driver->run;
    Stage *producer = driver->stages;
    *claimed = false;
    TRY(context_check(driver->execution->context));
    driver_enter(driver, NULL);
    pthread_mutex_lock(&run->claim_lock);
    driver_enter(driver, producer);
    Status status = run->failed ? STATUS_CANCELLED : STATUS_OK;
    if (!status && !run->satisfied && !run->producer_broke) {
        status = producer->op->class->claim(producer, claimed);
        run->producer_broke = status != STATUS_OK;
    }
    if (status || *claimed) {
        hold_split(driver, true);
        driver->rank = run->first_rank + run->in_hand[driver->index];
    }
    pthread_mutex_unlock(&run->claim_lock);
    return status;
}

// Calls one of a stage's entries, if it has it.
static Status call_stage(Stage *stage, Status (*entry)(Stage *)) {
    if (!entry) {
        return STATUS_OK;
    }
    driver_enter(stage->driver, stage);
    Status status = entry(stage);
    if (status != STATUS_ENOUGH) {
        return status;
    }
    announce(stage->driver->run, &stage->driver->run->satisfied);
    return STATUS_OK;
}

static Status open_stages(Driver *driver, size_t *opened) {
    const StepList *steps = &driver->run->pipeline->steps;
    TRY_ALLOC(driver->stages = ARENA_ZEROED(&driver->arena, Stage, steps->count));
    for (size_t i = 0; i < steps->count; i++) {
        Stage *stage = &driver->stages[i];
        stage->op = &driver->execution->operators[steps->items[i]->id];
        stage->driver = driver;
        stage->next = i + 1 < steps->count ? stage + 1 : NULL;
        const OperatorClass *class = stage->op->class;
        TRY_ALLOC(stage->state =
                      arena_zeroed(&driver->arena, i ? class->stage_size : class->producer_size));
        ++*opened;
        TRY(call_stage(stage, i ? class->open : class->open_producer));
    }
    return STATUS_OK;
}

static void close_stages(Driver *driver, size_t opened) {
    PipelineRun *run = driver->run;
    StepProfile *profile = driver->execution->profile;
    driver_enter(driver, NULL);
    for (size_t i = opened; i-- > 0;) {
        Stage *stage = &driver->stages[i];
        void (*close)(Stage *) = i ? stage->op->class->close : stage->op->class->close_producer;
        if (close) {
            close(stage);
        }
        if (profile) {
            pthread_mutex_lock(&run->lock);
            StepProfile *total = &profile[stage->op->step->id];
            total->nanos += stage->profile.nanos;
            total->rows_in += stage->profile.rows_in;
            total->rows_out += stage->profile.rows_out;
            pthread_mutex_unlock(&run->lock);
        }
    }
}

static Status end_split(Driver *driver) {
    for (Stage *stage = driver->stages->next; stage; stage = stage->next) {
        TRY(call_stage(stage, stage->op->class->end_split));
    }
    return STATUS_OK;
}

// A fault in the input counts only if one thread, reading in order, would have come to it: an
// earlier fault goes first, and a limit that the rows before it fill ends the query well.
static Status weigh_fault(Driver *driver, Status fault) {
    PipelineRun *run = driver->run;
    if (fault != STATUS_BAD_DATA && fault != STATUS_SCHEMA_CHANGED) {
        return fault;
    }
    Status turn = driver_wait_until_first(driver);
    if (turn) {
        return turn == STATUS_ENOUGH ? STATUS_OK : turn;
    }
    for (Stage *stage = driver->stages->next; stage && !run->satisfied; stage = stage->next) {
        if (stage->op->step->kind == STEP_LIMIT) {
            TRY(call_stage(stage, stage->op->class->end_split));
        }
    }
    return run->satisfied ? STATUS_OK : fault;
}

static Status drive(Driver *driver) {
    Stage *producer = driver->stages;
    for (;;) {
        bool claimed;
        Status status = claim_split(driver, &claimed);
        if (!status && !claimed) {
            break;
        }
        status = status ? status : call_stage(producer, producer->op->class->produce);
        TRY(weigh_fault(driver, status));
        TRY(end_split(driver));
        hold_split(driver, false);
    }
    for (Stage *stage = producer->next; stage; stage = stage->next) {
        TRY(call_stage(stage, stage->op->class->drain));
    }
    return STATUS_OK;
}

static Status run_driver(void *shared, size_t index, Error *error) {
    PipelineRun *run = shared;
    Budget *budget = run->execution->context->budget;
    Driver driver = {.execution = run->execution,
                     .run = run,
                     .index = (unsigned)index,
                     .arena = {.budget = budget},
                     .page_arena = {.budget = budget},
                     .error = error};
    size_t opened = 0;
    Status status = open_stages(&driver, &opened);
    if (!status) {
        status = drive(&driver);
    }
    if (status) {
        announce(run, &run->failed);
    }
    arena_free(&driver.page_arena);
    close_stages(&driver, opened);
    arena_free(&driver.arena);
    return status;
}

Status pipeline_run(Execution *execution, const Pipeline *pipeline, uint64_t first_rank,
                    Error *error) {
    Operator *producer = &execution->operators[pipeline->steps.items[0]->id];
    size_t splits =
        producer->class->split_count ? producer->class->split_count(producer) : SIZE_MAX;
    uint64_t in_hand[MAX_THREADS];
    PipelineRun run = {
        .execution = execution,
        .pipeline = pipeline,
        .first_rank = first_rank,
        .driver_count =
            (unsigned)MAX(MIN(splits, MIN(execution->context->threads, MAX_THREADS)), 1),
        .claim_lock = PTHREAD_MUTEX_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .progress = PTHREAD_COND_INITIALIZER,
        .in_hand = in_hand,
    };
    for (unsigned i = 0; i < run.driver_count; i++) {
        in_hand[i] = NO_SPLIT;
    }
    Status status = parallel_for(execution->context, run.driver_count, run.driver_count, run_driver,
                                 &run, error);
    execution->stopping = false;
    return status;
}
