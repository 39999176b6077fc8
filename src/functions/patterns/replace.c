// REPLACE. A literal or a single character class is found without the regex engine.
#include "functions/patterns/replace.h"

#include <ctype.h>

#include "base/byte_set.h"
#include "base/utf8.h"
#include "functions/patterns/regex.h"
#include "functions/strings/parameters.h"
#include "functions/strings/scan.h"
#include "functions/strings/writer.h"

enum { NO_GROUP = -1 };

// A replacement is a list of these: some text, and then what a group matched.
typedef struct {
    Str text;
    int group;
} Insertion;

typedef struct {
    Arena pattern_arena;
    Str pattern; // its data is NULL while nothing is compiled
    RegexSource source;
    Regex *regex;
    Needle required;
    ByteSet members; // of a class, for ASCII

    Arena replacement_arena;
    Str replacement;
    LIST(Insertion) insertions;
    bool is_plain; // short, and with no group or escape
} Replacer;

static void replacer_release(void *object) {
    Replacer *replacer = object;
    arena_free(&replacer->pattern_arena);
    arena_free(&replacer->replacement_arena);
}

static Status replacer_create(Arena *arena, Replacer **replacer) {
    TRY_ALLOC(*replacer = ARENA_NEW(arena, Replacer));
    (*replacer)->pattern_arena.budget = (*replacer)->replacement_arena.budget = arena->budget;
    return arena_defer(arena, replacer_release, *replacer);
}

static Status set_pattern(Replacer *replacer, Str pattern, const Context *context, Error *error) {
    if (replacer->pattern.data && str_equal(replacer->pattern, pattern)) {
        return STATUS_OK;
    }
    Arena *arena = &replacer->pattern_arena;
    arena_reset(arena);
    replacer->pattern = replacer->replacement = (Str){0};
    TRY(regex_translate(pattern, DIALECT_JAVA, arena, &replacer->source));
    TRY(regex_create(&replacer->source, arena, &replacer->regex, error));
    replacer->required = needle_from(replacer->source.required);
    if (replacer->source.shape == SHAPE_CLASS || replacer->source.shape == SHAPE_CLASS_RUN) {
        replacer->members = (ByteSet){0};
        for (size_t code = 0; code < 0x80; code++) {
            char probe[MEMORY_PADDING] = {(char)code};
            const GroupSpan *groups;
            TRY(regex_set_text(replacer->regex, (Str){probe, 1}, false));
            TRY(regex_find(replacer->regex, 0, context, &groups, error));
            if (groups) {
                byte_set_add(&replacer->members, probe[0]);
            }
        }
    }
    return arena_copy_str(arena, pattern, &replacer->pattern);
}

// Reads what follows a dollar sign: ${name}, or as many digits as still make a group's number.
static Status read_group(Replacer *replacer, Str text, size_t *at, int *group, Error *error) {
    int count = (int)regex_group_count(replacer->regex);
    const char *end = memchr(text.data + *at, '}', text.length - *at);
    *group = NO_GROUP;
    if (end && text.data[*at] == '{') {
        const char *name;
        TRY_ALLOC(name = arena_c_string(&replacer->replacement_arena,
                                        str_slice(text, *at + 1, (size_t)(end - text.data))));
        *group = regex_group_named(replacer->regex, name);
        *at = (size_t)(end - text.data) + 1;
    } else {
        for (; *at < text.length && isdigit((uint8_t)text.data[*at]); ++*at) {
            int longer = MAX(*group, 0) * 10 + text.data[*at] - '0';
            if (longer > count) {
                break;
            }
            *group = longer;
        }
    }
    return *group >= 0
               ? STATUS_OK
               : FAIL(error, STATUS_BAD_QUERY,
                      "a $ must name one of the pattern's groups; write \\$ for a dollar sign");
}

