// How a program that runs one query at a time meets signals. SIGINT, SIGTERM and SIGHUP first
// cancel the query, so that its sources can release what they hold on servers. The process then
// dies of the signal: when the query has stopped, at a second signal, or after a grace period. A
// draft file never stays behind.
#pragma once

#include "esqlake/esqlake.h"

// An interactive program outlives SIGINT, which just cancels its query or interrupts its read.
void signals_install(bool is_interactive);

// Around the run of a query. The second does not return if the process is to die.
void signals_begin_query(EsqlakeQuery *query);
void signals_end_query(void);

// Static storage that holds the path of the draft whenever there is one.
void signals_set_draft(const char *path);
