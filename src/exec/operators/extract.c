// DISSECT and GROK: runs an extractor on each page, or once on each dictionary.
#include "exec/operator.h"
#include "expr/evaluator.h"

typedef struct {
    const ExtractNode *node;
    Evaluator *text;
    bool *wanted;
    void *extractor_state;

    // The latest dictionary: how many rows have brought it, and its outputs once they are made.
    uint64_t identity;
    uint64_t rows_seen;
    bool tried;
    const Vector **entry_outputs;
    Arena entry_arena;
} Extract;

static size_t output_count(const Extract *self) {
    return self->node->extractor->outputs.count;
}

static Status extract_open(Stage *stage) {
    Extract *self = stage->state;
    const Execution *execution = stage->op->execution;
    self->node = &stage->op->step->node->extract;
    self->entry_arena = (Arena){.budget = execution->context->budget};
    TRY_ALLOC(self->wanted = ARENA_ARRAY(&stage->driver->arena, bool, output_count(self)));
    for (size_t i = 0; i < output_count(self); i++) {
        self->wanted[i] = self->node->outputs[i] && self->node->outputs[i]->has_slot;
    }
    return evaluator_create(self->node->text, execution->session, &stage->driver->arena,
                            &self->text);
}

static void extract_close(Stage *stage) {
    arena_free(&((Extract *)stage->state)->entry_arena);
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
    Arena *arena = &self->entry_arena;
    const Vector **outputs;
    const char *problem;
    arena_reset(arena);
    self->tried = true;
    TRY_ALLOC(entries = vector_copy(entries, arena));
    TRY(run_extractor(stage, entries, arena, &outputs, &problem));
    for (size_t i = 0; i < output_count(self); i++) {
        if (self->wanted[i]) {
            const Vector *flat;
            Vector *named;
            TRY_ALLOC(flat = vector_flatten(outputs[i], arena));
            TRY_ALLOC(outputs[i] = named = ARENA_NEW(arena, Vector));
            *named = *flat;
            named->identity = context_new_identity(stage->op->execution->context);
        }
    }
    self->entry_outputs = problem ? NULL : outputs;
    return STATUS_OK;
}

// Turns to a dictionary's entries once its rows have cost a good part of what they would.
static Status track_dictionary(Stage *stage, const Vector *text) {
    Extract *self = stage->state;
    const Vector *entries = text->form == VECTOR_DICTIONARY ? text->dictionary : NULL;
    if (!entries || !entries->identity || entries->identity != self->identity) {
        self->identity = entries ? entries->identity : 0;
        self->rows_seen = 0;
        self->tried = false;
        self->entry_outputs = NULL;
    }
    self->rows_seen += text->rows;
    bool pays = entries && entries->rows <= self->rows_seen * (self->identity ? 4 : 1);
    return pays && !self->tried ? extract_entries(stage, entries) : STATUS_OK;
}

static Status extract_push(Stage *stage, Page *page) {
    Extract *self = stage->state;
    const Vector *text;
    TRY(evaluator_run(self->text, page, &text, stage->driver->error));
    TRY(track_dictionary(stage, text));
    const Vector **outputs = self->entry_outputs;
    if (!outputs) {
        const char *problem;
        TRY(run_extractor(stage, text, page->arena, &outputs, &problem));
        if (problem) {
            context_warn_at(stage->op->execution->context, stage->op->step->node->place, problem);
        }
    }
    for (size_t i = 0; i < output_count(self); i++) {
        if (self->wanted[i]) {
            const Vector *vector = outputs[i];
            if (self->entry_outputs) {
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
    .close = extract_close,
};
