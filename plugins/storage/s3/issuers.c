#include "issuers.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/http/service.h"
#include "common/http/xml.h"
#include "signature.h"

enum { LARGEST_PROCESS_OUTPUT = 64 << 10, PROCESS_TICK_MILLIS = 50 };

static const char *from_environment(const char *variable) {
    return setting_find(NULL, NULL, variable);
}

const char *aws_domain(const char *region) {
    return str_starts_with(str_from(region), STR("cn-")) ? "amazonaws.com.cn" : "amazonaws.com";
}

static Status check_complete(const Credential *credential, Error *error) {
    return credential->key_id && credential->secret
               ? STATUS_OK
               : FAIL(error, STATUS_IO, "the reply lacks AccessKeyId or SecretAccessKey");
}

static Status read_json(const json_t *reply, const char *token_key, Credential *credential,
                        Error *error) {
    const char *expiration = json_text_at(reply, "Expiration");
    const char *token = json_text_at(reply, token_key);
    *credential = (Credential){.key_id = json_text_at(reply, "AccessKeyId"),
                               .secret = json_text_at(reply, "SecretAccessKey"),
                               .token = token && *token ? token : NULL,
                               .expires = expiration ? http_parse_time(str_from(expiration)) : 0};
    return check_complete(credential, error);
}

static Status fetch_json(const Issuing *issuing, const HttpRequest *request, Arena *arena,
                         Credential *credential, Error *error) {
    HttpResponse response;
    json_t *reply;
    TRY(http_fetch(issuing->client, request, arena, &response, error));
    TRY(http_json(&response, arena, &reply, error));
    return read_json(reply, "Token", credential, error);
}

// ---- credential_process

// It may be waiting for its user, so it has no time limit.
static Status read_output(const Context *context, int pipe, char *output, size_t *size,
                          Error *error) {
    for (;;) {
        TRY(context_check(context));
        if (poll(&(struct pollfd){.fd = pipe, .events = POLLIN}, 1, PROCESS_TICK_MILLIS) <= 0) {
            continue;
        }
        ssize_t got = read(pipe, output + *size, LARGEST_PROCESS_OUTPUT - *size);
        if (got <= 0) {
            return STATUS_OK;
        }
        *size += (size_t)got;
        if (*size == LARGEST_PROCESS_OUTPUT) {
            return FAIL(error, STATUS_IO, "it prints too much");
        }
    }
}

static Status run_process(const Context *context, const char *command, char *output, size_t *size,
                          Error *error) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC)) {
        return FAIL(error, STATUS_IO, "%s", strerror(errno));
    }
    pid_t child;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    char *const arguments[] = {"sh", "-c", (char *)command, NULL};
    int problem = posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    problem =
        problem ? problem : posix_spawn(&child, "/bin/sh", &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    Status status = problem ? FAIL(error, STATUS_IO, "%s", strerror(problem))
                            : read_output(context, ends[0], output, size, error);
    close(ends[0]);
    int outcome = 0;
    if (!problem) {
        if (status) {
            kill(child, SIGKILL);
        }
        waitpid(child, &outcome, 0);
    }
    return !status && outcome ? FAIL(error, STATUS_IO, "it failed") : status;
}

Status issue_from_process(const Issuing *issuing, const char *command, Arena *arena,
                          Credential *credential, Error *error) {
    char output[LARGEST_PROCESS_OUTPUT];
    size_t size = 0;
    json_t *reply = NULL;
    Status status =
        run_process(http_client_context(issuing->client), command, output, &size, error);
    status = status ? status : json_parse_object((Str){output, size}, arena, &reply, error);
    if (!status && json_integer_value(json_object_get(reply, "Version")) != 1) {
        status = FAIL(error, STATUS_IO, "its Version is not 1");
    }
    status = status ? status : read_json(reply, "SessionToken", credential, error);
    return error_prefix(error, status, "credential_process");
}

