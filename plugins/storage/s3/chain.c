#include "chain.h"

#include "profile.h"

enum { LONGEST_ROLE_CHAIN = 8 };

typedef enum {
    AUTH_AUTO,
    AUTH_ANONYMOUS,
    AUTH_STATIC,
    AUTH_MANAGED,
    AUTH_FEDERATED,
} Auth;

static const char *const auth_names[] = {
    "auto", "anonymous", "static_credentials", "managed_identity", "federated_identity", NULL};

static Status require_profile(const char *name, bool may_be_absent, Arena *arena, Options *settings,
                              Error *error) {
    bool exists;
    TRY(profile_read(name, arena, settings, &exists, error));
    return exists || may_be_absent
               ? STATUS_OK
               : FAIL(error, STATUS_BAD_QUERY, "there is no AWS profile [%s]", name);
}

Status chain_init(Chain *chain, const Options *options, Arena *arena, Error *error) {
    const char *name = setting_find(options, "profile", "AWS_PROFILE");
    chain->options = options;
    chain->profile_name = name ? name : "default";
    return require_profile(chain->profile_name, strcmp(chain->profile_name, "default") == 0, arena,
                           &chain->profile, error);
}

// From settings of these three names, or from the environment where there are no settings.
static Status read_keys(const Options *settings, const char *const names[3], Credential *credential,
                        Error *error) {
    const char *values[3];
    for (size_t i = 0; i < 3; i++) {
        values[i] = setting_find(settings, settings ? names[i] : NULL, settings ? NULL : names[i]);
    }
    if (!values[0] != !values[1]) {
        return FAIL(error, STATUS_BAD_QUERY, "[%s] and [%s] go together", names[0], names[1]);
    }
    *credential = (Credential){.key_id = values[0], .secret = values[1], .token = values[2]};
    return STATUS_OK;
}

static Status from_environment(Credential *credential, Error *error) {
    static const char *const names[] = {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY",
                                        "AWS_SESSION_TOKEN"};
    return read_keys(NULL, names, credential, error);
}

static Status from_machine(const Chain *chain, Arena *arena, Credential *credential, Error *error) {
    TRY(issue_from_container(&chain->issuing, arena, credential, error));
    return credential->key_id ? STATUS_OK
                              : issue_from_instance(&chain->issuing, arena, credential, error);
}

static Status from_web_identity(const Chain *chain, const char *arn, Arena *arena,
                                Credential *credential, Error *error) {
    Role role = {.arn = arn ? arn : setting_find(NULL, NULL, "AWS_ROLE_ARN"),
                 .session_name = setting_find(NULL, NULL, "AWS_ROLE_SESSION_NAME"),
                 .token_file = setting_find(NULL, NULL, "AWS_WEB_IDENTITY_TOKEN_FILE")};
    return role.arn && role.token_file
               ? issue_from_role(&chain->issuing, role, arena, credential, error)
               : STATUS_OK;
}

// ---- Profiles

static Status from_profile_keys(const Chain *chain, const Options *profile, Arena *arena,
                                Credential *credential, Error *error) {
    static const char *const names[] = {"aws_access_key_id", "aws_secret_access_key",
                                        "aws_session_token"};
    TRY(read_keys(profile, names, credential, error));
    const char *command = setting_find(profile, "credential_process", NULL);
    if (!credential->key_id && command) {
        return issue_from_process(&chain->issuing, command, arena, credential, error);
    }
    if (!credential->key_id &&
        (options_get(profile, "sso_session") || options_get(profile, "sso_start_url"))) {
        return FAIL(error, STATUS_BAD_QUERY,
                    "single sign-on profiles are not supported; use one whose credential_process "
                    "is `aws configure export-credentials --profile NAME`");
    }
    return STATUS_OK;
}

static Status from_profile(const Chain *chain, const char *name, const Options *profile, int depth,
                           Arena *arena, Credential *credential, Error *error) {
    Role role = {.arn = setting_find(profile, "role_arn", NULL),
                 .session_name = setting_find(profile, "role_session_name", NULL),
                 .external_id = setting_find(profile, "external_id", NULL),
                 .token_file = setting_find(profile, "web_identity_token_file", NULL)};
    // A source's own keys come before its role.
    if (!role.arn || (depth && options_get(profile, "aws_access_key_id"))) {
        return from_profile_keys(chain, profile, arena, credential, error);
    }
    if (depth == LONGEST_ROLE_CHAIN) {
        return FAIL(error, STATUS_BAD_QUERY, "the source_profile settings of [%s] form a loop",
                    name);
    }
    const char *source = setting_find(profile, "source_profile", NULL);
    const char *origin = setting_find(profile, "credential_source", NULL);
    if (source) {
        Options settings;
        TRY(require_profile(source, false, arena, &settings, error));
        TRY(from_profile(chain, source, &settings, depth + 1, arena, credential, error));
    } else if (origin) {
        TRY(str_is(str_from(origin), "Environment")
                ? from_environment(credential, error)
                : from_machine(chain, arena, credential, error));
    }
    return issue_from_role(&chain->issuing, role, arena, credential, error);
}

// ---- The chain

static Status from_anywhere(const Chain *chain, Arena *arena, Credential *credential,
                            Error *error) {
    // A profile that the query names comes before the environment.
    if (!setting_find(chain->options, "profile", NULL)) {
        TRY(from_environment(credential, error));
        TRY(credential->key_id ? STATUS_OK
                               : from_web_identity(chain, NULL, arena, credential, error));
    }
    if (!credential->key_id) {
        TRY(from_profile(chain, chain->profile_name, &chain->profile, 0, arena, credential, error));
    }
    return credential->key_id ? STATUS_OK : from_machine(chain, arena, credential, error);
}

Status chain_resolve(void *state, Arena *arena, Credential *credential, Error *error) {
    static const char *const names[] = {"access_key", "secret_key", "session_token"};
    const Chain *chain = state;
    Role role = {.arn = setting_find(chain->options, "role_arn", NULL)};
    int auth = AUTH_AUTO;
    TRY(options_choice(chain->options, "auth", auth_names, &auth, error));
    if (auth == AUTH_ANONYMOUS) {
        return STATUS_OK;
    }
    if (auth == AUTH_FEDERATED) {
        TRY(from_web_identity(chain, role.arn, arena, credential, error));
        role.arn = NULL;
    } else if (auth == AUTH_MANAGED) {
        TRY(from_machine(chain, arena, credential, error));
    } else {
        TRY(read_keys(chain->options, names, credential, error));
    }
    if (!credential->key_id && auth != AUTH_AUTO) {
        return FAIL(error, STATUS_BAD_QUERY, "found no credentials for the [auth] %s",
                    auth_names[auth]);
    }
    TRY(credential->key_id ? STATUS_OK : from_anywhere(chain, arena, credential, error));
    return role.arn ? issue_from_role(&chain->issuing, role, arena, credential, error) : STATUS_OK;
}
