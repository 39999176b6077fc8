// The evaluator's own view of an expression: a tree of terms that hold one thread's state.
#pragma once

#include "expr/entry_cache.h"
#include "expr/evaluator.h"

typedef struct Term Term;
struct Term {
    const Expr *expr;
    Term *args;
    size_t arg_count;
    void *kernel_state;
    bool has_warned;

    // Set on the largest terms that read one column alone.
    const Column *sole_column;
    EntryCache cache;
    const Vector *entries;
    bool entries_would_warn;
    size_t warnings_then; // the evaluator's count when that was found

    const Vector *choices; // of a CASE whose values are all constants
};

struct Evaluator {
    const Session *session;
    Arena *arena;
    Error *error;
    Term root;
    size_t warning_count;

    // Values that no row may hold are being computed, so a warning is only noted.
    bool speculating;
    bool would_warn;
};

MUST_USE Status term_evaluate(Evaluator *evaluator, Term *term, Page *page, const Vector **result);

void term_warn(Evaluator *evaluator, Term *term, const char *problem);

// A byte for each row: 1 where the boolean term is true.
MUST_USE Status term_test(Evaluator *evaluator, Term *term, Page *page, const uint8_t **mask);

// The forms that evaluate their arguments only on the rows that need them.
MUST_USE Status evaluate_connective(Evaluator *evaluator, Term *term, Page *page,
                                    const Vector **result);
MUST_USE Status evaluate_case(Evaluator *evaluator, Term *term, Page *page, const Vector **result);
MUST_USE Status evaluate_coalesce(Evaluator *evaluator, Term *term, Page *page,
                                  const Vector **result);
