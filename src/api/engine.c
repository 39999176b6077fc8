#include "api/engine.h"

#include <stdlib.h>

#include "api/failure.h"
#include "api/machine_memory.h"
#include "base/module.h"
#include "base/parallel.h"
#include "source/access.h"

// The queries of a restricted engine may set these. The others concern the machine's resources.
static const char *const client_pragmas[] = {"allow_partial_results", "disable",
                                             "external_distribution", "seed", NULL};
static const char *const operator_pragmas[] = {"node_timeout_ms", "temp_directory", NULL};

const char *esqlake_version(void) {
    return ESQLAKE_VERSION;
}

Status settings_parse(EsqlakeSettings settings, Arena *arena, Options *options, Error *error) {
    for (; settings && *settings; settings++) {
        char *key;
        TRY_ALLOC(key = arena_c_string(arena, str_from(*settings)));
        char *equals = strchr(key, '=');
        if (!equals || equals == key) {
            return FAIL(error, STATUS_BAD_QUERY, "expected key=value, not [%s]", key);
        }
        *equals = '\0';
        TRY(LIST_PUSH(arena, options, (Option){key, equals + 1}));
    }
    return STATUS_OK;
}

Status pragmas_check(const Options *pragmas, bool are_from_client, Error *error) {
    const char *const *lists[] = {client_pragmas, operator_pragmas};
    TRY(options_check_known(pragmas, lists, COUNT_OF(lists), error));
    for (size_t i = 0; are_from_client && i < pragmas->count; i++) {
        if (!name_is_listed(pragmas->items[i].key, client_pragmas)) {
            return FAIL(error, STATUS_DENIED, "a client cannot set the pragma [%s]",
                        pragmas->items[i].key);
        }
    }
    return distribution_pragmas_read(pragmas, &(DistributionPragmas){0}, error);
}

static Status set_pragmas(EsqlakeEngine *engine, EsqlakeSettings pragmas, Error *error) {
    TRY(settings_parse(pragmas, &engine->arena, &engine->pragmas, error));
    return pragmas_check(&engine->pragmas, false, error);
}

// Leaves `*size` alone for a NULL text.
static Status parse_limit(const char *name, const char *text, size_t *size, Error *error) {
    Options limit = {.items = &(Option){name, text}, .count = text != NULL};
    return options_size(&limit, name, size, error);
}

static Status set_memory_limits(EsqlakeEngine *engine, const EsqlakeConfig *config, Error *error) {
    engine->memory_limit = machine_memory() / 5 * 4;
    size_t total = config->restricted ? engine->memory_limit : SIZE_MAX;
    TRY(parse_limit("memory limit", config->memory_limit, &engine->memory_limit, error));
    TRY(parse_limit("total memory limit", config->total_memory_limit, &total, error));
    engine->memory_limit = MIN(engine->memory_limit, total);
    TRY_ALLOC(engine->queries_budget = budget_create_shared(total, engine->memory_limit));
    return STATUS_OK;
}

static Status set_access(EsqlakeEngine *engine, const EsqlakeConfig *config, Error *error) {
    engine->access = config->restricted ? access_to_nothing() : NULL;
    for (size_t i = 0; engine->access && config->allow && config->allow[i]; i++) {
        if (!*config->allow[i]) {
            return FAIL(error, STATUS_BAD_QUERY, "an allowed prefix is empty");
        }
        TRY(access_extend(engine->access, str_from(config->allow[i]), &engine->arena,
                          &engine->access));
    }
    return STATUS_OK;
}

// Each thread has buffers for reading and writing that no spilling can free.
static unsigned default_threads(size_t memory_limit) {
    enum { MEMORY_PER_THREAD = 64 << 20 };
    size_t cores = parallel_core_count();
    size_t affordable = MAX(memory_limit / MEMORY_PER_THREAD, 1);
    return (unsigned)MIN(MIN(cores, MAX_THREADS), affordable);
}

static Status apply_config(EsqlakeEngine *engine, const EsqlakeConfig *config, Error *error) {
    engine->profile = config->profile;
    if (config->threads > MAX_THREADS) {
        return FAIL(error, STATUS_BAD_QUERY, "at most %d threads can be used", MAX_THREADS);
    }
    TRY(set_memory_limits(engine, config, error));
    TRY(set_access(engine, config, error));
    TRY(error_prefix(error, cluster_from_config(config, &engine->arena, &engine->cluster, error),
                     "nodes"));
    engine->threads = config->threads ? config->threads : default_threads(engine->memory_limit);
    return error_prefix(error, set_pragmas(engine, config->pragmas, error), "pragmas");
}

static Status set_cluster(EsqlakeEngine *engine, const EsqlakeConfig *config, Error *error) {
    IndexCluster cluster = {0};
    TRY_ALLOC(cluster.url = arena_c_string(&engine->arena, str_from(config->es)));
    // The message would quote the setting, which may be a secret.
    Status status = settings_parse(config->es_options, &engine->arena, &cluster.options, error);
    if (status == STATUS_BAD_QUERY) {
        return FAIL(error, status, "an option of the cluster is not of the form key=value");
    }
    return status ? status : catalog_set_cluster(&engine->catalog, cluster);
}

static Status open_sources(EsqlakeEngine *engine, const EsqlakeConfig *config, Error *error) {
    const char *folders = config->plugin_path;
    if (!folders) {
        TRY(module_folder(&engine->arena, &folders, error));
    }
    const char *first = secure_getenv("ESQLAKE_PLUGIN_PATH");
    if (first && *first) {
        TRY_ALLOC(folders = arena_printf(&engine->arena, "%s:%s", first, folders));
    }
    TRY(registry_create(folders, &engine->registry));
    TRY(config->catalog ? catalog_load(config->catalog, &engine->catalog, error) : STATUS_OK);
    return config->es ? set_cluster(engine, config, error) : STATUS_OK;
}

EsqlakeStatus esqlake_open(const EsqlakeConfig *config, EsqlakeEngine **engine,
                           EsqlakeError *error) {
    static const EsqlakeConfig defaults;
    config = config ? config : &defaults;
    *engine = NULL;
    Error cause = {0};
    EsqlakeEngine *opened = calloc(1, sizeof *opened);
    if (!opened) {
        return failure_report(STATUS_NO_MEMORY, &cause, NULL, error);
    }
    opened->references = 1;
    opened->arena.budget = opened->budget = budget_create(SIZE_MAX);
    EsqlakeStatus status = failure_report_usage(
        opened->budget ? apply_config(opened, config, &cause) : STATUS_NO_MEMORY, &cause, NULL,
        error);
    if (!status) {
        status = failure_report(open_sources(opened, config, &cause), &cause, NULL, error);
    }
    if (status) {
        esqlake_close(opened);
    } else {
        *engine = opened;
    }
    return status;
}

void esqlake_close(EsqlakeEngine *engine) {
    if (!engine || atomic_fetch_sub(&engine->references, 1) > 1) {
        return;
    }
    if (engine->catalog) {
        catalog_destroy(engine->catalog);
    }
    if (engine->registry) {
        registry_destroy(engine->registry);
    }
    if (engine->budget) {
        arena_free(&engine->arena);
        budget_destroy(engine->budget);
    }
    budget_destroy(engine->queries_budget);
    free(engine);
}
