// Follows a path through JSON text without building anything. Reading stops at the value that is
// wanted; what comes before it is checked.
#include "functions/strings/json_extract.h"

#include <ctype.h>

#include "base/base64.h"
#include "base/byte_set.h"
#include "base/json_text.h"
#include "base/number.h"
#include "base/table.h"
#include "functions/strings/writer.h"

enum { MAX_DEPTH = 1000 };

static const char BAD_JSON[] = "invalid JSON input";
static const char BAD_PATH[] = "invalid JSON path";
static const char NO_SUCH_PATH[] = "the path does not exist";

typedef struct {
    const char *at;
    const char *end;
    bool saw_escape;
    bool saw_space;
} Reader;

// NUL at the end.
static inline char peek(const Reader *reader) {
    return reader->at < reader->end ? *reader->at : '\0';
}

// A branch lets the core run ahead, where adding the outcome to `at` would make it wait.
static inline bool take(Reader *reader, char wanted) {
    if (UNLIKELY(peek(reader) != wanted)) {
        return false;
    }
    reader->at++;
    return true;
}

static inline bool is_space(char byte) {
    return (uint8_t)byte <= ' ' && (byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r');
}

static inline void skip_spaces(Reader *reader) {
    for (; is_space(peek(reader)); reader->at++) {
        reader->saw_space = true;
    }
}

static inline bool take_token(Reader *reader, char wanted) {
    skip_spaces(reader);
    return take(reader, wanted);
}

static inline Str take_digits(Reader *reader) {
    const char *start = reader->at;
    while ((uint8_t)(peek(reader) - '0') < 10) {
        reader->at++;
    }
    return (Str){start, (size_t)(reader->at - start)};
}

static inline bool is_natural(Str digits) {
    return digits.length == 1 || (digits.length > 1 && digits.data[0] != '0');
}

// ---- Paths

// A key, or where its data is NULL, an index.
typedef struct {
    Str key;
    int64_t index;
} Step;

typedef LIST(Step) Path;

// A backslash stands for the character after it. Unescaped text goes to `*spare`.
static bool read_bracket(Reader *reader, char **spare, Step *step) {
    skip_spaces(reader);
    char quote = peek(reader);
    if (take(reader, '\'') || take(reader, '"')) {
        step->key.data = *spare;
        for (; !take(reader, quote); step->key.length++) {
            take(reader, '\\');
            if (reader->at == reader->end) {
                return false;
            }
            *(*spare)++ = *reader->at++;
        }
    } else {
        Str digits = take_digits(reader);
        if (!is_natural(digits) || !parse_int64(digits, &step->index)) {
            return false;
        }
    }
    return take_token(reader, ']');
}

static Status parse_path(Str text, Arena *arena, Path *path, bool *valid) {
    Reader reader = {.at = text.data, .end = text.data + text.length};
    char *spare;
    TRY_ALLOC(spare = arena_bytes(arena, text.length));
    bool rooted =
        str_is(text, "$") || str_starts_with(text, STR("$.")) || str_starts_with(text, STR("$["));
    reader.at += rooted;
    path->count = 0;
    for (*valid = true; *valid && reader.at < reader.end;) {
        Step step = {0};
        if (take(&reader, '[')) {
            *valid = read_bracket(&reader, &spare, &step);
        } else {
            *valid = reader.at == text.data || take(&reader, '.');
            for (step.key.data = reader.at;
                 reader.at < reader.end && *reader.at != '.' && *reader.at != '['; reader.at++) {
                step.key.length++;
            }
            *valid &= step.key.length > 0;
        }
        TRY(LIST_PUSH(arena, path, step));
    }
    return STATUS_OK;
}

// ---- Skipping

// Rows 0 and 1 of ASCII are the control characters.
#define STRING_ENDERS(column) \
    (3 | ((column) == ('"' & 15)) << ('"' >> 4) | ((column) == ('\\' & 15)) << ('\\' >> 4))

// Moves to the next quote, backslash or control character.
static inline void skip_plain_text(Reader *reader) {
    static const ByteSet enders = {{TABLE_OF_16(STRING_ENDERS, 0)}};
    Str rest = {reader->at, (size_t)(reader->end - reader->at)};
    for (size_t block = 0; block < rest.length; block += BYTE_SET_BLOCK) {
        uint64_t found = byte_set_mask(&enders, rest, block);
        if (found) {
            reader->at += block + (size_t)__builtin_ctzll(found);
            return;
        }
    }
    reader->at = reader->end;
}

// Gives what stands between the quotes, still escaped.
static ALWAYS_INLINE bool read_string(Reader *reader, Str *body) {
    if (!take_token(reader, '"')) {
        return false;
    }
    body->data = reader->at;
    reader->saw_escape = false;
    for (skip_plain_text(reader); take(reader, '\\'); skip_plain_text(reader)) {
        reader->saw_escape = true;
        char letter = peek(reader);
        bool is_unit = letter == 'u' && reader->end - reader->at > 4 &&
                       hex_value((Str){reader->at + 1, 4}) >= 0;
        if (!is_unit && !(letter && strchr("\"\\/bfnrt", letter))) {
            return false;
        }
        reader->at++;
    }
    body->length = (size_t)(reader->at - body->data);
    return take(reader, '"');
}

static bool skip_number(Reader *reader) {
    take(reader, '-');
    if (!is_natural(take_digits(reader)) || (take(reader, '.') && !take_digits(reader).length)) {
        return false;
    }
    if (take(reader, 'e') || take(reader, 'E')) {
        (void)(take(reader, '+') || take(reader, '-'));
        return take_digits(reader).length > 0;
    }
    return true;
}

static bool skip_word(Reader *reader, Str word) {
    bool found = str_starts_with((Str){reader->at, (size_t)(reader->end - reader->at)}, word);
    reader->at += found ? word.length : 0;
    return found;
}

static bool skip_value(Reader *reader, unsigned depth);

static bool skip_members(Reader *reader, char closing, unsigned depth) {
    if (take_token(reader, closing)) {
        return true;
    }
    do {
        Str key;
        if ((closing == '}' && !(read_string(reader, &key) && take_token(reader, ':'))) ||
            !skip_value(reader, depth)) {
            return false;
        }
    } while (take_token(reader, ','));
    return take(reader, closing);
}

static bool skip_value(Reader *reader, unsigned depth) {
    skip_spaces(reader);
    Str body;
    char first = peek(reader);
    if (first == '"') {
        return read_string(reader, &body);
    }
    if (take(reader, '{') || take(reader, '[')) {
        return depth < MAX_DEPTH && skip_members(reader, first == '{' ? '}' : ']', depth + 1);
    }
    bool valid = first == 't'   ? skip_word(reader, STR("true"))
                 : first == 'f' ? skip_word(reader, STR("false"))
                 : first == 'n' ? skip_word(reader, STR("null"))
                                : skip_number(reader);
    return valid && !isalnum((uint8_t)peek(reader));
}

// ---- Extracting

// Resolves the escapes of the string just read, in the writer's room.
static Status unescape(const Reader *reader, TextWriter *writer, Str *body) {
    if (reader->saw_escape) {
        TRY(text_reserve(writer, body->length));
        json_unescape(*body, writer->next, &body->length);
        body->data = writer->next;
    }
    return STATUS_OK;
}

// Moves to the member that the step names. Sets `*problem` if it cannot.
static Status follow(Reader *reader, Step step, TextWriter *writer, const char **problem) {
    bool in_object = step.key.data != NULL;
    char closing = in_object ? '}' : ']';
    if (!take_token(reader, in_object ? '{' : '[')) {
        *problem = skip_value(reader, 0) ? NO_SUCH_PATH : BAD_JSON;
        return STATUS_OK;
    }
    bool valid = true;
    skip_spaces(reader);
    for (int64_t index = 0; valid && (index ? take_token(reader, ',') : peek(reader) != closing);
         index++) {
        Str key = STR_EMPTY;
        valid = !in_object || (read_string(reader, &key) && take_token(reader, ':'));
        if (valid && in_object) {
            TRY(unescape(reader, writer, &key));
        }
        if (valid && (in_object ? key.length == step.key.length &&
                                      padded_equal(key.data, step.key.data, key.length)
                                : index == step.index)) {
            return STATUS_OK;
        }
        valid = valid && skip_value(reader, 0);
    }
    *problem = !valid || !take(reader, closing) ? BAD_JSON
               : in_object                      ? NO_SUCH_PATH
                                                : "array index out of bounds";
    return STATUS_OK;
}

static Status write_without_spaces(Str json, TextWriter *writer, Str *result) {
    TRY(text_reserve(writer, json.length));
    bool in_string = false;
    for (size_t i = 0; i < json.length; i++) {
        char byte = json.data[i];
        *writer->next = byte;
        writer->next += in_string || !is_space(byte);
        in_string ^= byte == '"';
        if (byte == '\\') {
            *writer->next++ = json.data[++i];
        }
    }
    *result = text_finish(writer);
    return STATUS_OK;
}

static Status extract_row(Call *call, uint32_t row, Path path, TextWriter *writer) {
    Str json = CALL_ARG(call, 0, Str)[row];
    Reader reader = {.at = json.data, .end = json.data + json.length};
    const char *problem = NULL;
    for (size_t i = 0; i < path.count && !problem; i++) {
        TRY(follow(&reader, path.items[i], writer, &problem));
    }
    skip_spaces(&reader);
    reader.saw_space = false;
    const char *start = reader.at;
    if (problem || !skip_value(&reader, 0)) {
        call_fail(call, row, problem ? problem : BAD_JSON);
        return STATUS_OK;
    }
    Str *result = (Str *)call->values + row;
    *result = (Str){start, (size_t)(reader.at - start)};
    call->nulls[row] = *start == 'n';
    if (*start != '"') {
        return reader.saw_space ? write_without_spaces(*result, writer, result) : STATUS_OK;
    }
    *result = str_slice(*result, 1, result->length - 1);
    if (reader.saw_escape) {
        TRY(unescape(&reader, writer, result));
        writer->next += result->length;
        *result = text_finish(writer);
    }
    return STATUS_OK;
}

Status json_extract(Call *call) {
    TextWriter writer = text_writer(call);
    Path path = {0};
    bool known = false;
    bool valid = false;
    FOR_EACH_ROW (call, row) {
        if (!known) {
            TRY(parse_path(CALL_ARG(call, 1, Str)[row], call->arena, &path, &valid));
            known = call_arg_is_constant(call, 1);
        }
        if (valid) {
            TRY(extract_row(call, row, path, &writer));
        } else {
            call_fail(call, row, BAD_PATH);
        }
    }
    return STATUS_OK;
}
