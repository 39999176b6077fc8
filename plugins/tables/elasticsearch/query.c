// The functions here that take a Translator give NULL for "cannot tell", which finds every row.
#include "tables/elasticsearch/query.h"

#include <float.h>
#include <math.h>

#include "base/utf8.h"
#include "data/convert.h"
#include "tables/elasticsearch/values.h"

enum {
    // A cluster refuses 1,024 clauses, 65,536 terms, and ranges of long keywords.
    MOST_CLAUSES = 400,
    MOST_TERMS = 65536,
    LONGEST_BOUND = 200,
};

// The years 1 to 9999, in seconds.
#define FIRST_SECOND (-62135596800)
#define LAST_SECOND 253402300799

typedef struct {
    const Mapping *mapping;
    Arena *arena;
    Translation *result;
    size_t clauses;
    Status status;
} Translator;

Status columns_add(ColumnNumbers *columns, uint32_t column, Arena *arena) {
    for (size_t i = 0; i < columns->count; i++) {
        if (columns->items[i] == column) {
            return STATUS_OK;
        }
    }
    return LIST_PUSH(arena, columns, column);
}

// Gives a new value to the arena, and remembers a lack of memory.
static json_t *made(Translator *translator, json_t *value) {
    Status status = json_keep(translator->arena, value, &value);
    translator->status = translator->status ? translator->status : status;
    return status ? NULL : value;
}

#define PACK(translator, ...) made(translator, json_pack(__VA_ARGS__))

static void push(Translator *translator, json_t *array, json_t *value) {
    if (json_array_append(array, value)) {
        translator->status = STATUS_NO_MEMORY;
    }
}

static json_t *join(Translator *translator, const char *occurrence, json_t *clauses) {
    return clauses ? PACK(translator, "{s{sO}}", "bool", occurrence, clauses) : NULL;
}

static json_t *exists(Translator *translator, const IndexField *field) {
    return PACK(translator, "{s{ss}}", "exists", "field", field->name);
}

// ---- Values

static json_t *spell(Translator *translator, const IndexField *field, Value value) {
    if (field->type == TYPE_KEYWORD) {
        bool is_empty_id = field->origin == ORIGIN_HIT && !value.str.length;
        return utf8_is_valid(value.str) && !is_empty_id && !keyword_is_ignored(field, value.str)
                   ? made(translator, json_stringn(value.str.data, value.str.length))
                   : NULL;
    }
    if (field->type == TYPE_DOUBLE) {
        return isfinite(value.real) ? made(translator, json_real(value.real)) : NULL;
    }
    bool is_far = field->type == TYPE_DATE &&
                  (value.int64 / 1000 <= FIRST_SECOND || value.int64 / 1000 >= LAST_SECOND);
    if (is_far || (field->type == TYPE_DATE_NANOS && value.int64 < 0)) {
        return NULL;
    }
    char text[VALUE_TEXT_MAX];
    return made(translator, json_stringn(text, value_format_short(field->type, value, text)));
}

// The index holds two zeros, and a cluster would round a bound to the nearest float.
static double stored_bound(const IndexField *field, PredicateKind kind, double bound) {
    bool rounds_up = kind == PREDICATE_GREATER_EQUAL || kind == PREDICATE_LESS;
    if (field->narrowing == NARROW_FLOAT) {
        float nearest = fabs(bound) <= FLT_MAX ? (float)bound : INFINITY;
        bool is_past = rounds_up ? nearest < bound : nearest > bound;
        bound = is_past && isfinite(nearest) ? nextafterf(nearest, rounds_up ? INFINITY : -INFINITY)
                                             : nearest;
    }
    return bound != 0 ? bound : rounds_up ? -0.0 : 0.0;
}

static json_t *range(Translator *translator, const IndexField *field, const Predicate *comparisons,
                     size_t count) {
    static const char *const names[] = {[PREDICATE_LESS] = "lt",
                                        [PREDICATE_LESS_EQUAL] = "lte",
                                        [PREDICATE_GREATER] = "gt",
                                        [PREDICATE_GREATER_EQUAL] = "gte"};
    json_t *bounds = PACK(translator, "{ss*}", "format", field->holds_dates ? DATE_SPELLING : NULL);
    for (size_t i = 0; i < count && bounds; i++) {
        Value value = comparisons[i].values[0];
        if (field->type == TYPE_DOUBLE) {
            value.real = stored_bound(field, comparisons[i].kind, value.real);
        }
        bool is_long = field->type == TYPE_KEYWORD && value.str.length > LONGEST_BOUND;
        json_t *bound = is_long ? NULL : spell(translator, field, value);
        if (!bound || ++translator->clauses > MOST_CLAUSES) {
            return NULL;
        }
        if (json_object_set(bounds, names[comparisons[i].kind], bound)) {
            translator->status = STATUS_NO_MEMORY;
        }
    }
    return bounds ? PACK(translator, "{s{sO}}", "range", field->name, bounds) : NULL;
}

