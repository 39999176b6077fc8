// A query's schema, without its rows.
#include "api/failure.h"
#include "api/run.h"
#include "data/arrow_export.h"

static Status export_parameters(const ParameterUses *uses, Arena *arena, struct ArrowSchema *out) {
    Schema schema = {0};
    for (size_t i = 0; i < uses->count; i++) {
        TRY(LIST_PUSH(arena, &schema,
                      (Field){.name = uses->items[i]->name, .type = uses->items[i]->type}));
    }
    return arrow_export_schema(&schema, true, out);
}

static Status describe(EsqlakeQuery *query, struct ArrowSchema *schema,
                       struct ArrowSchema *parameters, Error *error) {
    PlanRequest request;
    ParameterUses uses = {0};
    TRY(run_prepare(query, &request));
    request.text.uses = &uses;
    Arena arena = {.budget = query->context.budget};
    const PhysicalPlan *plan;
    Status planned = plan_query(&request, &arena, &plan, error);
    Status status = parameters ? export_parameters(&uses, &arena, parameters) : STATUS_OK;
    if (!status) {
        status = planned ? planned : arrow_export_schema(&plan->logical->schema, true, schema);
    }
    arena_free(&arena);
    resolver_destroy(request.resolver);
    return status;
}

EsqlakeStatus esqlake_query_describe(EsqlakeQuery *query, struct ArrowSchema *schema,
                                     struct ArrowSchema *parameters, EsqlakeError *error) {
    schema->release = NULL;
    if (parameters) {
        parameters->release = NULL;
    }
    Error cause = {0};
    Status status = query_start(query, &cause);
    if (status) {
        return failure_report_usage(status, &cause, NULL, error);
    }
    return failure_report(describe(query, schema, parameters, &cause), &cause, &query->context,
                          error);
}
