// GROK: expands named patterns into one regular expression, whose groups become columns. Each
// thread compiles its own, with groups only for the columns that are wanted.
#include <ctype.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/number.h"
#include "functions/patterns/capture.h"
#include "functions/patterns/grok_library.h"
#include "functions/patterns/regex.h"
#include "functions/strings/scan.h"

enum { MAX_GROUPS = 1000, MAX_EXPANDED_BYTES = 1 << 20 };

typedef struct {
    Str name;
    Type type;
    bool single_precision;
} Group;

typedef LIST(Group) GroupList;

typedef struct {
    Extractor extractor;
    LIST(Str) patterns;
    Span place;
    bool has_backreference; // then no group can be left out
} Grok;

// ---- Expanding

typedef struct {
    const Grok *grok;
    const bool *wanted; // NULL for all
    Arena *arena;
    Error *error;
    Buffer text;
    GroupList groups; // numbered from 1 in the expression
    bool has_backreference;
} Expansion;

static Status expand(Expansion *expansion, Str pattern);

static Status open_group(Expansion *expansion, Group group) {
    const Schema *outputs = &expansion->grok->extractor.outputs;
    if (!group.name.length ||
        (expansion->wanted && !expansion->wanted[outputs_find(outputs, group.name)])) {
        return buffer_append_str(&expansion->text, STR("(?:"));
    }
    if (expansion->groups.count == MAX_GROUPS) {
        return FAIL_AT(expansion->error, expansion->grok->place,
                       "a GROK pattern can have at most %d captures", MAX_GROUPS);
    }
    TRY(LIST_PUSH(expansion->arena, &expansion->groups, group));
    return buffer_printf(&expansion->text, "(?<g%zu>", expansion->groups.count);
}

static Status find_definition(const Expansion *expansion, Str name, Str *definition) {
    Suggestion suggestion = {.typed = name};
    for (const GrokPattern *known = grok_library; known->name; known++) {
        if (str_equal(str_from(known->name), name)) {
            *definition = str_from(known->definition);
            return STATUS_OK;
        }
    }
    for (const GrokPattern *known = grok_library; known->name; known++) {
        suggestion_offer(&suggestion, str_from(known->name));
    }
    return suggestion_add(&suggestion,
                          FAIL_AT(expansion->error, expansion->grok->place,
                                  "unknown GROK pattern [%.*s]", STR_ARGS(name)),
                          expansion->error);
}

// NAME, NAME:column or NAME:column:type.
static Status expand_reference(Expansion *expansion, Str reference) {
    Str name = STR_EMPTY;
    Str type = STR("keyword");
    Group group = {.name = STR_EMPTY};
    if (str_split(&reference, ':', &name) && str_split(&reference, ':', &group.name)) {
        str_split(&reference, ':', &type);
    }
    TypeSet allowed = TYPES_SIGNED | TYPE_BIT(TYPE_BOOLEAN) | TYPE_BIT(TYPE_KEYWORD);
    if (!type_from_name(type, &group.type) || !type_in(group.type, allowed)) {
        return FAIL_AT(expansion->error, expansion->grok->place,
                       "a GROK capture can be int, long, float, double or boolean, not [%.*s]",
                       STR_ARGS(type));
    }
    group.single_precision = str_is(type, "float");
    Str definition;
    TRY(find_definition(expansion, name, &definition));
    TRY(open_group(expansion, group));
    TRY(expand(expansion, definition));
    return buffer_append_str(&expansion->text, STR(")"));
}

static Status expand_backreference(Expansion *expansion, Str name) {
    expansion->has_backreference = true;
    for (size_t number = expansion->groups.count; number > 0; number--) {
        if (str_equal(expansion->groups.items[number - 1].name, name)) {
            return buffer_printf(&expansion->text, "\\k<g%zu>", number);
        }
    }
    return FAIL_AT(expansion->error, expansion->grok->place,
                   "no earlier GROK capture is named [%.*s]", STR_ARGS(name));
}