static Status set_replacement(Replacer *replacer, Str replacement, Error *error) {
    if (replacer->replacement.data && str_equal(replacer->replacement, replacement)) {
        return STATUS_OK;
    }
    Arena *arena = &replacer->replacement_arena;
    arena_reset(arena);
    replacer->replacement = (Str){0};
    memset(&replacer->insertions, 0, sizeof replacer->insertions);
    Str text;
    TRY(arena_copy_str(arena, replacement, &text));
    for (size_t start = 0, at = 0; start < text.length;) {
        while (at < text.length && text.data[at] != '$' && text.data[at] != '\\') {
            at++;
        }
        Insertion insertion = {str_slice(text, start, at), NO_GROUP};
        bool escaped = at < text.length && text.data[at] == '\\';
        if (escaped && at + 1 == text.length) {
            return FAIL(error, STATUS_BAD_QUERY, "it ends with a backslash");
        }
        if (at++ < text.length && !escaped) {
            TRY(read_group(replacer, text, &at, &insertion.group, error));
        }
        TRY(LIST_PUSH(arena, &replacer->insertions, insertion));
        start = at;
        at += escaped;
    }
    replacer->replacement = text;
    replacer->is_plain =
        text.length == 0 ||
        (text.length <= BYTE_SET_BLOCK && replacer->insertions.items[0].text.length == text.length);
    return STATUS_OK;
}

// `whole` is where the match goes when the regex is not needed.
static ALWAYS_INLINE Status find_match(Replacer *replacer, RegexShape shape, Call *call, Str text,
                                       size_t at, GroupSpan *whole, const GroupSpan **groups) {
    if (shape == SHAPE_GENERAL) {
        // After a match there is usually no other, which a plain search shows sooner.
        *groups = NULL;
        bool hopeless = at > 0 && needle_find(&replacer->required, text, at) == SEARCH_NONE;
        return hopeless
                   ? STATUS_OK
                   : regex_find(replacer->regex, at, call->session->context, groups, call->error);
    }
    at = needle_find(&replacer->required, text, at);
    *whole = (GroupSpan){at, at + replacer->required.text.length};
    *groups = at == SEARCH_NONE ? NULL : whole;
    return STATUS_OK;
}

// For ASCII text, a pattern that is a class, and a replacement that is plain text.
static Status replace_members(const Replacer *replacer, TextWriter *writer, Str text, Str *result) {
    Str replacement = replacer->replacement;
    bool by_runs = replacer->source.shape == SHAPE_CLASS_RUN || replacement.length == 0;
    uint64_t carried = 0; // whether the block before ended in a member
    for (size_t block = 0; block < text.length; block += BYTE_SET_BLOCK) {
        uint64_t members = byte_set_mask(&replacer->members, text, block);
        uint64_t continued = by_runs ? members & (members << 1 | carried) : 0;
        uint64_t lasts = by_runs ? members & ~(members >> 1) : members;
        uint64_t firsts = by_runs ? members & ~(members << 1) : members;
        carried = members >> 63;
        TRY(text_reserve(writer, BYTE_SET_BLOCK * (1 + replacement.length)));
        char *out = writer->next;
        size_t copied = 0;
        for (; firsts; firsts &= firsts - 1, lasts &= lasts - 1) {
            size_t first = (size_t)__builtin_ctzll(firsts);
            padded_copy(out, text.data + block + copied, first - copied);
            out += first - copied;
            padded_copy(out, replacement.data, replacement.length);
            out += continued >> first & 1 ? 0 : replacement.length;
            copied = (size_t)__builtin_ctzll(lasts) + 1;
        }
        size_t rest = MIN(text.length - block, BYTE_SET_BLOCK) - copied;
        padded_copy(out, text.data + block + copied, rest);
        writer->next = out + rest;
    }
    *result = text_finish(writer);
    return STATUS_OK;
}

