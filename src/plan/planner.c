// Parses, analyzes, optimizes and cuts into pipelines.
#include "plan/planner.h"

#include "plan/analyzer/analyzer.h"
#include "plan/explain.h"
#include "plan/optimizer.h"

static Status analyze(const PlanRequest *request, const Statement *statement, Arena *arena,
                      LogicalPlan *plan, bool *doubtful, Error *error) {
    *plan = (LogicalPlan){0};
    TRY_ALLOC(plan->session = ARENA_NEW(arena, Session));
    *plan->session = (Session){.context = request->context,
                               .now = request->now,
                               .locale = options_get(&request->settings, "locale")};
    const char *zone = options_get(&request->settings, "time_zone");
    if (zone) {
        TRY(time_zone_find(str_from(zone), arena, &plan->session->zone, error));
    }
    return analyze_statement(statement, options_get(&request->settings, "filter"),
                             request->resolver, arena, plan, doubtful, error);
}

static Status analyze_until_sure(const PlanRequest *request, const Statement *statement,
                                 Arena *arena, LogicalPlan *plan, Error *error) {
    bool doubtful = false;
    Status status = analyze(request, statement, arena, plan, &doubtful, error);
    bool changed = false;
    if (doubtful) {
        TRY(resolver_settle(request->resolver, &changed, error));
    }
    // Settling leaves a plan invalid even when no schema changes.
    if (changed || (doubtful && !status)) {
        *error = (Error){0};
        return analyze(request, statement, arena, plan, &doubtful, error);
    }
    return status;
}

static Status distribute(const PlanRequest *request, LogicalPlan *plan, Explanation *explanation,
                         Arena *arena, Error *error) {
    Distributor *distributor = request->distributor;
    return distributor
               ? distributor->distribute(distributor, request, plan, explanation, arena, error)
               : STATUS_OK;
}

// Goes through the stages as a query would, and then plans the rows that describe them.
static Status plan_explanation(const PlanRequest *request, LogicalPlan *logical, Arena *arena,
                               const PhysicalPlan **plan, Error *error) {
    Explanation *explanation;
    RuleNames fired = {0};
    TRY(explanation_create(arena, &explanation));
    TRY(explain_logical(explanation, "Analyzed plan", logical));
    TRY(optimize_plan(logical, arena, &fired, error));
    TRY(explain_rules(explanation, &fired));
    TRY(explain_logical(explanation, "Optimized plan", logical));
    TRY(distribute(request, logical, explanation, arena, error));
    TRY(physical_plan(logical, arena, plan, error));
    TRY(explain_physical(explanation, *plan));
    TRY(explanation_as_plan(explanation, logical));
    return physical_plan(logical, arena, plan, error);
}

Status plan_query(const PlanRequest *request, Arena *arena, const PhysicalPlan **plan,
                  Error *error) {
    TRY(optimizer_check_switches(request->context, error));
    Statement statement;
    TRY(parse_statement(&request->text, arena, &statement, error));
    LogicalPlan *logical;
    TRY_ALLOC(logical = ARENA_NEW(arena, LogicalPlan));
    TRY(analyze_until_sure(request, &statement, arena, logical, error));
    if (statement.explain) {
        return plan_explanation(request, logical, arena, plan, error);
    }
    TRY(optimize_plan(logical, arena, &(RuleNames){0}, error));
    TRY(distribute(request, logical, NULL, arena, error));
    return physical_plan(logical, arena, plan, error);
}

Status plan_logically(const PlanRequest *request, Arena *arena, LogicalPlan *plan, Error *error) {
    Statement statement;
    TRY(parse_statement(&request->text, arena, &statement, error));
    TRY(analyze_until_sure(request, &statement, arena, plan, error));
    return optimize_plan(plan, arena, &(RuleNames){0}, error);
}
