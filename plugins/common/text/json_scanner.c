// The JSON scanner. Each scan_ function takes the offset of something and returns that of its end,
// or FAILED. All stop at a control character, so the NUL after the text is the only bound needed.
//
// Where a value ends decides where the next begins, so speed is a matter of the latency of that
// chain. Two bitmaps, made beforehand, cut it to one scalar load a value.
#include "common/text/json_scanner.h"

#include "common/text/byte_mask.h"

enum {
    FAILED = 0,
    // A word that is loaded from the byte of a bit holds at least this many from there on.
    BITS_PER_PEEK = 56
};

// What the hot functions need, by value, so that it stays in registers.
typedef struct {
    JsonScanner *scanner;
    const char *text;
    const char *string_stops;
    const char *non_digits;
    bool avx2;
} Pass;

// ---- Bitmaps

static ALWAYS_INLINE void map_text(Str text, uint64_t *string_stops, uint64_t *non_digits,
                                   bool avx2) {
    for (size_t at = 0; at <= text.length; at += CHUNK_BYTES) {
        const char *chunk = text.data + at;
        uint64_t stops = chunk_string_stops(chunk, avx2);
        uint64_t others = ~chunk_range_mask(chunk, '0', 10, avx2);
        *string_stops++ = stops;
        *non_digits++ = others;
    }
    *string_stops = *non_digits = UINT64_MAX;
}

SCANNER_AVX2 static void map_text_avx2(Str text, uint64_t *string_stops, uint64_t *non_digits) {
    map_text(text, string_stops, non_digits, true);
}

// The bits from `at` on.
static ALWAYS_INLINE uint64_t peek(const char *bitmap, size_t at) {
    return load_u64(bitmap + at / 8) >> (at % 8);
}

static ALWAYS_INLINE size_t next_bit(const char *bitmap, size_t at) {
    uint64_t bits;
    while (UNLIKELY(!(bits = peek(bitmap, at)))) {
        at += BITS_PER_PEEK;
    }
    return at + (size_t)__builtin_ctzll(bits);
}

// ---- Outcomes

static NO_INLINE size_t malformed(JsonScanner *scanner, size_t at, const char *reason) {
    bool at_end = scanner->text.data[at] == '\n' || at == scanner->text.length;
    scanner->status = STATUS_OK;
    scanner->fault = at;
    scanner->reason = at_end ? "the record is cut short" : reason;
    return FAILED;
}

static size_t failed(JsonScanner *scanner, Status status) {
    scanner->status = status;
    return FAILED;
}

// Returns `end`.
static ALWAYS_INLINE size_t emit(JsonScanner *scanner, JsonColumn *column, JsonKind kind,
                                 size_t start, size_t end) {
    if (!column) {
        return end;
    }
    if (UNLIKELY(column->end == column->limit) &&
        json_column_grow(column, scanner->keys.arena.budget)) {
        return failed(scanner, STATUS_NO_MEMORY);
    }
    *column->end++ = (JsonToken){.start = (uint32_t)start,
                                 .length = (uint32_t)(end - start),
                                 .row = (uint16_t)scanner->row,
                                 .kind = kind};
    return end;
}

// ---- Strings, numbers and words

static ALWAYS_INLINE size_t skip_space(Pass pass, size_t at) {
    for (char byte; (byte = pass.text[at]) <= ' '; at++) {
        if (byte != ' ' && byte != '\t' && byte != '\r' &&
            (byte != '\n' || pass.scanner->single_line)) {
            break;
        }
    }
    return at;
}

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
static ALWAYS_INLINE size_t scan_string(Pass pass, size_t at, JsonKind *kind) {
    for (*kind = JSON_PLAIN_STRING;; *kind = JSON_ESCAPED_STRING) {
        at = next_bit(pass.string_stops, at);
        if (LIKELY(pass.text[at] == '"')) {
            return at;
        }
        if (pass.text[at] != '\\') {
            return malformed(pass.scanner, at, "a control character in a string must be escaped");
        }
        size_t length = escape_length(pass.text + at);
        if (!length) {
            return malformed(pass.scanner, at, "this is not an escape that JSON has");
        }
        at += length;
    }
}

// Python writes NaN and Infinity bare.
static NO_INLINE size_t scan_special_number(JsonScanner *scanner, size_t at) {
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (memcmp(scanner->text.data + at, words[i], strlen(words[i])) == 0) {
            return at + strlen(words[i]);
        }
    }
    return malformed(scanner, at, "expected a value");
}

