// Escaping and unescaping of JSON strings.
#include "base/json_text.h"

#include "base/base64.h"
#include "base/utf8.h"

// The characters that have an escape of one letter, and those letters.
static const char ESCAPED[] = "\"\\/\b\f\n\r\t";
static const char LETTERS[] = "\"\\/bfnrt";

enum { LONGEST_ESCAPE = 6 };

static inline bool is_plain(uint8_t byte) {
    return byte >= ' ' && byte < 0x80 && byte != '"' && byte != '\\';
}

static inline bool word_is_plain(uint64_t word) {
    const uint64_t ones = 0x0101010101010101;
    uint64_t borrows =
        (word - ones * ' ') | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones);
    return !((borrows | word) & UTF8_HIGH_BITS);
}

// Copies the beginning of the text that needs no second look, and returns its length.
static inline size_t copy_plain(Str text, char *out) {
    size_t i = 0;
    for (; i + 8 <= text.length && word_is_plain(load_u64(text.data + i)); i += 8) {
        memcpy(out + i, text.data + i, 8);
    }
    if (i && i + 8 > text.length && word_is_plain(load_u64(text.data + text.length - 8))) {
        memcpy(out + text.length - 8, text.data + text.length - 8, 8);
        return text.length;
    }
    for (; i < text.length && is_plain((uint8_t)text.data[i]); i++) {
        out[i] = text.data[i];
    }
    return i;
}

static size_t write_escape(char byte, char *out) {
    const char *known = memchr(ESCAPED, byte, sizeof ESCAPED - 1);
    out[0] = '\\';
    if (known) {
        out[1] = LETTERS[known - ESCAPED];
        return 2;
    }
    out[1] = 'u';
    hex_encode((Str){(char[]){0, byte}, 2}, out + 2);
    return LONGEST_ESCAPE;
}

Status json_append_string(Buffer *buffer, Str text) {
    TRY(buffer_reserve(buffer, text.length + LONGEST_ESCAPE + 2));
    buffer->data[buffer->length++] = '"';
    for (size_t offset = 0;;) {
        size_t plain =
            copy_plain(str_slice(text, offset, text.length), buffer->data + buffer->length);
        buffer->length += plain;
        offset += plain;
        if (offset == text.length) {
            break;
        }
        char *out = buffer->data + buffer->length;
        uint32_t code = utf8_next(text, &offset);
        buffer->length += code < 0x80 ? write_escape((char)code, out) : utf8_encode(code, out);
        TRY(buffer_reserve(buffer, text.length - offset + LONGEST_ESCAPE + 1));
    }
    buffer->data[buffer->length++] = '"';
    return STATUS_OK;
}

// The number in a \uXXXX at `offset`, or a negative one.
static int32_t read_unit(Str text, size_t offset) {
    if (offset + LONGEST_ESCAPE > text.length || memcmp(text.data + offset, "\\u", 2) != 0) {
        return -1;
    }
    return hex_value(str_slice(text, offset + 2, offset + LONGEST_ESCAPE));
}

// Reads the escape at `*offset` and moves past it. Negative if it is bad.
static int32_t read_escape(Str text, size_t *offset) {
    if (*offset + 1 == text.length) {
        return -1;
    }
    const char *known = memchr(LETTERS, text.data[*offset + 1], sizeof LETTERS - 1);
    if (known) {
        *offset += 2;
        return ESCAPED[known - LETTERS];
    }
    int32_t code = read_unit(text, *offset);
    *offset += LONGEST_ESCAPE;
    if (code >= 0xD800 && code < 0xDC00) {
        int32_t low = read_unit(text, *offset);
        if (low >= 0xDC00 && low < 0xE000) {
            *offset += LONGEST_ESCAPE;
            return (int32_t)unicode_from_surrogates((uint32_t)code, (uint32_t)low);
        }
    }
    return code;
}

bool json_unescape(Str escaped, char *text, size_t *length) {
    char *out = text;
    for (size_t offset = 0; offset < escaped.length;) {
        const char *start = escaped.data + offset;
        const char *slash = memchr(start, '\\', escaped.length - offset);
        size_t plain = slash ? (size_t)(slash - start) : escaped.length - offset;
        memmove(out, start, plain);
        out += plain;
        offset += plain;
        if (slash) {
            int32_t code = read_escape(escaped, &offset);
            if (code < 0) {
                return false;
            }
            out += utf8_encode((uint32_t)code, out);
        }
    }
    *length = (size_t)(out - text);
    return true;
}
