#include "columns.h"

#include <stdlib.h>

enum { MAX_DEPTH = 100, MAX_ALIASES = 1 << 20 };

static int compare_ids(const void *a, const void *b) {
    return COMPARE(((const ColumnId *)a)->id, ((const ColumnId *)b)->id);
}

static int compare_aliases(const void *a, const void *b) {
    return str_compare(((const Alias *)a)->name, ((const Alias *)b)->name);
}

static Status join_names(Str parent, Str name, Arena *arena, Str *joined) {
    const char *text;
    TRY_ALLOC(text = arena_printf(arena, "%.*s%s%.*s", STR_ARGS(parent), parent.length ? "." : "",
                                  STR_ARGS(name)));
    *joined = str_from(text);
    return STATUS_OK;
}

static Status push_column(Columns *columns, Field field, Column details, Arena *arena) {
    TRY(LIST_PUSH(arena, &columns->ids, (ColumnId){field.id, (uint32_t)columns->schema.count}));
    TRY(LIST_PUSH(arena, &columns->schema, field));
    return LIST_PUSH(arena, &columns->details, details);
}

// ---- The schema

typedef struct {
    Columns *columns;
    Arena *arena;
    Error *error;
} Flattener;

// A field or a list's element, on the way down to its columns.
typedef struct {
    Field field;
    Column details;
    bool is_required;
    int depth;
} Place;

static Status add_type(const Flattener *flattener, const json_t *type, Place place);

static Status add_fields(const Flattener *flattener, const json_t *type, Place above) {
    const json_t *fields = json_object_get(type, "fields");
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const json_t *field = json_array_get(fields, i);
        const json_t *initial = json_object_get(field, "initial-default");
        Place place = above;
        TRY(join_names(above.field.name, json_str_at(field, "name"), flattener->arena,
                       &place.field.name));
        place.field.id = (int32_t)json_integer_at(field, "id", -1);
        place.is_required &= json_is_true(json_object_get(field, "required"));
        // A list's default stays with its columns, which must not pass for null.
        if (!above.field.multivalued || !above.details.initial_default) {
            place.details.initial_default = json_is_null(initial) ? NULL : initial;
        }
        TRY(add_type(flattener, json_object_get(field, "type"), place));
    }
    return STATUS_OK;
}

static Status add_type(const Flattener *flattener, const json_t *type, Place place) {
    Columns *columns = flattener->columns;
    Str name = json_is_object(type) ? json_str_at(type, "type") : json_str(type);
    if (!name.length || place.field.id < 0 || ++place.depth > MAX_DEPTH) {
        return FAIL(flattener->error, STATUS_BAD_DATA,
                    "field [%.*s] lacks an id or a type, or is over %d levels deep",
                    STR_ARGS(place.field.name), MAX_DEPTH);
    }
    if (!str_is(name, "struct") && !str_is(name, "list")) {
        place.details.stored = stored_type_named(name);
        place.field.type = place.details.stored.type;
        if (str_is(name, "map")) {
            TRY(shape_parse(type, flattener->arena, &columns->members, &place.details.shape));
        }
        return push_column(columns, place.field, place.details, flattener->arena);
    }
    Group *group;
    TRY_ALLOC(group = ARENA_NEW(flattener->arena, Group));
    *group = (Group){.parent = place.details.parent,
                     .is_required = place.is_required,
                     .has_default = place.details.initial_default,
                     .first_column = (uint32_t)columns->schema.count};
    place.details.parent = group;
    if (str_is(name, "list")) {
        place.field.multivalued = true;
        place.field.id = (int32_t)json_integer_at(type, "element-id", -1);
        TRY(add_type(flattener, json_object_get(type, "element"), place));
    } else {
        TRY(add_fields(flattener, type, place));
    }
    group->end_column = (uint32_t)columns->schema.count;
    return STATUS_OK;
}

