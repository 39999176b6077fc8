// Decides what a scan or an aggregate takes over from the steps that follow it.
#pragma once

#include "plan/physical.h"

// The names that the pragma `disable` takes, besides those of the logical rules. Ends with NULL.
extern const char *const physical_rule_names[];

// `steps` is a whole pipeline that starts with the scan. `filter` is the node just above the scan,
// which has no step of its own, or NULL.
MUST_USE Status push_into_scan(const StepList *steps, const FilterNode *filter,
                               const Context *context, Arena *arena);

// Likewise for a pipeline that starts with an aggregate's groups.
void push_into_aggregate(const StepList *steps, const Context *context);

// The scan under a top-N whose other columns are better fetched for the winners alone; or NULL.
// `needed` are the columns that are read after the top-N.
MUST_USE Status find_late_fetch(const Node *top, const ColumnList *needed, const Context *context,
                                Arena *arena, const Node **scan);
