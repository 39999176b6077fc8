// MATCH, MATCH_PHRASE and the `:` operator, as filters. A column of type text is searched word by
// word; any other compares whole values. They are true if any value matches, and never null.
#include "functions/full_text/match.h"

#include "base/number.h"
#include "data/builder.h"
#include "data/convert.h"
#include "functions/full_text/bounds.h"
#include "functions/full_text/fuzzy.h"
#include "functions/full_text/words.h"
#include "functions/multivalue/any.h"
#include "functions/strings/casing.h"
#include "functions/strings/parameters.h"
#include "functions/strings/scan.h"

enum { MAX_QUERY_WORDS = 4096, MAX_SLOP = 1000 };

typedef struct {
    // For text.
    LIST(Needle) words;
    int64_t needed; // how many of the words must match
    bool is_phrase;
    int64_t slop;

    // For other types.
    Value low;
    Value high;

    Fuzziness fuzziness;
} Search;

// ---- Whole values

static Status mark_values(Call *call, uint8_t *marks) {
    const Search *search = call->bound;
    const Vector *input = call->args[0];
    uint32_t count = vector_value_count(input);
    bool fuzzy = input->type == TYPE_KEYWORD && search->fuzziness.most_edits != 0;
    if (!fuzzy && value_compare(input->type, search->low, search->high) == 0) {
        Call inner = *call;
        inner.bound = &search->low;
        return mark_equal_values(&inner, marks);
    }
    for (uint32_t i = 0; i < count; i++) {
        Value value = values_get(input->type, input->values, i);
        marks[i] = fuzzy ? fuzzy_equal(&search->fuzziness, search->low.str, value.str)
                         : value_compare(input->type, value, search->low) >= 0 &&
                               value_compare(input->type, value, search->high) <= 0;
    }
    return STATUS_OK;
}

static Status match_values(Call *call) {
    return call_any_value(call, mark_values);
}

// ---- Words

static bool has_similar_word(const Search *search, Str text) {
    size_t offset = 0;
    for (Str word; words_next(text, &offset, &word);) {
        if (fuzzy_equal(&search->fuzziness, search->words.items[0].text, word)) {
            return true;
        }
    }
    return false;
}

// For a search with one word.
static Status mark_word(Call *call, uint8_t *marks) {
    const Search *search = call->bound;
    const Str *texts = CALL_ARG(call, 0, Str);
    uint32_t count = vector_value_count(call->args[0]);
    bool fuzzy = search->fuzziness.most_edits != 0;
    memset(marks, 0, count);
    if (!fuzzy) {
        strings_mark_containing(call->args[0], search->words.items, marks);
    }
    for (uint32_t i = 0; i < count; i++) {
        TRY(fuzzy ? context_check(call->session->context) : STATUS_OK);
        marks[i] = fuzzy ? has_similar_word(search, texts[i])
                         : marks[i] && words_find(texts[i], &(size_t){0}, search->words.items);
    }
    return STATUS_OK;
}

static bool has_exact_phrase(const Search *search, Str text) {
    const Needle *wanted = search->words.items;
    for (size_t start = 0; words_find(text, &start, wanted);) {
        size_t offset = start;
        size_t matched = 1;
        Str word;
        while (matched < search->words.count && words_next(text, &offset, &word) &&
               str_equal(word, wanted[matched].text)) {
            matched++;
        }
        if (matched == search->words.count) {
            return true;
        }
    }
    return false;
}

typedef LIST(Str) WordList;

// Whether each word of the phrase has a place of its own, up to `slop` after where it would be if
// the phrase began at `start`.
static bool phrase_fits(const Search *search, WordList words, int64_t start, int64_t *places) {
    for (int64_t k = 0; k < (int64_t)search->words.count; k++) {
        Str wanted = search->words.items[k].text;
        int64_t place = MAX(start + k, 0);
        for (int64_t j = MAX(k - search->slop, 0); j < k; j++) {
            place = places[j] >= place && str_equal(search->words.items[j].text, wanted)
                        ? places[j] + 1
                        : place;
        }
        int64_t end = MIN(start + k + search->slop + 1, (int64_t)words.count);
        while (place < end && !str_equal(words.items[place], wanted)) {
            place++;
        }
        if (place >= end) {
            return false;
        }
        places[k] = place;
    }
    return true;
}

