// Reads a map or a union as JSON text.
#pragma once

#include "cursor.h"

// The slots hold only the nulls from above the node.
MUST_USE Status json_read(Cursor *cursor, Slots slots, Arena *arena, const Vector **vector,
                          Error *error);
