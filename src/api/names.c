// Lists of names, for front ends to complete and to show.
#include <stdlib.h>

#include "api/failure.h"
#include "api/query.h"
#include "functions/reference.h"
#include "source/catalog.h"
#include "source/registry.h"

static Status list_commands(Buffer *names) {
    for (size_t i = 0; command_keyword(i); i++) {
        TRY(buffer_printf(names, "%s\n", command_keyword(i)));
    }
    return STATUS_OK;
}

static Status list_functions(Buffer *names) {
    for (const FunctionFamily *const *family = function_families; *family; family++) {
        for (size_t i = 0; i < (*family)->count; i++) {
            const Function *function = &(*family)->functions[i];
            if (function->usage && !function_is_operator(function)) {
                TRY(buffer_printf(names, "%s\n", function_display_name(function).text));
            }
        }
    }
    return STATUS_OK;
}

static Status list_sources(EsqlakeQuery *query, Buffer *names, Error *error) {
    const DatasetDefinition *dataset;
    for (size_t i = 0; (dataset = catalog_dataset(query->engine->catalog, i)); i++) {
        TRY(buffer_printf(names, "%.*s\n", STR_ARGS(dataset->name)));
    }
    const DatasetDefinition *indices = catalog_indices(query->engine->catalog);
    if (!indices) {
        return STATUS_OK;
    }
    const SourceFactory *factory;
    SourceConfig config = {.context = &query->context, .cluster = indices->cluster};
    TRY(registry_index_factory(query->engine->registry, &factory, error));
    return factory->list ? factory->list(&config, names, error) : STATUS_OK;
}

// A query without text lends its memory and its context.
EsqlakeStatus esqlake_list_names(EsqlakeEngine *engine, EsqlakeNames kind, char **text,
                                 EsqlakeError *error) {
    *text = NULL;
    EsqlakeQuery *query;
    EsqlakeStatus outcome = esqlake_query_create(engine, "", &query, error);
    if (outcome) {
        return outcome;
    }
    Error cause = {0};
    Buffer names = {.budget = query->context.budget};
    Status status = kind == ESQLAKE_NAMES_OF_COMMANDS    ? list_commands(&names)
                    : kind == ESQLAKE_NAMES_OF_FUNCTIONS ? list_functions(&names)
                                                         : list_sources(query, &names, &cause);
    if (!status) {
        *text = strndup(buffer_str(&names).data, names.length);
        status = *text ? STATUS_OK : STATUS_NO_MEMORY;
    }
    buffer_free(&names);
    outcome = failure_report(status, &cause, &query->context, error);
    esqlake_query_free(query);
    return outcome;
}
