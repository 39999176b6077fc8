// DISSECT and GROK: runs an extractor on each page, or once on each dictionary.
#include "exec/operator.h"
#include "expr/entry_cache.h"

typedef struct {
    const ExtractNode *node;
    Evaluator *text;
    bool *wanted;
    void *extractor_state;
    EntryCache cache;
    const Vector **entry_outputs; // NULL if an entry failed
} Extract;

static size_t output_count(const Extract *self) {
    return self->node->extractor->outputs.count;
}

static Status extract_open(Stage *stage) {
    Extract *self = stage->state;
    const Execution *execution = stage->op->execution;
    self->node = &stage->op->step->node->extract;
    TRY(entry_cache_start(&self->cache, &stage->driver->arena));
    TRY_ALLOC(self->wanted = ARENA_ARRAY(&stage->driver->arena, bool, output_count(self)));
    for (size_t i = 0; i < output_count(self); i++) {
        self->wanted[i] = self->node->outputs[i] && self->node->outputs[i]->has_slot;
    }
    return evaluator_create(self->node->text, execution->session, &stage->driver->arena,
                            &self->text);
}

static Status run_extractor(Stage *stage, const Vector *text, Arena *arena, const Vector ***outputs,
                            const char **problem) {
    Extract *self = stage->state;
    TRY_ALLOC(text = vector_flatten(text, arena));
    TRY_ALLOC(*outputs = ARENA_ZEROED(arena, const Vector *, output_count(self)));
    Call call = {.session = stage->op->execution->session,
                 .arena = arena,
                 .rows = text->rows,
                 .args = &text,
                 .arg_count = 1,
                 .state = &self->extractor_state,
                 .state_arena = &stage->driver->arena,
                 .error = stage->driver->error};
    TRY(self->node->extractor->extract(self->node->extractor, &call, self->wanted, *outputs));
    *problem = call.problem;
    return STATUS_OK;
}

// An entry that fails may be in no row of the query, and must not warn; so then rows are used.
static Status extract_entries(Stage *stage, const Vector *entries) {
    Extract *self = stage->state;
    const Vector **outputs;
    const char *problem;
    TRY_ALLOC(entries = vector_copy(entries, &self->cache.arena));
    TRY(run_extractor(stage, entries, &self->cache.arena, &outputs, &problem));
    for (size_t i = 0; i < output_count(self); i++) {
        if (self->wanted[i]) {
            TRY_ALLOC(outputs[i] = entry_cache_keep(&self->cache, outputs[i],
                                                    stage->op->execution->context));
        }
    }
    self->entry_outputs = problem ? NULL : outputs;
    self->cache.filled = true;
    return STATUS_OK;
}

static Status extract_push(Stage *stage, Page *page) {
    Extract *self = stage->state;
    const Vector *text;
    TRY(evaluator_run(self->text, page, &text, stage->driver->error));
    EntryChoice choice = entry_cache_choose(&self->cache, text);
    if (choice == ENTRIES_TO_COMPUTE) {
        TRY(extract_entries(stage, text->dictionary));
    }
    bool by_entry = choice != ENTRIES_NOT_WORTH_IT && self->entry_outputs;
    const Vector **outputs = self->entry_outputs;
    if (!by_entry) {
        const char *problem;
        TRY(run_extractor(stage, text, page->arena, &outputs, &problem));
        if (problem) {
            context_warn_at(stage->op->execution->context, stage->op->step->node->place, problem);
        }
    }
    for (size_t i = 0; i < output_count(self); i++) {
        if (self->wanted[i]) {
            const Vector *vector = outputs[i];
            if (by_entry) {
                TRY_ALLOC(vector = vector_dictionary(vector, text->codes, page->rows, page->arena));
            }
            page_set(page, self->node->outputs[i]->slot, vector);
        }
    }
    return stage_emit(stage, page);
}

const OperatorClass extract_operator = {
    .stage_size = sizeof(Extract),
    .open = extract_open,
    .push = extract_push,
};
