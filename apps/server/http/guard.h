// Keeps web pages from using the server through a visitor's browser.
#pragma once

#include "server/http/request.h"

// Refuses a request from another site's page. Without a token, also refuses a Host other than
// loopback: a page can make its own name resolve to 127.0.0.1.
Fault guard_check(Request *request);
