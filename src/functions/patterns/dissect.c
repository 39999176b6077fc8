// DISSECT: cuts a string at a sequence of delimiters. The pieces are views, unless appended.
#include "base/number.h"
#include "functions/patterns/capture.h"
#include "functions/strings/writer.h"

enum { MAX_KEYS = 1000 };

typedef struct {
    Str name;         // empty if the key is skipped
    Needle delimiter; // what follows it
    bool appends;
    bool skips_padding;
    int64_t order;
} Key;

// The keys whose pieces make one output, in order.
typedef LIST(size_t) KeyPositions;

typedef struct {
    Extractor extractor;
    Str prefix;
    LIST(Key) keys;
    KeyPositions *sources; // one for each output
    Str separator;
} Dissector;

// ---- Running

// Where the text of each key lies.
typedef struct {
    size_t *starts;
    size_t *ends;
} Pieces;

static inline Str piece_of(Str text, Pieces pieces, size_t key) {
    return str_slice(text, pieces.starts[key], pieces.ends[key]);
}

static inline bool stands_at(Str text, size_t at, Str part) {
    return padded_has_affix(str_slice(text, at, text.length), part, false);
}

// As in Elasticsearch, text after the last delimiter is ignored, and each repeat of a delimiter
// leaves the next key empty.
static inline bool cut(const Dissector *dissector, Str text, Pieces pieces) {
    if (text.length == dissector->prefix.length || !stands_at(text, 0, dissector->prefix)) {
        return false;
    }
    const Key *keys = dissector->keys.items;
    size_t count = dissector->keys.count;
    size_t at = dissector->prefix.length;
    for (size_t k = 0; k < count; k++) {
        Str delimiter = keys[k].delimiter.text;
        pieces.starts[k] = at;
        if (delimiter.length == 0) {
            pieces.ends[k] = text.length;
            return k + 1 == count;
        }
        size_t end = needle_find(&keys[k].delimiter, text, at);
        if (end == SEARCH_NONE) {
            return false;
        }
        pieces.ends[k] = end;
        for (at = end + delimiter.length; k + 1 < count && stands_at(text, at, delimiter);
             at += delimiter.length) {
            if (!keys[k].skips_padding) {
                k++;
                pieces.starts[k] = pieces.ends[k] = at;
            }
        }
    }
    return true;
}

static Status join_pieces(const Dissector *dissector, KeyPositions sources, Str text, Pieces pieces,
                          TextWriter *writer, Str *joined) {
    for (size_t i = 0; i < sources.count; i++) {
        TRY(text_append(writer, i ? dissector->separator : STR_EMPTY));
        TRY(text_append(writer, piece_of(text, pieces, sources.items[i])));
    }
    *joined = text_finish(writer);
    return STATUS_OK;
}

static Status dissect(const Extractor *self, Call *call, const bool *wanted,
                      const Vector **outputs) {
    const Dissector *dissector = (const Dissector *)self;
    const Vector *input = call->args[0];
    Capture *captures;
    size_t *made; // the outputs that are wanted
    size_t made_count = 0;
    Pieces pieces;
    TRY_ALLOC(captures = ARENA_ARRAY(call->arena, Capture, self->outputs.count));
    TRY_ALLOC(made = ARENA_ARRAY(call->arena, size_t, self->outputs.count));
    TRY_ALLOC(pieces.starts = ARENA_ARRAY(call->arena, size_t, dissector->keys.count));
    TRY_ALLOC(pieces.ends = ARENA_ARRAY(call->arena, size_t, dissector->keys.count));
    for (size_t i = 0; i < self->outputs.count; i++) {
        if (wanted[i]) {
            TRY(capture_start(&captures[made_count], TYPE_KEYWORD, call));
            made[made_count++] = i;
        }
    }
    TextWriter writer = text_writer(call);
    uint32_t count = input->type == TYPE_NULL ? 0 : vector_value_count(input);
    for (uint32_t i = 0; i < count; i++) {
        Str text = CALL_ARG(call, 0, Str)[i];
        if ((input->nulls && input->nulls[i]) || !cut(dissector, text, pieces)) {
            continue;
        }
        for (size_t k = 0; k < made_count; k++) {
            KeyPositions sources = dissector->sources[made[k]];
            Str *value = (Str *)captures[k].values + i;
            captures[k].nulls[i] = 0;
            *value = piece_of(text, pieces, sources.items[0]);
            if (sources.count > 1) {
                TRY(join_pieces(dissector, sources, text, pieces, &writer, value));
            }
        }
    }
    for (size_t k = 0; k < made_count; k++) {
        TRY(captures_to_vector(&captures[k], 1, TYPE_KEYWORD, call, &outputs[made[k]]));
    }
    return STATUS_OK;
}

// ---- Compiling

