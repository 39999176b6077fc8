// What a query says beside its rows, as the members of a JSON reply: took, is_partial,
// documents_found and, if there are any, warnings and profile. Each returns NULL without memory.
#pragma once

#include <jansson.h>

#include "server/job.h"

// Of a job that has finished.
json_t *report_of(const Job *job);

// Just the warnings so far, of one that is writing its result.
json_t *report_so_far(const Job *job);
