// jansson's parser, made safe for when memory runs out. Use it in place of json_load*().
#pragma once

#include <jansson.h>

#include "base/status.h"
#include "base/str.h"

// Text that is not JSON is no failure here: it leaves `*root` NULL, and fills in `problem`, whose
// message does not quote the text, since that may hold secrets.
MUST_USE Status json_parse(Str text, size_t flags, json_t **root, json_error_t *problem);
