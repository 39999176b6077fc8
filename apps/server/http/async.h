// The endpoints under /_query/async.
#pragma once

#include "server/http/request.h"

Fault handle_async_submit(Request *request);
Fault handle_async_get(Request *request);
Fault handle_async_stop(Request *request);
Fault handle_async_delete(Request *request);
