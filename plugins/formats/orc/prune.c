#include "prune.h"

#include "bloom.h"
#include "statistics.h"

// A column that the filter names.
typedef struct {
    const StoredIndex *index;
    ColumnStatistics known; // of the group in hand
    const StoredList *filters;
    bool filters_are_read;
} Witness;

typedef struct {
    Statistics base;
    Stripe *stripe;
    Witness **witnesses; // by column
    LIST(uint32_t) named;
    size_t group;
    Arena *arena;
    Arena *group_arena;
    bool *bloom_refuted;
} Trial;

static Status call_witnesses(Trial *trial, const Predicate *predicate, Error *error) {
    for (size_t i = 0; i < predicate->child_count; i++) {
        TRY(call_witnesses(trial, &predicate->children[i], error));
    }
    uint32_t column = predicate->column;
    if (predicate->kind <= PREDICATE_OR || trial->witnesses[column]) {
        return STATUS_OK;
    }
    Witness *witness;
    TRY_ALLOC(trial->witnesses[column] = witness = ARENA_NEW(trial->arena, Witness));
    TRY(LIST_PUSH(trial->arena, &trial->named, column));
    const Node *node = trial->stripe->file->layout.columns.items[column];
    return stripe_blame(trial->stripe, column,
                        stripe_index(trial->stripe, node, &witness->index, error), error);
}

static void describe(const Statistics *self, uint32_t column, ColumnStatistics *known) {
    *known = ((const Trial *)self)->witnesses[column]->known;
}

static Status may_contain(const Statistics *self, uint32_t column, const Value *values,
                          size_t count, bool *possible, Error *error) {
    const Trial *trial = (const Trial *)self;
    Witness *witness = trial->witnesses[column];
    const Node *node = trial->stripe->file->layout.columns.items[column];
    Status status = STATUS_OK;
    if (!witness->filters_are_read) {
        witness->filters_are_read = true;
        status = bloom_read(trial->stripe, node, trial->arena, &witness->filters, error);
    }
    if (!status && witness->filters) {
        status = bloom_probe(proto_str(witness->filters->items[trial->group]), node, values, count,
                             trial->group_arena, possible, error);
        *trial->bloom_refuted |= !*possible;
    }
    return stripe_blame(trial->stripe, column, status, error);
}

static Status enter_group(Trial *trial, size_t group, Error *error) {
    const Stripe *stripe = trial->stripe;
    arena_reset(trial->group_arena);
    trial->group = group;
    trial->base.rows = MIN(stripe->group_rows, stripe->rows - (int64_t)group * stripe->group_rows);
    for (size_t i = 0; i < trial->named.count; i++) {
        uint32_t column = trial->named.items[i];
        Witness *witness = trial->witnesses[column];
        Str stored =
            witness->index ? proto_str(witness->index->entries[group]->statistics) : STR_EMPTY;
        Status status = statistics_interpret(stripe->file, column, stored, trial->base.rows,
                                             trial->group_arena, &witness->known, error);
        TRY(stripe_blame(stripe, column, status, error));
    }
    return STATUS_OK;
}

static Status judge_groups(Trial *trial, const Predicate *filter, bool **skipped, Error *error) {
    const Stripe *stripe = trial->stripe;
    Context *context = stripe->file->context;
    TRY_ALLOC(trial->witnesses =
                  ARENA_ZEROED(trial->arena, Witness *, stripe->file->layout.schema.count));
    TRY(call_witnesses(trial, filter, error));
    bool has_index = false;
    for (size_t i = 0; i < trial->named.count; i++) {
        has_index |= trial->witnesses[trial->named.items[i]]->index != NULL;
    }
    if (!has_index) {
        return STATUS_OK;
    }
    TRY_ALLOC(*skipped = memory_zeroed(context->budget, stripe->group_count));
    int64_t rows = 0;
    for (size_t group = 0; group < stripe->group_count; group++) {
        Match match;
        TRY(enter_group(trial, group, error));
        TRY(predicate_judge(filter, &trial->base, &match, error));
        (*skipped)[group] = match == MATCH_NONE;
        rows += match == MATCH_NONE ? trial->base.rows : 0;
    }
    if (rows == stripe->rows && *trial->bloom_refuted) {
        context_count(context, COUNTER_ROW_GROUPS_SKIPPED_BY_BLOOM_FILTER, 1);
    } else {
        context_count(context, COUNTER_ROWS_SKIPPED_BY_PAGE_INDEX, (uint64_t)rows);
    }
    return STATUS_OK;
}

Status prune_groups(Stripe *stripe, const ScanRequest *request, bool **skipped, Error *error) {
    unsigned methods = request->skip_methods;
    Arena arena = {.budget = stripe->arena.budget};
    Arena group_arena = arena;
    Trial trial = {.base = {.describe = methods & SKIP_BY_PAGE_INDEX ? describe : NULL,
                            .may_contain = methods & SKIP_BY_BLOOM_FILTER ? may_contain : NULL},
                   .stripe = stripe,
                   .arena = &arena,
                   .group_arena = &group_arena,
                   .bloom_refuted = &(bool){false}};
    *skipped = NULL;
    Status status = judge_groups(&trial, request->filter, skipped, error);
    arena_free(&group_arena);
    arena_free(&arena);
    return status;
}
