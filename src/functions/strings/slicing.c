// Functions that measure a string or take a part of it. Parts are views: nothing is copied.
#include "base/utf8.h"
#include "functions/strings/parameters.h"
#include "functions/strings/scan.h"

static Status length(Call *call) {
    const Str *texts = CALL_ARG(call, 0, Str);
    int32_t *lengths = call->values;
    const uint8_t *wide;
    TRY_ALLOC(wide = strings_non_ascii(call->args[0], call->arena));
    for (uint32_t row = 0, rows = call->rows; row < rows; row++) {
        lengths[row] = (int32_t)(wide[row] ? utf8_count(texts[row]) : texts[row].length);
    }
    return STATUS_OK;
}

static Status byte_length(Call *call) {
    const Str *texts = CALL_ARG(call, 0, Str);
    int32_t *lengths = call->values;
    for (uint32_t row = 0, rows = call->rows; row < rows; row++) {
        lengths[row] = (int32_t)texts[row].length;
    }
    return STATUS_OK;
}

static Status bit_length(Call *call) {
    const Str *texts = CALL_ARG(call, 0, Str);
    int32_t *lengths = call->values;
    for (uint32_t row = 0, rows = call->rows; row < rows; row++) {
        if (__builtin_mul_overflow(texts[row].length, 8, &lengths[row])) {
            call_fail(call, row, "integer overflow");
        }
    }
    return STATUS_OK;
}

// In a string that is not `wide`, code points are bytes.
static inline size_t forward(Str text, bool wide, size_t offset, size_t count) {
    return wide ? utf8_forward(text, offset, count) : MIN(offset + count, text.length);
}

static inline size_t back_from_end(Str text, bool wide, size_t count) {
    return wide ? utf8_backward(text, text.length, count) : text.length - MIN(count, text.length);
}

// Positions count from 1, or back from -1; 0 means 1.
static inline size_t offset_of(Str text, bool wide, int64_t position) {
    return position < 0 ? back_from_end(text, wide, (size_t)-position)
                        : forward(text, wide, 0, (size_t)(position - (position > 0)));
}

static Status substring(Call *call) {
    const Str *texts = CALL_ARG(call, 0, Str);
    const int32_t *positions = CALL_ARG(call, 1, int32_t);
    const int32_t *lengths = call->arg_count > 2 ? CALL_ARG(call, 2, int32_t) : NULL;
    Str *parts = call->values;
    const uint8_t *wide;
    TRY_ALLOC(wide = strings_non_ascii(call->args[0], call->arena));
    for (uint32_t row = 0, rows = call->rows; row < rows; row++) {
        Str text = texts[row];
        size_t start = offset_of(text, wide[row], positions[row]);
        size_t end = text.length;
        if (lengths && lengths[row] < 0) {
            call_fail(call, row, "the length cannot be negative");
        } else if (lengths) {
            end = forward(text, wide[row], start, (size_t)lengths[row]);
        }
        parts[row] = str_slice(text, start, end);
    }
    return STATUS_OK;
}

static ALWAYS_INLINE Status take_end(Call *call, bool from_left) {
    const Str *texts = CALL_ARG(call, 0, Str);
    const int32_t *lengths = CALL_ARG(call, 1, int32_t);
    Str *parts = call->values;
    const uint8_t *wide;
    TRY_ALLOC(wide = strings_non_ascii(call->args[0], call->arena));
    for (uint32_t row = 0, rows = call->rows; row < rows; row++) {
        Str text = texts[row];
        size_t count = (size_t)MAX(lengths[row], 0);
        parts[row] = from_left
                         ? str_slice(text, 0, forward(text, wide[row], 0, count))
                         : str_slice(text, back_from_end(text, wide[row], count), text.length);
    }
    return STATUS_OK;
}

static Status left(Call *call) {
    return take_end(call, true);
}

static Status right(Call *call) {
    return take_end(call, false);
}

static ALWAYS_INLINE Status trim_ends(Call *call, bool at_start, bool at_end) {
    const Str *texts = CALL_ARG(call, 0, Str);
    Str *parts = call->values;
    for (uint32_t row = 0, rows = call->rows; row < rows; row++) {
        const uint8_t *bytes = (const uint8_t *)texts[row].data;
        size_t start = 0;
        size_t end = texts[row].length;
        while (at_start && start < end && bytes[start] <= ' ') {
            start++;
        }
        while (at_end && start < end && bytes[end - 1] <= ' ') {
            end--;
        }
        parts[row] = str_slice(texts[row], start, end);
    }
    return STATUS_OK;
}

static Status trim(Call *call) {
    return trim_ends(call, true, true);
}

static Status ltrim(Call *call) {
    return trim_ends(call, true, false);
}

static Status rtrim(Call *call) {
    return trim_ends(call, false, true);
}

static ALWAYS_INLINE Status has_affix(Call *call, bool at_end) {
    const Str *texts = CALL_ARG(call, 0, Str);
    const Str *affixes = CALL_ARG(call, 1, Str);
    uint8_t *found = call->values;
    for (uint32_t row = 0, rows = call->rows; row < rows; row++) {
        found[row] = padded_has_affix(texts[row], affixes[row], at_end);
    }
    return STATUS_OK;
}

static Status starts_with(Call *call) {
    return has_affix(call, false);
}

