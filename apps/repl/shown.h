// Prints names that come from data, which must not get to steer the terminal.
#pragma once

#include "base/str.h"

// The columns that it takes on screen.
size_t shown_width(Str text);

void print_shown(Str text);

// Whether it is shown as it is, with no escapes.
bool is_printable(Str text);
