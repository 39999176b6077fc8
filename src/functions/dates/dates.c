// The table of date functions.
#include "functions/dates/dates.h"

static Status now(Call *call) {
    FOR_EACH_ROW (call, row) {
        ((int64_t *)call->values)[row] = call->session->now;
    }
    return STATUS_OK;
}

static const char *const pattern_options[] = {"time_zone", "locale", NULL};

static const Function functions[] = {
    {
        .name = "now",
        .usage = "NOW()",
        .doc = "The moment when the query started.",
        SIGNATURES({.returns = TYPE_DATE, .kernel = now}),
    },
    {
        .name = "date_diff",
        .usage = "DATE_DIFF(unit, start, end)",
        .doc = "The whole units, such as \"day\" or \"ms\", from start to end; negative if end is "
               "earlier.",
        SIGNATURES({{{TYPES_STRING}, {TYPES_INSTANT}, {TYPES_INSTANT}},
                    .returns = TYPE_INTEGER,
                    .kernel = date_diff}),
        .bind = bind_date_diff,
    },
    {
        .name = "date_extract",
        .usage = "DATE_EXTRACT(part, date)",
        .doc = "A part of a date, such as \"year\", \"month_of_year\" or \"hour_of_day\".",
        SIGNATURES(
            {{{TYPES_STRING}, {TYPES_INSTANT}}, .returns = TYPE_LONG, .kernel = date_extract}),
        .bind = bind_date_extract,
    },
    {
        .name = "date_unit_count",
        .usage = "DATE_UNIT_COUNT(unit, period, date)",
        .doc = "The whole units in the period that holds the date, such as the days in its month.",
        SIGNATURES({{{TYPES_STRING}, {TYPES_STRING}, {TYPES_INSTANT}},
                    .returns = TYPE_LONG,
                    .kernel = date_unit_count}),
        .bind = bind_date_unit_count,
    },
    {
        .name = "date_format",
        .usage = "DATE_FORMAT([pattern, ]date[, options])",
        .doc = "Writes a date by a pattern such as \"yyyy-MM-dd\", or else as ISO-8601.",
        SIGNATURES(
            {{{TYPES_INSTANT}}, .returns = TYPE_KEYWORD, .kernel = date_format},
            {{{TYPES_STRING}, {TYPES_INSTANT}}, .returns = TYPE_KEYWORD, .kernel = date_format}),
        .options = pattern_options,
        .bind = bind_date_pattern,
    },
    {
        .name = "date_parse",
        .usage = "DATE_PARSE([pattern, ]text[, options])",
        .doc = "Reads a date by a pattern such as \"dd/MMM/yyyy:HH:mm:ss Z\", or else as ISO-8601.",
        SIGNATURES({{{TYPES_STRING}}, .returns = TYPE_DATE, .kernel = date_parse},
                   {{{TYPES_STRING}, {TYPES_STRING}}, .returns = TYPE_DATE, .kernel = date_parse}),
        .options = pattern_options,
        .bind = bind_date_pattern,
    },
    {
        .name = "day_name",
        .usage = "DAY_NAME(date)",
        .doc = "The English name of the date's day of the week.",
        SIGNATURES({{{TYPES_INSTANT}}, .returns = TYPE_KEYWORD, .kernel = date_format}),
        .bind = bind_day_name,
    },
    {
        .name = "month_name",
        .usage = "MONTH_NAME(date)",
        .doc = "The English name of the date's month.",
        SIGNATURES({{{TYPES_INSTANT}}, .returns = TYPE_KEYWORD, .kernel = date_format}),
        .bind = bind_month_name,
    },
};

const FunctionFamily date_functions = FUNCTION_FAMILY("Dates", functions);
