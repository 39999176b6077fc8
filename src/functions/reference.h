// The function tables, put into words for help, errors and the reference page.
#pragma once

#include "base/buffer.h"
#include "functions/function.h"

typedef struct {
    char text[48];
} FunctionName;

// In capitals.
FunctionName function_display_name(const Function *function);

// Whether it is written between or beside its arguments.
bool function_is_operator(const Function *function);

typedef struct {
    char text[192];
} TypeNames;

// Such as "number, keyword or date".
TypeNames type_set_names(TypeSet types);

// The whole reference page, as Markdown.
MUST_USE Status reference_write(Buffer *text);

// The help for one function, by name or alias. Appends nothing if there is none.
MUST_USE Status reference_describe(Str name, Buffer *text, bool *found);
