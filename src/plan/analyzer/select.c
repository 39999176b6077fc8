// SQL's SELECT, as the commands that do the same:
//
//     EVAL or STATS of all its expressions | WHERE having | STATS BY distinct | SORT | KEEP
#include <assert.h>

#include "plan/analyzer/analysis.h"

typedef struct {
    Analyzer *analyzer;
    const Command *command;
    Relation *relation;
    DefinitionList items; // with stars expanded, by their names in the result
    Command computing;    // the items first, then what HAVING and ORDER BY add
    size_t key_terms;
} Selecting;

Status sql_timestamp_as_iso(Analyzer *analyzer, const Expr **expr) {
    if (!type_in((*expr)->type, TYPES_STRING)) {
        return STATUS_OK;
    }
    const Expr *args[3] = {*expr};
    Span place = (*expr)->place;
    TRY(expr_literal(analyzer->arena, TYPE_KEYWORD, &(Value){.str = STR(" ")}, place, &args[1]));
    TRY(expr_literal(analyzer->arena, TYPE_KEYWORD, &(Value){.str = STR("T")}, place, &args[2]));
    return expr_call_named(&analyzer->builder, "replace", args, 3, place, expr);
}

// ---- Names

// Empty unless just one name fits.
static Str find_in_any_case(const Scope *scope, Str name) {
    if (scope_find(scope, name)) {
        return name;
    }
    Str found = STR_EMPTY;
    size_t count = 0;
    FOR_EACH_NAME (scope, entry) {
        if (str_equal_any_case(entry->name, name)) {
            found = entry->name;
            count++;
        }
    }
    return count == 1 ? found : STR_EMPTY;
}

Str sql_column_name(const Scope *scope, const Syntax *syntax) {
    Str name = syntax->name, table = *syntax->table_name;
    Str found = find_in_any_case(scope, name);
    if (!found.length && name.length > table.length && name.data[table.length] == '.' &&
        str_equal_any_case(str_slice(name, 0, table.length), table)) {
        name = str_slice(name, table.length + 1, name.length);
        found = find_in_any_case(scope, name);
    }
    return found.length ? found : name;
}

// What a star stands for is spelt exactly.
static Str column_named(const Scope *scope, const Syntax *syntax) {
    return syntax->table_name ? sql_column_name(scope, syntax) : syntax->name;
}

static Status new_syntax(Analyzer *analyzer, Syntax node, const Syntax **syntax) {
    Syntax *copy;
    TRY_ALLOC(*syntax = copy = ARENA_NEW(analyzer->arena, Syntax));
    *copy = node;
    return STATUS_OK;
}

static Status refer_to(Analyzer *analyzer, Str name, Span place, const Syntax **syntax) {
    return new_syntax(analyzer, (Syntax){.kind = SYNTAX_NAME, .place = place, .name = name},
                      syntax);
}

// ---- The items, and the ways in which other clauses refer to them

static Status list_items(Selecting *select) {
    Analyzer *analyzer = select->analyzer;
    const Scope *scope = &select->relation->scope;
    for (size_t i = 0; i < select->command->definitions.count; i++) {
        Definition item = select->command->definitions.items[i];
        if (item.value->kind == SYNTAX_STAR) {
            TRY(analyzer_charge(analyzer, 0, scope->entries.count, item.place));
            FOR_EACH_NAME (scope, entry) {
                item.name = entry->name;
                TRY(refer_to(analyzer, entry->name, item.place, &item.value));
                TRY(LIST_PUSH(analyzer->arena, &select->items, item));
            }
            continue;
        }
        if (!item.name.data) {
            item.name = item.value->kind == SYNTAX_NAME ? sql_column_name(scope, item.value)
                                                        : analyzer_text(analyzer, item.place);
        }
        TRY(LIST_PUSH(analyzer->arena, &select->items, item));
    }
    return STATUS_OK;
}

static const Definition *item_named(const Selecting *select, const Syntax *syntax) {
    const Definition *found = NULL;
    for (size_t i = select->items.count; syntax->kind == SYNTAX_NAME && i-- > 0;) {
        const Definition *item = &select->items.items[i];
        if (str_equal_any_case(item->name, syntax->name) &&
            (!found || !str_equal(found->name, syntax->name))) {
            found = item;
        }
    }
    return found;
}

