// TO_LOWER and TO_UPPER. One pass maps the ASCII letters of a whole vector; the few strings with
// other characters are then done again, a code point at a time.
#include "functions/strings/casing.h"

#include <pthread.h>
#include <utf8proc.h>

#include "base/cpu.h"
#include "base/utf8.h"
#include "functions/strings/scan.h"
#include "functions/strings/writer.h"

enum {
    MAX_MAPPED_CODES = 3,
    CAPITAL_I_WITH_DOT = 0x130,
    COMBINING_DOT = 0x307,
    CAPITAL_SIGMA = 0x3A3,
    FINAL_SIGMA = 0x3C2,
    TWO_BYTE_CODES = 0x800,
};

static inline char flip_letter(char byte, char first_letter) {
    return (char)(byte ^ ((uint8_t)(byte - first_letter) < 26 ? 0x20 : 0));
}

// Changes the case of the 26 letters from `first_letter` on. `to` may be `from`.
VECTORIZED(void, flip_letters, (char *to, const char *from, size_t length, char first_letter),
           (to, from, length, first_letter)) {
    for (size_t i = 0; i < length; i++) {
        to[i] = flip_letter(from[i], first_letter);
    }
}

// Whether the nearest character that way, accents and apostrophes aside, is a letter with case.
static bool borders_on_letter(Str text, size_t offset, bool ahead) {
    while (ahead ? offset < text.length : offset > 0) {
        size_t start = ahead ? offset : utf8_backward(text, offset, 1);
        size_t end = start;
        uint32_t code = utf8_next(text, &end);
        utf8proc_category_t category = utf8proc_category((int32_t)code);
        if (category != UTF8PROC_CATEGORY_MN && code != '\'') {
            return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LT;
        }
        offset = ahead ? end : start;
    }
    return false;
}

// The code point lies from `start` to `end` of the text.
static size_t lower_codes(int32_t code, Str text, size_t start, size_t end, int32_t *codes) {
    codes[0] = utf8proc_tolower(code);
    if (code == CAPITAL_SIGMA && borders_on_letter(text, start, false) &&
        !borders_on_letter(text, end, true)) {
        codes[0] = FINAL_SIGMA;
    }
    codes[1] = COMBINING_DOT;
    return code == CAPITAL_I_WITH_DOT ? 2 : 1;
}

// The small letters that become several capitals, such as ß, are those that fold to several.
static size_t upper_codes(int32_t code, int32_t *codes) {
    utf8proc_ssize_t count = 0;
    if (utf8proc_category(code) != UTF8PROC_CATEGORY_LU) {
        count = utf8proc_decompose_char(code, codes, MAX_MAPPED_CODES, UTF8PROC_CASEFOLD, NULL);
    }
    if (count < 2 || count > MAX_MAPPED_CODES) {
        count = 1;
        codes[0] = code;
    }
    for (utf8proc_ssize_t i = 0; i < count; i++) {
        codes[i] = utf8proc_toupper(codes[i]);
    }
    return (size_t)count;
}

static Status append_mapped(TextWriter *writer, Str text, bool upper) {
    for (size_t offset = 0; offset < text.length;) {
        TRY(text_reserve(writer, (size_t)MAX_MAPPED_CODES * UTF8_MAX_BYTES));
        if ((uint8_t)text.data[offset] < 0x80) {
            *writer->next++ = flip_letter(text.data[offset++], upper ? 'a' : 'A');
            continue;
        }
        size_t start = offset;
        int32_t code = (int32_t)utf8_next(text, &offset);
        int32_t codes[MAX_MAPPED_CODES];
        size_t count =
            upper ? upper_codes(code, codes) : lower_codes(code, text, start, offset, codes);
        for (size_t i = 0; i < count; i++) {
            writer->next += utf8_encode((uint32_t)codes[i], writer->next);
        }
    }
    return STATUS_OK;
}

// Most alphabets that have case take two bytes a letter. These are the bytes of each such letter's
// small and capital form; zeros where that has another length, or depends on its neighbours.
static char mapped_pairs[2][TWO_BYTE_CODES][2];

static void fill_mapped_pairs(void) {
    for (int32_t code = 0x80; code < TWO_BYTE_CODES; code++) {
        for (size_t upper = 0; upper < 2 && code != CAPITAL_SIGMA; upper++) {
            int32_t codes[MAX_MAPPED_CODES];
            char bytes[UTF8_MAX_BYTES];
            size_t count =
                upper ? upper_codes(code, codes) : lower_codes(code, STR_EMPTY, 0, 0, codes);
            if (count == 1 && utf8_encode((uint32_t)codes[0], bytes) == 2) {
                memcpy(mapped_pairs[upper][code], bytes, 2);
            }
        }
    }
}