static ALWAYS_INLINE size_t scan_number(Pass pass, size_t start) {
    const char *text = pass.text;
    size_t digits = start + (text[start] == '-');
    // The first byte is judged apart, to keep the sign out of the chain.
    size_t at = next_bit(pass.non_digits, start + 1);
    if (UNLIKELY(!is_digit(text[digits]))) {
        return scan_special_number(pass.scanner, start);
    }
    if (UNLIKELY((text[digits] == '0') & (at - digits > 1))) {
        return malformed(pass.scanner, digits, "a number cannot begin with a zero");
    }
    if (text[at] == '.') {
        digits = at + 1;
        at = next_bit(pass.non_digits, digits);
    }
    if (UNLIKELY((text[at] | 0x20) == 'e') && at != digits) {
        digits = at + 1 + (text[at + 1] == '-' || text[at + 1] == '+');
        at = next_bit(pass.non_digits, digits);
    }
    return LIKELY(at != digits) ? at : malformed(pass.scanner, at, "expected a digit");
}

// ---- Values

static size_t scan_nested_portable(JsonScanner *scanner, JsonKey *key, size_t at);
TARGET_AVX2 static size_t scan_nested_avx2(JsonScanner *scanner, JsonKey *key, size_t at);

static ALWAYS_INLINE size_t descend(Pass pass, JsonKey *key, size_t at) {
    return pass.avx2 ? scan_nested_avx2(pass.scanner, key, at)
                     : scan_nested_portable(pass.scanner, key, at);
}

static ALWAYS_INLINE size_t scan_value(Pass pass, JsonKey *key, size_t at) {
    const char *value = pass.text + at;
    if (*value == '"') {
        JsonKind kind;
        size_t end = scan_string(pass, at + 1, &kind);
        return end && emit(pass.scanner, key->column, kind, at + 1, end) ? end + 1 : FAILED;
    }
    if (*value < 'O') {
        if (UNLIKELY(*value <= ' ') && skip_space(pass, at) != at) {
            return descend(pass, key, at);
        }
        size_t end = scan_number(pass, at);
        return end ? emit(pass.scanner, key->column, JSON_BARE, at, end) : FAILED;
    }
    if ((*value | 0x20) == '{') {
        return descend(pass, key, at);
    }
    // Without a branch between true and false, which no predictor could learn.
    size_t is_false = *value == 'f';
    if (load_u32(value + is_false) == load_u32(&"truealse"[is_false * 4])) {
        return emit(pass.scanner, key->column, JSON_BARE, at, at + 4 + is_false);
    }
    if (load_u32(value) == load_u32("null")) {
        return emit(pass.scanner, key->column, JSON_NO_VALUE, at, at + 4);
    }
    return malformed(pass.scanner, at, "expected a value");
}

static ALWAYS_INLINE size_t scan_array(Pass pass, JsonKey *key, size_t at) {
    at = skip_space(pass, at + 1);
    if (pass.text[at] == ']') {
        return emit(pass.scanner, key->column, JSON_NO_VALUE, at, at + 1);
    }
    while ((at = scan_value(pass, key, at))) {
        at = skip_space(pass, at);
        if (pass.text[at] != ',') {
            return pass.text[at] == ']' ? at + 1 : malformed(pass.scanner, at, "expected , or ]");
        }
        at = skip_space(pass, at + 1);
    }
    return FAILED;
}

// ---- Objects

static ALWAYS_INLINE bool lead_is_at(Pass pass, const JsonKey *key, size_t at) {
    if (!half_same(pass.text + at, key->lead, key->lead_mask, pass.avx2)) {
        return false;
    }
    return LIKELY(key->lead_length <= HALF_CHUNK_BYTES) ||
           (key->lead_length <= pass.scanner->text.length - at &&
            memcmp(pass.text + at, key->lead, key->lead_length) == 0);
}

static NO_INLINE size_t find_key(JsonScanner *scanner, JsonKey *parent, Str lead, Str name,
                                 JsonKey **key) {
    size_t end = (size_t)(lead.data - scanner->text.data) + lead.length;
    *key = json_keys_find(&scanner->keys, parent, lead);
    if (*key) {
        return end;
    }
    if (name.length + (parent->parent ? json_key_path_length(parent) : 0) > JSON_MAX_PATH) {
        return malformed(scanner, (size_t)(name.data - scanner->text.data),
                         "a key, with its parents, is longer than 8192 bytes");
    }
    Str path;
    Status status = json_keys_add(&scanner->keys, parent, lead, name, key);
    if (!status) {
        status = json_keys_path(&scanner->keys, *key, &path);
    }
    if (!status) {
        status = scanner->resolve(scanner->owner, path, &(*key)->column, scanner->error);
    }
    return status ? failed(scanner, status) : end;
}

