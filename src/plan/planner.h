// From the text of a query to its physical plan.
#pragma once

#include "lang/parser.h"
#include "plan/explain.h"
#include "source/resolver.h"

typedef struct PlanRequest PlanRequest;

// Puts exchanges in place of the parts of an optimized plan that are to run on other machines.
typedef struct Distributor Distributor;
struct Distributor {
    // `explanation` is NULL unless the plan is only to be shown.
    Status (*distribute)(Distributor *self, const PlanRequest *request, LogicalPlan *plan,
                         Explanation *explanation, Arena *arena, Error *error);
};

struct PlanRequest {
    Context *context; // has the pragma `disable`, a list of rules or "all"
    Resolver *resolver;
    QueryText text;
    Options settings; // time_zone, locale and filter, as esqlake_query_configure() takes them
    int64_t now;      // milliseconds since the epoch
    Distributor *distributor; // or NULL
};

// The plan lives in the arena. Where a name is unknown to a source that was only sampled or partly
// listed, this settles the sources and tries again. EXPLAIN gives a plan whose rows describe the
// plans.
MUST_USE Status plan_query(const PlanRequest *request, Arena *arena, const PhysicalPlan **plan,
                           Error *error);

// Stops before the plan is distributed or cut into pipelines, and ignores EXPLAIN.
MUST_USE Status plan_logically(const PlanRequest *request, Arena *arena, LogicalPlan *plan,
                               Error *error);
