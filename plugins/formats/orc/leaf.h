// Reads the values of a node that has no children.
#pragma once

#include "cursor.h"

// The slots already hold the node's own nulls. Strings last until the cursor is next used.
MUST_USE Status leaf_read(Cursor *cursor, Slots slots, Arena *arena, const Vector **vector,
                          Error *error);
