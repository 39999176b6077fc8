#include "source/table_delegate.h"

#include "source/translate.h"

// Turns a column of the table into the member's own, if it has it and with the same type.
static bool find_own(const Merged *merged, const Part *part, uint32_t *column) {
    FieldBinding binding = part->bindings[*column];
    Type type = merged->schema.items[*column].type;
    *column = binding.index;
    return binding.kind == BINDING_STORED &&
           part->member->source->schema.items[binding.index].type == type;
}

// ---- Searching

static Status translate_search(Table *table, const Part *part, Search *search, bool *found) {
    if (!search->child_count) {
        *found &= find_own(&table->merged, part, &search->column);
        return STATUS_OK;
    }
    const Search *children = search->children;
    TRY_ALLOC(search->children = ARENA_ARRAY(&table->arena, Search, search->child_count));
    for (size_t i = 0; i < search->child_count; i++) {
        search->children[i] = children[i];
        TRY(translate_search(table, part, &search->children[i], found));
    }
    return STATUS_OK;
}

static Status search_part(Table *table, const Part *part, Search search, FieldBinding *binding,
                          Error *error) {
    Source *source = part->member->source;
    bool found = source->delegate, accepted = false, is_partial = false;
    TRY(found ? translate_search(table, part, &search, &found) : STATUS_OK);
    if (found) {
        Status status = source->delegate->search(source, &search, &accepted, &is_partial, error);
        TRY(member_blame(part->member, status, error));
    }
    *binding = accepted ? (FieldBinding){BINDING_STORED, (uint32_t)source->schema.count - 1}
                        : (FieldBinding){.kind = BINDING_NULL};
    return STATUS_OK;
}

// Parts that shared their bindings still do.
static Status bind_new_column(Table *table, const FieldBinding *added) {
    size_t count = table->merged.schema.count;
    const FieldBinding *previous = NULL;
    FieldBinding *longer = NULL;
    for (size_t i = 0; i < table->merged.parts.count; i++) {
        Part *part = &table->merged.parts.items[i];
        if (!longer || part->bindings != previous || part->member->source->delegate) {
            TRY_ALLOC(longer = ARENA_ARRAY(&table->arena, FieldBinding, count + 1));
            memcpy(longer, part->bindings, count * sizeof *longer);
            longer[count] = added[i];
        }
        previous = part->member->source->delegate ? NULL : part->bindings;
        part->bindings = longer;
    }
    return STATUS_OK;
}

static Status table_search(Source *source, const Search *search, bool *accepted, bool *is_partial,
                           Error *error) {
    Table *table = (Table *)source;
    Merged *merged = &table->merged;
    FieldBinding *added;
    TRY_ALLOC(added = ARENA_ARRAY(&table->arena, FieldBinding, merged->parts.count));
    for (size_t i = 0; i < merged->parts.count; i++) {
        TRY(search_part(table, &merged->parts.items[i], *search, &added[i], error));
        *(added[i].kind == BINDING_STORED ? accepted : is_partial) = true;
    }
    if (*accepted) {
        TRY(bind_new_column(table, added));
        Field field = {.name = STR("_found"), .type = TYPE_BOOLEAN, .hidden = true};
        TRY(LIST_PUSH(&table->arena, &merged->schema, field));
        source->schema = merged->schema;
    }
    return STATUS_OK;
}

// ---- Ordering and summarizing, which only a table of one member passes on

static Status table_can_order(Source *source, const ScanKey *keys, size_t count, bool *can,
                              Error *error) {
    Table *table = (Table *)source;
    const Part *part = table->merged.parts.items;
    bool found = table->merged.parts.count == 1;
    ScanKey *own;
    TRY_ALLOC(own = ARENA_ARRAY(&table->arena, ScanKey, count));
    for (size_t i = 0; i < count; i++) {
        own[i] = keys[i];
        found &= find_own(&table->merged, part, &own[i].column);
    }
    Source *inner = part->member->source;
    return found ? inner->delegate->can_order(inner, own, count, can, error) : STATUS_OK;
}

static Status translate_summary(Table *table, const Summary *summary, Summary *own, bool *found) {
    const Part *part = table->merged.parts.items;
    TRY(LIST_APPEND(&table->arena, &own->keys, &summary->keys));
    TRY(LIST_APPEND(&table->arena, &own->measures, &summary->measures));
    for (size_t i = 0; i < own->keys.count; i++) {
        *found &= find_own(&table->merged, part, &own->keys.items[i].column);
    }
    for (size_t i = 0; i < own->measures.count; i++) {
        Measure *measure = &own->measures.items[i];
        *found &= measure->kind == MEASURE_ROWS || find_own(&table->merged, part, &measure->column);
    }
    return STATUS_OK;
}

static Status table_summarize(Source *source, const Summary *summary, Source **result,
                              Error *error) {
    Table *table = (Table *)source;
    const Part *part = table->merged.parts.items;
    bool found = table->merged.parts.count == 1;
    Summary own = {0};
    Predicate filter;
    Match match = MATCH_ALL;
    TRY(translate_summary(table, summary, &own, &found));
    if (found && summary->filter) {
        TRY(translate_filter(&table->merged, part, summary->filter, &table->arena, &filter, &match,
                             error));
    }
    if (!found || match == MATCH_NONE) {
        return STATUS_OK;
    }
    own.filter = match == MATCH_SOME ? &filter : NULL;
    Source *inner = part->member->source;
    return member_blame(part->member, inner->delegate->summarize(inner, &own, result, error),
                        error);
}

const Delegate table_delegate = {table_search, table_can_order, table_summarize};
