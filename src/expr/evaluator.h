// Evaluates one scalar expression over pages, on one thread.
//
// A part of the expression that reads a single dictionary-coded column is computed once for each
// entry, and the result is kept for as long as pages bring the same dictionary.
#pragma once

#include "data/page.h"
#include "expr/expr.h"

typedef struct Evaluator Evaluator;

// It lives in `arena`. The expression's columns must have their slots.
MUST_USE Status evaluator_create(const Expr *expr, const Session *session, Arena *arena,
                                 Evaluator **evaluator);

// The result, of any form, is valid until the page dies or the evaluator runs again.
MUST_USE Status evaluator_run(Evaluator *evaluator, Page *page, const Vector **result,
                              Error *error);

// Narrows the page to the rows where a boolean expression is true.
MUST_USE Status evaluator_filter(Evaluator *evaluator, Page *page, Error *error);

// The one-row value of an expression that reads no column; NULL if computing it would warn.
MUST_USE Status expr_fold(const ExprBuilder *builder, const Expr *expr, const Vector **value);
