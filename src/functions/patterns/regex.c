// PCRE2. A pattern is compiled twice: for Unicode, and without it for ASCII text, where that is
// much faster and means the same.
#include "functions/patterns/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/parallel.h"
#include "base/utf8.h"

enum {
    MAX_STEPS_PER_START = 10000000,
    FIRST_STACK_BYTES = 32 << 10,
    MAX_STACK_BYTES = 64 << 20,
    // PCRE2 counts steps anew at each place where a match might start. So long texts are searched
    // a window of such places at a time, with a look at the clock in between.
    WINDOW_BYTES = 512,
    SECONDS_PER_TEXT = 5,
    NANOS_PER_BYTE = 500,
};

typedef struct {
    pcre2_code *code;
    bool ready;
    bool jitted; // false on a system that forbids executable memory
} Program;

struct Regex {
    RegexSource source;
    Program unicode;
    Program ascii; // its code stays NULL if the pattern needs Unicode
    pcre2_general_context *memory;
    pcre2_compile_context *compiling;
    pcre2_match_context *matching;
    pcre2_match_data *match;
    pcre2_jit_stack *stack;
    const GroupSpan *groups;

    Str text;
    const Program *program; // the one for `text`
    Buffer mended;
    uint64_t deadline; // for all searches of the text; 0 until it is needed
};

static void *allocate(size_t size, void *budget) {
    return memory_alloc(budget, size);
}

static void deallocate(void *block, UNUSED void *budget) {
    memory_free(block);
}

static void regex_release(void *object) {
    Regex *regex = object;
    buffer_free(&regex->mended);
    pcre2_jit_stack_free(regex->stack);
    pcre2_match_data_free(regex->match);
    pcre2_code_free(regex->unicode.code);
    pcre2_code_free(regex->ascii.code);
    pcre2_match_context_free(regex->matching);
    pcre2_compile_context_free(regex->compiling);
    pcre2_general_context_free(regex->memory);
}

static pcre2_code *compile(const Regex *regex, uint32_t options, int *problem) {
    options |= PCRE2_USE_OFFSET_LIMIT | PCRE2_NEVER_BACKSLASH_C;
    if (regex->source.dialect == DIALECT_ONIGURUMA) {
        options |= PCRE2_MULTILINE | PCRE2_NO_AUTO_CAPTURE;
    }
    size_t offset;
    Str text = regex->source.text;
    return pcre2_compile((PCRE2_SPTR)text.data, text.length, options, problem, &offset,
                         regex->compiling);
}

Status regex_create(const RegexSource *source, Arena *arena, Regex **regex, Error *error) {
    Regex *made;
    TRY_ALLOC(made = ARENA_NEW(arena, Regex));
    made->source = *source;
    made->mended.budget = arena->budget;
    TRY(arena_defer(arena, regex_release, made));
    TRY_ALLOC(made->memory = pcre2_general_context_create(allocate, deallocate, arena->budget));
    TRY_ALLOC(made->compiling = pcre2_compile_context_create(made->memory));
    TRY_ALLOC(made->matching = pcre2_match_context_create(made->memory));
    pcre2_set_newline(made->compiling,
                      source->dialect == DIALECT_JAVA ? PCRE2_NEWLINE_ANYCRLF : PCRE2_NEWLINE_LF);
    pcre2_set_match_limit(made->matching, MAX_STEPS_PER_START);

    int problem;
    uint32_t options = PCRE2_UTF | (source->unicode_classes ? PCRE2_UCP : 0);
    made->unicode.code = compile(made, options, &problem);
    if (!made->unicode.code) {
        char reason[200];
        pcre2_get_error_message(problem, (PCRE2_UCHAR *)reason, sizeof reason);
        return problem == PCRE2_ERROR_HEAP_FAILED ? STATUS_NO_MEMORY
                                                  : FAIL(error, STATUS_BAD_QUERY, "%s", reason);
    }
    TRY_ALLOC(made->match = pcre2_match_data_create_from_pattern(made->unicode.code, made->memory));
    made->groups = (const GroupSpan *)pcre2_get_ovector_pointer(made->match);
    *regex = made;
    return STATUS_OK;
}

uint32_t regex_group_count(const Regex *regex) {
    return pcre2_get_ovector_count(regex->match) - 1;
}

