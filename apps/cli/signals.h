// How the command ends on a signal. SIGINT, SIGTERM and SIGHUP first cancel the query, so that its
// sources can release what they hold on servers. The process then dies of the signal: when the
// query has stopped, at a second signal, or after a grace period. A draft file never stays behind.
#pragma once

#include "esqlake/esqlake.h"

// Before the query runs. `draft` is where the path of the draft will be, for good.
void signals_guard(EsqlakeQuery *query, const char *draft);

// After it has run. Does not return if a signal came meanwhile.
void signals_end_query(void);