// ---- The Security Token Service

typedef struct {
    Arena *arena;
    Credential credential;
} RoleReply;

static Status visit_role_reply(void *state, Str path, Str text, UNUSED Error *error) {
    RoleReply *reply = state;
    Credential *credential = &reply->credential;
    const char **field =
        str_ends_with(path, STR("/Credentials/AccessKeyId"))       ? &credential->key_id
        : str_ends_with(path, STR("/Credentials/SecretAccessKey")) ? &credential->secret
        : str_ends_with(path, STR("/Credentials/SessionToken"))    ? &credential->token
                                                                   : NULL;
    if (field) {
        TRY_ALLOC(*field = arena_c_string(reply->arena, str_trim(text)));
    } else if (str_ends_with(path, STR("/Credentials/Expiration"))) {
        credential->expires = http_parse_time(str_trim(text));
    }
    return STATUS_OK;
}

static Status token_service_url(const char *region, Arena *arena, const char **url, Error *error) {
    const char *endpoint = from_environment("AWS_ENDPOINT_URL_STS");
    endpoint = endpoint ? endpoint : from_environment("AWS_ENDPOINT_URL");
    TRY(endpoint ? endpoint_parse(&endpoint, arena, error) : STATUS_OK);
    TRY_ALLOC(*url = endpoint
                         ? arena_printf(arena, "%s/", endpoint)
                         : arena_printf(arena, "https://sts.%s.%s/", region, aws_domain(region)));
    return STATUS_OK;
}

static Status assume_role(const Issuing *issuing, Role role, Arena *arena, Credential *credential,
                          Error *error) {
    const char *form = role.token_file ? "Action=AssumeRoleWithWebIdentity&Version=2011-06-15"
                                       : "Action=AssumeRole&Version=2011-06-15";
    TRY(url_add_parameter(&form, "RoleArn", role.arn, arena));
    TRY(url_add_parameter(&form, "RoleSessionName",
                          role.session_name ? role.session_name : "esqlake", arena));
    TRY(url_add_parameter(&form, "ExternalId", role.external_id, arena));
    if (role.token_file) {
        Str token;
        TRY(error_prefix(error, secret_file_read(role.token_file, arena, &token, error),
                         "the web identity token"));
        TRY(url_add_parameter(&form, "WebIdentityToken", token.data, arena));
    } else if (!credential->key_id) {
        return FAIL(error, STATUS_BAD_QUERY, "no credentials were found to assume it with");
    }
    HttpRequest request = {.body = str_from(form)};
    TRY(token_service_url(issuing->region, arena, &request.url, error));
    TRY(role.token_file ? STATUS_OK
                        : aws_sign(&request, credential, issuing->region, "sts", arena));
    HttpResponse response;
    TRY(http_fetch(issuing->client, &request, arena, &response, error));
    if (!http_succeeded(&response)) {
        return http_fail(&response, error);
    }
    RoleReply reply = {.arena = arena};
    TRY(xml_walk(response.body, arena->budget, visit_role_reply, &reply, error));
    *credential = reply.credential;
    return check_complete(credential, error);
}

Status issue_from_role(const Issuing *issuing, Role role, Arena *arena, Credential *credential,
                       Error *error) {
    return error_prefix(error, assume_role(issuing, role, arena, credential, error),
                        "assuming the role [%s]", role.arn);
}

// ---- Containers and instances

// Whether a token that is sent there in the clear stays on this machine.
static bool is_container_host(Str authority) {
    static const char *const known[] = {"localhost",      "[::1]",          "169.254.170.2",
                                        "169.254.170.23", "[fd00:ec2::23]", NULL};
    const char *colon = memrchr(authority.data, ':', authority.length);
    bool has_port = colon && !str_ends_with(authority, STR("]"));
    Str host =
        str_slice(authority, 0, has_port ? (size_t)(colon - authority.data) : authority.length);
    char text[INET6_ADDRSTRLEN] = {0};
    if (host.length >= sizeof text || str_contains(authority, '@')) {
        return false;
    }
    if (str_is_any(host, known)) {
        return true;
    }
    memcpy(text, host.data, host.length);
    unsigned char address[4];
    return inet_pton(AF_INET, text, address) == 1 && address[0] == IN_LOOPBACKNET;
}

