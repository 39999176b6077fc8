// The commands that start a query: FROM, ROW and SHOW INFO.
#include "plan/analyzer/analysis.h"
#include "plan/query_dsl.h"
#include "source/location.h"
#include "source/metadata.h"

static bool calls_kql(const Syntax *syntax) {
    for (size_t i = 0; syntax && i < syntax->args.count; i++) {
        if (calls_kql(syntax->args.items[i])) {
            return true;
        }
    }
    return syntax && syntax->kind == SYNTAX_CALL && str_is(syntax->name, "kql");
}

// KQL searches whatever columns there are, and does not fail on one that is missing.
static bool sees_any_column(const Command *command) {
    for (size_t i = 0; i < command->definitions.count; i++) {
        const Definition *definition = &command->definitions.items[i];
        if (calls_kql(definition->value) || calls_kql(definition->filter)) {
            return true;
        }
    }
    return calls_kql(command->operand);
}

static bool closes_columns(const Command *command) {
    for (size_t i = 0; i < command->names.count; i++) {
        if (command->names.items[i].pieces.count > 1) {
            return false;
        }
    }
    for (size_t i = 0; i < command->definitions.count; i++) {
        if (command->definitions.items[i].value->kind == SYNTAX_STAR) {
            return false;
        }
    }
    return command->kind == COMMAND_KEEP || command->kind == COMMAND_STATS ||
           command->kind == COMMAND_SELECT;
}

// Whether a column that the commands never name could change the result.
static bool is_open_ended(const CommandList *commands, bool open_after) {
    bool open = open_after;
    for (size_t i = commands->count; i-- > 0;) {
        const Command *command = commands->items[i];
        bool after = open;
        open = command->kind != COMMAND_FORK && after && !closes_columns(command);
        for (size_t j = 0; command->kind == COMMAND_FORK && j < command->branches.count; j++) {
            open |= is_open_ended(&command->branches.items[j], after);
        }
        open |= sees_any_column(command);
    }
    return open;
}

static Status describe_locations(Arena *arena, const LocationList *locations, Str *label) {
    const char *first;
    TRY_ALLOC(first = arena_c_string(arena, locations->items[0].text));
    TRY_ALLOC(first = location_shown(first, arena));
    if (locations->count > 1) {
        TRY_ALLOC(first = arena_printf(arena, "%s and %zu more", first, locations->count - 1));
    }
    *label = str_from(first);
    return STATUS_OK;
}

static Status list_names(Arena *arena, const LocationList *locations, SourceNameList *names) {
    for (size_t i = 0; i < locations->count; i++) {
        Location location = locations->items[i];
        TRY(LIST_PUSH(arena, names, (SourceName){location.text, location.quoted, location.place}));
    }
    return STATUS_OK;
}

Status analyze_scan(Analyzer *analyzer, const Command *command, ListingHint hint,
                    bool wants_every_column, Relation *relation) {
    Arena *arena = analyzer->arena;
    SourceRequest request = {.options = command->options, .hint = hint, .place = command->place};
    TRY(list_names(arena, &command->locations, &request.names));
    TRY(list_names(arena, &command->metadata, &request.metadata));
    ScanNode scan = {.wants_every_column = wants_every_column};
    Status status = resolver_open(analyzer->resolver, &request, &scan.source, analyzer->error);
    if (status) {
        analyzer->blames_schema = false;
        return status;
    }
    TRY(describe_locations(arena, &command->locations, &scan.label));

    *relation = (Relation){0};
    const Schema *schema = &scan.source->schema;

    for (uint32_t field = 0; field < schema->count; field++) {
        if (schema->items[field].hidden) {
            continue;
        }
        analyzer->has_guesses |= schema->items[field].provisional;
        Column *column;
        TRY(column_of_field(analyzer, schema->items[field], &column));
        column->may_be_prose = column->type == TYPE_KEYWORD && !schema->items[field].declared &&
                               !schema->items[field].metadata;
        column->is_indexed = scan.source->delegate && schema->items[field].declared;
        TRY(LIST_PUSH(arena, &scan.columns, (ScanColumn){column, field}));
        TRY(scope_define(&relation->scope, arena, column->name, column));
    }
    return relation_add(analyzer, relation,
                        (Node){.kind = NODE_SCAN, .place = command->place, .scan = scan});
}

// Files have nothing more to load, but an index's documents may hold what its mapping lacks.
static Status check_nothing_to_load(Analyzer *analyzer, const Scope *scope, Str name, Span place) {
    FOR_EACH_NAME (scope, entry) {
        if (entry->column->is_indexed) {
            return FAIL_AT(analyzer->error, place,
                           "unmapped_fields = \"load\" cannot read [%.*s] from an index; add it to "
                           "the mapping, or use \"nullify\"",
                           STR_ARGS(name));
        }
    }
    return STATUS_OK;
}

