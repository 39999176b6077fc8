// FORK, and the union by name that it shares with the subqueries of FROM.
#include "data/convert.h"
#include "functions/conversion.h"
#include "plan/analyzer/analysis.h"

// Users see no difference between these.
static bool is_same_kind(Type a, Type b) {
    return (type_in(a, TYPES_STRING) && type_in(b, TYPES_STRING)) ||
           (type_in(a, TYPES_DATE) && type_in(b, TYPES_DATE));
}

static Status merge_column(Analyzer *analyzer, const Column *part, bool widen, Span place,
                           Column *merged) {
    merged->multivalued |= part->multivalued;
    merged->may_be_prose |= part->may_be_prose;
    merged->doubt = merged->doubt ? merged->doubt : part->doubt;
    merged->misorders |= part->misorders;
    if (merged->type == TYPE_NULL) {
        merged->type = part->type;
    } else if (part->type != TYPE_NULL && part->type != merged->type) {
        if (!widen && !is_same_kind(merged->type, part->type)) {
            return FAIL_AT(analyzer->error, place,
                           "column [%.*s] is %s in one branch but %s in another",
                           STR_ARGS(merged->name), type_name(merged->type), type_name(part->type));
        }
        merged->type = type_widen(merged->type, part->type);
    }
    return STATUS_OK;
}

static Status merge_scope(Analyzer *analyzer, const Scope *part, bool widen, Span place,
                          Scope *merged) {
    FOR_EACH_NAME (part, entry) {
        Column *column = scope_find(merged, entry->name);
        if (!column) {
            TRY(column_of_field(analyzer, (Field){.name = entry->name}, &column));
            TRY(scope_define(merged, analyzer->arena, entry->name, column));
        }
        TRY(merge_column(analyzer, entry->column, widen, place, column));
    }
    return STATUS_OK;
}

static Status widen_column(Analyzer *analyzer, const Expr *column, Type type, const Expr **wide) {
    const ExprBuilder *builder = &analyzer->builder;
    return type_may_round(column->type, type)
               ? expr_call(builder, &exact_double_cast, &column, 1, NULL, column->place, wide)
               : expr_convert(builder, column, type, wide);
}

// Ends a branch with the EVAL of the union's columns. Those that it lacks are null.
static Status align_branch(Analyzer *analyzer, const Scope *merged, Span place, Relation *branch) {
    Node eval = {.kind = NODE_EVAL, .place = place};
    TRY(analyzer_charge(analyzer, 0, merged->entries.count, place));
    FOR_EACH_NAME (merged, entry) {
        Column *own = scope_find(&branch->scope, entry->name);
        Type type = entry->column->type;
        const Expr *expr;
        if (own) {
            analyzer->rests_on_types |= own->type == TYPE_NULL && !own->constant;
            TRY_ALLOC(expr = expr_column(analyzer->arena, own, place));
            TRY(widen_column(analyzer, expr, type, &expr));
        } else {
            TRY(expr_literal(analyzer->arena, type, NULL, place, &expr));
        }
        TRY(LIST_PUSH(analyzer->arena, &eval.eval.assignments, (Assignment){entry->column, expr}));
    }
    return relation_add(analyzer, branch, eval);
}

Status relation_union(Analyzer *analyzer, Relation *parts, size_t count, bool widen, Span place,
                      Relation *relation) {
    if (count == 1) {
        *relation = parts[0];
        return STATUS_OK;
    }
    *relation = (Relation){0};
    for (size_t i = 0; i < count; i++) {
        TRY(merge_scope(analyzer, &parts[i].scope, widen, place, &relation->scope));
    }
    Node node = {.kind = NODE_UNION, .place = place};
    FOR_EACH_NAME (&relation->scope, entry) {
        TRY(LIST_PUSH(analyzer->arena, &node.union_all.columns, entry->column));
    }
    for (size_t i = 0; i < count; i++) {
        TRY(align_branch(analyzer, &relation->scope, place, &parts[i]));
        TRY(LIST_PUSH(analyzer->arena, &node.union_all.branches, parts[i].node));
    }
    return relation_add(analyzer, relation, node);
}

static Status label_branch(Analyzer *analyzer, size_t number, Span place, Relation *branch) {
    const char *label;
    TRY_ALLOC(label = arena_printf(analyzer->arena, "fork%zu", number));
    return relation_define_literal(analyzer, branch, STR("_fork"), TYPE_KEYWORD,
                                   &(Value){.str = str_from(label)}, place);
}

Status analyze_fork(Analyzer *analyzer, const Command *command, Relation *relation) {
    size_t count = command->branches.count;
    Relation *branches;
    TRY_ALLOC(branches = ARENA_ARRAY(analyzer->arena, Relation, count));
    for (size_t i = 0; i < count; i++) {
        const CommandList *commands = &command->branches.items[i];
        branches[i] = *relation;
        if (i + 1 < count) {
            TRY(relation_repeat(analyzer, relation, command->place, &branches[i]));
        }
        for (size_t j = 0; j < commands->count; j++) {
            TRY(analyze_command(analyzer, commands->items[j], &branches[i]));
        }
        TRY(label_branch(analyzer, i + 1, command->place, &branches[i]));
    }
    return relation_union(analyzer, branches, count, false, command->place, relation);
}
