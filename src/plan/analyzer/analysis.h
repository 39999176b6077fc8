// What the parts of the analyzer share.
#pragma once

#include "plan/analyzer/analyzer.h"
#include "plan/scope.h"
#include "plan/tree.h"

typedef struct {
    ExprBuilder builder;
    Arena *arena;
    Error *error;
    Resolver *resolver;
    const char *filter; // Query DSL for the rows of every FROM; or NULL
    size_t node_count;
    size_t column_count;
    size_t term_count;
    bool blames_schema;  // a failure might not happen with other columns or types
    bool has_guesses;    // some source has provisional types
    bool rests_on_types; // a result follows from a column's type, with no need to read the column

    // Under unmapped_fields = "nullify", a first pass collects the names that nothing defines, and
    // a second gives them to the sources as null columns.
    bool collects_unmapped;
    Type unmapped_type; // keyword under "load", for which files have nothing more to offer
    Scope unmapped;
} Analyzer;

// A query up to some command.
typedef struct {
    Node *node;
    Scope scope;
} Relation;

// ---- analyzer.c

// `open_ended` says that whatever columns the commands leave may reach the result.
MUST_USE Status analyze_query(Analyzer *analyzer, const CommandList *commands, bool open_ended,
                              Relation *relation);
MUST_USE Status analyze_command(Analyzer *analyzer, const Command *command, Relation *relation);

// ---- relation.c

// These count toward the limits on a plan's size.
MUST_USE Status analyzer_charge(Analyzer *analyzer, size_t nodes, size_t columns, Span place);
MUST_USE Status analyzer_charge_terms(Analyzer *analyzer, size_t terms, Span place);
MUST_USE Status analyzer_charge_repeats(Analyzer *analyzer, const Expr *expr, size_t times,
                                        Span place);

// Puts a node on top.
MUST_USE Status relation_add(Analyzer *analyzer, Relation *relation, Node node);

// A column that holds an expression, which an EVAL on top computes if need be. The name is for
// EXPLAIN and does not enter the scope.
MUST_USE Status relation_compute(Analyzer *analyzer, Relation *relation, Str name, const Expr *expr,
                                 Column **column);

// The same for an expression that the user wrote as `syntax`. A cast of a column that misorders
// changes no value, but says that the order of text is meant; so it makes a column that does not.
MUST_USE Status relation_compute_written(Analyzer *analyzer, Relation *relation, Str name,
                                         const Syntax *syntax, const Expr *expr, Column **column);

// Gives a name to one value, or to null.
MUST_USE Status relation_define_literal(Analyzer *analyzer, Relation *relation, Str name, Type type,
                                        const Value *value, Span place);

// Appends the scope's columns to an empty list, each once.
MUST_USE Status list_distinct_columns(Analyzer *analyzer, const Scope *scope, ColumnList *columns);

MUST_USE Status column_of_field(Analyzer *analyzer, Field field, Column **column);

// ---- repeat.c

// A second relation with the same rows. This may rebuild the first, so that their work is shared.
MUST_USE Status relation_repeat(Analyzer *analyzer, Relation *relation, Span place, Relation *copy);

// ---- expression.c

MUST_USE Status analyze_name(Analyzer *analyzer, const Scope *scope, Str name, Span place,
                             Column **column);

// What names mean in an expression.
typedef struct Environment Environment;
struct Environment {
    Analyzer *analyzer;
    const Scope *scope;

    // Optional. Sees each part of the expression first, and takes it over by setting `*expr`.
    Status (*intercept)(Environment *self, const Syntax *syntax, const Expr **expr);
    const Syntax *cast_operand; // the one in hand, which may be of conflicting types
};

MUST_USE Status analyze_in(Environment *environment, const Syntax *syntax, const Expr **expr);
MUST_USE Status analyze_expr(Analyzer *analyzer, const Scope *scope, const Syntax *syntax,
                             const Expr **expr);

// Each fails unless the expression is fit for that use.
MUST_USE Status check_condition(Analyzer *analyzer, const Expr *expr, Span place);
MUST_USE Status check_storable(Analyzer *analyzer, const Expr *expr, Span place);

// Fails if the syntax is the bare name of a column that misorders. `column` may be NULL.
MUST_USE Status check_order(Analyzer *analyzer, const Syntax *syntax, const Column *column);

// The single value of an expression that reads no column. `type` is TYPE_NULL if it has none.
MUST_USE Status analyze_constant(Analyzer *analyzer, const Syntax *syntax, Type *type,
                                 Value *value);

Str analyzer_text(const Analyzer *analyzer, Span place);

// ---- source.c

MUST_USE Status analyze_scan(Analyzer *analyzer, const Command *command, ListingHint hint,
                             bool wants_every_column, Relation *relation);

// The query's first command, which is FROM.
MUST_USE Status analyze_from(Analyzer *analyzer, const CommandList *commands, bool open_ended,
                             Relation *relation);

// ---- stats.c

bool syntax_has_aggregate(const Syntax *syntax);

// ---- select.c

// The name in the scope that a name in SQL means, if any does.
Str sql_column_name(const Scope *scope, const Syntax *syntax);

// Puts a T for the space before the time, if the expression is text.
MUST_USE Status sql_timestamp_as_iso(Analyzer *analyzer, const Expr **expr);

// ---- listing_hint.c

MUST_USE Status listing_hint(Analyzer *analyzer, const CommandList *commands, ListingHint *hint);

// ---- union.c

// `widen` allows a column's type to differ between the parts.
MUST_USE Status relation_union(Analyzer *analyzer, Relation *parts, size_t count, bool widen,
                               Span place, Relation *relation);

// ---- Each of these applies a command to the relation.

typedef Status AnalyzeCommand(Analyzer *analyzer, const Command *command, Relation *relation);

AnalyzeCommand analyze_row, analyze_show_info;             // source.c
AnalyzeCommand analyze_keep, analyze_drop, analyze_rename; // projection.c
AnalyzeCommand analyze_stats, analyze_inline_stats;        // stats.c
AnalyzeCommand analyze_lookup_join;                        // lookup_join.c
AnalyzeCommand analyze_select;                             // select.c
AnalyzeCommand analyze_fork;                               // union.c
AnalyzeCommand analyze_where, analyze_eval, analyze_sort, analyze_limit, analyze_window,
    analyze_sample, analyze_mv_expand, analyze_extract; // commands.c
