// Functions that make new strings from others.
#include <utf8proc.h>

#include "base/byte_set.h"
#include "base/utf8.h"
#include "data/builder.h"
#include "functions/strings/casing.h"
#include "functions/strings/parameters.h"
#include "functions/strings/scan.h"
#include "functions/strings/writer.h"

enum { MAX_REPEATED_BYTES = 1 << 20 };

static Status concat(Call *call) {
    Str *results = call->values;
    TextWriter writer = text_writer(call);
    FOR_EACH_ROW (call, row) {
        for (size_t i = 0; i < call->arg_count; i++) {
            TRY(text_append(&writer, CALL_ARG(call, i, Str)[row]));
        }
        results[row] = text_finish(&writer);
    }
    return STATUS_OK;
}

static bool check_repeats(Call *call, uint32_t row, size_t length, int32_t count) {
    if (count < 0) {
        call_fail(call, row, "the number of repeats cannot be negative");
    } else if (array_bytes((size_t)count, length) > MAX_REPEATED_BYTES) {
        call_fail(call, row, "a repeated string cannot be longer than 1048576 bytes");
    }
    return !call->nulls[row];
}

static Status repeat(Call *call) {
    const Str *texts = CALL_ARG(call, 0, Str);
    const int32_t *counts = CALL_ARG(call, 1, int32_t);
    Str *results = call->values;
    TextWriter writer = text_writer(call);
    FOR_EACH_ROW (call, row) {
        if (check_repeats(call, row, texts[row].length, counts[row]) && texts[row].length) {
            TRY(text_reserve(&writer, texts[row].length * (size_t)counts[row]));
            for (int32_t i = 0; i < counts[row]; i++) {
                TRY(text_append(&writer, texts[row]));
            }
        }
        results[row] = text_finish(&writer);
    }
    return STATUS_OK;
}

// Every result is a view of one run of spaces.
static Status space(Call *call) {
    const int32_t *counts = CALL_ARG(call, 0, int32_t);
    size_t longest = 0;
    FOR_EACH_ROW (call, row) {
        if (check_repeats(call, row, 1, counts[row])) {
            longest = MAX(longest, (size_t)counts[row]);
        }
    }
    char *spaces;
    TRY_ALLOC(spaces = arena_alloc(call->arena, longest));
    memset(spaces, ' ', longest);
    Str *results = call->values;
    FOR_EACH_ROW (call, row) {
        results[row] = (Str){spaces, (size_t)counts[row]};
    }
    return STATUS_OK;
}

static void reverse_bytes(Str text, char *out) {
    size_t left = text.length;
    for (; left >= 8; left -= 8, out += 8) {
        uint64_t word = __builtin_bswap64(load_u64(text.data + left - 8));
        memcpy(out, &word, 8);
    }
    uint64_t rest = __builtin_bswap64(load_u64(text.data)) >> 8 >> (56 - 8 * left);
    memcpy(out, &rest, 8);
}

static void reverse_graphemes(Str text, char *out) {
    size_t start = 0;
    size_t next = 0;
    int32_t previous = (int32_t)utf8_next(text, &next);
    int32_t state = 0;
    while (next < text.length) {
        size_t end = next;
        int32_t code = (int32_t)utf8_next(text, &next);
        if (utf8proc_grapheme_break_stateful(previous, code, &state)) {
            memcpy(out + text.length - end, text.data + start, end - start);
            start = end;
        }
        previous = code;
    }
    memcpy(out, text.data + start, text.length - start);
}

static Status reverse(Call *call) {
    const Str *texts = CALL_ARG(call, 0, Str);
    Str *results = call->values;
    const uint8_t *wide;
    TRY_ALLOC(wide = strings_non_ascii(call->args[0], call->arena));
    TextWriter writer = text_writer(call);
    FOR_EACH_ROW (call, row) {
        TRY(text_reserve(&writer, texts[row].length));
        (wide[row] ? reverse_graphemes : reverse_bytes)(texts[row], writer.next);
        writer.next += texts[row].length;
        results[row] = text_finish(&writer);
    }
    return STATUS_OK;
}