static Status define_unmapped(Analyzer *analyzer, Span place, Relation *relation) {
    FOR_EACH_NAME (&analyzer->unmapped, entry) {
        if (!scope_find(&relation->scope, entry->name)) {
            if (analyzer->unmapped_type == TYPE_KEYWORD) {
                TRY(check_nothing_to_load(analyzer, &relation->scope, entry->name, place));
            }
            TRY(analyzer_charge(analyzer, 0, 1, place));
            TRY(relation_define_literal(analyzer, relation, entry->name, entry->column->type, NULL,
                                        place));
        }
    }
    return STATUS_OK;
}

// METADATA does not reach into a subquery.
static Status define_absent_metadata(Analyzer *analyzer, const Command *from, Relation *relation) {
    SourceNameList names = {0};
    MetadataList columns = {0};
    TRY(list_names(analyzer->arena, &from->metadata, &names));
    TRY(metadata_find(&names, analyzer->arena, &columns, analyzer->error));
    for (size_t i = 0; i < columns.count; i++) {
        Str name = str_from(columns.items[i]->name);
        if (!scope_find(&relation->scope, name)) {
            TRY(relation_define_literal(analyzer, relation, name, columns.items[i]->type, NULL,
                                        from->place));
        }
    }
    return STATUS_OK;
}

// Like KQL, it looks at whatever columns there are, and at their types.
static Status apply_filter(Analyzer *analyzer, Span place, Relation *relation) {
    const Expr *condition;
    analyzer->rests_on_types = true;
    TRY(query_dsl_translate(&analyzer->builder, analyzer->filter, &relation->scope, place,
                            &condition));
    TRY(analyzer_charge_repeats(analyzer, condition, 1, place));
    Node filter = {.kind = NODE_FILTER, .place = place};
    TRY(LIST_PUSH(analyzer->arena, &filter.filter.conditions, condition));
    return relation_add(analyzer, relation, filter);
}

// The locations make one table, which takes the place of the first among the subqueries.
Status analyze_from(Analyzer *analyzer, const CommandList *commands, bool open_ended,
                    Relation *relation) {
    const Command *from = commands->items[0];
    bool has_table = from->locations.count > 0;
    if (!has_table && from->options.count) {
        return FAIL_AT(analyzer->error, from->place,
                       "WITH does not reach into a subquery; put it on its own FROM");
    }
    open_ended = is_open_ended(commands, open_ended) || analyzer->filter;
    size_t count = from->branches.count + has_table;
    Relation *parts;
    TRY_ALLOC(parts = ARENA_ARRAY(analyzer->arena, Relation, count));
    const CommandList *subquery = from->branches.items;
    for (size_t i = 0; i < count; i++) {
        if (i != from->leading_branches) {
            TRY(analyze_query(analyzer, subquery++, open_ended, &parts[i]));
            continue;
        }
        // A shorter listing may find fewer columns, and the result's must not depend on a filter.
        ListingHint hint = {0};
        if (!open_ended) {
            TRY(listing_hint(analyzer, commands, &hint));
        }
        TRY(analyze_scan(analyzer, from, hint, open_ended, &parts[i]));
        TRY(analyzer->filter ? apply_filter(analyzer, from->place, &parts[i]) : STATUS_OK);
        TRY(define_unmapped(analyzer, from->place, &parts[i]));
    }
    TRY(relation_union(analyzer, parts, count, true, from->place, relation));
    return has_table ? STATUS_OK : define_absent_metadata(analyzer, from, relation);
}

Status analyze_row(Analyzer *analyzer, const Command *command, Relation *relation) {
    TRY(relation_add(analyzer, relation,
                     (Node){.kind = NODE_VALUES, .place = command->place, .values.rows = 1}));
    TRY(define_unmapped(analyzer, command->place, relation));
    return analyze_eval(analyzer, command, relation);
}

// The build records neither its date nor its commit, so that it can be reproduced.
Status analyze_show_info(Analyzer *analyzer, const Command *command, Relation *relation) {
    static const char *const names[] = {"version", "date", "hash"};
    TRY(analyze_row(analyzer, command, relation));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const Value *value = i == 0 ? &(Value){.str = STR(ESQLAKE_VERSION)} : NULL;
        TRY(relation_define_literal(analyzer, relation, str_from(names[i]), TYPE_KEYWORD, value,
                                    command->place));
    }
    return STATUS_OK;
}