int regex_group_named(const Regex *regex, const char *name) {
    return pcre2_substring_number_from_name(regex->unicode.code, (PCRE2_SPTR)name);
}

static const Program *choose_program(Regex *regex, bool wide) {
    if (!wide && !regex->ascii.ready) {
        int problem;
        regex->ascii.code = utf8_is_ascii(regex->source.text) ? compile(regex, 0, &problem) : NULL;
        regex->ascii.ready = !regex->ascii.code;
    }
    Program *program = wide || !regex->ascii.code ? &regex->unicode : &regex->ascii;
    if (!program->ready) {
        program->jitted = pcre2_jit_compile(program->code, PCRE2_JIT_COMPLETE) == 0;
        program->ready = true;
    }
    return program;
}

// PCRE2 has a mode for invalid UTF-8, but in it the JIT of 10.42 lets \W, \D and \S miss every
// character outside ASCII. So each bad byte becomes one SUBSTITUTE control, which keeps the
// offsets.
Status regex_set_text(Regex *regex, Str text, bool wide) {
    regex->text = text;
    regex->deadline = 0;
    regex->program = choose_program(regex, wide);
    if (LIKELY(!wide) || utf8_is_valid(text)) {
        return STATUS_OK;
    }
    regex->mended.length = 0;
    TRY(buffer_append_str(&regex->mended, text));
    for (size_t at = 0; at < text.length; at++) {
        at += utf8_valid_prefix(str_slice(text, at, text.length));
        regex->mended.data[at] = 0x1A;
    }
    regex->text = buffer_str(&regex->mended);
    return STATUS_OK;
}

static inline int run(Regex *regex, const Program *program, Str text, size_t start) {
    return (program->jitted ? pcre2_jit_match : pcre2_match)(program->code, (PCRE2_SPTR)text.data,
                                                             text.length, start, PCRE2_NO_UTF_CHECK,
                                                             regex->match, regex->matching);
}

static NO_INLINE Status run_guarded(Regex *regex, const Program *program, Str text, size_t start,
                                    const Context *context, int *outcome) {
    if (!regex->deadline) {
        regex->deadline = monotonic_nanos() + SECONDS_PER_TEXT * UINT64_C(1000000000) +
                          text.length * NANOS_PER_BYTE;
    }
    while (monotonic_nanos() < regex->deadline) {
        size_t limit = start + WINDOW_BYTES < text.length
                           ? utf8_forward(text, start + WINDOW_BYTES, 1)
                           : text.length;
        pcre2_set_offset_limit(regex->matching, limit);
        *outcome = run(regex, program, text, start);
        pcre2_set_offset_limit(regex->matching, PCRE2_UNSET);
        TRY(context_check(context));
        if (*outcome == PCRE2_ERROR_JIT_STACKLIMIT && !regex->stack) {
            TRY_ALLOC(regex->stack = pcre2_jit_stack_create(FIRST_STACK_BYTES, MAX_STACK_BYTES,
                                                            regex->memory));
            pcre2_jit_stack_assign(regex->matching, NULL, regex->stack);
        } else if (*outcome != PCRE2_ERROR_NOMATCH || limit == text.length) {
            return STATUS_OK;
        } else {
            start = limit;
        }
    }
    *outcome = PCRE2_ERROR_MATCHLIMIT;
    return STATUS_OK;
}

Status regex_find(Regex *regex, size_t start, const Context *context, const GroupSpan **groups,
                  Error *error) {
    const Program *program = regex->program;
    Str text = regex->text;
    bool is_short = text.length - start <= WINDOW_BYTES;
    int outcome = is_short ? run(regex, program, text, start) : 0;
    if (UNLIKELY(!is_short || outcome == PCRE2_ERROR_JIT_STACKLIMIT)) {
        TRY(run_guarded(regex, program, text, start, context, &outcome));
    }
    *groups = outcome >= 0 ? regex->groups : NULL;
    if (LIKELY(outcome >= PCRE2_ERROR_NOMATCH)) {
        return context_check(context);
    }
    if (outcome == PCRE2_ERROR_NOMEMORY) {
        return STATUS_NO_MEMORY;
    }
    return FAIL(error, STATUS_BAD_QUERY,
                "a regular expression passed the limit on backtracking, on a value of %zu bytes; "
                "anchor it, or avoid nested and adjacent repetitions",
                text.length);
}
