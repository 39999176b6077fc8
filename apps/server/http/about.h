// The endpoints that describe the server.
#pragma once

#include "server/http/request.h"

Fault handle_info(Request *request);
Fault handle_health(Request *request);
Fault handle_metrics(Request *request);
Fault handle_datasets(Request *request);