static inline Status add_pieces_between(VectorBuilder *builder, Str text,
                                        const ByteSet *delimiter) {
    size_t start = 0;
    for (size_t block = 0; block < text.length; block += BYTE_SET_BLOCK) {
        if (builder->value_capacity - builder->value_count < BYTE_SET_BLOCK) {
            TRY(builder_reserve(builder, BYTE_SET_BLOCK));
        }
        Str *pieces = builder->values;
        uint32_t count = builder->value_count;
        for (uint64_t ends = byte_set_mask(delimiter, text, block); ends; ends &= ends - 1) {
            size_t end = block + (size_t)__builtin_ctzll(ends);
            pieces[count++] = str_slice(text, start, end);
            start = end + 1;
        }
        builder->value_count = count;
    }
    return builder_add(builder, (Value){.str = str_slice(text, start, text.length)});
}

static Status add_pieces(VectorBuilder *builder, Str text, Str delimiter) {
    Needle needle = needle_unprepared(delimiter);
    size_t start = 0;
    for (size_t end; (end = needle_find(&needle, text, start)) != SEARCH_NONE;) {
        TRY(builder_add(builder, (Value){.str = str_slice(text, start, end)}));
        start = end + delimiter.length;
    }
    return builder_add(builder, (Value){.str = str_slice(text, start, text.length)});
}

static Status split(Call *call) {
    const Str *texts = CALL_ARG(call, 0, Str);
    const Str *delimiters = CALL_ARG(call, 1, Str);
    VectorBuilder builder;
    TRY(builder_start(&builder, call->type, call->rows, call->arena));
    ByteSet character = {0};
    bool is_character =
        call_arg_is_constant(call, 1) && delimiters->length == 1 && utf8_is_ascii(*delimiters);
    if (is_character) {
        byte_set_add(&character, *delimiters->data);
    }
    for (uint32_t row = 0; row < call->rows; row++) {
        if (delimiters[row].length == 0) {
            call_fail(call, row, "the delimiter cannot be empty");
        } else if (!call->nulls[row]) {
            TRY(is_character ? add_pieces_between(&builder, texts[row], &character)
                             : add_pieces(&builder, texts[row], delimiters[row]));
        }
        builder_end_row(&builder);
    }
    TRY_ALLOC(call->result = builder_finish(&builder));
    return STATUS_OK;
}

static const Function functions[] = {
    {
        .name = "concat",
        .usage = "CONCAT(text, text, ...)",
        .doc = "Strings joined end to end.",
        SIGNATURES({.parameters = {STRING_PARAMETER, STRING_PARAMETER},
                    .variadic = true,
                    .returns = TYPE_KEYWORD,
                    .kernel = concat}),
    },
    {
        .name = "repeat",
        .usage = "REPEAT(text, count)",
        .doc = "A string repeated, up to 1 MB.",
        SIGNATURES({.parameters = {STRING_PARAMETER, INTEGER_PARAMETER},
                    .returns = TYPE_KEYWORD,
                    .kernel = repeat}),
    },
    {
        .name = "reverse",
        .usage = "REVERSE(text)",
        .doc = "A string backwards; accents and joined emoji stay whole.",
        OF_ONE_STRING(TYPE_KEYWORD, reverse),
    },
    {
        .name = "space",
        .usage = "SPACE(count)",
        .doc = "A string of spaces, up to 1 MB.",
        SIGNATURES({.parameters = {INTEGER_PARAMETER}, .returns = TYPE_KEYWORD, .kernel = space}),
    },
    {
        .name = "split",
        .usage = "SPLIT(text, delimiter)",
        .doc = "The pieces of a string between delimiters, as a multivalue.",
        SIGNATURES({.parameters = {STRING_PARAMETER, STRING_PARAMETER},
                    .returns = TYPE_KEYWORD,
                    .kernel = split}),
        .yields = YIELDS_MANY,
    },
    {
        .name = "to_lower",
        .usage = "TO_LOWER(text)",
        .doc = "Each value in lower case.",
        OF_ONE_STRING(TYPE_KEYWORD, to_lower),
        .input = TAKES_EACH_VALUE,
    },
    {
        .name = "to_upper",
        .usage = "TO_UPPER(text)",
        .doc = "Each value in upper case.",
        OF_ONE_STRING(TYPE_KEYWORD, to_upper),
        .input = TAKES_EACH_VALUE,
    },
};

const FunctionFamily string_building_functions = FUNCTION_FAMILY("Strings", functions);