// Dates and doubles are ranges of one value, for the sake of their formats and zeros.
static json_t *any_of(Translator *translator, const IndexField *field, const Predicate *leaf) {
    bool as_ranges = field->holds_dates || field->type == TYPE_DOUBLE;
    json_t *items = leaf->value_count <= MOST_TERMS ? made(translator, json_array()) : NULL;
    for (size_t i = 0; i < leaf->value_count && items; i++) {
        Predicate sides[] = {{.kind = PREDICATE_GREATER_EQUAL, .values = &leaf->values[i]},
                             {.kind = PREDICATE_LESS_EQUAL, .values = &leaf->values[i]}};
        json_t *item = as_ranges ? range(translator, field, sides, 2)
                                 : spell(translator, field, leaf->values[i]);
        if (!item) {
            return NULL;
        }
        push(translator, items, item);
    }
    if (!items || !leaf->value_count) {
        return NULL;
    }
    return as_ranges ? join(translator, "should", items)
                     : PACK(translator, "{s{sO}}", "terms", field->name, items);
}

// ---- Filters

static json_t *translate_verdict(Translator *translator, const IndexField *field,
                                 const Predicate *leaf) {
    if (leaf->kind == PREDICATE_IS_NULL) {
        return PACK(translator, "{s{}}", "match_none");
    }
    if (leaf->kind != PREDICATE_IN || leaf->value_count != 1) {
        return NULL;
    }
    return leaf->values[0].boolean ? field->search : join(translator, "must_not", field->search);
}

static json_t *translate_filter(Translator *translator, const Predicate *filter);

// A plan may rely on a guess that there are no arrays, so one that has another value beside these
// must come back to overturn it.
static json_t *any_other(Translator *translator, const Predicate *leaf) {
    json_t *clauses = made(translator, json_array());
    for (size_t i = 0; i < leaf->value_count && clauses; i++) {
        Predicate sides[] = {
            {PREDICATE_LESS, leaf->column, leaf->type, &leaf->values[i], .value_count = 1},
            {PREDICATE_GREATER, leaf->column, leaf->type, &leaf->values[i], .value_count = 1}};
        json_t *either = translate_filter(
            translator, &(Predicate){.kind = PREDICATE_OR, .children = sides, .child_count = 2});
        if (!either) {
            return NULL;
        }
        push(translator, clauses, either);
    }
    return join(translator, "filter", clauses);
}

// A value that was ignored above is in the row but not in the index, so it may be anything long.
static json_t *translate_leaf(Translator *translator, const IndexField *field,
                              const Predicate *leaf) {
    bool is_exact = field_is_exact(field);
    json_t *present = exists(translator, field), *found;
    switch (leaf->kind) {
    case PREDICATE_IS_NULL:
        translator->result->is_exact &= is_exact;
        return join(translator, "must_not", present);
    case PREDICATE_NOT_NULL:
        return is_exact ? present : NULL;
    case PREDICATE_IN:
        translator->result->is_exact &= is_exact;
        return any_of(translator, field, leaf);
    case PREDICATE_NOT_IN:
        if (field->is_guessed_scalar) {
            return any_other(translator, leaf);
        }
        translator->result->is_exact &= is_exact;
        found = any_of(translator, field, leaf);
        return found ? PACK(translator, "{s{sOsO*}}", "bool", "must_not", found, "filter",
                            is_exact ? present : NULL)
                     : NULL;
    default:
        translator->result->is_exact &= is_exact;
        found = range(translator, field, leaf, 1);
        return !found || is_exact ? found
                                  : PACK(translator, "{s{s[OO]}}", "bool", "should", found,
                                         join(translator, "must_not", present));
    }
}

