// The text of JSON strings. Nothing outside the given bytes is read.
#pragma once

#include "base/buffer.h"

// Appends the text as a JSON string, quotes included. Bytes that are not UTF-8 become U+FFFD.
MUST_USE Status json_append_string(Buffer *buffer, Str text);

// Resolves the escapes in what stands between a string's quotes. Writes at most `escaped.length`
// bytes, and may write over its input. A lone surrogate becomes U+FFFD. False on a bad escape.
bool json_unescape(Str escaped, char *text, size_t *length);
