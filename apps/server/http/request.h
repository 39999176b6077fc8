// An HTTP request that has arrived whole, and what all requests share.
#pragma once

#include <microhttpd.h>

#include "server/http/clients.h"
#include "server/server.h"

typedef struct AsyncTasks AsyncTasks;
typedef struct Outcomes Outcomes;

typedef struct {
    Server *server;
    Budget *budget; // for the bodies of requests and replies
    Clients clients;
    AsyncTasks *tasks;
    Outcomes *outcomes;
} Http;

typedef struct {
    void (*release)(void *object);
    void *object;
} Leftover;

typedef struct {
    Http *http;
    Client *client;
    struct MHD_Connection *connection;
    bool takes_chunks;          // HTTP/1.0 does not
    Str id;                     // the part of the path that a route leaves open
    const char *allowed_method; // set if the path wants another one
    Buffer body;
    bool replied;
    Leftover leftover; // released once the reply has gone
    EsqlakeError error;
} Request;

// Replies, or fails with `request->error` filled in.
typedef Fault (*Handler)(Request *request);

// Each is NULL if absent. An argument without a value is "".
const char *request_header(const Request *request, const char *name);
const char *request_argument(const Request *request, const char *name);

// An argument without a value is true.
Fault request_flag(Request *request, const char *name, bool *value);

// Fails on an argument that is not in the list, which ends with NULL.
Fault request_check_arguments(Request *request, const char *const *known);

// Undoes the body's Content-Encoding.
Fault request_decode_body(Request *request);

enum { ID_LENGTH = 32 };

// A name that nobody can guess.
Fault make_id(char id[static ID_LENGTH + 1], EsqlakeError *error);
