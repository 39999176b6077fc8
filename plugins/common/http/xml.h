// Reads the small XML documents that services reply with.
#pragma once

#include "base/arena.h"

// Called at the end of each element, with its path from the root, such as "/Result/Item/Name",
// and the text since the last tag. Both last only for the call.
typedef Status (*XmlVisitor)(void *state, Str path, Str text, Error *error);

MUST_USE Status xml_walk(Str document, Budget *budget, XmlVisitor visit, void *state, Error *error);
