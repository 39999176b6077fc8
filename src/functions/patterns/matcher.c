// Chooses and runs the way to match each pattern.
#include "functions/patterns/matcher.h"

#include "base/utf8.h"
#include "functions/patterns/automaton.h"
#include "functions/strings/scan.h"

enum {
    FEW_PATTERNS = 16,
    MANY_PATTERNS = 128,
    MAX_CLUES = 12, // with more searches, one pass of the automaton is cheaper
    SHORTEST_CLUE = 2
};

typedef LIST(Needle) NeedleList;

// Literals with stars between them. With one literal there is no star; the outer two may be empty.
typedef NeedleList Glob;

struct Matcher {
    LIST(Glob) globs;
    TermStore terms;
    const Term *rest; // the alternatives that are not globs
    NeedleList clues; // a match of `rest` holds one of these; none if nothing is known
};

// ---- Planning

// The parts of a concatenation, however it is grouped.
static Status list_parts(Arena *arena, const Term *term, TermList *parts) {
    for (; term->kind == TERM_CONCAT; term = term->parts[1]) {
        TRY(list_parts(arena, term->parts[0], parts));
    }
    return term->kind == TERM_EMPTY ? STATUS_OK : LIST_PUSH(arena, parts, term);
}

// U+FFFD also stands for bad bytes, which a search would miss.
static bool is_literal(const Term *term) {
    return term->kind == TERM_RANGE && term->low == term->high && term->low != UNICODE_REPLACEMENT;
}

// Reads the run of literal characters at `*index`, which may be empty.
static Status take_literal(Arena *arena, TermList parts, size_t *index, Needle *literal) {
    size_t end = *index;
    while (end < parts.count && is_literal(parts.items[end])) {
        end++;
    }
    char *bytes;
    TRY_ALLOC(bytes = arena_alloc(arena, (end - *index) * UTF8_MAX_BYTES));
    size_t length = 0;
    for (; *index < end; ++*index) {
        length += utf8_encode(parts.items[*index]->low, bytes + length);
    }
    *literal = needle_from((Str){bytes, length});
    return STATUS_OK;
}

// Leaves the glob empty if the term is not one.
static Status find_glob(const TermStore *terms, const Term *term, Glob *glob) {
    TermList parts = {0};
    TRY(list_parts(terms->arena, term, &parts));
    for (size_t i = 0; i <= parts.count; i++) {
        Needle literal;
        TRY(take_literal(terms->arena, parts, &i, &literal));
        TRY(LIST_PUSH(terms->arena, glob, literal));
        if (i < parts.count && parts.items[i] != terms->anything) {
            glob->count = 0;
            break;
        }
    }
    return STATUS_OK;
}

static size_t shortest_length(NeedleList clues) {
    size_t shortest = clues.count ? SIZE_MAX : 0;
    for (size_t i = 0; i < clues.count; i++) {
        shortest = MIN(shortest, clues.items[i].text.length);
    }
    return shortest;
}

static void keep_better(NeedleList *best, NeedleList offered) {
    if (shortest_length(offered) >= SHORTEST_CLUE &&
        shortest_length(offered) > shortest_length(*best)) {
        *best = offered;
    }
}

static Status find_clues(Arena *arena, const Term *term, NeedleList *clues);

static Status find_clues_in_sequence(Arena *arena, const Term *term, NeedleList *clues) {
    TermList parts = {0};
    TRY(list_parts(arena, term, &parts));
    for (size_t i = 0; i < parts.count;) {
        NeedleList offered = {0};
        if (is_literal(parts.items[i])) {
            Needle literal;
            TRY(take_literal(arena, parts, &i, &literal));
            TRY(LIST_PUSH(arena, &offered, literal));
        } else {
            TRY(find_clues(arena, parts.items[i++], &offered));
        }
        keep_better(clues, offered);
    }
    return STATUS_OK;
}

// Fills an empty list with literals, one of which every match holds; or leaves it empty.
static Status find_clues(Arena *arena, const Term *term, NeedleList *clues) {
    if (term->nullable || term->kind == TERM_NOT) {
        return STATUS_OK;
    }
    if (term->kind == TERM_CONCAT) {
        return find_clues_in_sequence(arena, term, clues);
    }
    for (uint32_t i = 0; i < term->count; i++) {
        NeedleList offered = {0};
        TRY(find_clues(arena, term->parts[i], &offered));
        if (term->kind != TERM_OR) {
            keep_better(clues, offered);
            continue;
        }
        if (offered.count == 0 || clues->count + offered.count > MAX_CLUES) {
            clues->count = 0;
            break;
        }
        for (size_t k = 0; k < offered.count; k++) {
            TRY(LIST_PUSH(arena, clues, offered.items[k]));
        }
    }
    return STATUS_OK;
}

// Each glob costs a pass over the strings, and the automaton one for all its patterns. But every
// star that is still open makes its states larger, and stars between literals make more of them.
static bool suits_automaton(Glob glob, size_t pattern_count) {
    size_t literals = 0;
    for (size_t i = 0; i < glob.count; i++) {
        literals += glob.items[i].text.length > 0;
    }
    return glob.count == 0 || (pattern_count > FEW_PATTERNS && literals == 1 &&
                               (glob.items[0].text.length || pattern_count <= MANY_PATTERNS));
}

