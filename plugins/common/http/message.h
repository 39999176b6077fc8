// Requests and responses, and the text that goes into them.
#pragma once

#include "base/temp_file.h"
#include "common/json_tree.h"

// Lines of the form "Name: value".
typedef LIST(const char *) HttpHeaders;

typedef struct {
    const char *method; // NULL for GET
    const char *url;
    HttpHeaders headers;
    HttpHeaders credentials; // headers that never follow a redirect to another origin
    Str body;                // sent as a form, unless a header says otherwise

    size_t body_limit;    // 0 for 256 MB, past which the call fails; else see HttpResponse.is_cut
    TempFile *sink;       // takes a successful body of any size, and outlives the client; or NULL
    bool keeps_redirects; // they are replies like any other; otherwise a GET follows them
    bool is_bulky;        // the reply will be megabytes, though it has no limit to tell so
    bool is_link_local;   // a service of this machine that may be absent: no proxy, little patience
    int busy_millis;      // the first wait after a 429, where the usual one is too short
} HttpRequest;

typedef struct {
    int status;
    Str headers;
    Str body;    // followed by MEMORY_PADDING
    bool is_cut; // the body is over the request's limit, and was dropped
} HttpResponse;

// Yields a Status: HTTP_ADD(arena, &request.credentials, "Authorization: Bearer %s", token).
#define HTTP_ADD(arena, headers, ...) \
    http_add_line(arena, headers, arena_printf(arena, __VA_ARGS__))

MUST_USE Status http_add_line(Arena *arena, HttpHeaders *headers, const char *line);

// Empty where the header is absent.
Str http_header(const HttpResponse *response, const char *name);

static inline bool http_succeeded(const HttpResponse *response) {
    return response->status >= 200 && response->status < 300;
}

// Describes an unwanted reply by its status and error code. The rest may quote secrets.
Status http_fail(const HttpResponse *response, Error *error);

// The JSON object of a successful reply, which lives as long as the arena.
MUST_USE Status http_json(const HttpResponse *response, Arena *arena, json_t **object,
                          Error *error);
MUST_USE Status json_parse_object(Str text, Arena *arena, json_t **object, Error *error);

// Percent-encodes all but letters, digits and "-._~"; a path also keeps its slashes. NULL when
// memory runs out.
MUST_USE char *url_encode(Str text, Arena *arena);
MUST_USE char *url_encode_path(Str text, Arena *arena);

// Undoes percent-encoding, and reads '+' as a space.
MUST_USE Status url_decode(Str text, Arena *arena, Str *decoded);

// Appends "name=value" to a query or form, which starts as "". A NULL value adds nothing.
MUST_USE Status url_add_parameter(const char **query, const char *name, const char *value,
                                  Arena *arena);

// What lies between "://" and the path.
Str url_authority(const char *url);

// Milliseconds since the epoch, of an ISO 8601 time or an HTTP date; 0 for anything else.
int64_t http_parse_time(Str text);
