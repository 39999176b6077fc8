// What sets one object store apart from the others: how its requests are made and signed, and how
// its listings read. remote_store_open() makes a Store of it.
#pragma once

#include "common/http/client.h"
#include "esqlake/plugin.h"

// A location of the form scheme://bucket/key.
typedef struct {
    Str bucket;
    Str key;
} ObjectName;

ObjectName object_name(const char *location);

typedef struct {
    Str bucket;
    const char *prefix;
    const char *delimiter; // NULL for all depths
    const char *limit;     // of entries; or NULL
    const char *token;     // NULL for the first page
} PageQuery;

typedef struct {
    Str key; // of a folder: with its last slash
    bool is_folder;
    int64_t size;
    int64_t modified;
    Str version;
} PageEntry;

typedef struct {
    LIST(PageEntry) entries;
    Str token; // empty on the last page
} ListingPage;

// The callbacks are thread-safe.
typedef struct Service Service;
struct Service {
    const char *version_header; // what a listing's versions are compared with
    bool has_suffix_ranges;     // it knows "the last n bytes"

    // `range` is the value of a Range header, or NULL.
    Status (*request_object)(Service *self, const char *location, const char *range, Arena *arena,
                             HttpRequest *request, Error *error);

    // NULL where there are no listings.
    Status (*request_page)(Service *self, const PageQuery *query, Arena *arena,
                           HttpRequest *request, Error *error);
    Status (*parse_page)(Str body, Arena *arena, ListingPage *page, Error *error);

    // Learns from a refusal; true if the request should be made anew. Or NULL.
    bool (*recover)(Service *self, const HttpResponse *response);

    // Whether an object only stands for a folder. Or NULL.
    bool (*marks_folder)(const HttpResponse *response);

    // What to tell a user who is denied access, or NULL.
    const char *_Atomic advice;
};

// The service and all it holds live in the arena, as long as the store. The options do too.
typedef Status (*ServiceFactory)(const char *location, const Options *options, HttpClient *client,
                                 Arena *arena, Service **service, Error *error);

MUST_USE Status remote_store_open(Context *context, const char *location, const Options *options,
                                  ServiceFactory factory, Store **store, Error *error);

// Checks that it is a web address, and drops its last slash.
MUST_USE Status endpoint_parse(const char **endpoint, Arena *arena, Error *error);

// Fails unless the text can stand in a host name or a path as it is.
MUST_USE Status name_check(Str name, const char *what, Error *error);
