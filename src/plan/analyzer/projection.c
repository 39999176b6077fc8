// KEEP, DROP and RENAME, which change the scope and add nothing to the plan.
#include "plan/analyzer/analysis.h"

// When several patterns of a KEEP match a column, the most specific one places it; of equals, the
// last.
typedef enum {
    MATCHED_BY_STAR,
    MATCHED_BY_WILDCARD,
    MATCHED_BY_NAME,
} Specificity;

static Specificity specificity(const NamePattern *pattern) {
    return pattern->pieces.count == 1  ? MATCHED_BY_NAME
           : pattern->text.length == 1 ? MATCHED_BY_STAR
                                       : MATCHED_BY_WILDCARD;
}

// The pattern has a wildcard.
static bool matches(const NamePattern *pattern, Str name) {
    const Str *pieces = pattern->pieces.items;
    size_t last = pattern->pieces.count - 1;
    if (name.length < pieces[0].length + pieces[last].length || !str_starts_with(name, pieces[0]) ||
        !str_ends_with(name, pieces[last])) {
        return false;
    }
    Str rest = str_slice(name, pieces[0].length, name.length - pieces[last].length);
    for (size_t i = 1; i < last; i++) {
        const char *found = memmem(rest.data, rest.length, pieces[i].data, pieces[i].length);
        if (!found) {
            return false;
        }
        rest = str_slice(rest, (size_t)(found - rest.data) + pieces[i].length, rest.length);
    }
    return true;
}

// Defines in `selected` the names that a pattern matches, except those that `placed` has.
static Status select_names(Analyzer *analyzer, const Scope *scope, const NamePattern *pattern,
                           const Scope *placed, Scope *selected) {
    if (specificity(pattern) == MATCHED_BY_NAME) {
        Column *column;
        TRY(analyze_name(analyzer, scope, pattern->text, pattern->place, &column));
        return scope_define(selected, analyzer->arena, pattern->text, column);
    }
    TRY(analyzer_charge(analyzer, 0, scope->entries.count, pattern->place));
    bool matched = specificity(pattern) == MATCHED_BY_STAR;
    FOR_EACH_NAME (scope, entry) {
        bool is_match = matches(pattern, entry->name);
        matched |= is_match;
        if (is_match && !scope_find(placed, entry->name)) {
            TRY(scope_define(selected, analyzer->arena, entry->name, entry->column));
        }
    }
    return matched ? STATUS_OK
                   : FAIL_AT(analyzer->error, pattern->place, "no column matches [%.*s]",
                             STR_ARGS(pattern->text));
}

Status analyze_keep(Analyzer *analyzer, const Command *command, Relation *relation) {
    // above[s] has the names that patterns more specific than s match.
    Scope above[MATCHED_BY_NAME + 1] = {0};
    Scope kept = {0};
    for (size_t i = 0; i < command->names.count; i++) {
        const NamePattern *pattern = &command->names.items[i];
        Specificity own = specificity(pattern);
        Scope selected = {0};
        TRY(select_names(analyzer, &relation->scope, pattern, &above[own], &selected));
        TRY(scope_extend(&kept, analyzer->arena, &selected));
        for (Specificity lesser = MATCHED_BY_STAR; lesser < own; lesser++) {
            TRY(scope_extend(&above[lesser], analyzer->arena, &selected));
        }
    }
    relation->scope = kept;
    return STATUS_OK;
}

Status analyze_drop(Analyzer *analyzer, const Command *command, Relation *relation) {
    Scope dropped = {0};
    for (size_t i = 0; i < command->names.count; i++) {
        const NamePattern *pattern = &command->names.items[i];
        if (specificity(pattern) == MATCHED_BY_STAR) {
            return FAIL_AT(analyzer->error, pattern->place, "DROP * would leave no column");
        }
        TRY(select_names(analyzer, &relation->scope, pattern, &dropped, &dropped));
    }
    FOR_EACH_NAME (&dropped, entry) {
        scope_drop(&relation->scope, entry->name);
    }
    return STATUS_OK;
}

Status analyze_rename(Analyzer *analyzer, const Command *command, Relation *relation) {
    for (size_t i = 0; i < command->renamings.count; i++) {
        const NamePattern *old_name = &command->renamings.items[i].old_name;
        Str new_name = command->renamings.items[i].new_name.text;
        Column *column;
        TRY(analyze_name(analyzer, &relation->scope, old_name->text, old_name->place, &column));
        TRY(scope_replace(&relation->scope, analyzer->arena, old_name->text, new_name, column));
    }
    return STATUS_OK;
}
