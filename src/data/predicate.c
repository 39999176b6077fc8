#include "data/predicate.h"

#include <math.h>

ColumnStatistics statistics_describe(const Statistics *statistics, uint32_t column) {
    ColumnStatistics known = STATISTICS_UNKNOWN;
    if (statistics->describe) {
        statistics->describe(statistics, column, &known);
    }
    return known;
}

static void describe_cached(const Statistics *self, uint32_t column, ColumnStatistics *known) {
    StatisticsCache *cache = (StatisticsCache *)self;
    size_t place = column % COUNT_OF(cache->entries);
    if (!cache->entries[place].filled || cache->entries[place].column != column) {
        cache->entries[place].filled = true;
        cache->entries[place].column = column;
        cache->entries[place].known = statistics_describe(cache->behind, column);
    }
    *known = cache->entries[place].known;
}

void statistics_cache_start(StatisticsCache *cache, const Statistics *behind) {
    *cache = (StatisticsCache){.statistics = {.rows = behind->rows, .describe = describe_cached},
                               .behind = behind};
}

ColumnStatistics statistics_of_constant(Type type, const Value *value, int64_t rows) {
    if (!value) {
        return (ColumnStatistics){.null_count = rows};
    }
    if (type == TYPE_DOUBLE && isnan(value->real)) {
        return (ColumnStatistics){.nan_count = rows};
    }
    return (ColumnStatistics){.has_bounds = true, .exact = true, .min = *value, .max = *value};
}

static Match match_of(bool none, bool all) {
    return none ? MATCH_NONE : all ? MATCH_ALL : MATCH_SOME;
}

static bool within_bounds(Type type, Value value, const ColumnStatistics *known) {
    return !known->has_bounds || (value_compare(type, value, known->min) >= 0 &&
                                  value_compare(type, value, known->max) <= 0);
}

// Of the column's values that are not NaN, how many are in the list.
static Status judge_membership(const Predicate *predicate, const Statistics *statistics,
                               const ColumnStatistics *known, bool probe, Match *match,
                               Error *error) {
    Type type = predicate->type;
    bool one_value = known->has_bounds && value_compare(type, known->min, known->max) == 0;
    Value candidates[256];
    size_t count = 0;
    bool possible = false;
    for (size_t i = 0; i < predicate->value_count && !possible; i++) {
        if (within_bounds(type, predicate->values[i], known)) {
            candidates[count++] = predicate->values[i];
        }
        if (count == COUNT_OF(candidates) || (count && i + 1 == predicate->value_count)) {
            possible = true;
            if (probe && !one_value && statistics->may_contain) {
                TRY(statistics->may_contain(statistics, predicate->column, candidates, count,
                                            &possible, error));
            }
            count = 0;
        }
    }
    *match = match_of(!possible, one_value);
    return STATUS_OK;
}

static Match judge_range(const Predicate *predicate, const ColumnStatistics *known) {
    if (!known->has_bounds) {
        return MATCH_SOME;
    }
    int least = value_compare(predicate->type, known->min, predicate->values[0]);
    int most = value_compare(predicate->type, known->max, predicate->values[0]);
    switch (predicate->kind) {
    case PREDICATE_LESS:
        return match_of(least >= 0, most < 0);
    case PREDICATE_LESS_EQUAL:
        return match_of(least > 0, most <= 0);
    case PREDICATE_GREATER:
        return match_of(most <= 0, least > 0);
    default:
        return match_of(most < 0, least >= 0);
    }
}

Match predicate_judge_bounds(const Predicate *comparison, const ColumnStatistics *known) {
    Type type = comparison->type;
    bool has_nan =
        type == TYPE_DOUBLE && (known->nan_count != 0 || isnan(comparison->values->real));
    if (!known->has_bounds || known->null_count != 0 || known->multivalued || has_nan) {
        return MATCH_SOME;
    }
    if (comparison->kind != PREDICATE_IN && comparison->kind != PREDICATE_NOT_IN) {
        return judge_range(comparison, known);
    }
    bool never = !within_bounds(type, comparison->values[0], known);
    bool always = !never && value_compare(type, known->min, known->max) == 0;
    return comparison->kind == PREDICATE_IN ? match_of(never, always) : match_of(always, never);
}

static Status judge_leaf(const Predicate *predicate, const Statistics *statistics, Match *match,
                         Error *error) {
    ColumnStatistics known = statistics_describe(statistics, predicate->column);
    bool all_null = known.null_count != COUNT_UNKNOWN && known.null_count == statistics->rows;
    bool no_null = known.null_count == 0 && !all_null;
    bool no_nan = predicate->type != TYPE_DOUBLE || known.nan_count == 0;
    switch (predicate->kind) {
    case PREDICATE_IS_NULL:
        *match = match_of(no_null, all_null);
        return STATUS_OK;
    case PREDICATE_NOT_NULL:
        *match = match_of(all_null, no_null);
        return STATUS_OK;
    case PREDICATE_IN:
        TRY(judge_membership(predicate, statistics, &known, !all_null, match, error));
        break;
    case PREDICATE_NOT_IN:
        TRY(judge_membership(predicate, statistics, &known, false, match, error));
        *match = match_of(*match == MATCH_ALL && no_nan, *match == MATCH_NONE);
        break;
    default:
        *match = judge_range(predicate, &known);
    }
    bool every_row_compares = no_null && no_nan && !known.multivalued;
    *match = match_of(all_null || *match == MATCH_NONE, *match == MATCH_ALL && every_row_compares);
    return STATUS_OK;
}

Status predicate_judge(const Predicate *predicate, const Statistics *statistics, Match *match,
                       Error *error) {
    if (predicate->kind == PREDICATE_UNKNOWN) {
        *match = MATCH_SOME;
        return STATUS_OK;
    }
    if (predicate->kind != PREDICATE_AND && predicate->kind != PREDICATE_OR) {
        return judge_leaf(predicate, statistics, match, error);
    }
    bool is_and = predicate->kind == PREDICATE_AND;
    Match decisive = is_and ? MATCH_NONE : MATCH_ALL;
    *match = is_and ? MATCH_ALL : MATCH_NONE;
    for (size_t i = 0; i < predicate->child_count && *match != decisive; i++) {
        Match child;
        TRY(predicate_judge(&predicate->children[i], statistics, &child, error));
        *match = is_and ? MIN(*match, child) : MAX(*match, child);
    }
    return STATUS_OK;
}
