// Unicode's full case mappings, in no particular language.
#pragma once

#include "functions/strings/writer.h"

// Appends the text in lower case.
MUST_USE Status text_append_lower(TextWriter *writer, Str text);

// Kernels.
MUST_USE Status to_lower(Call *call);
MUST_USE Status to_upper(Call *call);
