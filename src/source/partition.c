#include "source/partition.h"

#include "base/base64.h"
#include "base/number.h"
#include "data/convert.h"
#include "source/fields.h"
#include "source/location.h"

// In order of preference.
static const Type inferred_types[] = {TYPE_INTEGER, TYPE_LONG,    TYPE_UNSIGNED_LONG,
                                      TYPE_DOUBLE,  TYPE_BOOLEAN, TYPE_KEYWORD};

// ---- Paths

static Status decode_percents(Str text, Arena *arena, Str *decoded) {
    char *bytes;
    TRY_ALLOC(bytes = arena_bytes(arena, text.length));
    *decoded = (Str){bytes, percent_decode(text, '+', bytes)};
    return location_make_utf8(decoded, arena);
}

const PartitionValue *partition_find(const Partition *partition, Str key) {
    for (size_t i = partition->count; i-- > 0;) {
        if (str_equal(partition->items[i].key, key)) {
            return &partition->items[i];
        }
    }
    return NULL;
}

// Of a repeated key, the deepest value counts.
static Status add_value(Partition *partition, Str key, Str text, Arena *arena) {
    PartitionValue value = {0};
    TRY(decode_percents(key, arena, &value.key));
    if (!str_equal(text, STR("__HIVE_DEFAULT_PARTITION__"))) {
        TRY(decode_percents(text, arena, &value.text));
    }
    const PartitionValue *earlier = partition_find(partition, value.key);
    if (earlier) {
        partition->items[earlier - partition->items] = value;
        return STATUS_OK;
    }
    return LIST_PUSH(arena, partition, value);
}

Status partition_from_hive(Str folder, Arena *arena, Partition *partition) {
    for (Str segment; str_split(&folder, '/', &segment);) {
        const char *equals = memchr(segment.data, '=', segment.length);
        if (equals && equals != segment.data) {
            Str key = str_slice(segment, 0, (size_t)(equals - segment.data));
            TRY(add_value(partition, key, str_slice(segment, key.length + 1, segment.length),
                          arena));
        }
    }
    return STATUS_OK;
}

// Takes the text before the first `stop` off `rest`, or all of it.
static Str take_until(Str *rest, Str stop) {
    const char *found =
        stop.length ? memmem(rest->data, rest->length, stop.data, stop.length) : NULL;
    Str taken = str_slice(*rest, 0, found ? (size_t)(found - rest->data) : rest->length);
    *rest = str_slice(*rest, taken.length, rest->length);
    return taken;
}

Status partition_from_template(Str folder, Str template, Arena *arena, Partition *partition,
                               Error *error) {
    template.length -= str_ends_with(template, STR("/"));
    Str above = folder;
    size_t start = 0;
    for (Str rest = template, segment; str_split(&rest, '/', &segment);) {
        start = above.length - location_name(above).length;
        above = location_folder(above);
    }
    Str path = str_slice(folder, start, folder.length);
    Str rest = template;
    bool fits = str_take_prefix(&path, take_until(&rest, STR("{")));
    while (fits && str_take_prefix(&rest, STR("{"))) {
        Str key = take_until(&rest, STR("}"));
        fits = str_take_prefix(&rest, STR("}"));
        Str separator = take_until(&rest, STR("{"));
        TRY(add_value(partition, key, take_until(&path, separator), arena));
        fits = fits && str_take_prefix(&path, separator);
    }
    if (!fits || path.length) {
        return FAIL(error, STATUS_BAD_QUERY, "the folder [%.*s] does not fit [partition_path] %.*s",
                    STR_ARGS(folder), STR_ARGS(template));
    }
    return STATUS_OK;
}

bool partition_same_keys(const Partition *a, const Partition *b) {
    for (size_t i = 0; i < a->count; i++) {
        if (!partition_find(b, a->items[i].key)) {
            return false;
        }
    }
    return a->count == b->count;
}

// ---- Types

// Stricter than a cast, which would round 1.5 to an integer and call any word false.
static bool read_as(Type type, Str text, Value *value) {
    int64_t whole;
    switch (type) {
    case TYPE_INTEGER:
    case TYPE_LONG:
        return parse_int64(text, &whole) &&
               value_convert_exactly(TYPE_LONG, (Value){.int64 = whole}, type, value);
    case TYPE_UNSIGNED_LONG:
        return parse_uint64(text, &value->uint64);
    case TYPE_DOUBLE:
        // Long runs of digits, and hexadecimal such as 12e4, are identifiers.
        return parse_double(text, &value->real) &&
               (str_contains(text, '.') ||
                (parse_int64(text, &whole) &&
                 value_convert_exactly(TYPE_LONG, (Value){.int64 = whole}, type, value)));
    case TYPE_BOOLEAN:
        value->boolean = str_is(text, "true");
        return value->boolean || str_is(text, "false");
    default:
        value->str = text;
        return true;
    }
}