static Status list_alternatives(Arena *arena, const Term *term, TermList *alternatives) {
    if (term->kind != TERM_OR) {
        return LIST_PUSH(arena, alternatives, term);
    }
    for (uint32_t i = 0; i < term->count; i++) {
        TRY(list_alternatives(arena, term->parts[i], alternatives));
    }
    return STATUS_OK;
}

Status matcher_compile(PatternParser parse, const Str *patterns, size_t count, Span place,
                       Arena *arena, const Matcher **matcher, Error *error) {
    Matcher *made;
    TRY_ALLOC(*matcher = made = ARENA_NEW(arena, Matcher));
    TRY(term_store_start(&made->terms, NULL, arena));
    TermList alternatives = {0};
    for (size_t i = 0; i < count; i++) {
        const Term *term;
        TRY(parse(&made->terms, patterns[i], place, &term, error));
        TRY(list_alternatives(arena, term, &alternatives));
    }
    size_t others = 0;
    for (size_t i = 0; i < alternatives.count; i++) {
        Glob glob = {0};
        TRY(find_glob(&made->terms, alternatives.items[i], &glob));
        if (suits_automaton(glob, alternatives.count)) {
            alternatives.items[others++] = alternatives.items[i];
        } else {
            TRY(LIST_PUSH(arena, &made->globs, glob));
        }
    }
    made->rest = term_join(&made->terms, TERM_OR, alternatives.items, others);
    TRY(made->terms.status);
    return find_clues(arena, made->rest, &made->clues);
}

// ---- Running

static inline bool glob_matches(Glob glob, Str text) {
    Str prefix = glob.items[0].text;
    Str suffix = glob.items[glob.count - 1].text;
    if (glob.count == 1) {
        return text.length == prefix.length && padded_equal(text.data, prefix.data, prefix.length);
    }
    if (text.length < prefix.length + suffix.length || !padded_has_affix(text, prefix, false) ||
        !padded_has_affix(text, suffix, true)) {
        return false;
    }
    text.length -= suffix.length;
    size_t offset = prefix.length;
    for (size_t i = 1; i + 1 < glob.count; i++) {
        offset = needle_find(&glob.items[i], text, offset);
        if (offset == SEARCH_NONE) {
            return false;
        }
        offset += glob.items[i].text.length;
    }
    return true;
}

// The values that have not matched yet and that hold a clue, if there are any clues.
static Status select_candidates(const Vector *strings, NeedleList clues, const uint8_t *matches,
                                Arena *arena, Selection *candidates) {
    uint32_t count = vector_value_count(strings);
    uint8_t *marks;
    TRY_ALLOC(marks = arena_alloc(arena, count));
    memset(marks, clues.count == 0, count);
    for (size_t i = 0; i < clues.count; i++) {
        strings_mark_containing(strings, &clues.items[i], marks);
    }
    uint32_t *indices;
    TRY_ALLOC(indices = ARENA_ARRAY(arena, uint32_t, count));
    uint32_t selected = 0;
    for (uint32_t i = 0; i < count; i++) {
        indices[selected] = i;
        selected += marks[i] > matches[i];
    }
    *candidates = (Selection){indices, selected};
    return STATUS_OK;
}

static Status run_glob(Glob glob, const Vector *strings, Arena *arena, uint8_t *matches) {
    const Str *texts = strings->values;
    bool floats =
        glob.count > 2 && !glob.items[0].text.length && !glob.items[glob.count - 1].text.length;
    if (floats && glob.count == 3) {
        strings_mark_containing(strings, &glob.items[1], matches);
    } else if (floats && strings->contiguous) {
        NeedleList longest = {0};
        for (size_t i = 1; i + 1 < glob.count; i++) {
            keep_better(&longest, (NeedleList){.items = &glob.items[i], .count = 1});
        }
        Selection candidates;
        TRY(select_candidates(strings, longest, matches, arena, &candidates));
        for (uint32_t i = 0; i < candidates.count; i++) {
            matches[candidates.rows[i]] = glob_matches(glob, texts[candidates.rows[i]]);
        }
    } else {
        for (uint32_t i = 0, count = vector_value_count(strings); i < count; i++) {
            matches[i] |= glob_matches(glob, texts[i]);
        }
    }
    return STATUS_OK;
}

Status matcher_run(const Matcher *matcher, Call *call, const Vector *strings, uint8_t *matches) {
    memset(matches, 0, vector_value_count(strings));
    for (size_t i = 0; i < matcher->globs.count; i++) {
        TRY(context_check(call->session->context));
        TRY(run_glob(matcher->globs.items[i], strings, call->arena, matches));
    }
    if (matcher->rest == matcher->terms.nothing) {
        return STATUS_OK;
    }
    if (!*call->state) {
        Automaton *automaton;
        TRY(automaton_create(&matcher->terms, matcher->rest, call->session->context,
                             call->state_arena, &automaton));
        *call->state = automaton;
    }
    Selection candidates;
    TRY(select_candidates(strings, matcher->clues, matches, call->arena, &candidates));
    return automaton_match(*call->state, strings->values, candidates.rows, candidates.count,
                           matches, call->error);
}
