// From a syntax tree to a logical plan: opens the sources, resolves names and checks types. The
// plan follows the query command by command; making it fast is left to the rules.
#pragma once

#include "lang/syntax.h"
#include "plan/logical.h"
#include "source/resolver.h"

// FORK and INLINE STATS repeat what precedes them, and the repeats count.
enum {
    MAX_PLAN_NODES = 10000,
    MAX_PLAN_COLUMNS = 2000000, // summed over the nodes and wildcards that see them
    MAX_PLAN_TERMS = 2000000,   // the operators and operands of all expressions
    MAX_STATS_COLUMNS = 10000,  // the aggregates and keys of one STATS
};

// `plan` comes with its session. `filter` is Query DSL, or NULL. `*doubtful` says that the outcome,
// a plan or a failure, might be another once the sources' schemas are settled.
MUST_USE Status analyze_statement(const Statement *statement, const char *filter,
                                  Resolver *resolver, Arena *arena, LogicalPlan *plan,
                                  bool *doubtful, Error *error);
