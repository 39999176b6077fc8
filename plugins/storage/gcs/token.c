#include "token.h"

#include <openssl/pem.h>
#include <unistd.h>

#include "base/base64.h"

enum { TOKEN_SECONDS = 3600, LARGEST_SIGNATURE = 2048 };

// The base64 of web tokens: no padding, and an alphabet that is safe in a URL.
static char *encode_segment(Str bytes, Arena *arena) {
    char *text = arena_zeroed(arena, base64_encoded_length(bytes.length) + 1);
    for (size_t i = 0, length = text ? base64_encode(bytes, text) : 0; i < length; i++) {
        text[i] = (char)(text[i] == '+'   ? '-'
                         : text[i] == '/' ? '_'
                         : text[i] == '=' ? 0
                                          : text[i]);
    }
    return text;
}

static Status sign(const char *private_key, Str text, Arena *arena, const char **encoded,
                   Error *error) {
    unsigned char signature[LARGEST_SIGNATURE];
    size_t size = sizeof signature;
    BIO *pem = BIO_new_mem_buf(private_key, -1);
    // The empty password keeps OpenSSL from prompting for one.
    EVP_PKEY *key = pem ? PEM_read_bio_PrivateKey(pem, NULL, NULL, "") : NULL;
    EVP_MD_CTX *signer = EVP_MD_CTX_new();
    bool is_signed =
        key && signer && EVP_DigestSignInit(signer, NULL, EVP_sha256(), NULL, key) == 1 &&
        EVP_DigestSign(signer, signature, &size, (const unsigned char *)text.data, text.length) ==
            1;
    EVP_MD_CTX_free(signer);
    EVP_PKEY_free(key);
    BIO_free(pem);
    if (!is_signed) {
        return FAIL(error, STATUS_BAD_QUERY, "its private_key is no RSA key in PEM form");
    }
    TRY_ALLOC(*encoded = encode_segment((Str){(const char *)signature, size}, arena));
    return STATUS_OK;
}

static Status service_account_form(const json_t *key, const char *token_uri, Arena *arena,
                                   const char **form, Error *error) {
    const char *email = json_text_at(key, "client_email");
    const char *private_key = json_text_at(key, "private_key");
    if (!email || !private_key) {
        return FAIL(error, STATUS_BAD_QUERY, "it lacks client_email or private_key");
    }
    json_int_t now = wall_clock_millis() / 1000;
    json_t *claims = json_pack("{ss ss ss sI sI}", "iss", email, "scope",
                               "https://www.googleapis.com/auth/devstorage.read_only", "aud",
                               token_uri, "iat", now, "exp", now + TOKEN_SECONDS);
    char *text = json_dumps(claims, JSON_COMPACT);
    const char *payload = text ? encode_segment(str_from(text), arena) : NULL;
    free(text);
    json_decref(claims);
    const char *header = encode_segment(STR("{\"alg\":\"RS256\",\"typ\":\"JWT\"}"), arena);
    const char *assertion, *signature;
    TRY_ALLOC(header && payload);
    TRY_ALLOC(assertion = arena_printf(arena, "%s.%s", header, payload));
    TRY(sign(private_key, str_from(assertion), arena, &signature, error));
    TRY_ALLOC(assertion = arena_printf(arena, "%s.%s", assertion, signature));
    TRY(url_add_parameter(form, "grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer",
                          arena));
    return url_add_parameter(form, "assertion", assertion, arena);
}

static Status user_form(const json_t *key, Arena *arena, const char **form) {
    static const char *const names[] = {"client_id", "client_secret", "refresh_token", NULL};
    for (const char *const *name = names; *name; name++) {
        TRY(url_add_parameter(form, *name, json_text_at(key, *name), arena));
    }
    return url_add_parameter(form, "grant_type", "refresh_token", arena);
}

// `given` is the key's JSON, or the path of a file that has it.
static Status exchange_key(const TokenSource *source, const char *given, Arena *arena,
                           Credential *credential, Error *error) {
    Str text = str_trim(str_from(given));
    TRY(str_starts_with(text, STR("{")) ? STATUS_OK : secret_file_read(given, arena, &text, error));
    json_t *key, *reply;
    TRY(json_parse_object(text, arena, &key, error));
    HttpRequest request = {.url = setting_find(source->options, "token_uri", NULL)};
    request.url = request.url ? request.url : json_text_at(key, "token_uri");
    request.url = request.url ? request.url : "https://oauth2.googleapis.com/token";
    const char *type = json_text_at(key, "type"), *form = "";
    if (type && strcmp(type, "service_account") == 0) {
        TRY(service_account_form(key, request.url, arena, &form, error));
    } else if (type && strcmp(type, "authorized_user") == 0) {
        TRY(user_form(key, arena, &form));
    } else {
        return FAIL(error, STATUS_BAD_QUERY, "its type must be service_account or authorized_user");
    }
    request.body = str_from(form);
    HttpResponse response;
    TRY(http_fetch(source->client, &request, arena, &response, error));
    TRY(http_json(&response, arena, &reply, error));
    json_int_t seconds = json_integer_value(json_object_get(reply, "expires_in"));
    seconds = seconds > 0 ? MIN(seconds, TOKEN_SECONDS) : TOKEN_SECONDS;
    *credential = (Credential){.token = json_text_at(reply, "access_token"),
                               .expires = wall_clock_millis() + seconds * 1000};
    return credential->token ? STATUS_OK : FAIL(error, STATUS_IO, "the reply has no access_token");
}

Status token_resolve(void *state, Arena *arena, Credential *credential, Error *error) {
    static const char *const auth_names[] = {"auto", "anonymous", NULL};
    const TokenSource *source = state;
    int is_anonymous = false;
    TRY(options_choice(source->options, "auth", auth_names, &is_anonymous, error));
    credential->token = is_anonymous ? NULL : setting_find(source->options, "access_token", NULL);
    if (is_anonymous || credential->token) {
        return STATUS_OK;
    }
    const char *key =
        setting_find(source->options, "credentials", "GOOGLE_APPLICATION_CREDENTIALS");
    const char *folder = setting_find(NULL, NULL, "CLOUDSDK_CONFIG");
    const char *home = setting_find(NULL, NULL, "HOME");
    if (!key && (folder || home)) {
        TRY_ALLOC(key = arena_printf(arena, "%s%s/application_default_credentials.json",
                                     folder ? folder : home, folder ? "" : "/.config/gcloud"));
        key = access(key, F_OK) == 0 ? key : NULL;
    }
    return key ? error_prefix(error, exchange_key(source, key, arena, credential, error),
                              "the Google key")
               : STATUS_OK;
}
