// Functions that encode, decode or hash a string. Decoded bytes that are not UTF-8 become U+FFFD.
#include "base/base64.h"
#include "base/byte_set.h"
#include "base/utf8.h"
#include "functions/strings/digest.h"
#include "functions/strings/json_extract.h"
#include "functions/strings/parameters.h"
#include "functions/strings/writer.h"

static Status finish_decoded(TextWriter *writer, Str *result) {
    *result = text_finish(writer);
    if (utf8_is_valid(*result)) {
        return STATUS_OK;
    }
    for (size_t offset = 0; offset < result->length;) {
        TRY(text_reserve(writer, UTF8_MAX_BYTES));
        writer->next += utf8_encode(utf8_next(*result, &offset), writer->next);
    }
    *result = text_finish(writer);
    return STATUS_OK;
}

static Status to_base64(Call *call) {
    const Str *texts = CALL_ARG(call, 0, Str);
    Str *results = call->values;
    TextWriter writer = text_writer(call);
    FOR_EACH_ROW (call, row) {
        TRY(text_reserve(&writer, base64_encoded_length(texts[row].length)));
        writer.next += base64_encode(texts[row], writer.next);
        results[row] = text_finish(&writer);
    }
    return STATUS_OK;
}

static Status from_base64(Call *call) {
    const Str *texts = CALL_ARG(call, 0, Str);
    Str *results = call->values;
    TextWriter writer = text_writer(call);
    FOR_EACH_ROW (call, row) {
        size_t length;
        TRY(text_reserve(&writer, texts[row].length));
        if (base64_decode(texts[row], writer.next, &length)) {
            writer.next += length;
            TRY(finish_decoded(&writer, &results[row]));
        } else {
            call_fail(call, row, "not valid base64");
        }
    }
    return STATUS_OK;
}

// What a byte becomes in a URL.
typedef struct {
    char text[3];
    uint8_t length;
} Escape;

static Escape escape_of(uint8_t byte, bool space_as_plus) {
    static const char digits[] = "0123456789ABCDEF";
    if ((uint8_t)((byte | 0x20) - 'a') < 26 || (uint8_t)(byte - '0') < 10 ||
        (byte && strchr("-._~", byte))) {
        return (Escape){{(char)byte}, 1};
    }
    return byte == ' ' && space_as_plus ? (Escape){{'+'}, 1}
                                        : (Escape){{'%', digits[byte >> 4], digits[byte & 15]}, 3};
}

static Status encode_urls(Call *call, bool space_as_plus) {
    Escape escapes[256];
    for (size_t byte = 0; byte < COUNT_OF(escapes); byte++) {
        escapes[byte] = escape_of((uint8_t)byte, space_as_plus);
    }
    Str *results = call->values;
    TextWriter writer = text_writer(call);
    FOR_EACH_ROW (call, row) {
        Str text = CALL_ARG(call, 0, Str)[row];
        TRY(text_reserve(&writer, 3 * text.length));
        char *out = writer.next;
        for (size_t i = 0; i < text.length; i++) {
            const Escape *escape = &escapes[(uint8_t)text.data[i]];
            memcpy(out, escape, sizeof *escape);
            out += escape->length;
        }
        writer.next = out;
        results[row] = text_finish(&writer);
    }
    return STATUS_OK;
}

static Status url_encode(Call *call) {
    return encode_urls(call, true);
}

static Status url_encode_component(Call *call) {
    return encode_urls(call, false);
}

// Returns the end of what it wrote, or NULL on a bad escape.
static char *decode_url(Str text, const ByteSet *signs, char *out) {
    size_t copied = 0;
    for (size_t block = 0; block < text.length; block += BYTE_SET_BLOCK) {
        for (uint64_t found = byte_set_mask(signs, text, block); found; found &= found - 1) {
            size_t at = block + (size_t)__builtin_ctzll(found);
            bool is_plus = text.data[at] == '+';
            int32_t byte = is_plus                ? ' '
                           : at + 2 < text.length ? hex_value(str_slice(text, at + 1, at + 3))
                                                  : -1;
            if (byte < 0) {
                return NULL;
            }
            padded_copy(out, text.data + copied, at - copied);
            out += at - copied;
            *out++ = (char)byte;
            copied = at + (is_plus ? 1 : 3);
        }
    }
    padded_copy(out, text.data + copied, text.length - copied);
    return out + text.length - copied;
}

