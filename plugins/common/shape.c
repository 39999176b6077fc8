#include "common/shape.h"

#include "base/json_text.h"
#include "common/json_value.h"

static bool is_same_member(const Shape *wanted, const StoredMember *stored) {
    if (stored->id) {
        return stored->id == wanted->id;
    }
    for (size_t i = 0; i < wanted->aliases.count; i++) {
        if (str_equal(wanted->aliases.items[i], stored->name)) {
            return true;
        }
    }
    return false;
}

Status struct_arrange(StructPlan *plan, Arena *arena, Error *error) {
    if (!plan->shape || !plan->shape->is_struct) {
        plan->shape = NULL;
        return STATUS_OK;
    }
    TRY_ALLOC(plan->places = ARENA_ARRAY(arena, int32_t, plan->shape->children.count));
    for (size_t i = 0; i < plan->shape->children.count; i++) {
        const Shape *wanted = &plan->shape->children.items[i];
        plan->places[i] = -1;
        // Most members are where they always were.
        for (size_t step = 0; step < plan->count && plan->places[i] < 0; step++) {
            StoredMember *stored = &plan->stored[(i + step) % plan->count];
            if (!stored->shape && is_same_member(wanted, stored)) {
                stored->shape = wanted;
                plan->places[i] = (int32_t)(stored - plan->stored);
            }
        }
        if (plan->places[i] < 0 && !wanted->absent.data) {
            return FAIL(error, STATUS_BAD_DATA,
                        "the default of [%.*s], inside a map, is nested or of another type",
                        STR_ARGS(wanted->name));
        }
    }
    return STATUS_OK;
}

static Status append_key(Buffer *json, Str name) {
    TRY(json_separate(json));
    TRY(json_append_string(json, name));
    return buffer_append_str(json, STR(":"));
}

Status struct_append(Buffer *json, const StructPlan *plan, MemberSpeller spell, void *state) {
    const Shape *shape = plan->shape;
    TRY(buffer_append_str(json, STR("{")));
    for (size_t i = 0; shape && i < shape->children.count; i++) {
        TRY(append_key(json, shape->children.items[i].name));
        TRY(plan->places[i] < 0 ? buffer_append_str(json, shape->children.items[i].absent)
                                : spell(state, (size_t)plan->places[i]));
    }
    for (size_t i = 0; i < plan->count; i++) {
        size_t before = json->length;
        if (!plan->stored[i].shape) {
            TRY(append_key(json, plan->stored[i].name));
            TRY(spell(state, i));
            json->length = shape ? before : json->length;
        }
    }
    return buffer_append_str(json, STR("}"));
}
