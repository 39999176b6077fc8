// Rebuilds the tree from the footer's list of elements, by LogicalTypes.md's rules for lists and
// maps old and new, and flattens it to columns.
#include "layout.h"

enum {
    MAX_DEPTH = 120 // so that levels fit a byte
};

typedef struct {
    const SchemaElement *next;
    const SchemaElement *end;
    bool binary_as_string;
    unsigned depth;
    Layout *layout;
    Arena *arena;
    Error *error;
} Builder;

static Status build_type(Builder *builder, Node *node);

static Status damaged(const Builder *builder) {
    return FAIL(builder->error, STATUS_BAD_DATA, "the schema in the footer is damaged");
}

// The children start at the levels of the node's contents.
static Status add_children(Builder *builder, Node *node, NodeKind kind, size_t count) {
    if (count > (size_t)(builder->end - builder->next)) {
        return damaged(builder);
    }
    node->kind = kind;
    node->child_count = count;
    TRY_ALLOC(node->children = ARENA_ARRAY(builder->arena, Node, count));
    bool repeats = kind != NODE_STRUCT;
    for (size_t i = 0; i < count; i++) {
        node->children[i] = (Node){.definition = node->definition + repeats,
                                   .repetition = node->repetition + repeats};
    }
    return STATUS_OK;
}

// Takes the next element, its repetition included.
static Status build_field(Builder *builder, Node *node) {
    if (builder->next == builder->end || builder->next->repetition > REPETITION_REPEATED) {
        return damaged(builder);
    }
    const SchemaElement *element = builder->next;
    node->name = element->name;
    if (element->repetition != REPETITION_REPEATED) {
        node->definition += element->repetition == REPETITION_OPTIONAL;
        return build_type(builder, node);
    }
    TRY(add_children(builder, node, NODE_LIST, 1));
    TRY(build_type(builder, node->children));
    node->first_leaf = node->children->first_leaf;
    node->leaf_count = node->children->leaf_count;
    return STATUS_OK;
}

static Status build_fields(Builder *builder, Node *node, NodeKind kind, size_t count) {
    TRY(add_children(builder, node, kind, count));
    for (size_t i = 0; i < count; i++) {
        TRY(build_field(builder, &node->children[i]));
    }
    return STATUS_OK;
}

// Whether a list's repeated group only wraps the element. In older files it is the element.
static bool wraps_element(const Builder *builder, Str list_name) {
    const SchemaElement *group = builder->next;
    if (group->child_count != 1 || group + 1 == builder->end ||
        group[1].repetition == REPETITION_REPEATED) {
        return false;
    }
    Str name = group->name;
    bool is_tuple = str_starts_with(name, list_name) &&
                    str_equal(str_slice(name, list_name.length, name.length), STR("_tuple"));
    return !is_tuple && !str_equal(name, STR("array"));
}

const Node *variant_child(const Node *variant, const char *name) {
    for (size_t i = 0; i < variant->child_count; i++) {
        if (str_equal(variant->children[i].name, str_from(name))) {
            return &variant->children[i];
        }
    }
    return NULL;
}

// Takes a struct as a variant or a shredded part of one, by VariantShredding.md.
static Status mark_variant(Builder *builder, Node *node, bool is_whole) {
    const Node *metadata = is_whole ? variant_child(node, "metadata") : NULL;
    const Node *value = variant_child(node, "value");
    const Node *typed = variant_child(node, "typed_value");
    size_t known = (size_t)(metadata != NULL) + (value != NULL) + (typed != NULL);
    if (node->kind != NODE_STRUCT || known != node->child_count || !(value || typed) ||
        (is_whole && !metadata)) {
        return damaged(builder);
    }
    node->kind = NODE_VARIANT;
    for (const Node *child = node->children; child < node->children + known; child++) {
        if (child == typed) {
            continue;
        }
        Leaf *leaf = &builder->layout->leaves[child->first_leaf];
        if (child->kind != NODE_LEAF || leaf->physical != PHYSICAL_BYTE_ARRAY) {
            return damaged(builder);
        }
        leaf->type = TYPE_KEYWORD;
        leaf->conversion = CONVERT_NONE;
    }
    for (size_t i = 0; typed && i < typed->child_count; i++) {
        TRY(mark_variant(builder, &typed->children[i], false));
    }
    return STATUS_OK;
}

