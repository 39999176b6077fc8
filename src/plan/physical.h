// The physical plan: the logical tree cut into pipelines, with what is pushed into each scan.
//
// A pipeline runs from a step that produces pages, through steps that stream them, to a step that
// keeps them. A step that keeps pages (a sort, an aggregate) later produces for the next pipeline.
// Each core runs the whole pipeline on the splits that it claims.
#pragma once

#include "plan/logical.h"

typedef enum {
    STEP_SCAN,
    STEP_FETCH,
    STEP_VALUES,
    STEP_FILTER,
    STEP_EVAL,
    STEP_EXTRACT,
    STEP_EXPAND,
    STEP_SAMPLE,
    STEP_JOIN_BUILD,
    STEP_JOIN_PROBE,
    STEP_LIMIT,
    STEP_LIMIT_BY,
    STEP_OFFSET,
    STEP_SORT,
    STEP_TOP,
    STEP_AGGREGATE,
    STEP_EXCHANGE,
    STEP_RESULT,
    STEP_KIND_COUNT,
} StepKind;

typedef struct Step Step;

// A condition of the filter that follows a scan, and its form for statistics.
typedef struct {
    const Expr *expr;
    Predicate predicate;
    bool equivalent; // the predicate is true of just the same rows, not of more
} ScanCondition;

// What a scan takes over from the steps after it.
typedef struct {
    ScanRequest request;
    LIST(ScanCondition) conditions; // the scan applies these itself

    // Conditions that statistics show to hold for a whole split are not evaluated there.
    bool trusts_full_matches;

    // The next step, if it is an aggregate that a split's statistics may answer.
    const Step *answers;

    // A later top-N whose first key is this field. The most promising splits are read first, and
    // those that cannot beat its worst row are skipped.
    const Step *bounded_by;
    uint32_t bound_field;

    // For late fetching: a column that says where each row lies. The request then covers the
    // columns of the fetch too.
    Column *row_id;
} ScanStep;

// Reads again, with all their columns, the few rows of a scan that a top-N kept.
typedef struct {
    const Step *scan;
    const Step *top;
} FetchStep;

// Groups that a later step would drop for their low count need not be made.
typedef struct {
    const Assignment *count; // one of the aggregates; or NULL
    int64_t least;           // that a filter lets pass
    const Step *bounded_by;  // a top-N of the highest counts; or NULL
} AggregateStep;

struct Step {
    StepKind kind;
    uint32_t id;        // its position in the plan's steps
    const Node *node;   // NULL for the result
    ColumnList carried; // the columns of its input that later steps read
    ScanStep scan;
    FetchStep fetch;
    AggregateStep aggregate;
    const Step *build; // of a probe
};

typedef LIST(Step *) StepList;

typedef struct {
    StepList steps;
    bool ordered;    // some step depends on the order of rows
    bool last_input; // its last step gets no more rows afterwards; not so within a union
    bool read_again; // its first step, a sort, also produces for a later pipeline
} Pipeline;

typedef struct {
    const LogicalPlan *logical;
    StepList steps;
    LIST(Pipeline) pipelines; // run in this order; the result is the last step of the last
    uint32_t slot_count;
} PhysicalPlan;

const char *step_kind_name(StepKind kind);

MUST_USE Status physical_plan(const LogicalPlan *logical, Arena *arena, const PhysicalPlan **plan,
                              Error *error);

// Whether the scan makes the column, and from which field of its source.
bool scan_find_field(const ScanNode *scan, const Column *column, uint32_t *field);
