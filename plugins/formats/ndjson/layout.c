// Tells the layout from the first lines, and finds records that are not lines by their braces.
#include "formats/ndjson/layout.h"

#include "common/text/byte_mask.h"

enum { LONGEST_RECORD = 256 << 20 };

// The bytes that a backslash escapes. `*carry` says whether the first of the next chunk is one.
static inline uint64_t escaped_bytes(uint64_t backslashes, uint64_t *carry) {
    uint64_t escaped = *carry;
    *carry = 0;
    for (backslashes &= ~escaped; backslashes; backslashes &= ~escaped) {
        uint64_t lowest = backslashes & (0 - backslashes);
        backslashes ^= lowest;
        escaped |= lowest << 1;
        *carry = lowest >> 63;
    }
    return escaped;
}

// The first `{` outside any object, at or after `least`.
static ALWAYS_INLINE size_t find_object(Str text, size_t least, bool avx2) {
    uint64_t escape_carry = 0;
    uint64_t in_string = 0;
    int64_t depth = 0;
    for (size_t at = 0; at < text.length; at += CHUNK_BYTES) {
        const char *chunk = text.data + at;
        uint64_t escaped = escaped_bytes(chunk_mask(chunk, '\\', avx2), &escape_carry);
        in_string = prefix_parity(chunk_mask(chunk, '"', avx2) & ~escaped, avx2) ^
                    spread_last_bit(in_string);
        uint64_t outside = ~in_string & low_bits(text.length - at);
        uint64_t opens = chunk_mask(chunk, '{', avx2) & outside;
        uint64_t closes = chunk_mask(chunk, '}', avx2) & outside;
        uint64_t candidates = opens & ~low_bits(least > at ? least - at : 0);
        for (; candidates; candidates &= candidates - 1) {
            uint64_t before = low_bits(first_bit(candidates));
            if (depth + count_bits(opens & before) <= count_bits(closes & before)) {
                return at + first_bit(candidates);
            }
        }
        depth += (int64_t)count_bits(opens) - count_bits(closes);
    }
    return NO_BOUNDARY;
}

SCANNER_AVX2 static size_t find_object_avx2(Str text, size_t least) {
    return find_object(text, least, true);
}

static size_t find_record(UNUSED const Splitter *splitter, Str text, size_t least) {
    return cpu_has_avx2() ? find_object_avx2(text, least) : find_object(text, least, false);
}

// One damaged line at the top must not hide that the others are records.
static Layout layout_of_objects(Str text, bool *needs_more) {
    const char *newline = memchr(text.data, '\n', text.length);
    if (!newline) {
        *needs_more = find_record(NULL, text, 1) == NO_BOUNDARY;
        return *needs_more ? LAYOUT_LINES : LAYOUT_SEQUENCE;
    }
    Str first_line = str_trim((Str){text.data, (size_t)(newline - text.data)});
    *needs_more = newline + 1 == text.data + text.length;
    bool are_lines = text.data[0] != '{' || str_ends_with(first_line, STR("}")) || *needs_more ||
                     (newline[1] == '{' && !str_ends_with(first_line, STR("[")));
    return are_lines ? LAYOUT_LINES : LAYOUT_SEQUENCE;
}

Status json_read_head(TextFormat *format, Head *head, UNUSED Error *error) {
    JsonFormat *self = (JsonFormat *)format;
    Str text = str_trim(head->text);
    bool needs_more = text.length == 0;
    self->layout = LAYOUT_LINES;
    if (text.length && text.data[0] == '[') {
        self->layout = LAYOUT_ARRAY;
    } else if (text.length) {
        text.length = head->text.length - (size_t)(text.data - head->text.data);
        self->layout = layout_of_objects(text, &needs_more);
    }
    head->needs_more = needs_more && !head->is_whole;
    self->splitter = line_splitter('\n', LONGEST_RECORD);
    if (self->layout != LAYOUT_LINES) {
        self->splitter.find = find_record;
        self->splitter.guess = NULL;
        self->splitter.guess_is_certain = false;
    }
    format->splitter = &self->splitter;
    return STATUS_OK;
}
