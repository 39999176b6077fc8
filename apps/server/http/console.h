// The files of the page at /ui, which are compiled into the program.
#pragma once

#include "server/http/request.h"

Fault handle_console(Request *request);
