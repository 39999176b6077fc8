// How much memory this process may use.
#pragma once

#include <stddef.h>

// The machine's, or the lowest limit of the control groups that the process is in.
size_t machine_memory(void);
