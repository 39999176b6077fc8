// Operators: the run-time side of a plan's steps.
//
// An Operator is the state of one step that all threads share. A Driver is one thread's run of one
// pipeline, and has a Stage for each step. Pages are pushed from stage to stage.
//
//     create
//       for each pipeline that it takes pages in:  open  (push* end_split)*  drain  close
//     finish
//       for the pipeline that it produces for:     open_producer  (claim produce)*  close_producer
//     destroy
#pragma once

#include "data/page.h"
#include "exec/execute.h"
#include "expr/evaluator.h"

typedef struct Operator Operator;
typedef struct Stage Stage;
typedef struct PipelineRun PipelineRun;

typedef struct {
    Context *context;
    const Session *session;
    const PhysicalPlan *plan;
    ResultSink *sink;
    Operator *operators; // by step id
    StepProfile *profile;
    uint64_t scanned_rows; // that the latest scan will read at most; UINT64_MAX if it cannot tell
    atomic_bool stopping;  // the running pipeline has had enough, or has failed
} Execution;

// The low bits of a rank number the splits of one pipeline.
enum { PIPELINE_RANK_BITS = 40 };

typedef struct {
    Execution *execution;
    PipelineRun *run;
    unsigned index; // below the context's threads
    Arena arena;    // lasts as long as the driver
    Arena page_arena;
    Error *error;

    // The place of the split in hand among all that the query reads. It rises with row order, so
    // (rank, rows seen since the split began) orders any two rows that reach a stage.
    uint64_t rank;

    Stage *stages;
    Stage *running; // the one that time is charged to
    uint64_t running_since;
} Driver;

// Every entry is optional. `state` is zeroed memory of the size given here. A `close` or `destroy`
// is also called after its `open` or `create` failed.
typedef struct {
    size_t shared_size;
    Status (*create)(Operator *op, Error *error);
    Status (*finish)(Operator *op, Error *error);
    void (*destroy)(Operator *op);

    // Taking pages. A page has at least one row, and dies when `push` returns. STATUS_ENOUGH from
    // `push` or `end_split` stops the pipeline's producer.
    size_t stage_size;
    Status (*open)(Stage *stage);
    Status (*push)(Stage *stage, Page *page);
    Status (*end_split)(Stage *stage);
    Status (*drain)(Stage *stage); // the driver has no more splits; too late to emit
    void (*close)(Stage *stage);

    // Producing pages. Drivers `claim` one at a time, and splits are handed out in row order;
    // then each driver will `produce` the pages of its own. `split_count` is an upper bound that
    // saves starting idle threads.
    size_t producer_size;
    size_t (*split_count)(Operator *op);
    Status (*open_producer)(Stage *stage);
    Status (*claim)(Stage *stage, bool *claimed);
    Status (*produce)(Stage *stage);
    void (*close_producer)(Stage *stage);
    void (*rewind)(Operator *op); // to produce the same rows for another pipeline
} OperatorClass;

struct Operator {
    const OperatorClass *class;
    const Step *step;
    Execution *execution;
    Arena arena; // for `create` and `finish`; freed after `destroy`
    void *state;
};

struct Stage {
    Operator *op;
    Driver *driver;
    Stage *next;
    void *state;
    StepProfile profile;
};

// Passes a page to the next stage, unless it is empty. Checks for cancellation.
MUST_USE Status stage_emit(Stage *stage, Page *page);

// For a producer: resets the driver's page arena and starts a page in it. Other stages that make
// pages do so in an arena of their own.
MUST_USE Status driver_start_page(Driver *driver, uint32_t rows, Page *page);

// Whether every earlier split of the pipeline has ended. Once true, it is for the rest of the
// split, and of no other driver: this is how a stage acts in row order.
bool driver_is_first(Driver *driver);

// Whether the pipeline has had enough, or has failed.
bool driver_should_stop(const Driver *driver);

// Returns STATUS_ENOUGH or STATUS_CANCELLED if the pipeline stops meanwhile.
MUST_USE Status driver_wait_until_first(Driver *driver);

// Charges the driver's time to `stage` from now on. Returns the stage that it was charged to.
Stage *driver_enter(Driver *driver, Stage *stage);

// An evaluator for each assignment's expression, in the driver's arena.
MUST_USE Status stage_create_evaluators(Stage *stage, const AssignmentList *assignments,
                                        Evaluator ***evaluators);

// Loads the columns, in order, into an array in the page's arena.
MUST_USE Status page_get_columns(Page *page, const ColumnList *columns, const Vector ***vectors,
                                 Error *error);

void page_set_columns(Page *page, const ColumnList *columns, const Vector *const *vectors);

extern const OperatorClass scan_operator, fetch_operator, values_operator, filter_operator,
    eval_operator, extract_operator, expand_operator, sample_operator, join_build_operator,
    join_probe_operator, limit_operator, limit_by_operator, sort_operator, top_operator,
    aggregate_operator, exchange_operator, result_operator;
