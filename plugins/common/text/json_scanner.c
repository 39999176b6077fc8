// The JSON scanner. Each scan_ function takes the start of something and returns its end, or NULL.
// All stop at a control character, so the NUL after the text is the only bound that they need.
#include "common/text/json_scanner.h"

#include "common/text/byte_mask.h"

static NO_INLINE const char *malformed(JsonScanner *scanner, const char *at, const char *reason) {
    scanner->status = STATUS_OK;
    scanner->fault = at;
    scanner->reason = *at == '\n' || at == scanner->text.data + scanner->text.length
                          ? "the record is cut short"
                          : reason;
    return NULL;
}

static const char *failed(JsonScanner *scanner, Status status) {
    scanner->status = status;
    return NULL;
}

static inline const char *skip_space(const JsonScanner *scanner, const char *at) {
    while (*at == ' ' || *at == '\t' || *at == '\r' || (*at == '\n' && !scanner->single_line)) {
        at++;
    }
    return at;
}

// Returns `end`.
static ALWAYS_INLINE const char *emit(JsonScanner *scanner, JsonColumn *column, JsonKind kind,
                                      const char *start, const char *end) {
    if (!column) {
        return end;
    }
    if (UNLIKELY(column->end == column->limit) &&
        json_column_grow(column, scanner->keys.arena.budget)) {
        return failed(scanner, STATUS_NO_MEMORY);
    }
    *column->end++ = (JsonToken){.start = (uint32_t)(start - scanner->text.data),
                                 .length = (uint32_t)(end - start),
                                 .row = (uint16_t)scanner->row,
                                 .kind = kind};
    return end;
}

// ---- Strings, numbers and words

static inline bool is_hex(char byte) {
    return is_digit(byte) || (uint8_t)((byte | 0x20) - 'a') < 6;
}

// 0 for a bad escape.
static inline size_t escape_length(const char *at) {
    static const bool is_short[256] = {['"'] = true, ['\\'] = true, ['/'] = true, ['b'] = true,
                                       ['f'] = true, ['n'] = true,  ['r'] = true, ['t'] = true};
    if (is_short[(uint8_t)at[1]]) {
        return 2;
    }
    return at[1] == 'u' && is_hex(at[2]) && is_hex(at[3]) && is_hex(at[4]) && is_hex(at[5]) ? 6 : 0;
}

// From past the opening quote to the closing one.
static ALWAYS_INLINE const char *scan_string(JsonScanner *scanner, const char *at, JsonKind *kind,
                                             bool avx2) {
    for (*kind = JSON_STRING;;) {
        uint32_t quotes = half_mask(at, '"', 1, avx2);
        uint32_t others = half_mask(at, '\\', 1, avx2) | half_mask(at, 0, ' ', avx2);
        if (LIKELY(quotes & (others - 1) & ~others)) {
            return at + __builtin_ctz(quotes);
        }
        if (!others) {
            at += HALF_CHUNK_BYTES;
            continue;
        }
        at += __builtin_ctz(others);
        if (*at != '\\') {
            return malformed(scanner, at, "a control character in a string must be escaped");
        }
        size_t length = escape_length(at);
        if (!length) {
            return malformed(scanner, at, "this is not an escape that JSON has");
        }
        at += length;
        *kind = JSON_ESCAPED_STRING;
    }
}

static ALWAYS_INLINE const char *skip_digits(const char *at, bool avx2) {
    for (;; at += HALF_CHUNK_BYTES) {
        uint32_t others = ~half_mask(at, '0', 10, avx2);
        if (LIKELY(others)) {
            return at + __builtin_ctz(others);
        }
    }
}

// Python writes NaN and Infinity bare.
static NO_INLINE const char *scan_special_number(JsonScanner *scanner, const char *at) {
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (memcmp(at, words[i], strlen(words[i])) == 0) {
            return at + strlen(words[i]);
        }
    }
    return malformed(scanner, at, "expected a value");
}

