// The HTTP front end.
#include "server/server.h"

static Status start(UNUSED Server *server, UNUSED int listener, UNUSED void **state, Error *error) {
    return FAIL(error, STATUS_IO, "HTTP is not available yet");
}

const FrontEnd http_front_end = {.scheme = "http", .tls_scheme = "https", .start = start};
