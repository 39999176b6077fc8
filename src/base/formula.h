// Text that a spreadsheet would run, and the apostrophe that keeps it text in a CSV file.
#pragma once

#include "base/str.h"

// A quick first test. It also holds of "-Xmx2g" and phone numbers, which a spreadsheet may garble.
static inline bool formula_may_begin(Str text) {
    static const bool starts[256] = {
        ['='] = 1, ['+'] = 1, ['-'] = 1, ['@'] = 1, ['\t'] = 1, ['\r'] = 1, ['\''] = 1};
    return text.length > 1 && starts[(uint8_t)text.data[0]];
}

// Whether it is written as a formula, or could call a function, a program or another file. Leading
// apostrophes do not count, so that one can be added and taken off again without doubt.
bool formula_needs_guard(Str text);

// Takes off the apostrophe that was added for formula_needs_guard(), if there is one.
Str formula_unguard(Str text);
