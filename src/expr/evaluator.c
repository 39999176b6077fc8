#include "expr/term.h"
#include "functions/apply.h"

// ---- Building

// How many distinct columns a term reads: none, `column`, or several.
typedef struct {
    const Column *column;
    bool several;
} Reads;

static Status cache_entries_of(Term *term, Reads reads, Arena *arena) {
    if (term->expr->kind != EXPR_CALL || !reads.column || reads.several) {
        return STATUS_OK;
    }
    term->sole_column = reads.column;
    return entry_cache_start(&term->cache, arena);
}

static Status build_term(const Expr *expr, Arena *arena, Term *term, Reads *reads) {
    *term = (Term){.expr = expr};
    *reads = (Reads){expr->kind == EXPR_COLUMN ? expr->column : NULL, false};
    if (expr->kind != EXPR_CALL) {
        return STATUS_OK;
    }
    term->arg_count = expr->input_count;
    Reads *arg_reads;
    TRY_ALLOC(term->args = ARENA_ARRAY(arena, Term, term->arg_count));
    TRY_ALLOC(arg_reads = ARENA_ARRAY(arena, Reads, term->arg_count));
    for (size_t i = 0; i < term->arg_count; i++) {
        TRY(build_term(expr->args[i], arena, &term->args[i], &arg_reads[i]));
        const Column *column = arg_reads[i].column;
        reads->several |=
            arg_reads[i].several || (column && reads->column && column != reads->column);
        reads->column = column ? column : reads->column;
    }
    for (size_t i = 0; reads->several && i < term->arg_count; i++) {
        TRY(cache_entries_of(&term->args[i], arg_reads[i], arena));
    }
    return STATUS_OK;
}

Status evaluator_create(const Expr *expr, const Session *session, Arena *arena,
                        Evaluator **evaluator) {
    TRY_ALLOC(*evaluator = ARENA_NEW(arena, Evaluator));
    (*evaluator)->session = session;
    (*evaluator)->arena = arena;
    Reads reads;
    TRY(build_term(expr, arena, &(*evaluator)->root, &reads));
    return cache_entries_of(&(*evaluator)->root, reads, arena);
}

// ---- Running

void term_warn(Evaluator *evaluator, Term *term, const char *problem) {
    if (term->has_warned) {
        return;
    }
    if (evaluator->speculating) {
        evaluator->would_warn = true;
        return;
    }
    term->has_warned = true;
    evaluator->warning_count++;
    context_warn_at(evaluator->session->context, term->expr->place, problem);
}

static Status evaluate_function(Evaluator *evaluator, Term *term, Page *page,
                                const Vector **result) {
    const Expr *expr = term->expr;
    const Vector **args;
    TRY_ALLOC(args = ARENA_ARRAY(page->arena, const Vector *, term->arg_count));
    for (size_t i = 0; i < term->arg_count; i++) {
        TRY(term_evaluate(evaluator, &term->args[i], page, &args[i]));
    }
    Call call = {.session = evaluator->session,
                 .bound = expr->bound,
                 .arena = page->arena,
                 .rows = page->rows,
                 .args = args,
                 .arg_count = term->arg_count,
                 .type = expr->type,
                 .state = &term->kernel_state,
                 .state_arena = evaluator->arena,
                 .error = evaluator->error};
    TRY(error_locate(call.error, function_apply(expr->function->input, expr->kernel, &call),
                     expr->place));
    if (call.problem) {
        term_warn(evaluator, term, call.problem);
    }
    *result = call.result;
    return STATUS_OK;
}

static Status evaluate_call(Evaluator *evaluator, Term *term, Page *page, const Vector **result) {
    switch (expr_role(term->expr)) {
    case ROLE_AND:
    case ROLE_OR:
        return evaluate_connective(evaluator, term, page, result);
    case ROLE_CASE:
        return evaluate_case(evaluator, term, page, result);
    case ROLE_COALESCE:
        return evaluate_coalesce(evaluator, term, page, result);
    default:
        return evaluate_function(evaluator, term, page, result);
    }
}

// An entry that warns or fails may be one that no row holds. Then the rows are evaluated instead,
// until they have given the warning or another dictionary comes.
static Status compute_entries(Evaluator *evaluator, Term *term, const Vector *dictionary) {
    uint32_t slot = term->sole_column->slot;
    Page entries;
    TRY(page_start(&entries, slot + 1, dictionary->rows, &term->cache.arena));
    page_set(&entries, slot, dictionary);

    const Vector *result;
    evaluator->speculating = true;
    evaluator->would_warn = false;
    Status status = evaluate_call(evaluator, term, &entries, &result);
    evaluator->speculating = false;

    bool refused = status == STATUS_BAD_DATA || status == STATUS_BAD_QUERY;
    if (status && !refused) {
        return status;
    }
    term->entries_would_warn = refused || evaluator->would_warn;
    term->warnings_then = evaluator->warning_count;
    if (!term->entries_would_warn) {
        TRY_ALLOC(term->entries =
                      entry_cache_keep(&term->cache, result, evaluator->session->context));
    }
    term->cache.filled = true;
    return STATUS_OK;
}

