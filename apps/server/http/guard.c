#include "server/http/guard.h"

#include <arpa/inet.h>

static bool names_loopback(const char *authority) {
    char name[256] = "";
    bool bracketed = *authority == '[';
    size_t length = strcspn(authority + bracketed, bracketed ? "]" : ":");
    if (length >= sizeof name) {
        return false;
    }
    memcpy(name, authority + bracketed, length);
    struct in_addr four;
    struct in6_addr six;
    return str_is(str_from(name), "localhost") ||
           (inet_pton(AF_INET, name, &four) == 1 && ntohl(four.s_addr) >> 24 == IN_LOOPBACKNET) ||
           (inet_pton(AF_INET6, name, &six) == 1 && IN6_IS_ADDR_LOOPBACK(&six));
}

// Whatever its scheme, since a proxy may have ended TLS.
static bool is_own_origin(const char *origin, const char *host) {
    const char *authority = strstr(origin, "://");
    return authority && host && strcasecmp(authority + strlen("://"), host) == 0;
}

Fault guard_check(Request *request) {
    const char *host = request_header(request, MHD_HTTP_HEADER_HOST);
    const char *origin = request_header(request, MHD_HTTP_HEADER_ORIGIN);
    if (host && !request->http->server->token.length && !names_loopback(host)) {
        return REFUSE(&request->error, FAULT_DENIED,
                      "without a token, this server answers only as localhost or a loopback "
                      "address, not as the Host [%s]",
                      host);
    }
    if (origin && !is_own_origin(origin, host)) {
        return REFUSE(&request->error, FAULT_DENIED,
                      "a page from the Origin [%s] may not use this server", origin);
    }
    return FAULT_NONE;
}