static json_t *translate_test(Translator *translator, const Predicate *leaf) {
    const IndexField *field = &translator->mapping->fields.items[leaf->column];
    if (field->search) {
        return translate_verdict(translator, field, leaf);
    }
    if (field->origin == ORIGIN_HIT && leaf->kind == PREDICATE_IN &&
        strcmp(field->name, "_id") == 0) {
        return any_of(translator, field, leaf);
    }
    if (!field->is_plain || !field->is_searchable || ++translator->clauses > MOST_CLAUSES) {
        return NULL;
    }
    if (leaf->value_count &&
        columns_add(&translator->result->compared, leaf->column, translator->arena)) {
        translator->status = STATUS_NO_MEMORY;
    }
    return translate_leaf(translator, field, leaf);
}

static json_t *translate_filter(Translator *translator, const Predicate *filter) {
    json_t *query = NULL;
    if (filter->kind == PREDICATE_AND || filter->kind == PREDICATE_OR) {
        json_t *clauses = made(translator, json_array());
        for (size_t i = 0; i < filter->child_count && clauses; i++) {
            json_t *clause = translate_filter(translator, &filter->children[i]);
            if (clause) {
                push(translator, clauses, clause);
            } else if (filter->kind == PREDICATE_OR) {
                return NULL;
            }
        }
        query = json_array_size(clauses) > 1
                    ? join(translator, filter->kind == PREDICATE_AND ? "filter" : "should", clauses)
                    : json_array_get(clauses, 0);
    } else if (filter->kind != PREDICATE_UNKNOWN) {
        query = translate_test(translator, filter);
    }
    translator->result->is_exact &= query != NULL;
    return query;
}

Status query_from_filter(const Mapping *mapping, const Predicate *filter, Arena *arena,
                         Translation *translation) {
    *translation = (Translation){.is_exact = true};
    Translator translator = {.mapping = mapping, .arena = arena, .result = translation};
    json_t *query = filter ? translate_filter(&translator, filter) : NULL;
    translation->query = query ? query : PACK(&translator, "{s{}}", "match_all");
    return translator.status;
}

// ---- Searches

static json_t *search_text(Translator *translator, const IndexField *field, const Search *search) {
    bool is_pattern = search->kind == SEARCH_LIKE || search->kind == SEARCH_WORD_LIKE;
    if (!utf8_is_valid(search->text) ||
        (search->kind == SEARCH_LIKE && (field->type != TYPE_KEYWORD || !field_is_exact(field)))) {
        return NULL;
    }
    json_t *terms = PACK(translator, "{ss%}", is_pattern ? "value" : "query", search->text.data,
                         search->text.length);
    for (size_t i = 0; i < search->options.count && terms; i++) {
        Option option = search->options.items[i];
        if (json_put(terms, option.key, json_string(option.value))) {
            translator->status = STATUS_NO_MEMORY;
        }
    }
    const char *kind = is_pattern                      ? "wildcard"
                       : search->kind == SEARCH_PHRASE ? "match_phrase"
                                                       : "match";
    return terms ? PACK(translator, "{s{sO}}", kind, field->name, terms) : NULL;
}

static json_t *translate_search(Translator *translator, const Search *search) {
    if (search->child_count) {
        static const char *const occurrences[] = {
            [SEARCH_AND] = "filter", [SEARCH_OR] = "should", [SEARCH_NOT] = "must_not"};
        json_t *clauses = made(translator, json_array());
        for (size_t i = 0; i < search->child_count && clauses; i++) {
            json_t *clause = translate_search(translator, &search->children[i]);
            if (!clause) {
                return NULL;
            }
            push(translator, clauses, clause);
        }
        return join(translator, occurrences[search->kind], clauses);
    }
    const IndexField *field = &translator->mapping->fields.items[search->column];
    if (!field->is_searchable) {
        return NULL;
    }
    switch (search->kind) {
    case SEARCH_PRESENT:
        return field_is_exact(field) || field->type == TYPE_TEXT ? exists(translator, field) : NULL;
    case SEARCH_RANGE:
        return field_is_exact(field)
                   ? range(translator, field, search->comparisons, search->comparison_count)
                   : NULL;
    default:
        return search_text(translator, field, search);
    }
}

Status query_from_search(const Mapping *mapping, const Search *search, Arena *arena,
                         json_t **query) {
    Translator translator = {.mapping = mapping, .arena = arena};
    *query = translate_search(&translator, search);
    return translator.status;
}
