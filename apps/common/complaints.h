// Errors as the programs report them: a line on standard error, and an exit status.
#pragma once

#include "esqlake/esqlake.h"

enum { EXIT_WRONG_USAGE = 2, EXIT_PARTIAL_RESULT = 3 };

// Prints "error: " and a line, and returns `exit_status`.
__attribute__((format(printf, 2, 3))) int complain(int exit_status, const char *format, ...);

// The same for a call of the library, if it failed.
int complain_if_failed(EsqlakeStatus status, const EsqlakeError *error);
