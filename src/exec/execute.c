// The life of a plan's operators: each is created for its first pipeline and, where nothing reads
// it later, destroyed after its last.
#include "base/parallel.h"
#include "exec/driver.h"

static const OperatorClass *const classes[STEP_KIND_COUNT] = {
    [STEP_SCAN] = &scan_operator,
    [STEP_FETCH] = &fetch_operator,
    [STEP_VALUES] = &values_operator,
    [STEP_FILTER] = &filter_operator,
    [STEP_EVAL] = &eval_operator,
    [STEP_EXTRACT] = &extract_operator,
    [STEP_EXPAND] = &expand_operator,
    [STEP_SAMPLE] = &sample_operator,
    [STEP_JOIN_BUILD] = &join_build_operator,
    [STEP_JOIN_PROBE] = &join_probe_operator,
    [STEP_LIMIT] = &limit_operator,
    [STEP_LIMIT_BY] = &limit_by_operator,
    [STEP_OFFSET] = &limit_operator,
    [STEP_SORT] = &sort_operator,
    [STEP_TOP] = &top_operator,
    [STEP_AGGREGATE] = &aggregate_operator,
    [STEP_EXCHANGE] = &exchange_operator,
    [STEP_RESULT] = &result_operator,
};

static Status call_operator(Operator *op, Status (*entry)(Operator *, Error *), Error *error) {
    uint64_t start = monotonic_nanos();
    Status status = entry ? entry(op, error) : STATUS_OK;
    if (op->execution->profile) {
        op->execution->profile[op->step->id].nanos += monotonic_nanos() - start;
    }
    return status;
}

static Status create_operator(Execution *execution, const Step *step, Error *error) {
    Operator *op = &execution->operators[step->id];
    if (op->class) {
        return STATUS_OK;
    }
    *op = (Operator){.class = classes[step->kind],
                     .step = step,
                     .execution = execution,
                     .arena = {.budget = execution->context->budget}};
    TRY_ALLOC(op->state = arena_zeroed(&op->arena, op->class->shared_size));
    return call_operator(op, op->class->create, error);
}

static void destroy_operator(Operator *op) {
    if (op->state && op->class->destroy) {
        op->class->destroy(op);
    }
    op->state = NULL;
    arena_free(&op->arena);
}

static Status run_pipelines(Execution *execution, Error *error) {
    const PhysicalPlan *plan = execution->plan;
    for (size_t i = 0; i < plan->pipelines.count; i++) {
        const Pipeline *pipeline = &plan->pipelines.items[i];
        const StepList *steps = &pipeline->steps;
        for (size_t k = 0; k < steps->count; k++) {
            TRY(create_operator(execution, steps->items[k], error));
        }
        TRY(pipeline_run(execution, pipeline, (uint64_t)i << PIPELINE_RANK_BITS, error));
        Operator *producer = &execution->operators[steps->items[0]->id];
        if (pipeline->read_again) {
            producer->class->rewind(producer);
        } else if (!producer->step->scan.row_id) {
            destroy_operator(producer);
        }
        if (pipeline->last_input) {
            Operator *last = &execution->operators[steps->items[steps->count - 1]->id];
            TRY(call_operator(last, last->class->finish, error));
        }
    }
    return STATUS_OK;
}

Status execute(const PhysicalPlan *plan, ResultSink *sink, StepProfile *profile, Error *error) {
    const Session *session = plan->logical->session;
    Execution execution = {.context = session->context,
                           .session = session,
                           .plan = plan,
                           .sink = sink,
                           .profile = profile};
    TRY_ALLOC(execution.operators =
                  memory_zeroed(session->context->budget, plan->steps.count * sizeof(Operator)));
    Status status = run_pipelines(&execution, error);
    for (size_t i = plan->steps.count; i-- > 0;) {
        destroy_operator(&execution.operators[i]);
    }
    memory_free(execution.operators);
    return status == STATUS_ENOUGH ? STATUS_OK : status;
}
