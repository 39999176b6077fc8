// EXPLAIN: plans as lines of text, in the order that rows flow.
#pragma once

#include "plan/optimizer.h"
#include "plan/physical.h"

typedef struct Explanation Explanation;

// It lives in the arena.
MUST_USE Status explanation_create(Arena *arena, Explanation **explanation);

// Each adds a section.
MUST_USE Status explain_logical(Explanation *explanation, const char *title,
                                const LogicalPlan *plan);
MUST_USE Status explain_rules(Explanation *explanation, const RuleNames *fired);
MUST_USE Status explain_physical(Explanation *explanation, const PhysicalPlan *plan);

// These add to a section.
MUST_USE Status explain_line(Explanation *explanation, int depth, const char *text);
MUST_USE Status explain_tree(Explanation *explanation, const Node *node, int depth);

uint64_t explanation_hash(const Explanation *explanation);

// Turns a plan into one that yields the lines, in a column named `plan`.
MUST_USE Status explanation_as_plan(const Explanation *explanation, LogicalPlan *plan);