// Reads a lead that no forecast told, from the `{` or the end of a value. At the end of the object
// it leaves `*key` alone instead.
static ALWAYS_INLINE size_t scan_lead(Pass pass, JsonKey *parent, size_t start, bool is_first,
                                      JsonKey **key) {
    size_t at = skip_space(pass, start + is_first);
    if (pass.text[at] == '}') {
        return at + 1;
    }
    if (!is_first) {
        if (pass.text[at] != ',') {
            return malformed(pass.scanner, at, "expected , or }");
        }
        at = skip_space(pass, at + 1);
    }
    if (pass.text[at] != '"') {
        return malformed(pass.scanner, at, "expected a key in double quotes");
    }
    JsonKind kind;
    size_t name = at + 1;
    size_t name_end = scan_string(pass, name, &kind);
    if (!name_end) {
        return FAILED;
    }
    at = skip_space(pass, name_end + 1);
    if (pass.text[at] != ':') {
        return malformed(pass.scanner, at, "expected :");
    }
    at = skip_space(pass, at + 1);
    return find_key(pass.scanner, parent, (Str){pass.text + start, at - start},
                    (Str){pass.text + name, name_end - name}, key);
}

static ALWAYS_INLINE size_t scan_object(Pass pass, JsonKey *parent, size_t at) {
    for (JsonForecast *forecast = &parent->first_child;;) {
        JsonKey *key = forecast->latest;
        if (LIKELY(lead_is_at(pass, key, at))) {
            at += key->lead_length;
        } else if (pass.text[at] == '}') {
            return at + 1;
        } else if (lead_is_at(pass, forecast->earlier, at)) {
            key = forecast->earlier;
            at += key->lead_length;
        } else {
            JsonKey *found = NULL;
            at = scan_lead(pass, parent, at, forecast == &parent->first_child, &found);
            if (!at || !found) {
                return at;
            }
            *forecast = (JsonForecast){found, key};
            key = found;
        }
        at = scan_value(pass, key, at);
        if (UNLIKELY(!at)) {
            return FAILED;
        }
        forecast = &key->next;
    }
}

// An object or an array; or any value after more space than its lead had.
static ALWAYS_INLINE size_t scan_nested(JsonScanner *scanner, JsonKey *key, size_t at, bool avx2) {
    Pass pass = {scanner, scanner->text.data, scanner->bitmaps.data, scanner->non_digits, avx2};
    if (UNLIKELY(scanner->depth == JSON_MAX_DEPTH)) {
        return malformed(scanner, at, "values are nested more than 256 deep");
    }
    scanner->depth++;
    size_t end;
    if (pass.text[at] == '{') {
        end = scan_object(pass, key, at);
        if (UNLIKELY(key->column && key->column->takes_objects) && end) {
            end = emit(scanner, key->column, JSON_PLAIN_STRING, at, end);
        }
    } else if (pass.text[at] == '[') {
        end = scan_array(pass, key, at);
    } else {
        end = scan_value(pass, key, skip_space(pass, at));
    }
    scanner->depth--;
    return end;
}

static NO_INLINE size_t scan_nested_portable(JsonScanner *scanner, JsonKey *key, size_t at) {
    return scan_nested(scanner, key, at, false);
}

SCANNER_AVX2 static NO_INLINE size_t scan_nested_avx2(JsonScanner *scanner, JsonKey *key,
                                                      size_t at) {
    return scan_nested(scanner, key, at, true);
}

bool json_scan_object(JsonScanner *scanner, size_t *position, uint32_t row, Error *error) {
    scanner->error = error;
    scanner->row = row;
    size_t end =
        descend((Pass){.scanner = scanner, .avx2 = cpu_has_avx2()}, scanner->keys.root, *position);
    *position = end ? end : scanner->fault;
    return end;
}

Status json_scanner_init(JsonScanner *scanner, Budget *budget, JsonResolver resolve, void *owner) {
    *scanner = (JsonScanner){.resolve = resolve, .owner = owner, .bitmaps = {.budget = budget}};
    return json_keys_init(&scanner->keys, budget);
}

void json_scanner_free(JsonScanner *scanner) {
    json_keys_free(&scanner->keys);
    buffer_free(&scanner->bitmaps);
}

Status json_scanner_start(JsonScanner *scanner, Str text) {
    scanner->text = text;
    size_t words = text.length / CHUNK_BYTES + 2;
    TRY(buffer_reserve(&scanner->bitmaps, words * 2 * sizeof(uint64_t)));
    uint64_t *string_stops = (uint64_t *)scanner->bitmaps.data;
    scanner->non_digits = (const char *)(string_stops + words);
    if (cpu_has_avx2()) {
        map_text_avx2(text, string_stops, string_stops + words);
    } else {
        map_text(text, string_stops, string_stops + words, false);
    }
    return json_keys_prune(&scanner->keys);
}