// Leaves ASCII as it is. False, with the text half done, if it has any other kind of character.
static bool map_pairs_in_place(char *text, size_t length, bool upper) {
    for (size_t at = 0; at < length; at++) {
        uint8_t first = (uint8_t)text[at];
        if (first < 0x80) {
            continue;
        }
        const char *pair = mapped_pairs[upper][(first & 0x1F) << 6 | (text[at + 1] & 0x3F)];
        if (UNLIKELY((first & 0xE0) != 0xC0 || ++at == length || !utf8_is_continuation(text[at]) ||
                     !pair[0])) {
            return false;
        }
        memcpy(text + at - 1, pair, 2);
    }
    return true;
}

static Status flip_block(Call *call, char first_letter, Str *results) {
    const Str *texts = CALL_ARG(call, 0, Str);
    Str block = strings_block(call->args[0]);
    char *copy;
    TRY_ALLOC(copy = arena_alloc(call->arena, block.length));
    flip_letters(copy, block.data, block.length, first_letter);
    const uint8_t *nulls = call->nulls;
    for (uint32_t row = 0, rows = call->rows; row < rows; row++) {
        bool inside = texts[row].length && !nulls[row];
        results[row] =
            inside ? (Str){copy + (texts[row].data - block.data), texts[row].length} : STR_EMPTY;
    }
    return STATUS_OK;
}

static Status flip_scattered(Call *call, char first_letter, Str *results) {
    const Str *texts = CALL_ARG(call, 0, Str);
    size_t total = 0;
    for (uint32_t row = 0, rows = call->rows; row < rows; row++) {
        total += texts[row].length;
    }
    char *copy;
    TRY_ALLOC(copy = arena_alloc(call->arena, total + COPY_STRIDE));
    char *next = copy;
    for (uint32_t row = 0, rows = call->rows; row < rows; row++) {
        Str text = texts[row];
        padded_copy(next, text.data, text.length);
        results[row] = (Str){next, text.length};
        next += text.length;
    }
    flip_letters(copy, copy, total, first_letter);
    return STATUS_OK;
}

static Status change_case(Call *call, bool upper) {
    const Vector *input = call->args[0];
    Str *results = call->values;
    Vector *result;
    TRY_ALLOC(result = ARENA_NEW(call->arena, Vector));
    *result =
        (Vector){.type = call->type, .rows = call->rows, .values = results, .contiguous = true};
    result->nulls = memchr(call->nulls, 1, call->rows) ? call->nulls : NULL;
    call->result = result;
    TRY((input->contiguous ? flip_block : flip_scattered)(call, upper ? 'a' : 'A', results));

    const uint8_t *wide;
    TRY_ALLOC(wide = strings_non_ascii(result, call->arena));
    if (!memchr(wide, 1, call->rows)) {
        return STATUS_OK;
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_mapped_pairs);
    TextWriter writer = text_writer(call);
    FOR_EACH_ROW (call, row) {
        if (wide[row] &&
            !map_pairs_in_place((char *)results[row].data, results[row].length, upper)) {
            TRY(append_mapped(&writer, CALL_ARG(call, 0, Str)[row], upper));
            Str mapped = text_finish(&writer);
            if (mapped.length <= results[row].length) {
                results[row] = (Str){memcpy((char *)results[row].data, mapped.data, mapped.length),
                                     mapped.length};
            } else {
                results[row] = mapped;
                result->contiguous = false;
            }
        }
    }
    return STATUS_OK;
}

Status to_lower(Call *call) {
    return change_case(call, false);
}

Status to_upper(Call *call) {
    return change_case(call, true);
}

Status strings_to_lower(const Vector *flat, Arena *arena, const Vector **lower, Error *error) {
    Vector values = *flat;
    values.rows = vector_value_count(flat);
    values.offsets = NULL;
    Call call = {.arena = arena, .rows = values.rows, .type = TYPE_KEYWORD, .error = error};
    call.args = (const Vector *[]){&values};
    TRY_ALLOC(call.values = ARENA_ARRAY(arena, Str, call.rows));
    TRY_ALLOC(call.nulls = flat->nulls ? (uint8_t *)flat->nulls : arena_zeroed(arena, call.rows));
    TRY(to_lower(&call));
    Vector *result = (Vector *)call.result;
    result->rows = flat->rows;
    result->offsets = flat->offsets;
    *lower = result;
    return STATUS_OK;
}
