// Maps and variants, put together again from the levels of their leaves and written as JSON.
#include "base/json_text.h"
#include "columns.h"
#include "common/json_value.h"
#include "data/builder.h"
#include "variant.h"

typedef struct {
    Shreds shreds;
    size_t next;
    uint32_t next_value;
    uint8_t max_definition;
} Cursor;

// Leaves that disagree with each other give STATUS_BAD_DATA, with no message.
typedef struct {
    Cursor *cursors;
    uint32_t first_leaf;
    Buffer json;
    Buffer scratch;
    Str metadata; // of the variant in hand
} Assembly;

static Status write_node(Assembly *assembly, const Node *node);

static Cursor *first_cursor(const Assembly *assembly, const Node *node) {
    return &assembly->cursors[node->first_leaf - assembly->first_leaf];
}

// The levels that say what comes next in a node; NULL at the end.
static const Levels *peek(const Assembly *assembly, const Node *node) {
    const Cursor *cursor = first_cursor(assembly, node);
    return cursor->next < cursor->shreds.count ? &cursor->shreds.levels[cursor->next] : NULL;
}

// A null or empty node takes one place in each of its leaves.
static Status pass_over(Assembly *assembly, const Node *node) {
    Cursor *cursor = first_cursor(assembly, node);
    for (uint32_t i = 0; i < node->leaf_count; i++, cursor++) {
        if (cursor->next == cursor->shreds.count ||
            cursor->shreds.levels[cursor->next++].definition == cursor->max_definition) {
            return STATUS_BAD_DATA;
        }
    }
    return STATUS_OK;
}

static Status write_text(Assembly *assembly, const char *text) {
    return buffer_append_str(&assembly->json, str_from(text));
}

static Status write_leaf(Assembly *assembly, Cursor *cursor) {
    cursor->next++;
    return json_append_cell(&assembly->json,
                            vector_cell(cursor->shreds.values, cursor->next_value++));
}

typedef struct {
    Assembly *assembly;
    const Node *node;
} OpenStruct;

static Status write_member(void *state, size_t member) {
    const OpenStruct *open = state;
    return write_node(open->assembly, &open->node->children[member]);
}

static Status write_pair(Assembly *assembly, const Node *map) {
    Buffer *json = &assembly->json;
    size_t start = json->length;
    TRY(write_node(assembly, &map->children[0]));
    TRY(json_end_key(json, start, &assembly->scratch));
    return map->child_count == 2 ? write_node(assembly, &map->children[1])
                                 : write_text(assembly, "null");
}

static Status write_entries(Assembly *assembly, const Node *node) {
    bool is_map = node->kind == NODE_MAP;
    const char *separator = is_map ? "{" : "[";
    const Levels *next;
    do {
        TRY(write_text(assembly, separator));
        TRY(is_map ? write_pair(assembly, node) : write_node(assembly, node->children));
        separator = ",";
        next = peek(assembly, node);
    } while (next && next->repetition > node->repetition);
    return write_text(assembly, is_map ? "}" : "]");
}

// Takes the node's next place if it is null there. A node that the schema lacks is always null.
static Status pass_if_null(Assembly *assembly, const Node *node, bool *is_null) {
    *is_null = !node || node->leaf_count == 0;
    if (*is_null) {
        return STATUS_OK;
    }
    const Levels *levels = peek(assembly, node);
    if (!levels) {
        return STATUS_BAD_DATA;
    }
    *is_null = levels->definition < node->definition;
    return *is_null ? pass_over(assembly, node) : STATUS_OK;
}

// ---- Variants

// Leaves `*bytes` alone for a null.
static Status take_binary(Assembly *assembly, const Node *leaf, Str *bytes) {
    bool is_null;
    TRY(pass_if_null(assembly, leaf, &is_null));
    if (!is_null) {
        Cursor *cursor = first_cursor(assembly, leaf);
        cursor->next++;
        *bytes = cell_value(vector_cell(cursor->shreds.values, cursor->next_value++), 0).str;
    }
    return STATUS_OK;
}

static Status write_variant(Assembly *assembly, const Node *node);