static Status build_group(Builder *builder, const SchemaElement *group, Node *node) {
    const SchemaElement *child = builder->next;
    bool has_entries = group->child_count == 1 && child != builder->end &&
                       child->repetition == REPETITION_REPEATED;
    if (has_entries && group->annotation.type == LOGICAL_LIST) {
        if (wraps_element(builder, group->name)) {
            builder->next++;
            return build_fields(builder, node, NODE_LIST, 1);
        }
        TRY(add_children(builder, node, NODE_LIST, 1));
        return build_type(builder, node->children);
    }
    if (has_entries && group->annotation.type == LOGICAL_MAP &&
        (child->child_count == 1 || child->child_count == 2)) {
        builder->next++;
        return build_fields(builder, node, NODE_MAP, (size_t)child->child_count);
    }
    TRY(build_fields(builder, node, NODE_STRUCT, (size_t)group->child_count));
    return group->annotation.type == LOGICAL_VARIANT ? mark_variant(builder, node, true)
                                                     : STATUS_OK;
}

// Takes the next element, whose repetition the node's levels already count.
static Status build_type(Builder *builder, Node *node) {
    if (++builder->depth > MAX_DEPTH) {
        return FAIL(builder->error, STATUS_BAD_DATA, "the schema nests more than %d levels deep",
                    MAX_DEPTH);
    }
    Layout *layout = builder->layout;
    const SchemaElement *element = builder->next++;
    node->id = element->id;
    node->first_leaf = layout->leaf_count;
    if (element->is_group) {
        TRY(build_group(builder, element, node));
    } else {
        Leaf *leaf = &layout->leaves[layout->leaf_count++];
        *leaf = (Leaf){.max_definition = node->definition, .max_repetition = node->repetition};
        TRY(leaf_choose_type(leaf, element, builder->binary_as_string, builder->error));
    }
    node->leaf_count = layout->leaf_count - node->first_leaf;
    builder->depth--;
    return STATUS_OK;
}

static Status add_column(Builder *builder, const Node *node, Str name) {
    Layout *layout = builder->layout;
    Leaf *leaves = &layout->leaves[node->first_leaf];
    Field field = {
        .name = name, .type = TYPE_KEYWORD, .multivalued = node->repetition > 0, .id = node->id};
    if (node->kind == NODE_LEAF) {
        field.type = leaves->type;
        field.provisional = leaves->conversion == CONVERT_INT96;
    }
    for (uint32_t i = 0; i < node->leaf_count; i++) {
        leaves[i].column_name = name;
        // A map's text can spell any moment.
        if (node->kind != NODE_LEAF && leaves[i].conversion == CONVERT_INT96) {
            leaves[i].conversion = CONVERT_INT96_TO_TEXT;
            leaves[i].type = TYPE_KEYWORD;
        }
    }
    TRY(LIST_PUSH(builder->arena, &layout->columns, node));
    return LIST_PUSH(builder->arena, &layout->schema, field);
}

static Status add_columns(Builder *builder, const Node *node, Str name) {
    if (node->leaf_count == 0) {
        return STATUS_OK;
    }
    if (node->kind == NODE_LIST) {
        return add_columns(builder, node->children, name);
    }
    if (node->kind != NODE_STRUCT) {
        return add_column(builder, node, name);
    }
    for (size_t i = 0; i < node->child_count; i++) {
        const Node *child = &node->children[i];
        const char *path;
        TRY_ALLOC(path = arena_printf(builder->arena, "%.*s.%.*s", STR_ARGS(name),
                                      STR_ARGS(child->name)));
        TRY(add_columns(builder, child, str_from(path)));
    }
    return STATUS_OK;
}

