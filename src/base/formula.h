// Text that a spreadsheet would run, and the apostrophe that keeps it text in a CSV file.
#pragma once

#include "base/str.h"

// A quick first test. It also holds of "-Xmx2g" and phone numbers, which a spreadsheet may garble.
static inline bool formula_may_begin(Str text) {
    static const bool starts[256] = {
        ['='] = 1, ['+'] = 1, ['-'] = 1, ['@'] = 1, ['\t'] = 1, ['\r'] = 1, ['\''] = 1};
    return text.length > 1 && starts[(uint8_t)text.data[0]];
}

// How many apostrophes, up to two, go before text that is written as a formula, or could call a
// function, a program or another file. Text that only looks guarded gets them too, so that they can
// be taken off again without doubt.
size_t formula_guard_length(Str text);

Str formula_unguard(Str text);
