// UTF-8 validation, counting and coding. The bulk loops are branch-free, so that they vectorize.
#include "base/utf8.h"

#include "base/cpu.h"

enum { VALIDATION_BLOCK = 256 };

VECTORIZED(uint8_t, merge_bytes, (const uint8_t *bytes, size_t length), (bytes, length)) {
    uint8_t merged = 0;
    for (size_t i = 0; i < length; i++) {
        merged |= bytes[i];
    }
    return merged;
}

bool utf8_is_ascii(Str text) {
    if (text.length < 8 || text.length > VALIDATION_BLOCK) {
        return merge_bytes((const uint8_t *)text.data, text.length) < 0x80;
    }
    uint64_t merged = load_u64(text.data + text.length - 8);
    for (size_t i = 0; i + 8 < text.length; i += 8) {
        merged |= load_u64(text.data + i);
    }
    return !(merged & UTF8_HIGH_BITS);
}

// Judges each byte of a block by the three before it, which must be readable.
VECTORIZED(bool, block_is_valid, (const uint8_t *bytes), (bytes)) {
    uint8_t wrong = 0;
    for (ptrdiff_t i = 0; i < VALIDATION_BLOCK; i++) {
        uint8_t byte = bytes[i];
        uint8_t last = bytes[i - 1];
        uint8_t must_continue = (last >= 0xC0) | (bytes[i - 2] >= 0xE0) | (bytes[i - 3] >= 0xF0);
        wrong |= must_continue ^ ((byte & 0xC0) == 0x80);
        wrong |= (byte >= 0xF5) | ((byte & 0xFE) == 0xC0);
        wrong |= ((last == 0xE0) & (byte < 0xA0)) | ((last == 0xED) & (byte > 0x9F));
        wrong |= ((last == 0xF0) & (byte < 0x90)) | ((last == 0xF4) & (byte > 0x8F));
    }
    return !wrong;
}

// Steps over whole code points until it reaches `limit` or a bad byte.
static size_t step_while_valid(Str text, size_t offset, size_t limit) {
    while (offset < limit) {
        uint32_t code;
        size_t length = (uint8_t)text.data[offset] < 0x80
                            ? 1
                            : utf8_decode(str_slice(text, offset, text.length), &code);
        if (!length) {
            break;
        }
        offset += length;
    }
    return offset;
}

size_t utf8_valid_prefix(Str text) {
    const uint8_t *bytes = (const uint8_t *)text.data;
    size_t offset = step_while_valid(text, 0, MIN(text.length, 3));
    if (offset < 3) {
        return offset;
    }
    while (offset + VALIDATION_BLOCK <= text.length &&
           (merge_bytes(bytes + offset - 3, VALIDATION_BLOCK + 3) < 0x80 ||
            block_is_valid(bytes + offset))) {
        offset += VALIDATION_BLOCK;
    }
    // The last block may have ended inside a code point.
    return step_while_valid(text, utf8_backward(text, offset, 1), text.length);
}

bool utf8_is_valid(Str text) {
    return utf8_is_ascii(text) || utf8_valid_prefix(text) == text.length;
}

static inline size_t count_continuations(uint64_t word) {
    return ((word & ~(word << 1) & UTF8_HIGH_BITS) >> 7) * 0x0101010101010101 >> 56;
}

size_t utf8_count(Str text) {
    size_t continuations = 0;
    size_t i = 0;
    for (; i + 8 < text.length; i += 8) {
        continuations += count_continuations(load_u64(text.data + i));
    }
    if (i) { // the last word, less the bytes that it shares with the one before
        uint64_t last = load_u64(text.data + text.length - 8) >> (i + 8 - text.length) * 8;
        return text.length - continuations - count_continuations(last);
    }
    for (; i < text.length; i++) {
        continuations += utf8_is_continuation(text.data[i]);
    }
    return text.length - continuations;
}

size_t utf8_forward(Str text, size_t offset, size_t count) {
    while (count > 8 && offset + 8 < text.length &&
           !(load_u64(text.data + offset + 1) & UTF8_HIGH_BITS)) {
        offset += 8;
        count -= 8;
    }
    while (count && offset < text.length) {
        offset++;
        count -= offset == text.length || !utf8_is_continuation(text.data[offset]);
    }
    return offset;
}

size_t utf8_backward(Str text, size_t offset, size_t count) {
    while (count && offset) {
        count -= !utf8_is_continuation(text.data[--offset]);
    }
    return offset;
}

size_t utf8_decode(Str text, uint32_t *code) {
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    uint8_t lead = (uint8_t)text.data[0];
    if (lead < 0x80) {
        *code = lead;
        return 1;
    }
    size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
    if (lead < 0xC2 || lead > 0xF4 || length > text.length) {
        return 0;
    }
    uint32_t value = lead & (0x7F >> length);
    for (size_t i = 1; i < length; i++) {
        if (!utf8_is_continuation(text.data[i])) {
            return 0;
        }
        value = value << 6 | (text.data[i] & 0x3F);
    }
    if (value < least[length] || value > UNICODE_MAX || unicode_is_surrogate(value)) {
        return 0;
    }
    *code = value;
    return length;
}

size_t utf8_encode(uint32_t code, char *bytes) {
    if (code < 0x80) {
        bytes[0] = (char)code;
        return 1;
    }
    if (code > UNICODE_MAX || unicode_is_surrogate(code)) {
        code = UNICODE_REPLACEMENT;
    }
    size_t length = code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t i = length - 1; i > 0; i--) {
        bytes[i] = (char)(0x80 | (code & 0x3F));
        code >>= 6;
    }
    bytes[0] = (char)(0xFF00 >> length | code);
    return length;
}
