// The inside of map columns, whose JSON text follows the table's schema rather than each file's.
#pragma once

#include "types.h"

// Every member of a struct among some shapes.
typedef LIST(Shape *) ShapeMembers;

// `type` is a map's, whose JSON must outlive the shape.
MUST_USE Status shape_parse(const json_t *type, Arena *arena, ShapeMembers *members, Shape **shape);

// Replaces the members' aliases, until now their own names, with those in the JSON of a name
// mapping. It reorders them.
MUST_USE Status shapes_map_names(ShapeMembers *members, const json_t *mapping, Arena *arena);
