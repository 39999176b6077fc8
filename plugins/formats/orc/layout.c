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
    bool binary_as_string;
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

void node_read_as(Node *node, ReadAs wish) {
    bool is_uuid = wish == READ_AS_UUID && node->kind == KIND_BINARY;
    if (is_uuid || (node_holds_strings(node) && (wish == READ_AS_TEXT || wish == READ_AS_BASE64))) {
        node->reading = wish;
    } else if (node_is_timestamp(node) && (wish == READ_AS_MICROS || wish == READ_AS_NANOS)) {
        node->type = wish == READ_AS_MICROS ? TYPE_DATE_MICROS : TYPE_DATE_NANOS;
        node->provisional = false;
    } else if (node->kind == KIND_LONG && wish == READ_AS_TIME) {
        node->type = TYPE_TIME;
    }
}

// Iceberg notes its field ids, and the types that ORC lacks.
static void apply_attribute(Node *node, const char *key, const char *value) {
    int64_t id;
    if (strcmp(key, "iceberg.id") == 0 && parse_int64(str_from(value), &id) && id == (int32_t)id) {
        node->iceberg_id = (int32_t)id;
    } else if (strcmp(key, "iceberg.binary-type") == 0 && strcmp(value, "UUID") == 0) {
        node_read_as(node, READ_AS_UUID);
    } else if (strcmp(key, "iceberg.long-type") == 0 && strcmp(value, "TIME") == 0) {
        node_read_as(node, READ_AS_TIME);
    }
}

static Status add_column(Builder *builder, Node *node, Place place) {
    Field field = {.name = str_from(place.name ? place.name : "value"),
                   .type = node->type,
                   .multivalued = place.in_list,
                   .id = node->iceberg_id};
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
                   .reading = kind == KIND_BINARY && !builder->binary_as_string ? READ_AS_BASE64
                                                                                : READ_AS_TEXT,
                   .stored = stored,
                   .parent = place.parent};
    for (size_t i = 0; i < stored->n_attributes; i++) {
        apply_attribute(node, stored->attributes[i]->key, stored->attributes[i]->value);
    }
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

Status layout_build(Layout *layout, const StoredFooter *footer, bool binary_as_string, Arena *arena,
                    Error *error) {
    TRY_ALLOC(layout->nodes = ARENA_ARRAY(arena, Node, footer->n_types));
    return add_node(&(Builder){layout, footer, binary_as_string, arena, error}, 0, (Place){0});
}

static Status plan_struct(const Layout *layout, Node *node, const Shape *shape, Arena *arena,
                          Error *error) {
    const StoredType *type = node->stored;
    TRY_ALLOC(node->plan = ARENA_NEW(arena, StructPlan));
    *node->plan = (StructPlan){.shape = shape, .count = type->n_children};
    TRY_ALLOC(node->plan->stored = ARENA_ARRAY(arena, StoredMember, type->n_children));
    for (size_t i = 0; i < type->n_children; i++) {
        node->plan->stored[i] = (StoredMember){.name = str_from(type->names[i]),
                                               .id = layout->nodes[type->children[i]].iceberg_id};
    }
    return struct_arrange(node->plan, arena, error);
}

Status layout_shape(Layout *layout, Node *node, const Shape *shape, Arena *arena, Error *error) {
    if (shape && !node_is_timestamp(node)) {
        node_read_as(node, shape->read_as);
    }
    TRY(node->kind == KIND_STRUCT ? plan_struct(layout, node, shape, arena, error) : STATUS_OK);
    for (size_t i = 0; i < node->stored->n_children; i++) {
        const Shape *part = node->plan ? node->plan->stored[i].shape : shape_part(shape, i);
        TRY(layout_shape(layout, &layout->nodes[node->stored->children[i]], part, arena, error));
    }
    return STATUS_OK;
}