static Status write_shredded_object(Assembly *assembly, const Node *object, Str other_fields) {
    Buffer *json = &assembly->json;
    TRY(write_text(assembly, "{"));
    for (size_t i = 0; i < object->child_count; i++) {
        size_t before_key = json->length;
        TRY(json_separate(json));
        TRY(json_append_string(json, object->children[i].name));
        TRY(write_text(assembly, ":"));
        size_t before_value = json->length;
        TRY(write_variant(assembly, &object->children[i]));
        json->length = json->length == before_value ? before_key : json->length;
    }
    TRY(other_fields.data ? variant_append_fields(json, assembly->metadata, other_fields)
                          : STATUS_OK);
    return write_text(assembly, "}");
}

// Writes nothing for a value that is missing.
static Status write_variant(Assembly *assembly, const Node *node) {
    const Node *typed = variant_child(node, "typed_value");
    Str value = {0};
    bool is_null;
    TRY(pass_if_null(assembly, node, &is_null));
    if (is_null) {
        return STATUS_OK;
    }
    TRY(take_binary(assembly, variant_child(node, "metadata"), &assembly->metadata));
    TRY(take_binary(assembly, variant_child(node, "value"), &value));
    TRY(pass_if_null(assembly, typed, &is_null));
    if (is_null) {
        return value.data ? variant_append(&assembly->json, assembly->metadata, value) : STATUS_OK;
    }
    return typed->kind == NODE_STRUCT ? write_shredded_object(assembly, typed, value)
                                      : write_node(assembly, typed);
}

// ---- Rows

static Status write_node(Assembly *assembly, const Node *node) {
    bool is_null;
    TRY(pass_if_null(assembly, node, &is_null));
    if (is_null) {
        return write_text(assembly, "null");
    }
    if (node->kind == NODE_VARIANT) {
        size_t before = assembly->json.length;
        TRY(write_variant(assembly, node));
        return assembly->json.length == before ? write_text(assembly, "null") : STATUS_OK;
    }
    if (node->kind == NODE_LEAF) {
        return write_leaf(assembly, first_cursor(assembly, node));
    }
    if (node->kind == NODE_STRUCT) {
        return struct_append(&assembly->json, node->plan, write_member,
                             &(OpenStruct){assembly, node});
    }
    if (peek(assembly, node)->definition > node->definition) {
        return write_entries(assembly, node);
    }
    TRY(pass_over(assembly, node));
    return write_text(assembly, node->kind == NODE_MAP ? "{}" : "[]");
}

// A row has several maps if they lie in a list.
static Status assemble_row(Assembly *assembly, const Node *map, VectorBuilder *builder) {
    const Levels *next = peek(assembly, map);
    if (!next) {
        return STATUS_BAD_DATA;
    }
    do {
        assembly->json.length = 0;
        TRY(write_node(assembly, map));
        if (!str_equal(buffer_str(&assembly->json), STR("null"))) {
            Value text;
            TRY(arena_copy_str(builder->arena, buffer_str(&assembly->json), &text.str));
            TRY(builder_add(builder, text));
        }
        next = peek(assembly, map);
    } while (next && next->repetition > 0);
    builder_end_row(builder);
    return STATUS_OK;
}

Status map_load(const Node *map, ChunkReader *const *readers, int64_t first_row,
                Selection selection, Arena *arena, const Vector **vector, Error *error) {
    Assembly assembly = {.first_leaf = map->first_leaf,
                         .json.budget = arena->budget,
                         .scratch.budget = arena->budget};
    TRY_ALLOC(assembly.cursors = ARENA_ZEROED(arena, Cursor, map->leaf_count));
    for (uint32_t i = 0; i < map->leaf_count; i++) {
        assembly.cursors[i].max_definition = readers[i]->leaf->max_definition;
        TRY(shreds_read(readers[i], first_row, selection, arena, &assembly.cursors[i].shreds,
                        error));
    }
    VectorBuilder builder;
    Status status = builder_start(&builder, TYPE_KEYWORD, selection.count, arena);
    for (uint32_t row = 0; row < selection.count && !status; row++) {
        status = assemble_row(&assembly, map, &builder);
    }
    buffer_free(&assembly.json);
    buffer_free(&assembly.scratch);
    for (uint32_t i = 0; i < map->leaf_count && !status; i++) {
        const Cursor *cursor = &assembly.cursors[i];
        status = cursor->next == cursor->shreds.count ? STATUS_OK : STATUS_BAD_DATA;
    }
    if (status) {
        return FAIL(error, status,
                    map->kind == NODE_MAP
                        ? "the keys and values of a map do not line up"
                        : "a variant is damaged, of a later version, or nested too deeply");
    }
    TRY_ALLOC(*vector = builder_finish(&builder));
    return STATUS_OK;
}
