// The members of a struct inside a map, as a table's schema wants them in the JSON text.
#pragma once

#include "base/buffer.h"
#include "esqlake/plugin.h"

// One for each child that the file has, in its order.
typedef struct {
    Str name;
    int32_t id;         // or 0
    const Shape *shape; // what struct_arrange() matched it with; NULL if it is dropped
} StoredMember;

typedef struct {
    const Shape *shape; // NULL where the file decides
    StoredMember *stored;
    size_t count;
    int32_t *places; // for each of the shape's children: its stored member, or -1
} StructPlan;

// Fills in what follows from the shape and the stored members' names and ids.
MUST_USE Status struct_arrange(StructPlan *plan, Arena *arena, Error *error);

// The shape of a list's element, or of a map's key or value. It takes and may give NULL.
static inline const Shape *shape_part(const Shape *shape, size_t index) {
    return shape && !shape->is_struct && index < shape->children.count
               ? &shape->children.items[index]
               : NULL;
}

// Appends the next value of a stored member.
typedef Status (*MemberSpeller)(void *state, size_t member);

// Calls `spell` once for every stored member, even one that is dropped.
MUST_USE Status struct_append(Buffer *json, const StructPlan *plan, MemberSpeller spell,
                              void *state);