static Status parse_key(Str text, Span place, Key *key, Error *error) {
    Str name = text;
    key->skips_padding = str_ends_with(name, STR("->"));
    name.length -= key->skips_padding ? 2 : 0;
    char modifier = name.length ? name.data[0] : '?';
    if (modifier == '*' || modifier == '&') {
        return FAIL_AT(error, place, "DISSECT does not support reference keys: [%%{%.*s}]",
                       STR_ARGS(text));
    }
    key->appends = modifier == '+';
    key->name = modifier == '?' ? STR_EMPTY : str_slice(name, key->appends, name.length);
    const char *slash = key->appends ? memrchr(key->name.data, '/', key->name.length) : NULL;
    if (slash) {
        Str order = str_slice(key->name, (size_t)(slash - key->name.data) + 1, key->name.length);
        key->name.length -= order.length + 1;
        if (!parse_int64(order, &key->order)) {
            return FAIL_AT(error, place, "the order in the DISSECT key [%%{%.*s}] is not a number",
                           STR_ARGS(text));
        }
    }
    if (key->appends && key->name.length == 0) {
        return FAIL_AT(error, place, "the DISSECT key [%%{%.*s}] has no name", STR_ARGS(text));
    }
    return STATUS_OK;
}

// Takes the text before the next key, or all of it.
static Str take_delimiter(Str *rest) {
    const char *key = memmem(rest->data, rest->length, "%{", 2);
    Str delimiter = str_slice(*rest, 0, key ? (size_t)(key - rest->data) : rest->length);
    *rest = str_slice(*rest, delimiter.length, rest->length);
    return delimiter;
}

static Status parse_pattern(Dissector *dissector, Str rest, Span place, Arena *arena,
                            Error *error) {
    dissector->prefix = take_delimiter(&rest);
    while (rest.length) {
        const char *brace = memchr(rest.data, '}', rest.length);
        if (!brace) {
            return FAIL_AT(error, place, "the DISSECT key [%.*s] has no closing brace",
                           STR_ARGS(rest));
        }
        if (dissector->keys.count == MAX_KEYS) {
            return FAIL_AT(error, place, "a DISSECT pattern can have at most %d keys", MAX_KEYS);
        }
        size_t end = (size_t)(brace - rest.data);
        Key key = {0};
        TRY(parse_key(str_slice(rest, 2, end), place, &key, error));
        rest = str_slice(rest, end + 1, rest.length);
        key.delimiter = needle_from(take_delimiter(&rest));
        TRY(LIST_PUSH(arena, &dissector->keys, key));
    }
    return dissector->keys.count
               ? STATUS_OK
               : FAIL_AT(error, place, "the DISSECT pattern has no key, such as %%{name}");
}

// If any key of a name appends, they all do; otherwise the last one wins.
static Status find_sources(const Dissector *dissector, Str name, Arena *arena,
                           KeyPositions *sources) {
    const Key *keys = dissector->keys.items;
    bool appends = false;
    for (size_t k = 0; k < dissector->keys.count; k++) {
        if (!str_equal(keys[k].name, name)) {
            continue;
        }
        appends |= keys[k].appends;
        TRY(LIST_PUSH(arena, sources, k));
        for (size_t i = sources->count - 1;
             i > 0 && keys[sources->items[i - 1]].order > keys[k].order; i--) {
            sources->items[i] = sources->items[i - 1];
            sources->items[i - 1] = k;
        }
    }
    if (!appends && sources->count > 1) {
        sources->items += sources->count - 1;
        sources->count = 1;
    }
    return STATUS_OK;
}

Status dissect_compile(Str pattern, Str append_separator, Span place, Arena *arena,
                       const Extractor **extractor, Error *error) {
    Dissector *dissector;
    TRY_ALLOC(dissector = ARENA_NEW(arena, Dissector));
    TRY(arena_copy_str(arena, pattern, &pattern));
    TRY(arena_copy_str(arena, append_separator.length ? append_separator : STR_EMPTY,
                       &dissector->separator));
    TRY(parse_pattern(dissector, pattern, place, arena, error));
    TRY_ALLOC(dissector->sources = ARENA_ZEROED(arena, KeyPositions, dissector->keys.count));
    Schema *outputs = &dissector->extractor.outputs;
    for (size_t k = 0; k < dissector->keys.count; k++) {
        Str name = dissector->keys.items[k].name;
        if (name.length && outputs_find(outputs, name) == outputs->count) {
            TRY(find_sources(dissector, name, arena, &dissector->sources[outputs->count]));
            TRY(LIST_PUSH(arena, outputs, (Field){.name = name, .type = TYPE_KEYWORD}));
        }
    }
    dissector->extractor.extract = dissect;
    *extractor = &dissector->extractor;
    return STATUS_OK;
}
