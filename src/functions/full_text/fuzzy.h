// Whether a word is within a few edits of another.
#pragma once

#include "base/options.h"

typedef struct {
    int64_t most_edits;    // 0 to 2; or -1 to go by length:
    int64_t one_edit_from; // code points
    int64_t two_edits_from;
    int64_t prefix_length; // code points that must not differ
    bool transpositions;   // swapping two neighbours is one edit
} Fuzziness;

// From the options fuzziness, prefix_length and fuzzy_transpositions.
MUST_USE Status fuzziness_read(const Options *options, Fuzziness *fuzziness, Error *error);

bool fuzzy_equal(const Fuzziness *fuzziness, Str wanted, Str word);
