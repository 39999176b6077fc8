#include "shapes.h"

#include <stdlib.h>

#include "common/json_value.h"

// Leaves `*text` with NULL data where the default cannot be spelt.
static Status spell_default(const json_t *field, Arena *arena, Str *text) {
    const json_t *initial = json_object_get(field, "initial-default");
    if (!initial || json_is_null(initial)) {
        *text = STR("null");
        return STATUS_OK;
    }
    StoredType type = stored_type_named(json_str_at(field, "type"));
    Value value;
    bool is_plain = type.kind != KIND_UNSUPPORTED && type.kind != KIND_JSON;
    Status status = is_plain ? value_from_json(&type, initial, arena, &value) : STATUS_BAD_DATA;
    if (status) {
        return status == STATUS_BAD_DATA ? STATUS_OK : status;
    }
    const Vector *vector;
    TRY_ALLOC(vector = vector_constant(type.type, &value, 1, arena));
    Buffer json = {.budget = arena->budget};
    status = json_append_cell(&json, vector_cell(vector, 0));
    status = status ? status : arena_copy_str(arena, buffer_str(&json), text);
    buffer_free(&json);
    return status;
}

// jansson bounds the depth.
static Status fill(Shape *shape, const json_t *type, Arena *arena, ShapeMembers *members) {
    Str name = json_is_object(type) ? json_str_at(type, "type") : json_str(type);
    const json_t *fields = json_object_get(type, "fields");
    shape->is_struct = str_is(name, "struct");
    shape->read_as = stored_type_named(name).read_as;
    size_t count = shape->is_struct      ? json_array_size(fields)
                   : str_is(name, "map") ? 2
                                         : str_is(name, "list");
    TRY_ALLOC(shape->children.items = ARENA_ZEROED(arena, Shape, count));
    shape->children.count = shape->children.capacity = count;
    for (size_t i = 0; i < count; i++) {
        Shape *child = &shape->children.items[i];
        const json_t *inner = json_object_get(type, count == 1 ? "element" : i ? "value" : "key");
        if (shape->is_struct) {
            const json_t *field = json_array_get(fields, i);
            child->id = (int32_t)json_integer_at(field, "id", -1);
            child->name = json_str_at(field, "name");
            inner = json_object_get(field, "type");
            TRY(spell_default(field, arena, &child->absent));
            TRY(LIST_PUSH(arena, &child->aliases, child->name));
            TRY(LIST_PUSH(arena, members, child));
        }
        TRY(fill(child, inner, arena, members));
    }
    return STATUS_OK;
}

Status shape_parse(const json_t *type, Arena *arena, ShapeMembers *members, Shape **shape) {
    TRY_ALLOC(*shape = ARENA_NEW(arena, Shape));
    return fill(*shape, type, arena, members);
}

static int compare_ids(const void *a, const void *b) {
    return COMPARE((*(const Shape *const *)a)->id, (*(const Shape *const *)b)->id);
}

static Status add_aliases(const ShapeMembers *members, const json_t *mapping, Arena *arena) {
    for (size_t i = 0; i < json_array_size(mapping); i++) {
        const json_t *entry = json_array_get(mapping, i);
        const json_t *names = json_object_get(entry, "names");
        const Shape *key = &(Shape){.id = (int32_t)json_integer_at(entry, "field-id", -1)};
        Shape **found = (Shape **)bsearch((const void *)&key, (const void *)members->items,
                                          members->count, sizeof(Shape *), compare_ids);
        for (size_t n = 0; found && n < json_array_size(names); n++) {
            TRY(LIST_PUSH(arena, &(*found)->aliases, json_str(json_array_get(names, n))));
        }
        TRY(add_aliases(members, json_object_get(entry, "fields"), arena));
    }
    return STATUS_OK;
}

Status shapes_map_names(ShapeMembers *members, const json_t *mapping, Arena *arena) {
    if (!members->count) {
        return STATUS_OK;
    }
    for (size_t i = 0; i < members->count; i++) {
        members->items[i]->aliases.count = 0;
    }
    qsort((void *)members->items, members->count, sizeof(Shape *), compare_ids);
    return add_aliases(members, mapping, arena);
}
