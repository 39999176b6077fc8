// The columns of a source or a result. Nested data is already flattened to dotted names.
#pragma once

#include "base/arena.h"
#include "data/type.h"

typedef struct {
    Str name;
    Type type;
    bool multivalued;     // a row may hold several values
    bool provisional;     // a guess from a sample or a convention, which a later value may overturn
    bool metadata;        // a METADATA column, such as _file.path
    bool declared;        // the user or an index gave its type, so a keyword is not prose
    bool hidden;          // a source made it for the planner, and no query can name it
    bool misorders;       // its `doubt` is of amounts or dates, whose order as text is wrong
    const char *conflict; // its parts disagree on its type, so it needs a cast; follows the name
    const struct DatePattern *format; // of a date that the catalog declares; or NULL
    const char
        *doubt; // why it is text, if it looks like numbers or dates; follows "column [name] "
    int32_t id; // what the writer gave the field to outlast its name; or 0
} Field;

typedef LIST(Field) Schema;