static TypeSet fitting_types(Str text) {
    TypeSet types = 0;
    for (size_t i = 0; i < COUNT_OF(inferred_types); i++) {
        Value value;
        types |= read_as(inferred_types[i], text, &value) ? TYPE_BIT(inferred_types[i]) : 0;
    }
    return types;
}

Status partition_keys_observe(PartitionKeys *keys, const Partition *partition, Arena *arena) {
    for (size_t i = 0; i < partition->count; i++) {
        PartitionValue value = partition->items[i];
        size_t k = 0;
        while (k < keys->count && !str_equal(keys->items[k].name, value.key)) {
            k++;
        }
        if (k == keys->count) {
            TRY(LIST_PUSH(arena, keys, (PartitionKey){value.key, TYPES_ANY}));
        }
        if (value.text.data) {
            keys->items[k].types &= fitting_types(value.text);
        }
    }
    return STATUS_OK;
}

Type partition_key_type(const PartitionKey *key) {
    for (size_t i = 0; key->types != TYPES_ANY && i < COUNT_OF(inferred_types); i++) {
        if (type_in(inferred_types[i], key->types)) {
            return inferred_types[i];
        }
    }
    return key->types == TYPES_ANY ? TYPE_NULL : TYPE_KEYWORD;
}

// ---- Hints

static bool order_passes(PredicateKind kind, int order) {
    switch (kind) {
    case PREDICATE_IN:
        return order == 0;
    case PREDICATE_NOT_IN:
        return order != 0;
    case PREDICATE_LESS:
        return order < 0;
    case PREDICATE_LESS_EQUAL:
        return order <= 0;
    case PREDICATE_GREATER:
        return order > 0;
    default:
        return order >= 0;
    }
}

static bool literal_as(Type type, Type literal_type, Value literal, Value *value) {
    if (type_in(literal_type, TYPES_STRING)) {
        return read_as(type, literal.str, value);
    }
    if (type_in(type, TYPES_NUMERIC) && type_in(literal_type, TYPES_NUMERIC)) {
        return value_convert_exactly(literal_type, literal, type, value);
    }
    *value = literal;
    return type == literal_type;
}

// Whether the engine would round the literal to compare it with a column of this type.
static bool is_rounded(Type type, Type literal_type, Value literal) {
    double number;
    return type_in(literal_type, TYPES_STRING)
               ? type_in(type, TYPES_NUMERIC) && parse_double(literal.str, &number)
               : type == TYPE_DOUBLE;
}

// Tries each type that the text fits. Where the literal does not fit too, the query would be wrong.
static bool comparison_may_pass(const Predicate *leaf, Value literal, Str text) {
    bool compared = false;
    for (size_t i = 0; i < COUNT_OF(inferred_types); i++) {
        Type type = inferred_types[i];
        Value value, bound;
        if (!read_as(type, text, &value)) {
            continue;
        }
        bool comparable = literal_as(type, leaf->type, literal, &bound);
        if (comparable ? order_passes(leaf->kind, value_compare(type, value, bound))
                       : is_rounded(type, leaf->type, literal)) {
            return true;
        }
        compared |= comparable;
    }
    return !compared;
}

static bool leaf_may_pass(const Predicate *leaf, Str text) {
    if (leaf->kind == PREDICATE_IS_NULL || !text.data) {
        return leaf->kind == PREDICATE_IS_NULL && !text.data;
    }
    bool needs_all = leaf->kind != PREDICATE_IN;
    for (size_t i = 0; i < leaf->value_count; i++) {
        if (comparison_may_pass(leaf, leaf->values[i], text) != needs_all) {
            return !needs_all;
        }
    }
    return needs_all;
}

bool partition_may_match(const Partition *partition, const ListingHint *hint,
                         const Schema *declared) {
    const Predicate *filter = hint->filter;
    if (filter->kind == PREDICATE_UNKNOWN) {
        return true;
    }
    if (filter->kind == PREDICATE_AND || filter->kind == PREDICATE_OR) {
        bool needs_all = filter->kind == PREDICATE_AND;
        for (size_t i = 0; i < filter->child_count; i++) {
            ListingHint child = {&filter->children[i], hint->names};
            if (partition_may_match(partition, &child, declared) != needs_all) {
                return !needs_all;
            }
        }
        return needs_all;
    }
    const PartitionValue *value = partition_find(partition, hint->names.items[filter->column]);
    // A declared type, such as a date, may order the values in a way of its own.
    return !value || field_named(declared, value->key) || leaf_may_pass(filter, value->text);
}
