// The table of the aggregates that describe a distribution or pick values out of it.
#include "functions/aggregates/summaries.h"

#define ANY \
    { .types = TYPES_ANY }
#define NUMBER \
    { .types = TYPES_SIGNED, .as = TYPE_DOUBLE }
#define COUNT \
    { .types = TYPE_BIT(TYPE_INTEGER), .constant = true }
#define DIRECTION \
    { .types = TYPES_STRING, .constant = true, .optional = true }
#define MOMENT \
    { .types = TYPES_INSTANT | TYPE_BIT(TYPE_INTEGER) | TYPE_BIT(TYPE_LONG) }

static const Function functions[] = {
    {.name = "absent",
     .usage = "ABSENT(field)",
     .doc = "Whether every row is null.",
     SIGNATURES({.parameters = {ANY}, .returns = TYPE_BOOLEAN, .aggregate = &absent_aggregate})},
    {.name = "earliest",
     .usage = "EARLIEST(field)",
     .doc = "The field in the row with the least @timestamp.",
     SIGNATURES({.parameters = {ANY, MOMENT}, .aggregate = &first_aggregate}),
     .yields = YIELDS_AS_ARGUMENTS},
    {.name = "first",
     .usage = "FIRST(field, key)",
     .doc = "The field in the row with the least key, even where it is null or a multivalue.",
     SIGNATURES({.parameters = {ANY, MOMENT}, .aggregate = &first_aggregate}),
     .yields = YIELDS_AS_ARGUMENTS},
    {.name = "last",
     .usage = "LAST(field, key)",
     .doc = "The field in the row with the greatest key, even where it is null or a multivalue.",
     SIGNATURES({.parameters = {ANY, MOMENT}, .aggregate = &last_aggregate}),
     .yields = YIELDS_AS_ARGUMENTS},
    {.name = "latest",
     .usage = "LATEST(field)",
     .doc = "The field in the row with the greatest @timestamp.",
     SIGNATURES({.parameters = {ANY, MOMENT}, .aggregate = &last_aggregate}),
     .yields = YIELDS_AS_ARGUMENTS},
    {.name = "median",
     .usage = "MEDIAN(number)",
     .doc = "The exact middle value, or the mean of the middle two.",
     SIGNATURES({.parameters = {NUMBER}, .returns = TYPE_DOUBLE, .aggregate = &quantile_aggregate}),
     .bind = median_bind},
    {.name = "median_absolute_deviation",
     .usage = "MEDIAN_ABSOLUTE_DEVIATION(number)",
     .doc = "The exact median of the distances from the median.",
     SIGNATURES({.parameters = {NUMBER}, .returns = TYPE_DOUBLE, .aggregate = &quantile_aggregate}),
     .bind = median_deviation_bind},
    {.name = "percentile",
     .usage = "PERCENTILE(number, percent)",
     .doc = "The exact percentile, interpolated between neighbours; null outside 0 to 100.",
     SIGNATURES({.parameters = {NUMBER, {TYPES_SIGNED, .as = TYPE_DOUBLE, .constant = true}},
                 .returns = TYPE_DOUBLE,
                 .aggregate = &quantile_aggregate}),
     .bind = percentile_bind},
    {.name = "present",
     .usage = "PRESENT(field)",
     .doc = "Whether some row is not null.",
     SIGNATURES({.parameters = {ANY}, .returns = TYPE_BOOLEAN, .aggregate = &present_aggregate})},
    {.name = "sample",
     .usage = "SAMPLE(field, count)",
     .doc = "At most so many values, picked at random, in ascending order.",
     SIGNATURES({.parameters = {ANY, COUNT}, .aggregate = &top_aggregate}),
     .yields = YIELDS_MANY,
     .bind = sample_bind},
    {.name = "std_dev",
     .usage = "STD_DEV(number)",
     .doc = "The population standard deviation.",
     SIGNATURES({.parameters = {NUMBER}, .returns = TYPE_DOUBLE, .aggregate = &std_dev_aggregate})},
    {.name = "top",
     .usage = "TOP(field, count[, \"asc\" | \"desc\"[, output]])",
     .ranks_values = true,
     .doc = "The first values in that order, repeats included; or the output in their rows.",
     SIGNATURES({.parameters = {ANY, COUNT, DIRECTION, {TYPES_ANY, .optional = true}},
                 .aggregate = &top_aggregate}),
     .yields = YIELDS_MANY,
     .bind = top_bind},
    {.name = "values",
     .usage = "VALUES(field)",
     .doc = "The distinct values, in ascending order.",
     SIGNATURES({.parameters = {ANY}, .aggregate = &values_aggregate}),
     .yields = YIELDS_MANY},
    {.name = "variance",
     .aliases = "std_var",
     .usage = "VARIANCE(number)",
     .doc = "The population variance.",
     SIGNATURES(
         {.parameters = {NUMBER}, .returns = TYPE_DOUBLE, .aggregate = &variance_aggregate})},
    {.name = "weighted_avg",
     .usage = "WEIGHTED_AVG(number, weight)",
     .doc = "The sum of each number times its weight, divided by the sum of the weights.",
     SIGNATURES({.parameters = {NUMBER, NUMBER},
                 .returns = TYPE_DOUBLE,
                 .aggregate = &weighted_avg_aggregate}),
     .bind = weighted_avg_bind},
};

const FunctionFamily summary_functions =
    FUNCTION_FAMILY("Aggregates of distributions and values", functions);