// `*item` is NULL unless the syntax is a whole number.
static Status item_numbered(const Selecting *select, const Syntax *syntax,
                            const Definition **item) {
    *item = NULL;
    if (syntax->kind != SYNTAX_LITERAL || syntax->literal->type != TYPE_INTEGER) {
        return STATUS_OK;
    }
    int32_t position = cell_value(vector_cell(syntax->literal, 0), 0).int32;
    if (position < 1 || (size_t)position > select->items.count) {
        return FAIL_AT(select->analyzer->error, syntax->place, "SELECT has no column number %d",
                       position);
    }
    *item = &select->items.items[position - 1];
    return STATUS_OK;
}

static bool mentions(const Scope *scope, const Syntax *syntax, Str column) {
    bool found = syntax->kind == SYNTAX_NAME && str_equal(column_named(scope, syntax), column);
    for (size_t i = 0; !found && i < syntax->args.count; i++) {
        found = mentions(scope, syntax->args.items[i], column);
    }
    return found;
}

// Over groups, a column can be seen only in a key or an aggregate.
static bool is_visible(const Selecting *select, Str column, bool over_groups) {
    const Scope *scope = &select->relation->scope;
    bool is_seen = !over_groups;
    for (size_t i = 0; !is_seen && i < select->computing.keys.count; i++) {
        is_seen = mentions(scope, select->computing.keys.items[i].value, column);
    }
    return is_seen && scope_find(scope, column);
}

// A name that is no column of the input may be an item's.
static Status expand_aliases(const Selecting *select, bool over_groups, const Syntax **syntax) {
    Analyzer *analyzer = select->analyzer;
    const Scope *scope = &select->relation->scope;
    Syntax node = **syntax;
    if (node.kind == SYNTAX_NAME &&
        !is_visible(select, sql_column_name(scope, &node), over_groups)) {
        TRY(analyzer_charge(analyzer, 0, select->items.count + select->key_terms, node.place));
        const Definition *item = item_named(select, &node);
        *syntax = item ? item->value : *syntax;
        return analyzer_charge_terms(analyzer, (*syntax)->size, node.place);
    }
    node.args = (SyntaxList){0};
    over_groups = over_groups && !syntax_has_aggregate(&node); // itself, without its arguments
    TRY(LIST_APPEND(analyzer->arena, &node.args, &(*syntax)->args));
    for (size_t i = 0; i < node.args.count; i++) {
        TRY(expand_aliases(select, over_groups, &node.args.items[i]));
        node.depth = MAX(node.depth, node.args.items[i]->depth + 1);
    }
    return new_syntax(analyzer, node, syntax);
}

// ---- Computing

// `*name` refers to the value afterwards.
static Status define(Selecting *select, DefinitionList *list, const Syntax *value,
                     const Syntax **name) {
    Analyzer *analyzer = select->analyzer;
    const char *text;
    TRY_ALLOC(text =
                  arena_printf(analyzer->arena, "$%s%zu",
                               list == &select->computing.keys ? "key" : "item", list->count + 1));
    TRY(LIST_PUSH(analyzer->arena, list,
                  (Definition){.name = str_from(text), .place = value->place, .value = value}));
    return refer_to(analyzer, str_from(text), value->place, name);
}

static Status define_key(Selecting *select, const Syntax *key) {
    select->key_terms += key->size;
    return define(select, &select->computing.keys, key, &key);
}

static bool groups_by_all(const Selecting *select) {
    const DefinitionList *keys = &select->command->keys;
    const Syntax *key = keys->count == 1 ? keys->items[0].value : NULL;
    const Scope *scope = &select->relation->scope;
    return key && key->kind == SYNTAX_NAME && str_is(key->name, "all") &&
           !scope_find(scope, sql_column_name(scope, key)) && !item_named(select, key);
}

static Status define_keys(Selecting *select) {
    if (groups_by_all(select)) {
        for (size_t i = 0; i < select->items.count; i++) {
            const Syntax *value = select->items.items[i].value;
            bool is_key = value->kind != SYNTAX_LITERAL && !syntax_has_aggregate(value);
            TRY(is_key ? define_key(select, value) : STATUS_OK);
        }
        return STATUS_OK;
    }
    for (size_t i = 0; i < select->command->keys.count; i++) {
        const Syntax *key = select->command->keys.items[i].value;
        const Definition *item;
        TRY(item_numbered(select, key, &item));
        TRY(item ? STATUS_OK : expand_aliases(select, false, &key));
        TRY(define_key(select, item ? item->value : key));
    }
    return STATUS_OK;
}