static Status mark_phrase(Call *call, uint8_t *marks) {
    const Search *search = call->bound;
    const Str *texts = CALL_ARG(call, 0, Str);
    uint32_t count = vector_value_count(call->args[0]);
    WordList words = {0};
    int64_t *places;
    TRY_ALLOC(places = ARENA_ARRAY(call->arena, int64_t, search->words.count));
    memset(marks, 0, count);
    strings_mark_containing(call->args[0], search->words.items, marks);
    for (uint32_t i = 0; i < count; i++) {
        if (search->slop == 0) {
            marks[i] = marks[i] && has_exact_phrase(search, texts[i]);
            continue;
        }
        bool hopeful = marks[i];
        for (size_t k = 1; hopeful && k < search->words.count; k++) {
            hopeful = needle_find(&search->words.items[k], texts[i], 0) != SEARCH_NONE;
        }
        size_t offset = 0;
        words.count = marks[i] = 0;
        for (Str word; hopeful && words_next(texts[i], &offset, &word);) {
            TRY(LIST_PUSH(call->arena, &words, word));
        }
        for (int64_t start = -search->slop; hopeful && !marks[i] && start < (int64_t)words.count;
             start++) {
            TRY(context_check(call->session->context));
            marks[i] = phrase_fits(search, words, start, places);
        }
    }
    return STATUS_OK;
}

// The words may be in different values of a row; a phrase must lie within one.
static Status match_text(Call *call) {
    const Search *search = call->bound;
    const Vector *lower;
    TRY(strings_to_lower(call->args[0], call->arena, &lower, call->error));
    Call inner = *call;
    inner.args = &lower;
    if (search->is_phrase && search->words.count > 1) {
        return call_any_value(&inner, mark_phrase);
    }
    uint8_t *results = call->values;
    uint16_t *found;
    TRY_ALLOC(found = ARENA_ZEROED(call->arena, uint16_t, call->rows));
    for (size_t k = 0; k < search->words.count; k++) {
        TRY(context_check(call->session->context));
        Search one = *search;
        one.words.items += k;
        inner.bound = &one;
        TRY(call_any_value(&inner, mark_word));
        for (uint32_t row = 0, rows = call->rows; row < rows; row++) {
            found[row] += results[row];
        }
    }
    for (uint32_t row = 0, rows = call->rows; row < rows; row++) {
        results[row] = found[row] >= search->needed;
    }
    return STATUS_OK;
}

static Status match_nothing(Call *call) {
    memset(call->values, 0, call->rows);
    return STATUS_OK;
}

static Status list_words(Call *call) {
    const Vector *lower;
    TRY(strings_to_lower(call->args[0], call->arena, &lower, call->error));
    VectorBuilder builder;
    TRY(builder_start(&builder, call->type, call->rows, call->arena));
    for (uint32_t row = 0; row < call->rows; row++) {
        Cell cell = vector_cell(lower, row);
        for (uint32_t i = 0; i < cell.count; i++) {
            size_t offset = 0;
            for (Value word; words_next(cell_value(cell, i).str, &offset, &word.str);) {
                TRY(builder_add(&builder, word));
            }
        }
        builder_end_row(&builder);
    }
    TRY_ALLOC(call->result = builder_finish(&builder));
    return STATUS_OK;
}

// ---- Binding

// A count or a percentage of the words; negative, of those that may be missing.
static Status read_needed(const Options *options, int64_t count, int64_t *needed, Error *error) {
    const char *setting = options_get(options, "minimum_should_match");
    Str text = str_trim(str_from(setting ? setting : "1"));
    bool is_percent = str_ends_with(text, STR("%"));
    int64_t number;
    if (!parse_int64(str_slice(text, 0, text.length - is_percent), &number) ||
        number != (int32_t)number) {
        return FAIL(error, STATUS_BAD_QUERY,
                    "minimum_should_match must be a count or a percentage, not [%.*s]",
                    STR_ARGS(text));
    }
    int64_t share = is_percent ? count * number / 100 : number;
    *needed = count == 1 ? 1 : MAX(number < 0 ? count + share : share, 1);
    return STATUS_OK;
}

static Status bind_text(Binding *binding, Str query, Search *search, Error *error) {
    const Options *options = &binding->options;
    int needs_all = 0;
    int keeps_whole = 0;
    int empty_matches = 0;
    TRY(options_choice(options, "operator", (const char *const[]){"or", "and", NULL}, &needs_all,
                       error));
    TRY(options_choice(options, "analyzer", (const char *const[]){"standard", "keyword", NULL},
                       &keeps_whole, error));
    TRY(options_choice(options, "zero_terms_query", (const char *const[]){"none", "all", NULL},
                       &empty_matches, error));
    TRY(options_integer(options, "slop", 0, MAX_SLOP, &search->slop, error));

    const Vector *lower;
    TRY(strings_to_lower(&(Vector){.type = TYPE_KEYWORD, .rows = 1, .values = &query},
                         binding->arena, &lower, error));
    size_t offset = 0;
    for (Str word; words_next(*(const Str *)lower->values, &offset, &word);) {
        if (search->words.count == MAX_QUERY_WORDS) {
            return FAIL(error, STATUS_BAD_QUERY, "a search can have at most %d words",
                        MAX_QUERY_WORDS);
        }
        TRY(LIST_PUSH(binding->arena, &search->words, needle_from(word)));
    }
    int64_t count = (int64_t)search->words.count;
    TRY(read_needed(options, count, &search->needed, error));
    search->needed = count == 0 ? !empty_matches : needs_all ? count : search->needed;
    // Taken whole, a query can only match if it is one word in lower case already.
    bool is_hopeless =
        keeps_whole && !(count == 1 && str_equal(search->words.items[0].text, query));
    binding->kernel = is_hopeless ? match_nothing : match_text;
    return STATUS_OK;
}

