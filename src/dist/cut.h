// Where a plan can be cut between nodes and their coordinator. Both find the same branches in it.
#pragma once

#include "plan/logical.h"

// A scan and what follows it, up to the result or to the join that it is the right side of.
typedef struct {
    NodeList nodes;            // in the order that rows flow
    const ColumnList *outputs; // of the result; NULL on a right side
    bool is_lookup;
} Branch;

typedef LIST(Branch) BranchList;

MUST_USE Status branches_list(const LogicalPlan *plan, Arena *arena, BranchList *branches);

// The scan on the right side of a LOOKUP JOIN; NULL for any other node.
const Node *lookup_scan(const Node *node);

// The position of the last node, from `first` on, that can work on a part of the rows. It takes
// them one at a time; or it is a STATS, top-N or limit that the coordinator will repeat. Of the
// joins, only those before `first_barred_join` count.
size_t branch_reach(const Branch *branch, size_t first, size_t first_barred_join);

// Whether the coordinator must repeat the node.
bool node_is_repeated(const Node *node);

// Whether a SAMPLE draws by the scan's splits, so that it would keep other rows after an exchange.
bool branch_samples_splits(const Branch *branch);

typedef LIST(uint32_t) Positions;

// Among the columns that come out of the node at `last`: those that are read after a cut there.
MUST_USE Status branch_find_outputs(const Branch *branch, size_t last, Arena *arena,
                                    Positions *outputs);

// Makes a plan of the branch's nodes up to `last`. Any positions may be given.
MUST_USE Status branch_as_plan(const Branch *branch, size_t last, const Positions *outputs,
                               Arena *arena, LogicalPlan *plan, Error *error);

// Equal where two plans would compute the same.
MUST_USE Status plan_fingerprint(const LogicalPlan *plan, Arena *arena, uint64_t *fingerprint);