// Takes `opening`, a name and `closing` off the front of the rest.
static bool take_enclosed(Str *rest, Str opening, char closing, Str *inside) {
    if (rest->length <= opening.length || !str_starts_with(*rest, opening)) {
        return false;
    }
    const char *start = rest->data + opening.length;
    bool is_name =
        opening.data[0] == '%' ? isalpha((uint8_t)*start) : *start != '=' && *start != '!';
    const char *end = is_name ? memchr(start, closing, rest->length - opening.length) : NULL;
    if (end) {
        *inside = (Str){start, (size_t)(end - start)};
        *rest = str_slice(*rest, opening.length + inside->length + 1, rest->length);
    }
    return end != NULL;
}

static Status expand(Expansion *expansion, Str pattern) {
    while (pattern.length) {
        Str inside;
        if (expansion->text.length > MAX_EXPANDED_BYTES) {
            return FAIL_AT(expansion->error, expansion->grok->place,
                           "the GROK pattern is too large");
        }
        if (take_enclosed(&pattern, STR("%{"), '}', &inside)) {
            TRY(expand_reference(expansion, inside));
        } else if (take_enclosed(&pattern, STR("(?<"), '>', &inside) ||
                   take_enclosed(&pattern, STR("(?P<"), '>', &inside) ||
                   take_enclosed(&pattern, STR("(?'"), '\'', &inside)) {
            TRY(open_group(expansion, (Group){.name = inside, .type = TYPE_KEYWORD}));
        } else if (take_enclosed(&pattern, STR("\\k<"), '>', &inside)) {
            TRY(expand_backreference(expansion, inside));
        } else {
            size_t length = pattern.data[0] == '\\' ? MIN(2, pattern.length) : 1;
            TRY(buffer_append(&expansion->text, pattern.data, length));
            pattern = str_slice(pattern, length, pattern.length);
        }
    }
    return STATUS_OK;
}

// Several patterns are alternatives of one expression.
static Status expand_all(Expansion *expansion, RegexSource *source) {
    size_t count = expansion->grok->patterns.count;
    for (size_t i = 0; i < count; i++) {
        TRY(buffer_append_str(&expansion->text, str_from(count == 1 ? "" : i ? "|(?:" : "(?:")));
        TRY(expand(expansion, expansion->grok->patterns.items[i]));
        TRY(buffer_append_str(&expansion->text, str_from(count == 1 ? "" : ")")));
    }
    return regex_translate(buffer_str(&expansion->text), DIALECT_ONIGURUMA, expansion->arena,
                           source);
}

typedef struct {
    Regex *regex;
    GroupList groups;
    Needle required;
    bool has_backreference;
} Program;

static Status program_compile(const Grok *grok, const bool *wanted, Arena *arena, Program *program,
                              Error *error) {
    Expansion expansion = {.grok = grok,
                           .wanted = wanted,
                           .arena = arena,
                           .error = error,
                           .text.budget = arena->budget};
    RegexSource source;
    Status status = expand_all(&expansion, &source);
    buffer_free(&expansion.text);
    TRY(status);
    *program = (Program){.groups = expansion.groups,
                         .required = needle_from(source.required),
                         .has_backreference = expansion.has_backreference};
    Error reason;
    status = regex_create(&source, arena, &program->regex, &reason);
    return status == STATUS_BAD_QUERY
               ? FAIL_AT(error, grok->place, "invalid GROK pattern: %s", reason.message)
               : status;
}

// ---- Running

// Writes the text, as the group's type, to one slot of `values`.
static inline bool convert(const Group *group, Str text, void *values, uint32_t index) {
    int64_t whole = 0;
    double real = 0;
    bool valid = true;
    if (group->type == TYPE_KEYWORD) {
        ((Str *)values)[index] = text;
    } else if (group->type == TYPE_INTEGER) {
        valid = parse_int64(text, &whole) && whole == (int32_t)whole;
        ((int32_t *)values)[index] = (int32_t)whole;
    } else if (group->type == TYPE_LONG) {
        valid = parse_int64(text, (int64_t *)values + index);
    } else if (group->type == TYPE_DOUBLE) {
        valid = parse_double(text, &real);
        ((double *)values)[index] = group->single_precision ? (float)real : real;
    } else {
        ((uint8_t *)values)[index] = str_is(text, "true");
    }
    return valid;
}

