// Applies a statement's settings, then its commands in turn.
#include "plan/analyzer/analysis.h"

Status analyze_command(Analyzer *analyzer, const Command *command, Relation *relation) {
    static AnalyzeCommand *const analyzers[COMMAND_KIND_COUNT] = {
        [COMMAND_ROW] = analyze_row,
        [COMMAND_SHOW_INFO] = analyze_show_info,
        [COMMAND_WHERE] = analyze_where,
        [COMMAND_EVAL] = analyze_eval,
        [COMMAND_STATS] = analyze_stats,
        [COMMAND_INLINE_STATS] = analyze_inline_stats,
        [COMMAND_SORT] = analyze_sort,
        [COMMAND_LIMIT] = analyze_limit,
        [COMMAND_KEEP] = analyze_keep,
        [COMMAND_DROP] = analyze_drop,
        [COMMAND_RENAME] = analyze_rename,
        [COMMAND_MV_EXPAND] = analyze_mv_expand,
        [COMMAND_DISSECT] = analyze_extract,
        [COMMAND_GROK] = analyze_extract,
        [COMMAND_LOOKUP_JOIN] = analyze_lookup_join,
        [COMMAND_FORK] = analyze_fork,
        [COMMAND_SAMPLE] = analyze_sample,
        [COMMAND_SELECT] = analyze_select,
        [COMMAND_WINDOW] = analyze_window,
    };
    TRY(context_check(analyzer->builder.session->context));
    return analyzers[command->kind](analyzer, command, relation);
}

Status analyze_query(Analyzer *analyzer, const CommandList *commands, bool open_ended,
                     Relation *relation) {
    *relation = (Relation){0};
    for (size_t i = 0; i < commands->count; i++) {
        const Command *command = commands->items[i];
        TRY(command->kind == COMMAND_FROM ? analyze_from(analyzer, commands, open_ended, relation)
                                          : analyze_command(analyzer, command, relation));
    }
    return STATUS_OK;
}

static Status apply_setting(Analyzer *analyzer, const Setting *setting, Session *session) {
    bool is_zone = str_is(setting->name, "time_zone");
    if (!is_zone && !str_is(setting->name, "unmapped_fields")) {
        return FAIL_AT(
            analyzer->error, setting->place,
            "setting [%.*s] is not supported; there are [time_zone] and [unmapped_fields]",
            STR_ARGS(setting->name));
    }
    Span place = setting->value->place;
    Type type;
    Value value;
    TRY(analyze_constant(analyzer, setting->value, &type, &value));
    if (!type_in(type, TYPES_STRING)) {
        return FAIL_AT(analyzer->error, place, "%.*s takes a string", STR_ARGS(setting->name));
    }
    if (is_zone) {
        Error cause = {0};
        Status status = time_zone_find(value.str, analyzer->arena, &session->zone, &cause);
        return status && status != STATUS_NO_MEMORY
                   ? FAIL_AT(analyzer->error, place, "%s", cause.message)
                   : status;
    }
    analyzer->unmapped_type = str_is(value.str, "load") ? TYPE_KEYWORD : TYPE_NULL;
    analyzer->collects_unmapped = str_is(value.str, "nullify") || str_is(value.str, "load");
    if (!analyzer->collects_unmapped && !str_is(value.str, "fail") &&
        !str_is(value.str, "default")) {
        return FAIL_AT(analyzer->error, place,
                       "unmapped_fields takes \"fail\", \"nullify\" or \"load\"");
    }
    return STATUS_OK;
}

static Status describe_result(Arena *arena, const Relation *relation, LogicalPlan *plan) {
    plan->root = relation->node;
    FOR_EACH_NAME (&relation->scope, entry) {
        Column *column = entry->column;
        Field field = {
            .name = entry->name, .type = column->type, .multivalued = column->multivalued};
        TRY(LIST_PUSH(arena, &plan->schema, field));
        TRY(LIST_PUSH(arena, &plan->outputs, column));
    }
    return STATUS_OK;
}

Status analyze_statement(const Statement *statement, const char *filter, Resolver *resolver,
                         Arena *arena, LogicalPlan *plan, bool *doubtful, Error *error) {
    Analyzer analyzer = {.builder = {plan->session, arena, error},
                         .arena = arena,
                         .error = error,
                         .resolver = resolver,
                         .filter = filter};
    *doubtful = false;
    for (size_t i = 0; i < statement->settings.count; i++) {
        TRY(apply_setting(&analyzer, &statement->settings.items[i], plan->session));
    }
    Relation relation;
    analyzer.blames_schema = true;
    Status status = analyze_query(&analyzer, &statement->commands, true, &relation);
    bool has_unmapped = analyzer.unmapped.entries.count > 0;
    if (!status && has_unmapped) {
        analyzer.collects_unmapped = false;
        analyzer.node_count = analyzer.column_count = analyzer.term_count = 0;
        status = analyze_query(&analyzer, &statement->commands, true, &relation);
    }
    *doubtful = status ? status == STATUS_BAD_QUERY && analyzer.blames_schema
                       : has_unmapped || (analyzer.has_guesses && analyzer.rests_on_types);
    return status ? status : describe_result(arena, &relation, plan);
}
