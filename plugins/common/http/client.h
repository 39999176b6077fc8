// HTTP requests for one query. One thread moves them all, beside the threads that compute.
//
// A request is tried again, with back-off, after a 408, a 429, a 5xx, a reset, a stall or a short
// body. TLS is verified. Messages hold no URL or header, since either may be a secret.
#pragma once

#include "common/http/message.h"

typedef struct HttpClient HttpClient;
typedef struct HttpCall HttpCall;

// The options that http_client_open() reads, for a plugin's own list.
#define HTTP_OPTIONS "request_timeout", "max_retries", "max_connections", "ca_file"

// The client is closed with the arena, by when its calls must have been released. All that follows
// is thread-safe.
MUST_USE Status http_client_open(Context *context, const Options *options, Arena *arena,
                                 HttpClient **client, Error *error);

Context *http_client_context(const HttpClient *client);
unsigned http_client_connections(const HttpClient *client);

// Sends a request and waits. A reply of any status is a success: see http_fail(). The response
// lives as long as the arena.
MUST_USE Status http_fetch(HttpClient *client, const HttpRequest *request, Arena *arena,
                           HttpResponse *response, Error *error);

// The same in steps. The request is copied. A call that is waited for overtakes those that are not.
// The response lives until the call is released, which may be at any time.
MUST_USE Status http_start(HttpClient *client, const HttpRequest *request, HttpCall **call,
                           Error *error);
MUST_USE Status http_wait(HttpCall *call, HttpResponse *response, Error *error);
void http_release(HttpCall *call);
