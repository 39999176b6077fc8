// From the text of a query to its physical plan.
#pragma once

#include "lang/parser.h"
#include "plan/physical.h"
#include "source/resolver.h"

typedef struct {
    Context *context; // has the pragma `disable`, a list of rules or "all"
    Resolver *resolver;
    QueryText text;
    Options settings; // time_zone, locale and filter, as esqlake_query_configure() takes them
    int64_t now;      // milliseconds since the epoch
} PlanRequest;

// The plan lives in the arena. Where a name is unknown to a source that was only sampled or partly
// listed, this settles the sources and tries again. EXPLAIN gives a plan whose rows describe the
// plans.
MUST_USE Status plan_query(const PlanRequest *request, Arena *arena, const PhysicalPlan **plan,
                           Error *error);
