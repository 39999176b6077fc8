// The JSON report of where a query's time went and what it read.
#pragma once

#include "api/query.h"
#include "exec/execute.h"

typedef struct {
    const PhysicalPlan *plan;
    StepProfile *steps; // NULL when the engine does not profile
    uint64_t planned;   // by monotonic_nanos()
    unsigned attempts;
} Profile;

// Call between planning and execution.
MUST_USE Status profile_start(Profile *profile, const EsqlakeQuery *query, const PhysicalPlan *plan,
                              unsigned attempts, Arena *arena);

// Leaves the report in the query.
MUST_USE Status profile_finish(const Profile *profile, EsqlakeQuery *query);
