// Edit distance, up to two. So few edits can be tried one by one, with no table.
#include "functions/full_text/fuzzy.h"

#include "base/number.h"
#include "base/utf8.h"

enum { MAX_EDITS = 2 };

Status fuzziness_read(const Options *options, Fuzziness *fuzziness, Error *error) {
    *fuzziness = (Fuzziness){.one_edit_from = 3, .two_edits_from = 6, .transpositions = true};
    TRY(options_integer(options, "prefix_length", 0, INT32_MAX, &fuzziness->prefix_length, error));
    TRY(options_bool(options, "fuzzy_transpositions", &fuzziness->transpositions, error));
    const char *setting = options_get(options, "fuzziness");
    Str rest = str_from(setting ? setting : "");
    Str piece;
    if (!str_split(&rest, ':', &piece) || !str_is(piece, "auto")) {
        return options_integer(options, "fuzziness", 0, MAX_EDITS, &fuzziness->most_edits, error);
    }
    fuzziness->most_edits = -1;
    if (str_split(&rest, ',', &piece) &&
        !(parse_int64(piece, &fuzziness->one_edit_from) && rest.data &&
          parse_int64(rest, &fuzziness->two_edits_from))) {
        return FAIL(error, STATUS_BAD_QUERY,
                    "fuzziness must be 0, 1, 2, AUTO or such as AUTO:3,6, not [%s]", setting);
    }
    return STATUS_OK;
}

// Takes the first code point off a text. Past the end it gives a number that is none.
static uint32_t pop(Str *text) {
    size_t offset = 0;
    uint32_t code = text->length ? utf8_next(*text, &offset) : UINT32_MAX;
    *text = str_slice(*text, offset, text->length);
    return code;
}

static bool within_edits(Str a, Str b, int64_t edits, bool transpositions) {
    for (;;) {
        Str after_a = a;
        Str after_b = b;
        uint32_t first_a = pop(&after_a);
        uint32_t first_b = pop(&after_b);
        if (first_a != first_b) {
            return edits > 0 &&
                   (within_edits(after_a, after_b, edits - 1, transpositions) ||
                    within_edits(a, after_b, edits - 1, transpositions) ||
                    within_edits(after_a, b, edits - 1, transpositions) ||
                    (transpositions && pop(&after_a) == first_b && pop(&after_b) == first_a &&
                     within_edits(after_a, after_b, edits - 1, transpositions)));
        }
        if (a.length == 0) {
            return true;
        }
        a = after_a;
        b = after_b;
    }
}

bool fuzzy_equal(const Fuzziness *fuzziness, Str wanted, Str word) {
    int64_t length = (int64_t)utf8_count(wanted);
    int64_t edits = fuzziness->most_edits >= 0 ? fuzziness->most_edits
                                               : (length >= fuzziness->one_edit_from) +
                                                     (length >= fuzziness->two_edits_from);
    int64_t surplus = (int64_t)utf8_count(word) - length;
    size_t prefix = utf8_forward(wanted, 0, (size_t)fuzziness->prefix_length);
    return surplus >= -edits && surplus <= edits &&
           str_starts_with(word, str_slice(wanted, 0, prefix)) &&
           within_edits(str_slice(wanted, prefix, wanted.length),
                        str_slice(word, prefix, word.length), edits, fuzziness->transpositions);
}
