// Which handler serves a request.
#pragma once

#include "server/http/request.h"

// Also makes every check that needs no body: Host, Origin, the token, the URL's parameters. The
// path must outlive the request.
Fault route_request(Request *request, const char *method, const char *path, Handler *handler);
