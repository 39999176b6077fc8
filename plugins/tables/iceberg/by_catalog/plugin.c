// Tables that a REST catalog names: iceberg://namespace.table, with the option `catalog`.
#include "tables/iceberg/source.h"
#include "vending.h"

static Status refuse_what_needs_the_server(const Options *options, const json_t *reply,
                                           Error *error) {
    const json_t *config = json_object_get(reply, "config");
    if (str_is(json_str_at(config, "scan-planning-mode"), "server")) {
        return FAIL(error, STATUS_BAD_DATA,
                    "the catalog demands server-side scan planning, which is not supported");
    }
    if (str_is(json_str_at(config, "s3.remote-signing-enabled"), "true") &&
        !options_get(options, "access_key") && !json_object_get(config, "s3.access-key-id") &&
        !json_array_size(json_object_get(reply, "storage-credentials"))) {
        return FAIL(error, STATUS_BAD_DATA,
                    "the catalog demands remote signing, which is not supported; give [access_key] "
                    "and [secret_key]");
    }
    return STATUS_OK;
}

// The catalog has an arena of its own, since any thread may come back to it for credentials.
static Status find_table(Table *table, const char *location, Error *error) {
    const Options *options = &table->storage.config->options;
    RestCatalog *catalog;
    Arena *arena;
    json_t *reply;
    TRY_ALLOC(catalog = ARENA_NEW(&table->arena, RestCatalog));
    TRY_ALLOC(arena = ARENA_NEW(&table->arena, Arena));
    arena->budget = table->arena.budget;
    TRY(arena_adopt(&table->arena, arena));
    TRY(catalog_connect(catalog, table->context, options, location, arena, error));
    TRY(catalog_load_table(catalog, &table->arena, &reply, error));
    TRY(refuse_what_needs_the_server(options, reply, error));
    TRY(vending_grant(catalog, reply, &table->storage));
    table->metadata = json_object_get(reply, "metadata");
    return table_interpret(table, error);
}

static Status open_table(const SourceConfig *config, const char *location, Source **source,
                         Error *error) {
    return source_open(config, location, NULL, find_table, source, error);
}

static Status reopen_table(const SourceConfig *config, const char *location,
                           const Division *division, Source **source, Error *error) {
    return source_open(config, location, division, find_table, source, error);
}

static const SourceFactory by_catalog = {
    .schemes = (const char *const[]){"iceberg", NULL},
    .options = (const char *const[]){TABLE_OPTIONS,
                                     HTTP_OPTIONS,
                                     "catalog",
                                     "warehouse",
                                     "token",
                                     "credential",
                                     "scope",
                                     "oauth2_server_uri",
                                     "access_key",
                                     "secret_key",
                                     "session_token",
                                     "endpoint",
                                     "region",
                                     "addressing_style",
                                     "credentials",
                                     "access_token",
                                     "connection_string",
                                     "account",
                                     "key",
                                     "sas_token",
                                     "auth",
                                     NULL},
    .harmless_options = (const char *const[]){TABLE_OPTIONS, NULL},
    .open = open_table,
    .reopen = reopen_table,
};

ESQLAKE_PLUGIN = {.abi = ESQLAKE_PLUGIN_ABI,
                  .sources = (const SourceFactory *const[]){&by_catalog, NULL}};
