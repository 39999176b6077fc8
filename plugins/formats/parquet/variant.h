// The binary encoding of VariantEncoding.md, written as JSON.
#pragma once

#include "base/buffer.h"

// Each gives STATUS_BAD_DATA, with no message, for bytes that break the encoding.

MUST_USE Status variant_append(Buffer *json, Str metadata, Str value);

// The fields of an object without its braces, to follow others in `json` or the opening brace.
MUST_USE Status variant_append_fields(Buffer *json, Str metadata, Str object);
