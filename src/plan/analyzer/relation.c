// Grows relations, within the limits on a plan's size.
#include "plan/analyzer/analysis.h"
#include "plan/column_map.h"

Status analyzer_charge(Analyzer *analyzer, size_t nodes, size_t columns, Span place) {
    analyzer->node_count += nodes;
    analyzer->column_count += columns;
    if (analyzer->node_count <= MAX_PLAN_NODES && analyzer->column_count <= MAX_PLAN_COLUMNS) {
        return STATUS_OK;
    }
    analyzer->blames_schema = false;
    return FAIL_AT(analyzer->error, place,
                   "the plan is too large: it has more than %d steps, or %d columns over all its "
                   "steps; FORK and INLINE STATS repeat the steps before them",
                   MAX_PLAN_NODES, MAX_PLAN_COLUMNS);
}

Status analyzer_charge_terms(Analyzer *analyzer, size_t terms, Span place) {
    analyzer->term_count += terms;
    if (analyzer->term_count <= MAX_PLAN_TERMS) {
        return STATUS_OK;
    }
    analyzer->blames_schema = false;
    return FAIL_AT(analyzer->error, place,
                   "the plan is too large: its expressions have more than %d terms",
                   MAX_PLAN_TERMS);
}

// A repeat takes no memory, but every walk over the plan pays for it.
Status analyzer_charge_repeats(Analyzer *analyzer, const Expr *expr, size_t times, Span place) {
    return analyzer_charge_terms(analyzer, expr_size(expr) * times, place);
}

Status relation_add(Analyzer *analyzer, Relation *relation, Node node) {
    TRY(analyzer_charge(analyzer, 1, relation->scope.entries.count, node.place));
    node.input = relation->node;
    TRY_ALLOC(relation->node = node_new(analyzer->arena, node));
    return STATUS_OK;
}

static Status compute_anew(Analyzer *analyzer, Relation *relation, Str name, const Expr *expr,
                           Column **column) {
    if (relation->node->kind != NODE_EVAL) {
        TRY(relation_add(analyzer, relation, (Node){.kind = NODE_EVAL, .place = expr->place}));
    }
    TRY_ALLOC(*column = column_for(analyzer->arena, name, expr));
    return LIST_PUSH(analyzer->arena, &relation->node->eval.assignments,
                     (Assignment){*column, expr});
}

Status relation_compute(Analyzer *analyzer, Relation *relation, Str name, const Expr *expr,
                        Column **column) {
    if (expr->kind == EXPR_COLUMN) {
        *column = expr->column;
        return STATUS_OK;
    }
    return compute_anew(analyzer, relation, name, expr, column);
}

Status relation_compute_written(Analyzer *analyzer, Relation *relation, Str name,
                                const Syntax *syntax, const Expr *expr, Column **column) {
    bool is_recast =
        syntax->kind != SYNTAX_NAME && expr->kind == EXPR_COLUMN && expr->column->misorders;
    return (is_recast ? compute_anew : relation_compute)(analyzer, relation, name, expr, column);
}

Status relation_define_literal(Analyzer *analyzer, Relation *relation, Str name, Type type,
                               const Value *value, Span place) {
    const Expr *literal;
    Column *column;
    TRY(expr_literal(analyzer->arena, type, value, place, &literal));
    TRY(relation_compute(analyzer, relation, name, literal, &column));
    return scope_define(&relation->scope, analyzer->arena, name, column);
}

Status list_distinct_columns(Analyzer *analyzer, const Scope *scope, ColumnList *columns) {
    ColumnSet listed = {0};
    FOR_EACH_NAME (scope, entry) {
        if (!column_set_has(&listed, entry->column)) {
            TRY(column_set_add(&listed, analyzer->arena, entry->column));
            TRY(LIST_PUSH(analyzer->arena, columns, entry->column));
        }
    }
    return STATUS_OK;
}

Status column_of_field(Analyzer *analyzer, Field field, Column **column) {
    TRY_ALLOC(*column = ARENA_NEW(analyzer->arena, Column));
    **column = (Column){.name = field.name,
                        .type = field.type,
                        .multivalued = field.multivalued,
                        .misorders = field.misorders,
                        .doubt = field.doubt,
                        .conflict = field.conflict};
    return STATUS_OK;
}