static bool mean_the_same(const Selecting *select, const Syntax *a, const Syntax *b) {
    const Scope *scope = &select->relation->scope;
    if (a->kind == SYNTAX_NAME && b->kind == SYNTAX_NAME) {
        return str_equal(column_named(scope, a), column_named(scope, b));
    }
    if (a->kind == b->kind && a->args.count && !a->options.count && !b->options.count) {
        bool same = a->args.count == b->args.count && a->type == b->type &&
                    (a->kind == SYNTAX_CAST || str_equal_any_case(a->name, b->name));
        for (size_t i = 0; same && i < a->args.count; i++) {
            same = mean_the_same(select, a->args.items[i], b->args.items[i]);
        }
        return same;
    }
    Str text = analyzer_text(select->analyzer, a->place);
    return a->kind == b->kind && !str_contains(text, '?') &&
           str_equal(text, analyzer_text(select->analyzer, b->place));
}

// Here an item's name comes before a column's.
static Status define_ordering(Selecting *select, const Syntax **value) {
    const Definition *item;
    TRY(analyzer_charge(select->analyzer, 0, select->items.count, (*value)->place));
    TRY(item_numbered(select, *value, &item));
    item = item ? item : item_named(select, *value);
    const DefinitionList *items = &select->items;
    assert(items->items || !items->count);
    size_t index = item ? (size_t)(item - items->items) : 0;
    while (!item && index < items->count &&
           !mean_the_same(select, items->items[index].value, *value)) {
        index++;
    }
    if (index < items->count) {
        Str name = select->computing.definitions.items[index].name;
        return refer_to(select->analyzer, name, (*value)->place, value);
    }
    if (select->command->is_distinct) {
        return FAIL_AT(select->analyzer->error, (*value)->place,
                       "with DISTINCT, ORDER BY can only use what is selected");
    }
    TRY(expand_aliases(select, select->computing.keys.count, value));
    return define(select, &select->computing.definitions, *value, value);
}

static Status compute(Selecting *select) {
    const Command *computing = &select->computing;
    bool is_grouped = computing->keys.count || select->command->operand;
    for (size_t i = 0; i < computing->definitions.count; i++) {
        is_grouped |= syntax_has_aggregate(computing->definitions.items[i].value);
    }
    return (is_grouped ? analyze_stats : analyze_eval)(select->analyzer, computing,
                                                       select->relation);
}

// A second column of one name gets a number after it.
static Status keep_items(Selecting *select) {
    Analyzer *analyzer = select->analyzer;
    Scope kept = {0};
    for (size_t i = 0; i < select->items.count; i++) {
        Str name = select->items.items[i].name;
        while (scope_find(&kept, name)) {
            const char *numbered;
            TRY_ALLOC(numbered = arena_printf(analyzer->arena, "%.*s_%zu", STR_ARGS(name), i + 1));
            name = str_from(numbered);
        }
        Str computed = select->computing.definitions.items[i].name;
        TRY(scope_define(&kept, analyzer->arena, name,
                         scope_find(&select->relation->scope, computed)));
    }
    select->relation->scope = kept;
    return STATUS_OK;
}

Status analyze_select(Analyzer *analyzer, const Command *command, Relation *relation) {
    Selecting select = {analyzer, command, relation, .computing.place = command->place};
    DefinitionList *definitions = &select.computing.definitions;
    Command having = *command, distinct = {.place = command->place}, sort = distinct;
    TRY(list_items(&select));
    for (size_t i = 0; i < select.items.count; i++) {
        Definition key = select.items.items[i];
        TRY(define(&select, definitions, key.value, &key.value));
        key.name = key.value->name;
        TRY(LIST_PUSH(analyzer->arena, &distinct.keys, key));
    }
    TRY(define_keys(&select));
    if (having.operand) {
        TRY(expand_aliases(&select, true, &having.operand));
        TRY(define(&select, definitions, having.operand, &having.operand));
    }
    TRY(LIST_APPEND(analyzer->arena, &sort.orderings, &command->orderings));
    for (size_t i = 0; i < sort.orderings.count; i++) {
        TRY(define_ordering(&select, &sort.orderings.items[i].value));
    }

    TRY(compute(&select));
    TRY(having.operand ? analyze_where(analyzer, &having, relation) : STATUS_OK);
    TRY(command->is_distinct ? analyze_stats(analyzer, &distinct, relation) : STATUS_OK);
    TRY(sort.orderings.count ? analyze_sort(analyzer, &sort, relation) : STATUS_OK);
    return keep_items(&select);
}