static ALWAYS_INLINE const char *scan_number(JsonScanner *scanner, const char *start, bool avx2) {
    const char *digits = start + (*start == '-');
    const char *at = skip_digits(digits, avx2);
    if (UNLIKELY(at == digits)) {
        return scan_special_number(scanner, start);
    }
    if (UNLIKELY((*digits == '0') & (at - digits > 1))) {
        return malformed(scanner, digits, "a number cannot begin with a zero");
    }
    if (*at == '.') {
        digits = at + 1;
        at = skip_digits(digits, avx2);
    }
    if (UNLIKELY((*at | 0x20) == 'e') && at != digits) {
        digits = at + 1 + (at[1] == '-' || at[1] == '+');
        at = skip_digits(digits, avx2);
    }
    return LIKELY(at != digits) ? at : malformed(scanner, at, "expected a digit");
}

// ---- Values

static const char *scan_nested_portable(JsonScanner *scanner, JsonKey *key, const char *at);
TARGET_AVX2 static const char *scan_nested_avx2(JsonScanner *scanner, JsonKey *key, const char *at);

static ALWAYS_INLINE const char *scan_value(JsonScanner *scanner, JsonKey *key, const char *at,
                                            bool avx2) {
    const char *end;
    if (*at == '"') {
        JsonKind kind;
        end = scan_string(scanner, at + 1, &kind, avx2);
        return end && emit(scanner, key->column, kind, at + 1, end) ? end + 1 : NULL;
    }
    if (*at < 'O') {
        if (UNLIKELY(*at <= ' ') && skip_space(scanner, at) != at) {
            return avx2 ? scan_nested_avx2(scanner, key, at)
                        : scan_nested_portable(scanner, key, at);
        }
        end = scan_number(scanner, at, avx2);
        return end ? emit(scanner, key->column, JSON_BARE, at, end) : NULL;
    }
    if ((*at | 0x20) == '{') {
        return avx2 ? scan_nested_avx2(scanner, key, at) : scan_nested_portable(scanner, key, at);
    }
    // Without a branch between true and false, which no predictor could learn.
    bool is_false = *at == 'f';
    uint32_t word = load_u32(at + is_false);
    if (word == load_u32(&"truealse"[is_false * 4])) {
        return emit(scanner, key->column, JSON_BARE, at, at + 4 + is_false);
    }
    if (load_u32(at) == load_u32("null")) {
        return emit(scanner, key->column, JSON_NULL, at, at + 4);
    }
    return malformed(scanner, at, "expected a value");
}

static ALWAYS_INLINE const char *scan_array(JsonScanner *scanner, JsonKey *key, const char *at,
                                            bool avx2) {
    at = skip_space(scanner, at + 1);
    if (*at == ']') {
        return emit(scanner, key->column, JSON_NULL, at, at + 1);
    }
    while ((at = scan_value(scanner, key, at, avx2))) {
        if (*at != ',') {
            at = skip_space(scanner, at);
            if (*at != ',') {
                return *at == ']' ? at + 1 : malformed(scanner, at, "expected , or ]");
            }
        }
        at = skip_space(scanner, at + 1);
    }
    return NULL;
}

// ---- Objects

static ALWAYS_INLINE bool lead_is_at(const JsonScanner *scanner, const JsonKey *key, const char *at,
                                     bool avx2) {
    if (!half_same(at, key->lead, key->lead_mask, avx2)) {
        return false;
    }
    return LIKELY(key->lead_length <= HALF_CHUNK_BYTES) ||
           (key->lead_length <= (size_t)(scanner->text.data + scanner->text.length - at) &&
            memcmp(at, key->lead, key->lead_length) == 0);
}

static const char *add_key(JsonScanner *scanner, JsonKey *parent, Str lead, Str name,
                           JsonKey **key) {
    if (name.length + (parent->parent ? json_key_path_length(parent) : 0) > JSON_MAX_PATH) {
        return malformed(scanner, name.data, "a key, with its parents, is longer than 8192 bytes");
    }
    Str path;
    Status status = json_keys_add(&scanner->keys, parent, lead, name, key);
    if (!status) {
        status = json_keys_path(&scanner->keys, *key, &path);
    }
    if (!status) {
        status = scanner->resolve(scanner->owner, path, &(*key)->column, scanner->error);
    }
    return status ? failed(scanner, status) : lead.data + lead.length;
}

