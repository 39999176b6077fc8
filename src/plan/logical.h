// The logical plan: a tree that says what to compute. A node passes on its input's columns and adds
// its own, except where it says otherwise. The analyzer builds it and rules rewrite it; from
// physical planning on it is read-only. Copies of a subtree, as FORK and INLINE STATS need, have
// nodes of their own but the same columns.
#pragma once

#include "esqlake/plugin.h"
#include "expr/expr.h"
#include "functions/extractor.h"

typedef enum {
    NODE_SCAN,
    NODE_VALUES,
    NODE_FILTER,
    NODE_EVAL,
    NODE_EXTRACT,
    NODE_EXPAND,
    NODE_SAMPLE,
    NODE_JOIN,
    NODE_LIMIT,
    NODE_LIMIT_BY,
    NODE_OFFSET,
    NODE_SORT,
    NODE_TOP,
    NODE_AGGREGATE,
    NODE_UNION,
    NODE_EXCHANGE,
    NODE_KIND_COUNT,
} NodeKind;

typedef struct Node Node;
typedef LIST(Node *) NodeList;

typedef struct {
    Column *column;
    const Expr *expr;
} Assignment;

typedef LIST(Assignment) AssignmentList;

typedef struct {
    Column *column;
    uint32_t field; // its position in the source's schema
} ScanColumn;

// The one node for every source.
typedef struct {
    Source *source;
    Str label;                // for EXPLAIN; holds no secret
    LIST(ScanColumn) columns; // by ascending field
    bool wants_every_column;  // no KEEP or STATS closes the set of columns that reach the result
    const ScanKey *order;     // that the source has agreed to give its rows in
    size_t order_count;
} ScanNode;

// Rows that are known when planning: ROW's one row without columns, SHOW INFO, an empty result.
typedef struct {
    ColumnList columns;
    const Vector **vectors;
    uint32_t rows;
} ValuesNode;

// Keeps the rows where all conditions are true. Each sees only the rows that passed those before.
typedef struct {
    ExprList conditions;
} FilterNode;

// An assignment may read the ones before it.
typedef struct {
    AssignmentList assignments;
} EvalNode;

typedef struct {
    const Expr *text;
    const Extractor *extractor;
    Column **outputs; // one for each of the extractor's; NULL where unused
} ExtractNode;

// MV_EXPAND: a row for each value of `from`, which `to` holds.
typedef struct {
    Column *from;
    Column *to;
} ExpandNode;

typedef struct {
    double probability;
    uint64_t seed;
} SampleNode;

// A left outer join that keeps the order of its input, and of each row's matches. Keys of a pair
// have one type.
typedef struct {
    Node *right; // joins may share one, which then runs once
    ColumnList left_keys;
    ColumnList right_keys;
    ColumnList added; // columns of the right side that the join passes on
    // LOOKUP JOIN: null matches nothing, and a multivalue matches nothing and warns. INLINE STATS,
    // where this is set: a row matches every group that STATS would put it in.
    bool matches_groups;
    const Expr *condition; // optional: a further test of each matching pair
    // Set where the join only brings back kept rows: it is true in each, and a filter on it
    // follows.
    Column *kept_marker;
} JoinNode;

// The first rows in input order: of all, or with keys, of each group. NODE_OFFSET keeps the others.
typedef struct {
    int64_t count;
    ColumnList keys;
} LimitNode;

typedef struct {
    Column *column;
    bool descending;
    bool nulls_first;
} SortKey;

typedef LIST(SortKey) SortKeyList;

// Ties keep their input order. NODE_TOP keeps only the first `count` rows.
typedef struct {
    SortKeyList keys;
    int64_t count;
} SortNode;

typedef enum {
    AGGREGATE_WHOLE,
    AGGREGATE_PARTIAL, // on a node: it yields no rows, and sends its states to an outbox
    AGGREGATE_FINAL,   // its input is an exchange that brings them
} AggregatePhase;

// Yields only its own columns. A key's expression is any scalar. An aggregate's is a call of an
// aggregate function on scalars: COUNT(*) is COUNT(true), and `f(x) WHERE c` is f(CASE(c, x)).
typedef struct {
    AssignmentList keys;
    AssignmentList aggregates;
    int64_t wanted_groups; // a hint: any this many will do; or 0
    AggregatePhase phase;
    struct Outbox *outbox;
} AggregateNode;

// The rows of each branch in turn. Every branch ends in an EVAL that assigns the same `columns`,
// which are all that the union yields.
typedef struct {
    NodeList branches;
    ColumnList columns;
} UnionNode;

// Stands for a part of the plan that other processes run. It is put in after the rules.
typedef struct {
    struct Inbox *inbox;
    ColumnList columns;
    bool brings_states;  // for the aggregate above it, and no columns
    bool rests_on_guess; // as one of the scans behind it does
} ExchangeNode;

struct Node {
    NodeKind kind;
    Span place;
    Node *input; // NULL for a scan, values, a union or an exchange
    union {
        ScanNode scan;
        ValuesNode values;
        FilterNode filter;
        EvalNode eval;
        ExtractNode extract;
        ExpandNode expand;
        SampleNode sample;
        JoinNode join;
        LimitNode limit;
        SortNode sort;
        AggregateNode aggregate;
        UnionNode union_all;
        ExchangeNode exchange;
    };
};

typedef struct {
    Session *session;
    Node *root;
    Schema schema;      // the result's
    ColumnList outputs; // the column behind each field of it
} LogicalPlan;

const char *node_kind_name(NodeKind kind);

// The places where a node keeps its expressions, in the order of evaluation; NULL past the last.
const Expr **node_expr(Node *node, size_t index);

// Likewise for the columns of its input that it reads without an expression.
Column **node_key(Node *node, size_t index);

// Each appends the columns that the list lacks: those that the node reads from its input, and
// those that it makes.
MUST_USE Status node_collect_reads(const Node *node, Arena *arena, ColumnList *columns);
MUST_USE Status node_collect_makes(const Node *node, Arena *arena, ColumnList *columns);

// Whether reading it may show that the schema of its source is wrong.
bool scan_rests_on_guess(const ScanNode *scan);

bool columns_contain(const ColumnList *columns, const Column *column);