static Status replace_all(Replacer *replacer, TextWriter *writer, Str text, bool wide,
                          Str *result) {
    RegexShape shape = replacer->source.shape;
    if (shape == SHAPE_CLASS || shape == SHAPE_CLASS_RUN) {
        if (!wide && replacer->is_plain) {
            return replace_members(replacer, writer, text, result);
        }
        shape = SHAPE_GENERAL;
    }
    if (shape == SHAPE_GENERAL) {
        TRY(regex_set_text(replacer->regex, text, wide));
    }
    size_t copied = 0;
    bool changed = false;
    for (size_t at = 0;;) {
        GroupSpan whole;
        const GroupSpan *groups;
        TRY(find_match(replacer, shape, writer->call, text, at, &whole, &groups));
        if (!groups) {
            break;
        }
        changed = true;
        TRY(text_append(writer, str_slice(text, copied, MAX(copied, groups->start))));
        for (size_t i = 0; i < replacer->insertions.count; i++) {
            Insertion insertion = replacer->insertions.items[i];
            TRY(text_append(writer, insertion.text));
            if (insertion.group != NO_GROUP &&
                groups[insertion.group].start < groups[insertion.group].end) {
                TRY(text_append(writer, str_slice(text, groups[insertion.group].start,
                                                  groups[insertion.group].end)));
            }
        }
        at = copied = groups->end;
        if (groups->start >= at) {
            if (at == text.length) {
                break;
            }
            at = utf8_forward(text, at, 1);
        }
    }
    *result = text;
    if (changed) {
        TRY(text_append(writer, str_slice(text, copied, text.length)));
        *result = text_finish(writer);
    }
    return STATUS_OK;
}

// A pattern or replacement that comes from the data, and is malformed, fails only its row.
static Status prepare_row(Replacer *replacer, Call *call, uint32_t row) {
    Error reason;
    const char *problem = "the regular expression is malformed";
    Status status =
        set_pattern(replacer, CALL_ARG(call, 1, Str)[row], call->session->context, &reason);
    if (!status) {
        problem = "the replacement is malformed";
        status = set_replacement(replacer, CALL_ARG(call, 2, Str)[row], &reason);
    }
    if (status == STATUS_BAD_QUERY) {
        call_fail(call, row, problem);
        return STATUS_OK;
    }
    return status;
}

Status replace(Call *call) {
    Replacer *replacer = *call->state;
    if (!replacer) {
        TRY(replacer_create(call->state_arena, &replacer));
        *call->state = replacer;
    }
    const Vector *input = call->args[0];
    const Str *texts = input->values;
    Str *results = call->values;
    const uint8_t *wide;
    TRY_ALLOC(wide = strings_non_ascii(input, call->arena));
    TextWriter writer = text_writer(call);
    const uint8_t *hopeful = NULL; // set once one pattern is known to serve all rows
    FOR_EACH_ROW (call, row) {
        if (!hopeful) {
            TRY(prepare_row(replacer, call, row));
            if (call->nulls[row]) {
                continue;
            }
            if (call_arg_is_constant(call, 1) && call_arg_is_constant(call, 2)) {
                TRY_ALLOC(hopeful = strings_may_contain(input, &replacer->required, call->arena));
            }
        }
        results[row] = texts[row];
        if (!hopeful || hopeful[row]) {
            TRY(replace_all(replacer, &writer, texts[row], wide[row], &results[row]));
        }
    }
    return STATUS_OK;
}

static Status refuse(const Binding *binding, Status status, const char *what, Str text,
                     Error *error) {
    if (status != STATUS_BAD_QUERY) {
        return status;
    }
    Error reason = *error;
    return FAIL_AT(error, binding->place, "invalid %s [%.*s]: %s", what,
                   STR_ARGS(utf8_truncate(text, 200)), reason.message);
}

Status replace_bind(Binding *binding, Error *error) {
    Str pattern;
    Str replacement;
    if (!binding_string(binding, 1, &pattern)) {
        return STATUS_OK;
    }
    Replacer *replacer;
    TRY(replacer_create(binding->arena, &replacer));
    TRY(refuse(binding, set_pattern(replacer, pattern, binding->session->context, error),
               "regular expression", pattern, error));
    if (!binding_string(binding, 2, &replacement)) {
        return STATUS_OK;
    }
    return refuse(binding, set_replacement(replacer, replacement, error), "replacement",
                  replacement, error);
}
