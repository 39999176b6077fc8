// A query's schema, without its rows.
#include "api/failure.h"
#include "api/run.h"
#include "data/arrow_export.h"

static Status describe(EsqlakeQuery *query, struct ArrowSchema *schema, size_t *parameters_met,
                       Error *error) {
    PlanRequest request;
    TRY(run_prepare(query, &request));
    request.text.parameters_met = parameters_met;
    Arena arena = {.budget = query->context.budget};
    const PhysicalPlan *plan;
    Status status = plan_query(&request, &arena, &plan, error);
    if (!status) {
        status = arrow_export_schema(&plan->logical->schema, true, schema);
    }
    arena_free(&arena);
    resolver_destroy(request.resolver);
    return status;
}

EsqlakeStatus esqlake_query_describe(EsqlakeQuery *query, struct ArrowSchema *schema,
                                     size_t *parameter_count, EsqlakeError *error) {
    schema->release = NULL;
    Error cause = {0};
    size_t met = 0;
    Status status = query_start(query, &cause);
    EsqlakeStatus outcome = status ? failure_report_usage(status, &cause, NULL, error)
                                   : failure_report(describe(query, schema, &met, &cause), &cause,
                                                    &query->context, error);
    if (parameter_count) {
        *parameter_count = met;
    }
    return outcome;
}