static Status query_text(const Binding *binding, Str *text) {
    Buffer spelt = {.budget = binding->arena->budget};
    Status status = value_format(binding->types[1], binding_value(binding, 1), &spelt);
    status = status ? status : arena_copy_str(binding->arena, buffer_str(&spelt), text);
    buffer_free(&spelt);
    return status;
}

static Status bind_search(Binding *binding, bool is_phrase, Error *error) {
    Type type = binding->types[0];
    if (vector_cell(binding->constants[1], 0).count != 1) {
        return FAIL(error, STATUS_BAD_QUERY, "what to search for must be one value, and not null");
    }
    Search *search;
    Str query;
    bool lenient = false;
    TRY_ALLOC(binding->bound = search = ARENA_NEW(binding->arena, Search));
    search->is_phrase = is_phrase;
    binding->input_count = 1;
    TRY(query_text(binding, &query));
    TRY(fuzziness_read(&binding->options, &search->fuzziness, error));
    TRY(options_bool(&binding->options, "lenient", &lenient, error));
    if (type == TYPE_TEXT || type == TYPE_NULL) {
        binding->kernel = match_nothing;
        return type == TYPE_TEXT ? bind_text(binding, query, search, error) : STATUS_OK;
    }
    Status status = match_bounds(type, query, binding->session->zone, binding->arena, &search->low,
                                 &search->high);
    if (status != STATUS_BAD_DATA) {
        return status;
    }
    binding->kernel = match_nothing;
    return lenient ? STATUS_OK
                   : FAIL(error, STATUS_BAD_QUERY, "cannot search a column of type %s for [%.*s]",
                          type_name(type), STR_ARGS(query));
}

bool match_call_bounds(Kernel kernel, const void *bound, Value *low, Value *high) {
    const Search *search = bound;
    *low = search->low;
    *high = search->high;
    return kernel == match_values;
}

static Status bind_match(Binding *binding, Error *error) {
    return bind_search(binding, false, error);
}

static Status bind_phrase(Binding *binding, Error *error) {
    return bind_search(binding, true, error);
}

// The planner turns each sound call into other functions before it gets here.
static Status refuse_kql(Binding *binding, Error *error) {
    return FAIL_AT(error, binding->place, "KQL takes one constant string");
}

#define OF_SEARCH(searched)                                                                     \
    SIGNATURES({.parameters = {{.types = (searched)}, {.types = (searched), .constant = true}}, \
                .returns = TYPE_BOOLEAN,                                                        \
                .kernel = match_values}),                                                       \
        .input = TAKES_WHOLE_CELLS, .searches_words = true

static const Function functions[] = {
    {
        .name = ":",
        .usage = "column : query",
        .doc = "MATCH without options.",
        OF_SEARCH(TYPES_ANY),
        .bind = bind_match,
    },
    {
        .name = "match",
        .usage = "MATCH(column, query[, options])",
        .doc = "Whether a text holds a word of the query, or a value of another type equals it.",
        OF_SEARCH(TYPES_ANY),
        .options = (const char *const[]){"analyzer", "auto_generate_synonyms_phrase_query", "boost",
                                         "fuzziness", "fuzzy_rewrite", "fuzzy_transpositions",
                                         "lenient", "max_expansions", "minimum_should_match",
                                         "operator", "prefix_length", "zero_terms_query", NULL},
        .bind = bind_match,
    },
    {
        .name = "match_phrase",
        .usage = "MATCH_PHRASE(column, phrase[, options])",
        .doc = "Whether a text holds the words of the phrase in order, or a keyword equals it.",
        OF_SEARCH(TYPES_STRING),
        .options = (const char *const[]){"analyzer", "boost", "slop", "zero_terms_query", NULL},
        .bind = bind_phrase,
    },
    {
        .name = "kql",
        .usage = "KQL(query[, options])",
        .doc = "Whether a row fits a query in the Kibana Query Language.",
        SIGNATURES({.parameters = {CONSTANT_STRING_PARAMETER}, .returns = TYPE_BOOLEAN}),
        .options =
            (const char *const[]){"boost", "case_insensitive", "default_field", "time_zone", NULL},
        .bind = refuse_kql,
    },
};

const FunctionFamily full_text_functions = FUNCTION_FAMILY("Full-text search", functions);

const Function words_function = {
    .name = "words",
    .usage = "WORDS(text)",
    SIGNATURES({.parameters = {STRING_PARAMETER}, .returns = TYPE_KEYWORD, .kernel = list_words}),
    .input = TAKES_WHOLE_CELLS,
    .yields = YIELDS_MANY,
};
