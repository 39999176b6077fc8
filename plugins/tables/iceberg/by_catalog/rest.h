// The requests of Iceberg's REST protocol that lead to one table. One thread at a time.
#pragma once

#include "common/http/client.h"

#define CATALOG_SCHEME "iceberg://"

typedef struct {
    Arena *arena;
    const Options *options;
    HttpClient *client;
    Str url; // with no slash at its end
    const char *token;
    const json_t *defaults;
    const json_t *overrides;
    const char *table_path;
} RestCatalog;

// Signs in, and reads the configuration. All that the catalog holds lives in the arena.
MUST_USE Status catalog_connect(RestCatalog *catalog, Context *context, const Options *options,
                                const char *location, Arena *arena, Error *error);

// The table's metadata and credentials, which live in the arena.
MUST_USE Status catalog_load_table(RestCatalog *catalog, Arena *arena, json_t **reply,
                                   Error *error);