// Reads a lead that no forecast told, from the `{` or the end of a value. At the end of the object
// it sets `*key` to NULL instead.
static ALWAYS_INLINE const char *scan_lead(JsonScanner *scanner, JsonKey *parent, const char *start,
                                           bool is_first, JsonKey **key, bool avx2) {
    const char *at = skip_space(scanner, start + is_first);
    if (*at == '}') {
        *key = NULL;
        return at + 1;
    }
    if (!is_first) {
        if (*at != ',') {
            return malformed(scanner, at, "expected , or }");
        }
        at = skip_space(scanner, at + 1);
    }
    if (*at != '"') {
        return malformed(scanner, at, "expected a key in double quotes");
    }
    JsonKind kind;
    const char *name = at + 1;
    const char *name_end = scan_string(scanner, name, &kind, avx2);
    if (!name_end) {
        return NULL;
    }
    at = skip_space(scanner, name_end + 1);
    if (*at != ':') {
        return malformed(scanner, at, "expected :");
    }
    at = skip_space(scanner, at + 1);
    Str lead = {start, (size_t)(at - start)};
    *key = json_keys_find(&scanner->keys, parent, lead);
    return *key ? at : add_key(scanner, parent, lead, (Str){name, (size_t)(name_end - name)}, key);
}

static ALWAYS_INLINE const char *scan_object(JsonScanner *scanner, JsonKey *parent, const char *at,
                                             bool avx2) {
    for (JsonForecast *forecast = &parent->first_child;;) {
        JsonKey *key = forecast->latest;
        if (LIKELY(lead_is_at(scanner, key, at, avx2))) {
            at += key->lead_length;
        } else if (*at == '}') {
            return at + 1;
        } else if (lead_is_at(scanner, forecast->earlier, at, avx2)) {
            key = forecast->earlier;
            at += key->lead_length;
        } else {
            JsonKey *found = NULL;
            at = scan_lead(scanner, parent, at, forecast == &parent->first_child, &found, avx2);
            if (!at || !found) {
                return at;
            }
            *forecast = (JsonForecast){found, key};
            key = found;
        }
        at = scan_value(scanner, key, at, avx2);
        if (UNLIKELY(!at)) {
            return NULL;
        }
        forecast = &key->next;
    }
}

// An object or an array; or any value after more space than its lead had.
static ALWAYS_INLINE const char *scan_nested(JsonScanner *scanner, JsonKey *key, const char *at,
                                             bool avx2) {
    if (UNLIKELY(scanner->depth == JSON_MAX_DEPTH)) {
        return malformed(scanner, at, "values are nested more than 256 deep");
    }
    scanner->depth++;
    const char *end;
    if (*at == '{') {
        end = scan_object(scanner, key, at, avx2);
        if (UNLIKELY(key->column && key->column->takes_objects) && end) {
            end = emit(scanner, key->column, JSON_STRING, at, end);
        }
    } else if (*at == '[') {
        end = scan_array(scanner, key, at, avx2);
    } else {
        end = scan_value(scanner, key, skip_space(scanner, at), avx2);
    }
    scanner->depth--;
    return end;
}

static NO_INLINE const char *scan_nested_portable(JsonScanner *scanner, JsonKey *key,
                                                  const char *at) {
    return scan_nested(scanner, key, at, false);
}

SCANNER_AVX2 static NO_INLINE const char *scan_nested_avx2(JsonScanner *scanner, JsonKey *key,
                                                           const char *at) {
    return scan_nested(scanner, key, at, true);
}

const char *json_scan_object(JsonScanner *scanner, const char *at, uint32_t row) {
    scanner->row = row;
    return cpu_has_avx2() ? scan_nested_avx2(scanner, scanner->keys.root, at)
                          : scan_nested_portable(scanner, scanner->keys.root, at);
}

Status json_scanner_init(JsonScanner *scanner, Budget *budget, JsonResolver resolve, void *owner) {
    *scanner = (JsonScanner){.resolve = resolve, .owner = owner};
    return json_keys_init(&scanner->keys, budget);
}

void json_scanner_free(JsonScanner *scanner) {
    json_keys_free(&scanner->keys);
}

Status json_scanner_start(JsonScanner *scanner, Str text, Error *error) {
    scanner->text = text;
    scanner->error = error;
    return json_keys_prune(&scanner->keys);
}
