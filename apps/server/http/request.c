#include "server/http/request.h"

#include <errno.h>
#include <libdeflate.h>
#include <sys/random.h>

#include "base/base64.h"

const char *request_header(const Request *request, const char *name) {
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *request_argument(const Request *request, const char *name) {
    const char *value = NULL;
    if (!MHD_lookup_connection_value_n(request->connection, MHD_GET_ARGUMENT_KIND, name,
                                       strlen(name), &value, NULL)) {
        return NULL;
    }
    return value ? value : "";
}

Fault request_flag(Request *request, const char *name, bool *value) {
    const char *text = request_argument(request, name);
    if (!text) {
        return FAULT_NONE;
    }
    *value = !*text || strcmp(text, "true") == 0;
    return *value || strcmp(text, "false") == 0
               ? FAULT_NONE
               : REFUSE(&request->error, FAULT_BAD_REQUEST,
                        "the parameter [%s] must be true or false, not [%s]", name, text);
}

typedef struct {
    const char *const *known;
    const char *unknown;
} ArgumentCheck;

static enum MHD_Result check_argument(void *state, UNUSED enum MHD_ValueKind kind, const char *name,
                                      UNUSED const char *value) {
    // Elasticsearch takes these everywhere. They only dress or trim a reply.
    static const char *const ignored[] = {"",  "pretty", "human", "error_trace", "filter_path",
                                          NULL};
    ArgumentCheck *check = state;
    if (name_is_listed(name, check->known) || name_is_listed(name, ignored)) {
        return MHD_YES;
    }
    check->unknown = name;
    return MHD_NO;
}

Fault request_check_arguments(Request *request, const char *const *known) {
    ArgumentCheck check = {.known = known};
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, check_argument, &check);
    return check.unknown ? REFUSE(&request->error, FAULT_BAD_REQUEST,
                                  "the URL has the unknown parameter [%s]", check.unknown)
                         : FAULT_NONE;
}

static Fault inflate(Request *request, size_t size, Buffer *plain) {
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    Fault fault = FAULT_NONE;
    if (!decompressor || buffer_reserve(plain, size)) {
        fault = REFUSE_NO_MEMORY(&request->error);
    } else if (libdeflate_gzip_decompress(decompressor, request->body.data, request->body.length,
                                          plain->data, size, &plain->length)) {
        fault = REFUSE(&request->error, FAULT_BAD_REQUEST, "the body is not valid gzip");
    }
    libdeflate_free_decompressor(decompressor);
    return fault;
}

Fault request_decode_body(Request *request) {
    const char *encoding = request_header(request, MHD_HTTP_HEADER_CONTENT_ENCODING);
    if (!encoding || !request->body.length || str_is(str_from(encoding), "identity")) {
        return FAULT_NONE;
    }
    if (!str_is(str_from(encoding), "gzip")) {
        return REFUSE(&request->error, FAULT_BAD_REQUEST,
                      "the Content-Encoding can only be gzip, not [%s]", encoding);
    }
    Buffer *body = &request->body;
    size_t claimed = body->length < 4 ? 0 : load_u32(body->data + body->length - 4);
    if (claimed > request->http->server->limits.body_bytes) {
        return REFUSE(&request->error, FAULT_REQUEST_TOO_LARGE,
                      "once decompressed, the body is larger than the server's --max-body");
    }
    Buffer plain = {.budget = body->budget};
    Fault fault = inflate(request, claimed, &plain);
    buffer_free(body);
    *body = plain;
    return fault;
}

Fault make_id(char id[static ID_LENGTH + 1], EsqlakeError *error) {
    char bytes[ID_LENGTH / 2];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes) {
        return REFUSE(error, FAULT_IO, "cannot make an id: %s", strerror(errno));
    }
    hex_encode((Str){bytes, sizeof bytes}, id);
    id[ID_LENGTH] = '\0';
    return FAULT_NONE;
}
