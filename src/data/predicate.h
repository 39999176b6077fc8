// Pushed filters, and the one evaluator that judges them against statistics. It serves partition
// folders, row groups, stripes and pages alike.
#pragma once

#include "base/status.h"
#include "data/type.h"

typedef enum {
    PREDICATE_UNKNOWN, // something that statistics cannot judge
    PREDICATE_AND,
    PREDICATE_OR,
    PREDICATE_IS_NULL,
    PREDICATE_NOT_NULL,
    PREDICATE_IN, // also equality
    PREDICATE_NOT_IN,
    PREDICATE_LESS,
    PREDICATE_LESS_EQUAL,
    PREDICATE_GREATER,
    PREDICATE_GREATER_EQUAL,
} PredicateKind;

// There is no NOT: negation is pushed into the leaves. A comparison is not true of a null or a
// multivalue; of NaN, only NOT_IN is.
typedef struct Predicate Predicate;
struct Predicate {
    PredicateKind kind;
    uint32_t column; // a position in the schema of whoever receives the predicate
    Type type;       // of the values; it is the column's
    const Value *values;
    size_t value_count;
    const Predicate *children;
    size_t child_count;
};

enum { COUNT_UNKNOWN = -1 };

// What is known of one column over some rows.
typedef struct {
    bool has_bounds; // no value but NaN lies outside [min, max]
    bool exact;      // and both bounds occur
    bool multivalued;
    Value min;
    Value max;
    int64_t null_count; // rows; or COUNT_UNKNOWN
    int64_t nan_count;  // of doubles; or COUNT_UNKNOWN
} ColumnStatistics;

#define STATISTICS_UNKNOWN \
    ((ColumnStatistics){.null_count = COUNT_UNKNOWN, .nan_count = COUNT_UNKNOWN})

// Some rows, as far as metadata describes them. Either callback may be NULL.
typedef struct Statistics Statistics;
struct Statistics {
    int64_t rows; // or COUNT_UNKNOWN

    // How many of them a reader will leave out, or COUNT_UNKNOWN. What is described must hold
    // whichever those are.
    int64_t deleted_rows;

    // Fills in what it knows; `*known` starts as STATISTICS_UNKNOWN. Does no I/O. String bounds
    // live as long as the Statistics.
    void (*describe)(const Statistics *self, uint32_t column, ColumnStatistics *known);

    // Asks a bloom filter or dictionary about values that the bounds allow. Clears `*possible`,
    // which starts true, when the column holds none of them.
    Status (*may_contain)(const Statistics *self, uint32_t column, const Value *values,
                          size_t count, bool *possible, Error *error);
};

// The fewest rows that a reader will give, if `rows` is known.
static inline int64_t statistics_sure_rows(const Statistics *statistics) {
    return statistics->deleted_rows == COUNT_UNKNOWN ? 0
                                                     : statistics->rows - statistics->deleted_rows;
}

typedef enum {
    MATCH_NONE,
    MATCH_SOME, // or not known
    MATCH_ALL,
} Match;

MUST_USE Status predicate_judge(const Predicate *predicate, const Statistics *statistics,
                                Match *match, Error *error);

// Judges a comparison with one value. MATCH_NONE here means that it is false, and so not null, in
// every row.
Match predicate_judge_bounds(const Predicate *comparison, const ColumnStatistics *known);

ColumnStatistics statistics_describe(const Statistics *statistics, uint32_t column);

// For one thread that asks about the same columns again and again, since describing one may mean
// parsing a footer.
typedef struct {
    Statistics statistics;
    const Statistics *behind;
    struct {
        bool filled;
        uint32_t column;
        ColumnStatistics known;
    } entries[32];
} StatisticsCache;

void statistics_cache_start(StatisticsCache *cache, const Statistics *behind);

// The statistics of `rows` rows that all hold `value`, or null.
ColumnStatistics statistics_of_constant(Type type, const Value *value, int64_t rows);