static Status ends_with(Call *call) {
    return has_affix(call, true);
}

static Status contains(Call *call) {
    const Str *texts = CALL_ARG(call, 0, Str);
    const Str *parts = CALL_ARG(call, 1, Str);
    uint8_t *found = call->values;
    memset(found, 0, call->rows);
    if (call->rows && call_arg_is_constant(call, 1)) {
        Needle needle = needle_from(parts[0]);
        strings_mark_containing(call->args[0], &needle, found);
        return STATUS_OK;
    }
    FOR_EACH_ROW (call, row) {
        Needle needle = needle_unprepared(parts[row]);
        found[row] = needle_find(&needle, texts[row], 0) != SEARCH_NONE;
    }
    return STATUS_OK;
}

static Status locate(Call *call) {
    const Str *texts = CALL_ARG(call, 0, Str);
    const Str *parts = CALL_ARG(call, 1, Str);
    const int32_t *starts = call->arg_count > 2 ? CALL_ARG(call, 2, int32_t) : NULL;
    int32_t *positions = call->values;
    const uint8_t *wide;
    TRY_ALLOC(wide = strings_non_ascii(call->args[0], call->arena));
    for (uint32_t row = 0, rows = call->rows; row < rows; row++) {
        Str text = texts[row];
        Needle needle = needle_unprepared(parts[row]);
        size_t at =
            needle_find(&needle, text, starts ? offset_of(text, wide[row], starts[row]) : 0);
        if (wide[row] && at != SEARCH_NONE) {
            at = utf8_count(str_slice(text, 0, at));
        }
        positions[row] = at == SEARCH_NONE ? 0 : (int32_t)(at + 1);
    }
    return STATUS_OK;
}

#define OF_TWO_STRINGS(function)                                    \
    SIGNATURES({.parameters = {STRING_PARAMETER, STRING_PARAMETER}, \
                .returns = TYPE_BOOLEAN,                            \
                .kernel = (function)})

static const Function functions[] = {
    {
        .name = "bit_length",
        .usage = "BIT_LENGTH(text)",
        .doc = "The size of a string in bits.",
        OF_ONE_STRING(TYPE_INTEGER, bit_length),
    },
    {
        .name = "byte_length",
        .usage = "BYTE_LENGTH(text)",
        .doc = "The size of a string in bytes of UTF-8.",
        OF_ONE_STRING(TYPE_INTEGER, byte_length),
    },
    {
        .name = "contains",
        .usage = "CONTAINS(text, part)",
        .doc = "Whether a string holds another.",
        OF_TWO_STRINGS(contains),
    },
    {
        .name = "ends_with",
        .usage = "ENDS_WITH(text, suffix)",
        .doc = "Whether a string ends with another.",
        OF_TWO_STRINGS(ends_with),
    },
    {
        .name = "left",
        .usage = "LEFT(text, length)",
        .doc = "The first code points of a string.",
        SIGNATURES({.parameters = {STRING_PARAMETER, INTEGER_PARAMETER},
                    .returns = TYPE_KEYWORD,
                    .kernel = left}),
    },
    {
        .name = "length",
        .usage = "LENGTH(text)",
        .doc = "The number of code points in a string.",
        OF_ONE_STRING(TYPE_INTEGER, length),
    },
    {
        .name = "locate",
        .usage = "LOCATE(text, part[, start])",
        .doc = "Where one string first stands in another, counting from 1; 0 if nowhere.",
        SIGNATURES({.parameters = {STRING_PARAMETER, STRING_PARAMETER, OPTIONAL_INTEGER_PARAMETER},
                    .returns = TYPE_INTEGER,
                    .kernel = locate}),
    },
    {
        .name = "ltrim",
        .usage = "LTRIM(text)",
        .doc = "A string without its leading spaces and control characters.",
        OF_ONE_STRING(TYPE_KEYWORD, ltrim),
    },
    {
        .name = "right",
        .usage = "RIGHT(text, length)",
        .doc = "The last code points of a string.",
        SIGNATURES({.parameters = {STRING_PARAMETER, INTEGER_PARAMETER},
                    .returns = TYPE_KEYWORD,
                    .kernel = right}),
    },
    {
        .name = "rtrim",
        .usage = "RTRIM(text)",
        .doc = "A string without its trailing spaces and control characters.",
        OF_ONE_STRING(TYPE_KEYWORD, rtrim),
    },
    {
        .name = "starts_with",
        .usage = "STARTS_WITH(text, prefix)",
        .doc = "Whether a string begins with another.",
        OF_TWO_STRINGS(starts_with),
        .role = ROLE_STARTS_WITH,
    },
    {
        .name = "substring",
        .usage = "SUBSTRING(text, start[, length])",
        .doc = "A part of a string. Positions count code points from 1, or back from -1.",
        SIGNATURES({.parameters = {STRING_PARAMETER, INTEGER_PARAMETER, OPTIONAL_INTEGER_PARAMETER},
                    .returns = TYPE_KEYWORD,
                    .kernel = substring}),
    },
    {
        .name = "trim",
        .usage = "TRIM(text)",
        .doc = "A string without spaces and control characters at either end.",
        OF_ONE_STRING(TYPE_KEYWORD, trim),
    },
};

const FunctionFamily string_part_functions = FUNCTION_FAMILY("Strings", functions);
