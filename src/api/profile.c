#include "api/profile.h"

#include <inttypes.h>

#include "base/parallel.h"

Status profile_start(Profile *profile, const EsqlakeQuery *query, const PhysicalPlan *plan,
                     unsigned attempts, Arena *arena) {
    *profile = (Profile){.plan = plan, .planned = monotonic_nanos(), .attempts = attempts};
    if (query->wants_profile) {
        TRY_ALLOC(profile->steps = ARENA_ZEROED(arena, StepProfile, plan->steps.count));
    }
    return STATUS_OK;
}

static Status add_count(Buffer *json, const char *key, uint64_t count) {
    return buffer_printf(json, ",\"%s\":%" PRIu64, key, count);
}

// Not "%f", whose point depends on the host program's locale.
static Status add_milliseconds(Buffer *json, const char *key, uint64_t nanos) {
    TRY(add_count(json, key, nanos / 1000000));
    return buffer_printf(json, ".%03" PRIu64, nanos / 1000 % 1000);
}

static Status add_operators(Buffer *json, const Profile *profile) {
    TRY(buffer_append_str(json, STR(",\"operators\":[")));
    for (size_t i = 0; i < profile->plan->steps.count; i++) {
        const StepProfile *step = &profile->steps[i];
        TRY(buffer_printf(json, "%s{\"operator\":\"%s\"", i ? "," : "",
                          step_kind_name(profile->plan->steps.items[i]->kind)));
        TRY(add_milliseconds(json, "cpu_ms", step->nanos));
        TRY(add_count(json, "rows_in", step->rows_in));
        TRY(add_count(json, "rows_out", step->rows_out));
        TRY(buffer_append_str(json, STR("}")));
    }
    return buffer_append_str(json, STR("]"));
}

static Status describe(Buffer *json, const Profile *profile, EsqlakeQuery *query) {
    const Context *context = &query->context;
    TRY(buffer_printf(json, "{\"threads\":%u", context->threads));
    TRY(add_milliseconds(json, "took_ms", monotonic_nanos() - query->started));
    TRY(add_milliseconds(json, "planning_ms", profile->planned - query->started));
    TRY(add_count(json, "plans", profile->attempts));
    TRY(add_count(json, "peak_memory", budget_peak(context->budget)));
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++) {
        TRY(add_count(json, counter_name(counter), context->counters[counter]));
    }
    TRY(add_operators(json, profile));
    TRY_ALLOC(query->profile = arena_printf(&query->arena, "%.*s}", STR_ARGS(*json)));
    return STATUS_OK;
}

Status profile_finish(const Profile *profile, EsqlakeQuery *query) {
    if (!profile->steps) {
        return STATUS_OK;
    }
    Buffer json = {.budget = query->context.budget};
    Status status = describe(&json, profile, query);
    buffer_free(&json);
    return status;
}