static Status capture_groups(const Program *program, Call *call, Capture *captures) {
    const Vector *input = call->args[0];
    const uint8_t *wide;
    const uint8_t *hopeful;
    TRY_ALLOC(wide = strings_non_ascii(input, call->arena));
    TRY_ALLOC(hopeful = strings_may_contain(input, &program->required, call->arena));
    for (uint32_t i = 0, count = vector_value_count(input); i < count; i++) {
        if (!hopeful[i] || (input->nulls && input->nulls[i])) {
            continue;
        }
        Str text = CALL_ARG(call, 0, Str)[i];
        const GroupSpan *spans;
        TRY(regex_set_text(program->regex, text, wide[i]));
        TRY(regex_find(program->regex, 0, call->session->context, &spans, call->error));
        for (size_t k = 0; spans && k < program->groups.count; k++) {
            GroupSpan span = spans[k + 1];
            if (span.start == GROUP_UNSET) {
                continue;
            }
            bool valid = convert(&program->groups.items[k], str_slice(text, span.start, span.end),
                                 captures[k].values, i);
            captures[k].nulls[i] = !valid;
            call->problem = valid ? call->problem : "a GROK capture is not a number of its type";
        }
    }
    return STATUS_OK;
}

static Status extract(const Extractor *self, Call *call, const bool *wanted,
                      const Vector **outputs) {
    const Grok *grok = (const Grok *)self;
    Program *program = *call->state;
    if (!program) {
        TRY_ALLOC(program = ARENA_NEW(call->state_arena, Program));
        TRY(program_compile(grok, grok->has_backreference ? NULL : wanted, call->state_arena,
                            program, call->error));
        *call->state = program;
    }
    GroupList groups = program->groups;
    Capture *captures;
    Capture *sources;
    TRY_ALLOC(captures = ARENA_ARRAY(call->arena, Capture, groups.count));
    TRY_ALLOC(sources = ARENA_ARRAY(call->arena, Capture, groups.count));
    for (size_t k = 0; k < groups.count; k++) {
        TRY(capture_start(&captures[k], groups.items[k].type, call));
    }
    if (call->args[0]->type != TYPE_NULL) {
        Status status =
            error_locate(call->error, capture_groups(program, call, captures), grok->place);
        TRY(status);
    }
    for (size_t i = 0; i < self->outputs.count; i++) {
        const Field *field = &self->outputs.items[i];
        size_t count = 0;
        for (size_t k = 0; k < groups.count; k++) {
            if (str_equal(groups.items[k].name, field->name)) {
                sources[count++] = captures[k];
            }
        }
        if (wanted[i]) {
            TRY(captures_to_vector(sources, count, field->type, call, &outputs[i]));
        }
    }
    return STATUS_OK;
}

// ---- Compiling

static int compare_names(const void *a, const void *b) {
    return str_compare(((const Field *)a)->name, ((const Field *)b)->name);
}

// As in Elasticsearch, the columns come in the order of their names.
static Status list_outputs(GroupList groups, Span place, Arena *arena, Schema *outputs,
                           Error *error) {
    for (size_t k = 0; k < groups.count; k++) {
        Group group = groups.items[k];
        size_t position = outputs_find(outputs, group.name);
        if (position == outputs->count) {
            TRY(LIST_PUSH(arena, outputs, (Field){.name = group.name, .type = group.type}));
        } else if (outputs->items[position].type == group.type) {
            outputs->items[position].multivalued = true;
        } else {
            return FAIL_AT(error, place, "the GROK capture [%.*s] has two different types",
                           STR_ARGS(group.name));
        }
    }
    if (outputs->count) {
        qsort(outputs->items, outputs->count, sizeof(Field), compare_names);
    }
    return STATUS_OK;
}

Status grok_compile(const Str *patterns, size_t count, Span place, Arena *arena,
                    const Extractor **extractor, Error *error) {
    Grok *grok;
    TRY_ALLOC(grok = ARENA_NEW(arena, Grok));
    *grok = (Grok){.extractor.extract = extract, .place = place};
    for (size_t i = 0; i < count; i++) {
        Str pattern;
        TRY(arena_copy_str(arena, patterns[i], &pattern));
        TRY(LIST_PUSH(arena, &grok->patterns, pattern));
    }
    Program program;
    TRY(program_compile(grok, NULL, arena, &program, error));
    grok->has_backreference = program.has_backreference;
    *extractor = &grok->extractor;
    return list_outputs(program.groups, place, arena, &grok->extractor.outputs, error);
}