static Status url_decode(Call *call) {
    const Str *texts = CALL_ARG(call, 0, Str);
    Str *results = call->values;
    ByteSet signs = {0};
    byte_set_add(&signs, '%');
    byte_set_add(&signs, '+');
    TextWriter writer = text_writer(call);
    FOR_EACH_ROW (call, row) {
        results[row] = texts[row];
        if (texts[row].length <= BYTE_SET_BLOCK && !byte_set_mask(&signs, texts[row], 0)) {
            continue;
        }
        TRY(text_reserve(&writer, texts[row].length));
        char *end = decode_url(texts[row], &signs, writer.next);
        if (end) {
            writer.next = end;
            TRY(finish_decoded(&writer, &results[row]));
        } else {
            call_fail(call, row, "a % in a URL must be followed by two hexadecimal digits");
        }
    }
    return STATUS_OK;
}

static const Function functions[] = {
    {
        .name = "from_base64",
        .usage = "FROM_BASE64(text)",
        .doc = "The string that base64 text stands for.",
        OF_ONE_STRING(TYPE_KEYWORD, from_base64),
    },
    {
        .name = "hash",
        .usage = "HASH(algorithm, text)",
        .doc = "A digest in hexadecimal, by an algorithm such as md5, sha-512 or sha3-256.",
        SIGNATURES({.parameters = {STRING_PARAMETER, STRING_PARAMETER},
                    .returns = TYPE_KEYWORD,
                    .kernel = digest}),
        .bind = digest_bind,
    },
    {
        .name = "json_extract",
        .usage = "JSON_EXTRACT(json, path)",
        .doc = "The value at a path such as a.b[0]['c.d'], as text.",
        SIGNATURES({.parameters = {STRING_PARAMETER, STRING_PARAMETER},
                    .returns = TYPE_KEYWORD,
                    .kernel = json_extract}),
    },
    {
        .name = "md5",
        .usage = "MD5(text)",
        .doc = "The MD5 digest, in hexadecimal.",
        OF_ONE_STRING(TYPE_KEYWORD, digest),
        .bind = digest_bind,
    },
    {
        .name = "sha1",
        .usage = "SHA1(text)",
        .doc = "The SHA-1 digest, in hexadecimal.",
        OF_ONE_STRING(TYPE_KEYWORD, digest),
        .bind = digest_bind,
    },
    {
        .name = "sha256",
        .usage = "SHA256(text)",
        .doc = "The SHA-256 digest, in hexadecimal.",
        OF_ONE_STRING(TYPE_KEYWORD, digest),
        .bind = digest_bind,
    },
    {
        .name = "to_base64",
        .usage = "TO_BASE64(text)",
        .doc = "A string in base64.",
        OF_ONE_STRING(TYPE_KEYWORD, to_base64),
    },
    {
        .name = "url_decode",
        .usage = "URL_DECODE(text)",
        .doc = "Each value with its percent escapes and plus signs decoded.",
        OF_ONE_STRING(TYPE_KEYWORD, url_decode),
        .input = TAKES_EACH_VALUE,
    },
    {
        .name = "url_encode",
        .usage = "URL_ENCODE(text)",
        .doc = "Each value percent-encoded, with + for a space.",
        OF_ONE_STRING(TYPE_KEYWORD, url_encode),
        .input = TAKES_EACH_VALUE,
    },
    {
        .name = "url_encode_component",
        .usage = "URL_ENCODE_COMPONENT(text)",
        .doc = "Each value percent-encoded, with %20 for a space.",
        OF_ONE_STRING(TYPE_KEYWORD, url_encode_component),
        .input = TAKES_EACH_VALUE,
    },
};

const FunctionFamily encoding_functions = FUNCTION_FAMILY("Encodings and hashes", functions);
