// Runs one pipeline: a driver on each core claims splits until there are none.
#pragma once

#include "exec/operator.h"

// The pipeline's operators must have been created. Its splits are ranked from `first_rank` on.
MUST_USE Status pipeline_run(Execution *execution, const Pipeline *pipeline, uint64_t first_rank,
                             Error *error);
