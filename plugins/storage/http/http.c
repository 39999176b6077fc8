// Files on web servers.
#include "common/http/credentials.h"
#include "common/http/service.h"

typedef struct {
    Service service;
    const char *bearer_token;
} WebServer;

// An address is taken as a browser takes it: spaces and letters beyond ASCII are escaped.
static Status escape_address(const char *location, Arena *arena, const char **url) {
    Str authority = url_authority(location);
    const char *path = authority.data + authority.length;
    char *end;
    TRY_ALLOC(*url = end = arena_bytes(arena, strlen(location) * 3 + 1));
    end = mempcpy(end, location, (size_t)(path - location));
    for (; *path; path++) {
        if ((unsigned char)*path > ' ' && (unsigned char)*path < 0x7f) {
            *end++ = *path;
        } else {
            const char *escaped;
            TRY_ALLOC(escaped = url_encode((Str){path, 1}, arena));
            end = stpcpy(end, escaped);
        }
    }
    *end = '\0';
    return STATUS_OK;
}

static Status request_object(Service *self, const char *location, const char *range, Arena *arena,
                             HttpRequest *request, UNUSED Error *error) {
    const char *token = ((WebServer *)self)->bearer_token;
    TRY(escape_address(location, arena, &request->url));
    TRY(range ? HTTP_ADD(arena, &request->headers, "Range: %s", range) : STATUS_OK);
    return token ? HTTP_ADD(arena, &request->credentials, "Authorization: Bearer %s", token)
                 : STATUS_OK;
}

static Status create_service(UNUSED const char *location, const Options *options,
                             UNUSED HttpClient *client, Arena *arena, Service **service,
                             UNUSED Error *error) {
    WebServer *server;
    TRY_ALLOC(server = ARENA_NEW(arena, WebServer));
    server->service = (Service){
        .version_header = "etag", .has_suffix_ranges = true, .request_object = request_object};
    server->bearer_token = setting_find(options, "bearer_token", NULL);
    *service = &server->service;
    return STATUS_OK;
}

static Status connect_store(Context *context, const char *location, const Options *options,
                            Store **store, Error *error) {
    return remote_store_open(context, location, options, create_service, store, error);
}

static const StorageProvider provider = {
    .schemes = (const char *const[]){"http", "https", NULL},
    .options = (const char *const[]){"bearer_token", HTTP_OPTIONS, NULL},
    .connect = connect_store,
};

ESQLAKE_PLUGIN = {.abi = ESQLAKE_PLUGIN_ABI,
                  .storage = (const StorageProvider *const[]){&provider, NULL}};
