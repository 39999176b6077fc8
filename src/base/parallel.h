// Fork and join. The calling thread takes part, so one task starts no thread.
#pragma once

#include "base/context.h"
#include "base/thread.h"

typedef Status (*Task)(void *shared, size_t index, Error *error);

// Runs tasks 0 to count - 1, claimed in order by at most `threads` threads. After a failure no
// further task starts; the failure of the lowest task, cancellations aside, is returned.
MUST_USE Status parallel_for(Context *context, unsigned threads, size_t count, Task task,
                             void *shared, Error *error);

// The cores that this process may run on.
unsigned parallel_core_count(void);
