#include "layout.h"

#include "base/number.h"

enum { MAX_DEPTH = 120 };

static const Type types[KIND_COUNT] = {
    [KIND_BOOLEAN] = TYPE_BOOLEAN,    [KIND_BYTE] = TYPE_INTEGER,
    [KIND_SHORT] = TYPE_INTEGER,      [KIND_INT] = TYPE_INTEGER,
    [KIND_LONG] = TYPE_LONG,          [KIND_FLOAT] = TYPE_DOUBLE,
    [KIND_DOUBLE] = TYPE_DOUBLE,      [KIND_DECIMAL] = TYPE_DOUBLE,
    [KIND_STRING] = TYPE_KEYWORD,     [KIND_CHAR] = TYPE_KEYWORD,
    [KIND_BINARY] = TYPE_KEYWORD,     [KIND_MAP] = TYPE_KEYWORD,
    [KIND_UNION] = TYPE_KEYWORD,      [KIND_DATE] = TYPE_DATE,
    [KIND_INSTANT] = TYPE_DATE_NANOS, [KIND_TIMESTAMP] = TYPE_DATE_NANOS,
};

typedef struct {
    Layout *layout;
    const StoredFooter *footer;
    Arena *arena;
    Error *error;
} Builder;

// Where a node stands.
typedef struct {
    const Node *parent;
    const char *name; // NULL at the root
    unsigned depth;
    bool in_list;
    bool in_json;
} Place;

static bool has_right_children(const StoredType *type) {
    switch (type->kind) {
    case KIND_STRUCT:
        return type->n_children == type->n_names;
    case KIND_UNION:
        return type->n_children > 0 && type->n_children <= MAX_UNION_MEMBERS;
    case KIND_MAP:
        return type->n_children == 2;
    default:
        return type->n_children == (type->kind == KIND_LIST);
    }
}

static Kind plain_kind(Kind kind) {
    return kind == KIND_VARCHAR ? KIND_STRING : kind >= KIND_GEOMETRY ? KIND_BINARY : kind;
}

static int64_t find_iceberg_id(const StoredType *type) {
    for (size_t i = 0; i < type->n_attributes; i++) {
        int64_t id;
        if (strcmp(type->attributes[i]->key, "iceberg.id") == 0 &&
            parse_int64(str_from(type->attributes[i]->value), &id)) {
            return id;
        }
    }
    return -1;
}

static Status add_column(Builder *builder, Node *node, Place place) {
    Field field = {.name = str_from(place.name ? place.name : "value"),
                   .type = node->type,
                   .multivalued = place.in_list};
    TRY(LIST_PUSH(builder->arena, &builder->layout->columns, node));
    return LIST_PUSH(builder->arena, &builder->layout->schema, field);
}

static Status add_node(Builder *builder, uint32_t id, Place place) {
    Layout *layout = builder->layout;
    if (id != layout->node_count || id >= builder->footer->n_types ||
        !has_right_children(builder->footer->types[id])) {
        return FAIL_DAMAGED(builder->error, "the schema in the footer is damaged");
    }
    const StoredType *stored = builder->footer->types[id];
    if (stored->kind >= KIND_COUNT) {
        return FAIL_DAMAGED(builder->error, "the schema holds the unknown type %u", stored->kind);
    }
    if (place.depth > MAX_DEPTH) {
        return FAIL_DAMAGED(builder->error, "the schema nests more than %d levels deep", MAX_DEPTH);
    }
    Kind kind = plain_kind(stored->kind);
    Node *node = &layout->nodes[layout->node_count++];
    *node = (Node){.id = id,
                   .kind = kind,
                   .type = types[kind],
                   .iceberg_id = find_iceberg_id(stored),
                   .stored = stored,
                   .parent = place.parent};
    if (!place.in_json && kind != KIND_STRUCT && kind != KIND_LIST) {
        TRY(add_column(builder, node, place));
    }
    if (place.in_json && node_is_timestamp(node)) {
        node->type = TYPE_KEYWORD; // text can spell any moment
    }
    for (size_t i = 0; i < stored->n_children; i++) {
        Place inside = {node, place.name, place.depth + 1, place.in_list || kind == KIND_LIST,
                        place.in_json || node_is_json(node)};
        if (kind == KIND_STRUCT && !place.in_json) {
            TRY_ALLOC(inside.name = place.name ? arena_printf(builder->arena, "%s.%s", place.name,
                                                              stored->names[i])
                                               : stored->names[i]);
        }
        TRY(add_node(builder, stored->children[i], inside));
    }
    return STATUS_OK;
}

Status layout_build(Layout *layout, const StoredFooter *footer, Arena *arena, Error *error) {
    TRY_ALLOC(layout->nodes = ARENA_ARRAY(arena, Node, footer->n_types));
    return add_node(&(Builder){layout, footer, arena, error}, 0, (Place){0});
}