Status columns_parse(Columns *columns, const json_t *schema, Arena *arena, Error *error) {
    Place root = {.field.name = STR_EMPTY, .is_required = true};
    TRY(add_fields(&(Flattener){columns, arena, error}, schema, root));
    if (!columns->ids.count) {
        return FAIL(error, STATUS_BAD_DATA, "the schema is missing or has no column");
    }
    ColumnId *ids = columns->ids.items;
    qsort(ids, columns->ids.count, sizeof *ids, compare_ids);
    for (size_t i = 1; i < columns->ids.count; i++) {
        if (ids[i].id == ids[i - 1].id) {
            return FAIL(error, STATUS_BAD_DATA, "two fields have the id %d", ids[i].id);
        }
    }
    return STATUS_OK;
}

Status columns_copy(const Columns *columns, Arena *arena, Columns *copy) {
    *copy = (Columns){.aliases = columns->aliases};
    for (size_t i = 0; i < columns->schema.count; i++) {
        TRY(push_column(copy, columns->schema.items[i], columns->details.items[i], arena));
        copy->ids.items[i] = columns->ids.items[i];
    }
    return STATUS_OK;
}

Status columns_add(Columns *columns, const Columns *from, uint32_t column, Arena *arena) {
    Column details = from->details.items[column];
    details.parent = NULL;
    TRY(push_column(columns, from->schema.items[column], details, arena));
    qsort(columns->ids.items, columns->ids.count, sizeof(ColumnId), compare_ids);
    return STATUS_OK;
}

// ---- The name mapping

static Status add_aliases(const Flattener *flattener, const json_t *mapping, Str parent);

// The entry applies to whatever a file calls `name`.
static Status add_alias(const Flattener *flattener, const json_t *entry, Str name) {
    Columns *columns = flattener->columns;
    if (columns->aliases.count == MAX_ALIASES) {
        return FAIL(flattener->error, STATUS_BAD_DATA, "it gives over %d names", MAX_ALIASES);
    }
    Alias alias = {name, (int32_t)json_integer_at(entry, "field-id", -1)};
    TRY(LIST_PUSH(flattener->arena, &columns->aliases, alias));
    return add_aliases(flattener, json_object_get(entry, "fields"), name);
}

static Status add_aliases(const Flattener *flattener, const json_t *mapping, Str parent) {
    for (size_t i = 0; i < json_array_size(mapping); i++) {
        const json_t *entry = json_array_get(mapping, i);
        const json_t *names = json_object_get(entry, "names");
        for (size_t n = 0; n < json_array_size(names); n++) {
            Str name = json_str(json_array_get(names, n)), path;
            TRY(join_names(parent, name, flattener->arena, &path));
            TRY(add_alias(flattener, entry, path));
            // A column has no step in its name for the element of a list.
            if (parent.length && json_array_size(mapping) == 1 && str_is(name, "element")) {
                TRY(add_alias(flattener, entry, parent));
            }
        }
    }
    return STATUS_OK;
}

Status columns_map_names(Columns *columns, const json_t *mapping, Arena *arena, Error *error) {
    TRY(add_aliases(&(Flattener){columns, arena, error}, mapping, STR_EMPTY));
    if (columns->aliases.count) {
        qsort(columns->aliases.items, columns->aliases.count, sizeof(Alias), compare_aliases);
    }
    return shapes_map_names(&columns->members, mapping, arena);
}

// ---- Look-ups

int32_t columns_find(const Columns *columns, int64_t id) {
    const ColumnId *found = bsearch(&(ColumnId){.id = (int32_t)id}, columns->ids.items,
                                    columns->ids.count, sizeof *found, compare_ids);
    return found && found->id == id ? (int32_t)found->column : -1;
}

int32_t columns_find_stored(const Columns *columns, const Field *in_file) {
    // Formats give 0 for no id, but some tables count their fields from 0.
    if (in_file->id || !columns->aliases.count) {
        return columns_find(columns, in_file->id);
    }
    // A list and its element share a name, and only one of them is a column.
    const Alias *first = columns->aliases.items, *end = first + columns->aliases.count;
    const Alias *alias = bsearch(&(Alias){.name = in_file->name}, first, columns->aliases.count,
                                 sizeof *alias, compare_aliases);
    while (alias && alias > first && str_equal(alias[-1].name, in_file->name)) {
        alias--;
    }
    int32_t column = -1;
    for (; alias && alias < end && column < 0 && str_equal(alias->name, in_file->name); alias++) {
        column = columns_find(columns, alias->id);
    }
    return column;
}
