// The settings of one query.
#include "api/failure.h"
#include "api/query.h"

static Status add_pragma(EsqlakeQuery *query, Option pragma, Error *error) {
    Options given = {.items = &pragma, .count = 1};
    TRY(error_prefix(error, pragmas_check(&given, query->context.access != NULL, error),
                     "pragmas"));
    return LIST_PUSH(&query->arena, &query->context.pragmas, pragma);
}

static Status apply_settings(EsqlakeQuery *query, Error *error) {
    static const char *const known[] = {"time_zone", "locale",   "filter",
                                        "profile",   "max_rows", NULL};
    const Options *settings = &query->settings;
    TRY(options_check_known(settings, (const char *const *const[]){known}, 1, error));
    int64_t max_rows = 0;
    TRY(options_integer(settings, "max_rows", 1, INT64_MAX, &max_rows, error));
    query->context.max_rows = (uint64_t)max_rows;
    return options_bool(settings, "profile", &query->wants_profile, error);
}

static Status configure(EsqlakeQuery *query, EsqlakeSettings settings, Error *error) {
    if (query->has_run) {
        return FAIL(error, STATUS_BAD_QUERY, "a query is configured before it runs");
    }
    Str prefix = STR("pragma.");
    Options given = {0};
    TRY(settings_parse(settings, &query->arena, &given, error));
    for (size_t i = 0; i < given.count; i++) {
        Option option = given.items[i];
        TRY(str_starts_with(str_from(option.key), prefix)
                ? add_pragma(query, (Option){option.key + prefix.length, option.value}, error)
                : LIST_PUSH(&query->arena, &query->settings, option));
    }
    return apply_settings(query, error);
}

EsqlakeStatus esqlake_query_configure(EsqlakeQuery *query, EsqlakeSettings settings,
                                      EsqlakeError *error) {
    Error cause = {0};
    return failure_report_usage(configure(query, settings, &cause), &cause, NULL, error);
}