// Spares decoding a column whose bounds decide its comparison with a constant.
static bool settled_by_statistics(const Expr *expr, const Page *page, bool *answer) {
    static const PredicateKind kinds[] = {
        [ROLE_EQUAL] = PREDICATE_IN,        [ROLE_NOT_EQUAL] = PREDICATE_NOT_IN,
        [ROLE_LESS] = PREDICATE_LESS,       [ROLE_LESS_EQUAL] = PREDICATE_LESS_EQUAL,
        [ROLE_GREATER] = PREDICATE_GREATER, [ROLE_GREATER_EQUAL] = PREDICATE_GREATER_EQUAL,
    };
    Role role = expr_role(expr);
    Value value;
    if (!page->statistics || role >= COUNT_OF(kinds) || !kinds[role]) {
        return false;
    }
    const Expr *left = expr->args[0];
    if (left->kind != EXPR_COLUMN || left->multivalued || left->type != expr->args[1]->type ||
        !expr_single_value(expr->args[1], &value)) {
        return false;
    }
    return page_settles(page,
                        (Predicate){.kind = kinds[role],
                                    .column = left->column->slot,
                                    .type = left->type,
                                    .values = &value,
                                    .value_count = 1},
                        answer);
}

static bool needs_no_column(const Term *term, const Page *page) {
    bool answer;
    if (!page->statistics || term->expr->kind == EXPR_COLUMN) {
        return false;
    }
    if (settled_by_statistics(term->expr, page, &answer)) {
        return true;
    }
    for (size_t i = 0; i < term->arg_count; i++) {
        if (!needs_no_column(&term->args[i], page)) {
            return false;
        }
    }
    return true;
}

static Status evaluate_by_entry(Evaluator *evaluator, Term *term, Page *page,
                                const Vector **result) {
    const Vector *column;
    if (needs_no_column(term, page)) {
        return evaluate_call(evaluator, term, page, result);
    }
    TRY(page_get(page, term->sole_column->slot, &column, evaluator->error));
    if (term->entries_would_warn && term->warnings_then != evaluator->warning_count) {
        term->cache.filled = false;
    }
    EntryChoice choice = entry_cache_choose(&term->cache, column);
    if (choice == ENTRIES_TO_COMPUTE) {
        TRY(compute_entries(evaluator, term, column->dictionary));
    }
    if (choice == ENTRIES_NOT_WORTH_IT || term->entries_would_warn) {
        return evaluate_call(evaluator, term, page, result);
    }
    TRY_ALLOC(*result = vector_dictionary(term->entries, column->codes, page->rows, page->arena));
    return STATUS_OK;
}

Status term_evaluate(Evaluator *evaluator, Term *term, Page *page, const Vector **result) {
    const Expr *expr = term->expr;
    bool answer;
    if (settled_by_statistics(expr, page, &answer)) {
        TRY_ALLOC(*result = vector_constant(TYPE_BOOLEAN, &(Value){.boolean = answer}, page->rows,
                                            page->arena));
        return STATUS_OK;
    }
    if (expr->kind == EXPR_CALL) {
        return term->sole_column && !evaluator->speculating
                   ? evaluate_by_entry(evaluator, term, page, result)
                   : evaluate_call(evaluator, term, page, result);
    }
    const Vector *constant = expr->kind == EXPR_COLUMN ? expr->column->constant : expr->constant;
    if (expr->kind == EXPR_COLUMN && (page->width || !constant)) {
        return page_get(page, expr->column->slot, result, evaluator->error);
    }
    TRY_ALLOC(*result = vector_repeat(constant, page->rows, page->arena));
    return STATUS_OK;
}

Status evaluator_run(Evaluator *evaluator, Page *page, const Vector **result, Error *error) {
    evaluator->error = error;
    return term_evaluate(evaluator, &evaluator->root, page, result);
}

Status evaluator_filter(Evaluator *evaluator, Page *page, Error *error) {
    evaluator->error = error;
    const uint8_t *mask;
    Selection selection;
    TRY(term_test(evaluator, &evaluator->root, page, &mask));
    TRY(selection_from_mask(mask, page->rows, page->arena, &selection));
    return page_narrow(page, selection);
}

static Status fold_in(Arena *scratch, const ExprBuilder *builder, const Expr *expr,
                      const Vector **value) {
    Evaluator *evaluator;
    Page one_row;
    const Vector *result;
    TRY(evaluator_create(expr, builder->session, scratch, &evaluator));
    TRY(page_start(&one_row, 0, 1, scratch));
    evaluator->speculating = true;
    TRY(evaluator_run(evaluator, &one_row, &result, builder->error));
    *value = NULL;
    if (!evaluator->would_warn) {
        TRY_ALLOC(result = vector_repeat(result, 1, scratch));
        TRY_ALLOC(*value = vector_copy(result, builder->arena));
    }
    return STATUS_OK;
}

Status expr_fold(const ExprBuilder *builder, const Expr *expr, const Vector **value) {
    Arena scratch = {.budget = builder->arena->budget};
    Status status = fold_in(&scratch, builder, expr, value);
    arena_free(&scratch);
    return status;
}