Status layout_build(Layout *layout, const SchemaElement *elements, size_t count,
                    bool binary_as_string, Arena *arena, Error *error) {
    Builder builder = {
        .binary_as_string = binary_as_string, .layout = layout, .arena = arena, .error = error};
    if (count == 0) {
        return damaged(&builder);
    }
    builder.next = elements + 1;
    builder.end = elements + count;
    // A query may keep a hundred thousand layouts, so no list is left to grow.
    TRY(arena_reserve(arena,
                      count * (sizeof(Leaf) + sizeof(Node) + sizeof(Field) + 2 * sizeof(Node *))));
    TRY_ALLOC(layout->leaves = ARENA_ARRAY(arena, Leaf, count));
    TRY_ALLOC(layout->schema.items = ARENA_ARRAY(arena, Field, count));
    TRY_ALLOC(layout->columns.items = ARENA_ARRAY(arena, const Node *, count));
    layout->schema.capacity = layout->columns.capacity = count;
    Node root = {0};
    TRY(build_fields(&builder, &root, NODE_STRUCT, (size_t)elements->child_count));
    if (builder.next != builder.end) {
        return damaged(&builder);
    }
    for (size_t i = 0; i < root.child_count; i++) {
        TRY(add_columns(&builder, &root.children[i], root.children[i].name));
    }
    return STATUS_OK;
}

static Status plan_struct(Node *node, const Shape *shape, Arena *arena, Error *error) {
    TRY_ALLOC(node->plan = ARENA_NEW(arena, StructPlan));
    *node->plan = (StructPlan){.shape = shape, .count = node->child_count};
    TRY_ALLOC(node->plan->stored = ARENA_ARRAY(arena, StoredMember, node->child_count));
    for (size_t i = 0; i < node->child_count; i++) {
        node->plan->stored[i] =
            (StoredMember){.name = node->children[i].name, .id = node->children[i].id};
    }
    return struct_arrange(node->plan, arena, error);
}

static Status shape_children(Layout *layout, const Node *node, const Shape *shape, Arena *arena,
                             Error *error) {
    for (size_t i = 0; i < node->child_count; i++) {
        Node *child = &node->children[i];
        const Shape *part = node->plan ? node->plan->stored[i].shape : shape_part(shape, i);
        if (child->kind == NODE_LEAF && part) {
            leaf_read_as(&layout->leaves[child->first_leaf], part->read_as);
        }
        TRY(child->kind == NODE_STRUCT ? plan_struct(child, part, arena, error) : STATUS_OK);
        TRY(shape_children(layout, child, part, arena, error));
    }
    return STATUS_OK;
}

Status layout_read_as(Layout *layout, const SourceConfig *config, Arena *arena, Error *error) {
    for (size_t i = 0; i < layout->schema.count; i++) {
        const Node *node = layout->columns.items[i];
        Field *field = &layout->schema.items[i];
        if (node->kind != NODE_LEAF) {
            const Shape *shape = config->shape_of ? config->shape_of(config, field) : NULL;
            TRY(shape_children(layout, node, shape, arena, error));
        } else if (config->read_as) {
            leaf_read_as(&layout->leaves[node->first_leaf], config->read_as(config, field));
            field->type = layout->leaves[node->first_leaf].type;
            field->provisional = false;
        }
    }
    return STATUS_OK;
}

static void mark_type(Layout *layout, Str name, Type type) {
    for (size_t i = 0; i < layout->schema.count; i++) {
        const Node *node = layout->columns.items[i];
        Leaf *leaf = &layout->leaves[node->first_leaf];
        if (node->kind == NODE_LEAF && leaf->physical == PHYSICAL_BYTE_ARRAY &&
            leaf->conversion == CONVERT_NONE && str_equal(leaf->column_name, name)) {
            layout->schema.items[i].type = leaf->type = type;
            leaf->conversion = type == TYPE_TEXT ? CONVERT_NONE : CONVERT_PARSE;
        }
    }
}

void layout_mark_types(Layout *layout, Str lines) {
    TypeSet markable = TYPE_BIT(TYPE_IP) | TYPE_BIT(TYPE_VERSION) | TYPE_BIT(TYPE_TEXT);
    for (Str line; str_split(&lines, '\n', &line);) {
        const char *space = memchr(line.data, ' ', line.length);
        size_t length = space ? (size_t)(space - line.data) : 0;
        Type type;
        if (length && type_from_name(str_slice(line, 0, length), &type) &&
            type_in(type, markable)) {
            mark_type(layout, str_slice(line, length + 1, line.length), type);
        }
    }
}