static Status ask_container(const Issuing *issuing, const char *url, Arena *arena,
                            Credential *credential, Error *error) {
    HttpRequest request = {.url = url, .keeps_redirects = true};
    request.is_link_local = is_container_host(url_authority(url));
    if (!request.is_link_local && !str_starts_with(str_from(url), STR("https://"))) {
        return FAIL(error, STATUS_BAD_QUERY, "the address must be https, or on this machine");
    }
    const char *token_file = from_environment("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    Str token = {.data = from_environment("AWS_CONTAINER_AUTHORIZATION_TOKEN")};
    TRY(token_file ? secret_file_read(token_file, arena, &token, error) : STATUS_OK);
    if (token.data) {
        TRY(HTTP_ADD(arena, &request.credentials, "Authorization: %s", token.data));
    }
    return fetch_json(issuing, &request, arena, credential, error);
}

Status issue_from_container(const Issuing *issuing, Arena *arena, Credential *credential,
                            Error *error) {
    const char *path = from_environment("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    const char *url = from_environment("AWS_CONTAINER_CREDENTIALS_FULL_URI");
    if (path) {
        TRY_ALLOC(url = arena_printf(arena, "http://169.254.170.2%s", path));
    }
    return url ? error_prefix(error, ask_container(issuing, url, arena, credential, error),
                              "container credentials")
               : STATUS_OK;
}

// Version 2 of the metadata service, which wants a session token first.
static Status ask_instance(const Issuing *issuing, const char *endpoint, Arena *arena,
                           Credential *credential, Error *error) {
    HttpRequest request = {.method = "PUT", .keeps_redirects = true, .is_link_local = true};
    HttpResponse response;
    TRY_ALLOC(request.url = arena_printf(arena, "%s/latest/api/token", endpoint));
    TRY(HTTP_ADD(arena, &request.headers, "X-aws-ec2-metadata-token-ttl-seconds: 300"));
    Status status = http_fetch(issuing->client, &request, arena, &response, error);
    if (status || response.status != 200) {
        return status == STATUS_IO ? STATUS_OK : status;
    }
    request.method = NULL;
    request.headers.count = 0;
    TRY(HTTP_ADD(arena, &request.credentials, "X-aws-ec2-metadata-token: %.*s",
                 STR_ARGS(str_trim(response.body))));
    TRY_ALLOC(request.url =
                  arena_printf(arena, "%s/latest/meta-data/iam/security-credentials/", endpoint));
    TRY(http_fetch(issuing->client, &request, arena, &response, error));
    if (response.status != 200) {
        return response.status == 404 ? STATUS_OK : http_fail(&response, error);
    }
    TRY_ALLOC(request.url =
                  arena_printf(arena, "%s%.*s", request.url, STR_ARGS(str_trim(response.body))));
    return fetch_json(issuing, &request, arena, credential, error);
}

Status issue_from_instance(const Issuing *issuing, Arena *arena, Credential *credential,
                           Error *error) {
    const char *disabled = from_environment("AWS_EC2_METADATA_DISABLED");
    if (disabled && str_is(str_from(disabled), "true")) {
        return STATUS_OK;
    }
    const char *endpoint = from_environment("AWS_EC2_METADATA_SERVICE_ENDPOINT");
    endpoint = endpoint ? endpoint : "http://169.254.169.254";
    Status status = endpoint_parse(&endpoint, arena, error);
    status = status ? status : ask_instance(issuing, endpoint, arena, credential, error);
    return error_prefix(error, status, "instance credentials");
}
