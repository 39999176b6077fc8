// EVAL: fills a slot for each assignment.
#include "exec/operator.h"
#include "expr/evaluator.h"

typedef struct {
    Evaluator **values;
} EvalStage;

static Status eval_open(Stage *stage) {
    EvalStage *local = stage->state;
    return stage_create_evaluators(stage, &stage->op->step->node->eval.assignments, &local->values);
}

static Status eval_push(Stage *stage, Page *page) {
    EvalStage *local = stage->state;
    const AssignmentList *assignments = &stage->op->step->node->eval.assignments;
    for (size_t i = 0; i < assignments->count; i++) {
        const Vector *vector;
        TRY(evaluator_run(local->values[i], page, &vector, stage->driver->error));
        page_set(page, assignments->items[i].column->slot, vector);
    }
    return stage_emit(stage, page);
}

const OperatorClass eval_operator = {
    .stage_size = sizeof(EvalStage),
    .open = eval_open,
    .push = eval_push,
};
