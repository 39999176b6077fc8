#include "server/token.h"

#include "base/base64.h"

// The time depends on the length of the guess alone.
static bool is_token(Str token, Str guess) {
    volatile size_t difference = token.length ^ guess.length;
    for (size_t i = 0, at = 0; i < guess.length; i++) {
        difference |= (unsigned char)(guess.data[i] ^ token.data[at]);
        at = (at + 1) * (at + 1 < token.length);
    }
    return difference == 0;
}

static bool is_password(Str token, Str encoded) {
    char decoded[4 * MOST_TOKEN_BYTES];
    Str pair = {decoded, 0};
    Str user;
    return encoded.length <= sizeof decoded && base64_decode(encoded, decoded, &pair.length) &&
           memchr(decoded, ':', pair.length) && str_split(&pair, ':', &user) &&
           is_token(token, pair);
}

static bool presents_token(Str token, Str authorization) {
    Str scheme;
    if (!memchr(authorization.data, ' ', authorization.length) ||
        !str_split(&authorization, ' ', &scheme)) {
        return false;
    }
    Str secret = str_trim(authorization);
    bool is_key = str_is(scheme, "ApiKey");
    return ((is_key || str_is(scheme, "Bearer")) && is_token(token, secret)) ||
           ((is_key || str_is(scheme, "Basic")) && is_password(token, secret));
}

Fault token_check(Server *server, const char *header, EsqlakeError *error) {
    Str authorization = header ? str_from(header) : STR_EMPTY;
    if (!server->token.length ||
        (authorization.length && presents_token(server->token, authorization))) {
        return FAULT_NONE;
    }
    server->metrics.wrong_tokens++;
    return REFUSE(error, FAULT_UNAUTHENTICATED, "%s",
                  authorization.length
                      ? "the token is wrong"
                      : "this server needs its token: as a bearer token, API key or password");
}
