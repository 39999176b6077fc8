// WHERE: narrows each page by one condition after another.
#include "exec/operator.h"
#include "expr/evaluator.h"

typedef struct {
    Evaluator **conditions;
} FilterStage;

static Status filter_open(Stage *stage) {
    FilterStage *local = stage->state;
    Driver *driver = stage->driver;
    const ExprList *conditions = &stage->op->step->node->filter.conditions;
    TRY_ALLOC(local->conditions = ARENA_ARRAY(&driver->arena, Evaluator *, conditions->count));
    for (size_t i = 0; i < conditions->count; i++) {
        TRY(evaluator_create(conditions->items[i], driver->execution->session, &driver->arena,
                             &local->conditions[i]));
    }
    return STATUS_OK;
}

static Status filter_push(Stage *stage, Page *page) {
    FilterStage *local = stage->state;
    for (size_t i = 0; i < stage->op->step->node->filter.conditions.count && page->rows; i++) {
        TRY(evaluator_filter(local->conditions[i], page, stage->driver->error));
    }
    return stage_emit(stage, page);
}

const OperatorClass filter_operator = {
    .stage_size = sizeof(FilterStage),
    .open = filter_open,
    .push = filter_push,
};
