#include "account.h"

#include "base/base64.h"
#include "common/http/credentials.h"

// Any of these may be NULL.
typedef struct {
    const char *name;
    const char *key;
    const char *sas;
    const char *endpoint;
    const char *protocol;
    const char *suffix;
} Settings;

static const char *either(const char *first, const char *second) {
    return first ? first : second;
}

static Status parse_connection_string(Str rest, Arena *arena, Settings *settings, Error *error) {
    for (Str value, key; str_split(&rest, ';', &value);) {
        if (!str_trim(value).length) {
            continue;
        }
        if (!str_split(&value, '=', &key) || !value.data) {
            return FAIL(error, STATUS_BAD_QUERY,
                        "a connection string consists of Name=value pairs, between semicolons");
        }
        key = str_trim(key);
        const char **field = str_is(key, "AccountName")                ? &settings->name
                             : str_is(key, "AccountKey")               ? &settings->key
                             : str_is(key, "SharedAccessSignature")    ? &settings->sas
                             : str_is(key, "BlobEndpoint")             ? &settings->endpoint
                             : str_is(key, "DefaultEndpointsProtocol") ? &settings->protocol
                             : str_is(key, "EndpointSuffix")           ? &settings->suffix
                                                                       : NULL;
        if (field) {
            TRY_ALLOC(*field = arena_c_string(arena, str_trim(value)));
        }
    }
    return STATUS_OK;
}

// The environment's secrets are used only where the options have none, and for their own account.
static Status read_settings(const Options *options, const char *name, Arena *arena,
                            Settings *settings, Error *error) {
    const char *key = setting_find(options, "key", NULL);
    const char *sas = setting_find(options, "sas_token", NULL);
    const char *text = setting_find(options, "connection_string", NULL);
    bool is_ambient = !key && !sas && !text;
    text = is_ambient ? setting_find(NULL, NULL, "AZURE_STORAGE_CONNECTION_STRING") : text;
    if (text) {
        TRY(parse_connection_string(str_from(text), arena, settings, error));
    } else if (is_ambient) {
        settings->key = setting_find(NULL, NULL, "AZURE_STORAGE_KEY");
        settings->sas = setting_find(NULL, NULL, "AZURE_STORAGE_SAS_TOKEN");
    }
    if (!is_ambient && name && settings->name && strcmp(name, settings->name) != 0) {
        return FAIL(error, STATUS_BAD_QUERY, "the connection string is not for the account [%s]",
                    name);
    }
    settings->name = either(settings->name, setting_find(NULL, NULL, "AZURE_STORAGE_ACCOUNT"));
    if (is_ambient && name && settings->name && strcmp(name, settings->name) != 0) {
        *settings = (Settings){0};
    }
    settings->name = either(name, settings->name);
    settings->key = either(key, settings->key);
    settings->sas = either(sas, settings->sas);
    settings->endpoint = either(setting_find(options, "endpoint", NULL), settings->endpoint);
    return STATUS_OK;
}

static Status take_secret(const Settings *settings, Arena *arena, Account *account, Error *error) {
    if (settings->sas) {
        account->sas = settings->sas + (*settings->sas == '?');
    } else if (settings->key) {
        char *bytes;
        TRY_ALLOC(account->key.data = bytes = arena_bytes(arena, strlen(settings->key)));
        if (!base64_decode(str_from(settings->key), bytes, &account->key.length)) {
            return FAIL(error, STATUS_BAD_QUERY, "the account's key is not in base64");
        }
    }
    return STATUS_OK;
}

// An address may come from a table's metadata, which must not choose where secrets go.
static Status check_cloud(const char *suffix, const Settings *settings, Error *error) {
    const char *const clouds[] = {"core.windows.net", "core.chinacloudapi.cn",
                                  "core.usgovcloudapi.net", settings->suffix, NULL};
    if (str_is_any(str_from(suffix), clouds)) {
        return STATUS_OK;
    }
    return FAIL(error, STATUS_BAD_QUERY, "[%s] is none of Azure's clouds; give its [endpoint]",
                suffix);
}

Status account_find(const char *location, const Options *options, Arena *arena, Account *account,
                    Error *error) {
    static const char *const auth_names[] = {"auto", "anonymous", NULL};
    const char *name = setting_find(options, "account", NULL);
    // Hadoop's form is container@account.blob.core.windows.net.
    Str host = object_name(location).bucket, part;
    const char *suffix = NULL;
    if (str_split(&host, '@', &part) && str_split(&host, '.', &part)) {
        TRY_ALLOC(name = arena_c_string(arena, part));
        if (str_split(&host, '.', &part) && host.data) {
            TRY_ALLOC(suffix = arena_c_string(arena, host));
        }
    }
    Settings settings = {0};
    int is_anonymous = false;
    TRY(read_settings(options, name, arena, &settings, error));
    TRY(options_choice(options, "auth", auth_names, &is_anonymous, error));
    *account = (Account){.name = settings.name, .endpoint = settings.endpoint};
    TRY(is_anonymous ? STATUS_OK : take_secret(&settings, arena, account, error));
    if (!account->name && (!account->endpoint || account->key.length)) {
        return FAIL(error, STATUS_BAD_QUERY, "Azure needs an [account] or a [connection_string]");
    }
    if (!account->endpoint) {
        TRY(name_check(str_from(account->name), "an account", error));
        TRY(suffix ? check_cloud(suffix, &settings, error) : STATUS_OK);
        TRY_ALLOC(account->endpoint = arena_printf(
                      arena, "%s://%s.blob.%s", either(settings.protocol, "https"), account->name,
                      either(suffix, either(settings.suffix, "core.windows.net"))));
    }
    return endpoint_parse(&account->endpoint, arena, error);
}
