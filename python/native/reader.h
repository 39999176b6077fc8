// The stream that a library gets. Some ask for one just to see its schema, and some read a result
// twice, so a reader claims the started run only when it first asks for rows. If another has by
// then, it runs the query again, as `spare`.
#pragma once

#include "native/run.h"

// False if memory ran out.
bool reader_open(Run *started, Run *spare, struct ArrowArrayStream *stream);
