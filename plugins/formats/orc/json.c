// The subtree is decoded a node at a time, and then walked a row at a time. A union is its member.
#include "json.h"

#include "common/json_value.h"
#include "leaf.h"

// The batch's share of one node. A walk takes its slots in order.
typedef struct Branch Branch;
struct Branch {
    const Node *node;
    Slots slots;
    uint32_t next;
    const Vector *values; // of a leaf
    uint32_t *offsets;    // of a list or map
    uint8_t *next_tag;    // of a union
    Branch *children;
};

typedef struct {
    Buffer json;
    Buffer scratch;
} Spelling;

static Status read_tags(Cursor *cursor, Branch *branch, Arena *arena, Error *error) {
    TRY_ALLOC(branch->next_tag = ARENA_ARRAY(arena, uint8_t, branch->slots.filled));
    TRY(decoder_read_bytes(&cursor->data, branch->slots.filled, branch->next_tag, error));
    for (size_t i = 0; i < branch->slots.filled; i++) {
        if (branch->next_tag[i] >= cursor->child_count) {
            return FAIL_DAMAGED(error, "a union holds an unknown tag");
        }
        branch->children[branch->next_tag[i]].slots.count++;
    }
    return STATUS_OK;
}

static Status read_branch(Cursor *cursor, Slots slots, Arena *arena, Branch *branch, Error *error) {
    TRY(cursor_read_nulls(cursor, &slots, arena, error));
    *branch = (Branch){.node = cursor->node, .slots = slots};
    TRY_ALLOC(branch->children = ARENA_ZEROED(arena, Branch, cursor->child_count));
    Kind kind = cursor->node->kind;
    uint32_t count = slots.filled;
    if (kind == KIND_UNION) {
        TRY(read_tags(cursor, branch, arena, error));
    } else if (kind == KIND_LIST || kind == KIND_MAP) {
        TRY(cursor_read_offsets(cursor, slots, arena, &branch->offsets, error));
        count = branch->offsets[slots.count];
    } else if (kind != KIND_STRUCT) {
        return leaf_read(cursor, slots, arena, &branch->values, error);
    }
    for (size_t i = 0; i < cursor->child_count; i++) {
        Branch *child = &branch->children[i];
        Slots inside = slots_filled(kind == KIND_UNION ? child->slots.count : count);
        TRY(read_branch(&cursor->children[i], inside, arena, child, error));
    }
    return STATUS_OK;
}

static Status spell_next(Spelling *spelling, Branch *branch);

typedef struct {
    Spelling *spelling;
    Branch *branch;
} OpenStruct;

static Status spell_member(void *state, size_t member) {
    const OpenStruct *open = state;
    return spell_next(open->spelling, &open->branch->children[member]);
}

static Status spell_items(Spelling *spelling, Branch *branch, uint32_t count) {
    Buffer *json = &spelling->json;
    bool is_map = branch->node->kind == KIND_MAP;
    TRY(buffer_append(json, is_map ? "{" : "[", 1));
    for (uint32_t i = 0; i < count; i++) {
        TRY(buffer_append(json, ",", i > 0));
        size_t start = json->length;
        TRY(spell_next(spelling, &branch->children[0]));
        if (is_map) {
            TRY(json_end_key(json, start, &spelling->scratch));
            TRY(spell_next(spelling, &branch->children[1]));
        }
    }
    return buffer_append(json, is_map ? "}" : "]", 1);
}

static Status spell_next(Spelling *spelling, Branch *branch) {
    uint32_t slot = branch->next++;
    if (slot_is_null(branch->slots, slot)) {
        return buffer_append_str(&spelling->json, STR("null"));
    }
    if (branch->values) {
        return json_append_cell(&spelling->json, vector_cell(branch->values, slot));
    }
    if (branch->offsets) {
        return spell_items(spelling, branch, branch->offsets[slot + 1] - branch->offsets[slot]);
    }
    return branch->next_tag ? spell_next(spelling, &branch->children[*branch->next_tag++])
                            : struct_append(&spelling->json, branch->node->plan, spell_member,
                                            &(OpenStruct){spelling, branch});
}

static void pass_over(Branch *branch, uint32_t count) {
    uint32_t first = branch->next;
    uint32_t filled = count;
    branch->next += count;
    if (branch->values) {
        return;
    }
    for (uint32_t i = 0; branch->slots.nulls && i < count; i++) {
        filled -= branch->slots.nulls[first + i];
    }
    if (branch->next_tag) {
        while (filled--) {
            pass_over(&branch->children[*branch->next_tag++], 1);
        }
        return;
    }
    count = branch->offsets ? branch->offsets[branch->next] - branch->offsets[first] : filled;
    for (size_t i = 0; i < branch->node->stored->n_children; i++) {
        pass_over(&branch->children[i], count);
    }
}

// Rows that are not wanted are left null.
static Status spell_rows(Spelling *spelling, Branch *root, Arena *arena, const Vector **spelt) {
    Vector *vector;
    Str *texts;
    uint8_t *nulls;
    TRY_ALLOC(*spelt = vector = vector_new(TYPE_KEYWORD, root->slots.count, arena, &texts));
    TRY_ALLOC(vector->nulls = nulls = ARENA_ARRAY(arena, uint8_t, vector->rows));
    for (uint32_t row = 0; row < vector->rows; row++) {
        texts[row] = STR_EMPTY;
        nulls[row] = 1;
    }
    for (uint32_t i = 0; i < root->slots.wanted.count; i++) {
        uint32_t row = selection_row(root->slots.wanted, i);
        if (row > root->next) {
            pass_over(root, row - root->next);
        }
        spelling->json.length = 0;
        TRY(spell_next(spelling, root));
        TRY(arena_copy_str(arena, buffer_str(&spelling->json), &texts[row]));
        nulls[row] = str_equal(texts[row], STR("null"));
    }
    if (!memchr(nulls, 1, vector->rows)) {
        vector->nulls = NULL;
    }
    return STATUS_OK;
}

Status json_read(Cursor *cursor, Slots slots, Arena *arena, const Vector **vector, Error *error) {
    Branch root;
    TRY(read_branch(cursor, slots, arena, &root, error));
    Spelling spelling = {.json.budget = arena->budget, .scratch.budget = arena->budget};
    Status status = spell_rows(&spelling, &root, arena, vector);
    buffer_free(&spelling.json);
    buffer_free(&spelling.scratch);
    return status;
}
