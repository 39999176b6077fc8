// Indices of Elasticsearch and OpenSearch as a source.
//
//     mapping: fields -> query, layout: what to ask -> slices -> pager -> hits -> values: vectors
#include <stdlib.h>

#include "tables/elasticsearch/division.h"
#include "tables/elasticsearch/lists.h"

#define TUNING_OPTIONS "max_slices", "page_size", "max_rows", "arrays"

static const char *const options[] = {TUNING_OPTIONS, "keep_alive", CREDENTIAL_OPTIONS,
                                      HTTP_OPTIONS, NULL};

static Status check_own_options(const SourceConfig *config, Error *error) {
    const char *const *known = options;
    return config->cluster ? options_check_known(&config->cluster->options, &known, 1, error)
                           : STATUS_OK;
}

// ---- Listing

// Those that start with a dot belong to the cluster's own features.
static Status append_names(const json_t *resolved, Buffer *names) {
    static const char *const kinds[] = {"indices", "aliases", "data_streams"};
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        const json_t *entries = json_object_get(resolved, kinds[kind]);
        for (size_t i = 0; i < json_array_size(entries); i++) {
            Str name = json_str_at(json_array_get(entries, i), "name");
            if (name.length && name.data[0] != '.') {
                TRY(buffer_printf(names, "%.*s\n", STR_ARGS(name)));
            }
        }
    }
    return STATUS_OK;
}

static Status fetch_names(Indices *indices, Buffer *names, Error *error) {
    HttpCall *call;
    json_t *resolved;
    TRY(line_start(&indices->line, NULL, "/_resolve/index/*", (Str){0}, &call, error));
    TRY(line_finish(call, &indices->arena, &resolved, error));
    return append_names(resolved, names);
}

static Status list_names(const SourceConfig *config, Buffer *names, Error *error) {
    Indices *indices = NULL;
    Status status = indices_create(config, "*", &indices, error);
    status = status ? status : fetch_names(indices, names, error);
    if (indices) {
        indices->source.close(&indices->source);
    }
    return status;
}

// ---- Opening

static Status suggest_index(Indices *indices, Error *error) {
    const char *start = strchr(error->message, '[');
    Buffer names = {.budget = indices->arena.budget};
    if (start && !fetch_names(indices, &names, &(Error){0})) {
        Suggestion suggestion = {.typed = {start + 1, strcspn(start + 1, "]")}};
        Str rest = buffer_str(&names);
        for (Str name; str_split(&rest, '\n', &name);) {
            suggestion_offer(&suggestion, name);
        }
        suggestion_add(&suggestion, STATUS_BAD_QUERY, error);
    }
    buffer_free(&names);
    return STATUS_BAD_QUERY;
}

// The three go out at once. The version is judged first, since an old one explains other failures.
static Status describe(Indices *indices, Error *error) {
    static const char *const keys[] = {"about", "indices", "capabilities"};
    Arena *arena = &indices->arena;
    const char *paths[] = {"/", arena_printf(arena, "/%s", indices->names),
                           arena_printf(arena, "/%s/_field_caps?fields=*", indices->names)};
    HttpCall *calls[COUNT_OF(keys)] = {0};
    Status status =
        json_keep(arena, paths[1] && paths[2] ? json_object() : NULL, &indices->described);
    for (size_t i = 0; !status && i < COUNT_OF(keys); i++) {
        status = line_start(&indices->line, NULL, paths[i], (Str){0}, &calls[i], error);
    }
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        json_t *reply;
        if (status) {
            http_release(calls[i]);
            continue;
        }
        status = line_finish(calls[i], arena, &reply, error);
        status = status ? status : json_put(indices->described, keys[i], json_incref(reply));
        status = status || i ? status : cluster_identify(&indices->cluster, reply, error);
    }
    return status == STATUS_BAD_QUERY ? suggest_index(indices, error) : status;
}

static Status read_schema(Indices *indices, const SourceConfig *config, Error *error) {
    TRY(describe(indices, error));
    TRY(indices_read_mapping(indices, config, error));
    if (!indices->mapping.shard_count && !config->may_be_empty) {
        return FAIL(error, STATUS_BAD_QUERY, "no index matches");
    }
    indices->source.divide = division_make;
    return lists_guess(indices, error);
}

static Status reopen_indices(const SourceConfig *config, const char *location,
                             const Division *division, Source **source, Error *error) {
    Indices *indices = NULL;
    TRY(check_own_options(config, error));
    Status status = indices_create(config, location, &indices, error);
    if (!status) {
        status = division ? division_adopt(indices, config, division, error)
                          : read_schema(indices, config, error);
    }
    if (status && indices) {
        indices->source.close(&indices->source);
    }
    *source = status ? NULL : &indices->source;
    return status;
}

static Status open_indices(const SourceConfig *config, const char *location, Source **source,
                           Error *error) {
    return reopen_indices(config, location, NULL, source, error);
}

static const SourceFactory factory = {
    .schemes = (const char *const[]){"es+http", "es+https", NULL},
    .options = options,
    .harmless_options = (const char *const[]){TUNING_OPTIONS, NULL},
    .open = open_indices,
    .reopen = reopen_indices,
    .list = list_names,
};

ESQLAKE_PLUGIN = {.abi = ESQLAKE_PLUGIN_ABI,
                  .sources = (const SourceFactory *const[]){&factory, NULL}};
