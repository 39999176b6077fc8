#include "tables/elasticsearch/mapping.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/number.h"

enum { DEFAULT_WINDOW = 10000, LOGSDB_IGNORE_ABOVE = 8191, ELASTICSEARCH_8 = 8000000 };

static const struct MappedType {
    const char *name;
    Type type;
    bool is_plain;
    Narrowing narrowing;
    bool is_list;
    bool is_bulky;
} mapped_types[] = {
    {"keyword", .type = TYPE_KEYWORD, .is_plain = true},
    {"text", .type = TYPE_TEXT},
    {"long", .type = TYPE_LONG, .is_plain = true},
    {"integer", .type = TYPE_INTEGER, .is_plain = true},
    {"short", .type = TYPE_INTEGER, .is_plain = true, .narrowing = NARROW_SHORT},
    {"byte", .type = TYPE_INTEGER, .is_plain = true, .narrowing = NARROW_BYTE},
    {"unsigned_long", .type = TYPE_UNSIGNED_LONG},
    {"double", .type = TYPE_DOUBLE, .is_plain = true},
    {"float", .type = TYPE_DOUBLE, .is_plain = true, .narrowing = NARROW_FLOAT},
    {"half_float", .type = TYPE_DOUBLE, .narrowing = NARROW_HALF},
    {"scaled_float", .type = TYPE_DOUBLE, .narrowing = NARROW_SCALED},
    {"boolean", .type = TYPE_BOOLEAN, .is_plain = true},
    {"date", .type = TYPE_DATE, .is_plain = true},
    {"date_nanos", .type = TYPE_DATE_NANOS, .is_plain = true},
    {"ip", .type = TYPE_IP, .is_plain = true},
    {"version", .type = TYPE_VERSION},
    {"constant_keyword", .type = TYPE_KEYWORD},
    {"wildcard", .type = TYPE_KEYWORD},
    {"binary", .type = TYPE_KEYWORD, .is_bulky = true},
    {"token_count", .type = TYPE_INTEGER},
    {"match_only_text", .type = TYPE_TEXT},
    {"annotated_text", .type = TYPE_TEXT},
    {"search_as_you_type", .type = TYPE_TEXT},
    {"semantic_text", .type = TYPE_TEXT, .is_bulky = true},
    {"pattern_text", .type = TYPE_TEXT},
    {"rank_feature", .type = TYPE_DOUBLE},
    {"dense_vector", .type = TYPE_DOUBLE, .is_list = true, .is_bulky = true},
    {"knn_vector", .type = TYPE_DOUBLE, .is_list = true, .is_bulky = true},
};

// A field as one index maps it.
typedef struct {
    const char *name;
    const json_t *definition;
    const char *path;
    bool is_copy;
    bool is_nested;
    bool is_computed;
} Leaf;

typedef struct {
    Arena *arena;
    const json_t *settings;
    const json_t *source; // the mapping of _source
    LIST(Leaf) leaves;
    json_t *positions; // of the leaves, by name
    json_t *copy_targets;
    bool is_lax; // its documents may hold what it does not map
} IndexMapping;

// ---- The leaves of one index

static bool is_switch(const json_t *value, bool on) {
    return (on ? json_is_true(value) : json_is_false(value)) ||
           str_is(json_str(value), on ? "true" : "false");
}

// Settings are spelt as strings.
static int64_t whole_or(const json_t *value, int64_t otherwise) {
    int64_t whole = json_integer_value(value);
    return json_is_integer(value) || parse_int64(json_str(value), &whole) ? whole : otherwise;
}

static Status add_leaf(IndexMapping *index, Leaf leaf) {
    const json_t *position = json_object_get(index->positions, leaf.name);
    if (position) {
        index->leaves.items[json_integer_value(position)] = leaf;
        return STATUS_OK;
    }
    TRY(json_put(index->positions, leaf.name, json_integer((json_int_t)index->leaves.count)));
    const json_t *targets = json_object_get(leaf.definition, "copy_to");
    for (size_t i = 0; i < MAX(json_array_size(targets), json_is_string(targets)); i++) {
        const json_t *target = json_is_array(targets) ? json_array_get(targets, i) : targets;
        TRY(json_put(index->copy_targets, json_str(target).data, json_true()));
    }
    return LIST_PUSH(index->arena, &index->leaves, leaf);
}

static Status add_leaves(IndexMapping *index, json_t *members, Leaf parent) {
    const char *key;
    json_t *definition;
    json_object_foreach(members, key, definition) {
        Leaf leaf = parent;
        leaf.definition = definition;
        TRY_ALLOC(leaf.name =
                      parent.name ? arena_printf(index->arena, "%s.%s", parent.name, key) : key);
        leaf.path = leaf.is_copy ? parent.path : leaf.name;
        Str type = json_str_at(definition, "type");
        bool is_object = !type.length || str_is(type, "object") || str_is(type, "nested") ||
                         str_is(type, "passthrough") || str_is(type, "composite");
        index->is_lax |= is_switch(json_object_get(definition, "dynamic"), false);
        if (!is_object || is_switch(json_object_get(definition, "enabled"), false)) {
            index->is_lax |= is_object;
            TRY(add_leaf(index, leaf));
            leaf.is_copy = true;
        }
        leaf.is_nested |= str_is(type, "nested");
        TRY(add_leaves(index, json_object_get(definition, "fields"), leaf));
        TRY(is_object && !leaf.is_copy
                ? add_leaves(index, json_object_get(definition, "properties"), leaf)
                : STATUS_OK);
    }
    return STATUS_OK;
}

static Status list_leaves(const json_t *description, IndexMapping *index) {
    const json_t *mappings = json_object_get(description, "mappings");
    index->settings = JSON_AT(description, "settings", "index");
    index->source = json_object_get(mappings, "_source");
    index->is_lax = is_switch(json_object_get(mappings, "dynamic"), false);
    TRY(json_keep(index->arena, json_object(), &index->positions));
    TRY(json_keep(index->arena, json_object(), &index->copy_targets));
    TRY(add_leaves(index, json_object_get(mappings, "properties"), (Leaf){0}));
    TRY(add_leaves(index, json_object_get(mappings, "runtime"), (Leaf){.is_computed = true}));
    return add_leaves(index, json_object_get(mappings, "derived"), (Leaf){.is_computed = true});
}

// ---- One leaf as a field

// Whether a pattern names the path or one of its parents.
static bool covers(const json_t *patterns, const char *path) {
    for (size_t i = 0; i < json_array_size(patterns); i++) {
        const char *pattern = json_str(json_array_get(patterns, i)).data;
        char children[1024];
        (void)snprintf(children, sizeof children, "%s.*", pattern);
        if (!fnmatch(pattern, path, FNM_NOESCAPE) || !fnmatch(children, path, FNM_NOESCAPE)) {
            return true;
        }
    }
    return false;
}

static bool source_keeps(const json_t *source, const char *path) {
    const json_t *includes = json_object_get(source, "includes");
    return !is_switch(json_object_get(source, "enabled"), false) &&
           !covers(json_object_get(source, "excludes"), path) &&
           (!json_array_size(includes) || covers(includes, path));
}

static const struct MappedType *find_type(Str name) {
    for (size_t i = 0; i < COUNT_OF(mapped_types); i++) {
        if (str_is(name, mapped_types[i].name)) {
            return &mapped_types[i];
        }
    }
    return NULL;
}

static bool is_set_for(const IndexMapping *index, const Leaf *leaf, const char *key, bool on) {
    const json_t *own = json_object_get(leaf->definition, key);
    return is_switch(own ? own : JSON_AT(index->settings, "mapping", key), on);
}

// A cluster drops the time of "hh" without "a", and gives CET a summer time.
static bool is_read_otherwise(const DatePattern *pattern) {
    for (size_t i = 0; i < pattern->pieces.count; i++) {
        const PatternPiece *piece = &pattern->pieces.items[i];
        if (piece->kind == PIECE_ZONE_ABBREVIATION ||
            (piece->kind == PIECE_NUMBER &&
             (piece->field == FIELD_HOUR_OF_AMPM || piece->field == FIELD_CLOCK_HOUR_OF_AMPM))) {
            return true;
        }
    }
    return pattern->next && is_read_otherwise(pattern->next);
}

// Leaves no format where only the cluster can read it.
static Status read_format(const Leaf *leaf, Arena *arena, IndexField *field) {
    Str format = json_str_at(leaf->definition, "format");
    format = format.length ? format : STR("strict_date_optional_time||epoch_millis");
    // A leading 8 is no digit: it chose Java's patterns over Joda's in version 6.
    Status status =
        json_object_get(leaf->definition, "locale") || format.data[0] == '8'
            ? STATUS_BAD_QUERY
            : date_pattern_compile(format, &us_english, arena, &field->format, &(Error){0});
    bool is_left = status || (!leaf->is_nested && is_read_otherwise(field->format));
    field->format = is_left ? NULL : field->format;
    field->spells_spaces = memchr(format.data, ' ', format.length);
    return status == STATUS_BAD_QUERY ? STATUS_OK : status;
}

static bool is_made_up(const IndexMapping *index, const Leaf *leaf) {
    return leaf->is_computed || json_object_get(index->copy_targets, leaf->path) ||
           json_object_get(leaf->definition, "script") ||
           str_is(json_str_at(leaf->definition, "type"), "constant_keyword");
}

static bool only_cluster_can_parse(const IndexMapping *index, const Leaf *leaf,
                                   const IndexField *field) {
    const json_t *definition = leaf->definition;
    return field->is_made_up || json_object_get(definition, "null_value") ||
           (leaf->is_copy && json_object_get(definition, "normalizer")) ||
           str_is(json_str_at(definition, "type"), "token_count") ||
           (field->holds_dates && !field->format) ||
           (field->skips_malformed && is_set_for(index, leaf, "coerce", false));
}

static Origin choose_origin(const IndexMapping *index, const Leaf *leaf, const IndexField *field) {
    bool keeps_doc_values = !is_switch(json_object_get(leaf->definition, "doc_values"), false);
    if (!source_keeps(index->source, leaf->path) && !leaf->is_computed) {
        // A stored date comes in the mapping's format, which may lack its time.
        bool is_stored = is_switch(json_object_get(leaf->definition, "store"), true) &&
                         !(field->holds_dates && keeps_doc_values);
        return leaf->is_nested ? ORIGIN_NONE : is_stored ? ORIGIN_STORED : ORIGIN_DOC_VALUES;
    }
    // OpenSearch shows what is copied to a field only in its doc values.
    if (json_object_get(index->copy_targets, leaf->path) && field->is_plain && keeps_doc_values) {
        return ORIGIN_DOC_VALUES;
    }
    return !leaf->is_nested && only_cluster_can_parse(index, leaf, field) ? ORIGIN_FIELDS
                                                                          : ORIGIN_SOURCE;
}

static Status describe_leaf(const IndexMapping *index, const Leaf *leaf, Arena *arena,
                            IndexField *field) {
    static const struct MappedType other = {.type = TYPE_KEYWORD};
    const json_t *definition = leaf->definition;
    Str type_name = json_str_at(definition, "type");
    const struct MappedType *known = find_type(type_name), *type = known ? known : &other;
    *field = (IndexField){
        .type = type->type,
        .narrowing = type->narrowing,
        .scale = json_number_value(json_object_get(definition, "scaling_factor")),
        .is_copy = leaf->is_copy,
        .skips_malformed = is_set_for(index, leaf, "ignore_malformed", true),
        .takes_objects = !known,
        .holds_dates = type_in(type->type, TYPES_INSTANT),
        .is_list = type->is_list || leaf->is_nested,
        .is_made_up = is_made_up(index, leaf),
        .is_bulky = type->is_bulky,
        .is_plain = type->is_plain && !leaf->is_nested && !leaf->is_computed &&
                    !json_object_get(definition, "normalizer"),
        .is_searchable = known && !leaf->is_nested,
    };
    TRY_ALLOC(field->path = arena_c_string(arena, str_from(leaf->path)));
    if (str_is(type_name, "keyword")) {
        bool is_logsdb = str_is(json_str_at(index->settings, "mode"), "logsdb");
        int64_t usual = whole_or(JSON_AT(index->settings, "mapping", "ignore_above"),
                                 is_logsdb ? LOGSDB_IGNORE_ABOVE : 0);
        field->ignore_above = whole_or(json_object_get(definition, "ignore_above"), usual);
    }
    TRY(field->holds_dates ? read_format(leaf, arena, field) : STATUS_OK);
    field->origin = choose_origin(index, leaf, field);
    field->is_plain &=
        field->origin == ORIGIN_DOC_VALUES || !json_object_get(index->copy_targets, leaf->path);
    return STATUS_OK;
}

// ---- All indices

typedef struct {
    IndexField field;
    const char *format;
    TypeSet types;
    size_t index_count;
} Union;

typedef struct {
    Arena *arena;
    LIST(Union) unions;
    json_t *positions;
    size_t index_count;
    bool has_lax_index;
} Merger;

static void unite(Union *all, const IndexField *next, const char *format) {
    IndexField *field = &all->field;
    bool reads_alike = field->type == next->type && field->narrowing == next->narrowing &&
                       field->scale == next->scale && strcmp(field->path, next->path) == 0 &&
                       strcmp(all->format, format) == 0 &&
                       (!field->is_copy || field->ignore_above == next->ignore_above);
    bool stores_alike = reads_alike && field->origin == next->origin;
    field->origin =
        MAX(MAX(field->origin, next->origin), reads_alike ? ORIGIN_SOURCE : ORIGIN_FIELDS);
    if (field->origin == ORIGIN_STORED && !stores_alike) {
        field->origin = ORIGIN_DOC_VALUES;
    }
    field->is_plain &=
        next->is_plain && field->type == next->type && field->narrowing == next->narrowing;
    field->narrowing = field->narrowing == next->narrowing && field->scale == next->scale
                           ? field->narrowing
                           : NARROW_NONE;
    if (next->ignore_above && (!field->ignore_above || next->ignore_above < field->ignore_above)) {
        field->ignore_above = next->ignore_above;
    }
    field->is_made_up |= next->is_made_up || strcmp(field->path, next->path) != 0;
    field->is_copy &= next->is_copy;
    field->skips_malformed |= next->skips_malformed;
    field->takes_objects |= next->takes_objects;
    field->holds_dates &= next->holds_dates;
    field->is_list |= next->is_list;
    field->is_searchable &= next->is_searchable;
}

static Status merge_leaf(Merger *merger, const IndexMapping *index, const Leaf *leaf,
                         size_t copies) {
    const char *name = leaf->name;
    if (str_is(json_str_at(leaf->definition, "type"), "alias")) {
        const json_t *target =
            json_object_get(index->positions, json_str_at(leaf->definition, "path").data);
        leaf = target ? &index->leaves.items[json_integer_value(target)] : leaf;
    }
    IndexField field;
    const char *format = json_str_at(leaf->definition, "format").data;
    TRY(describe_leaf(index, leaf, merger->arena, &field));
    const json_t *position = json_object_get(merger->positions, name);
    if (!position) {
        TRY_ALLOC(field.name = arena_c_string(merger->arena, str_from(name)));
        TRY(json_put(merger->positions, name, json_integer((json_int_t)merger->unions.count)));
        return LIST_PUSH(merger->arena, &merger->unions,
                         (Union){field, format, TYPE_BIT(field.type), copies});
    }
    Union *all = &merger->unions.items[json_integer_value(position)];
    unite(all, &field, format);
    all->types |= TYPE_BIT(field.type);
    all->index_count += copies;
    return STATUS_OK;
}

// `copies` indices are mapped like this one.
static Status merge_index(Merger *merger, const json_t *description, size_t copies) {
    Arena scratch = {.budget = merger->arena->budget};
    IndexMapping index = {.arena = &scratch};
    Status status = list_leaves(description, &index);
    for (size_t i = 0; !status && i < index.leaves.count; i++) {
        status = merge_leaf(merger, &index, &index.leaves.items[i], copies);
    }
    merger->has_lax_index |= index.is_lax;
    merger->index_count += copies;
    arena_free(&scratch);
    return status;
}

static Status describe_conflict(TypeSet types, Arena *arena, IndexField *field) {
    const char *text = "is";
    for (Type type = 0; type < TYPE_COUNT; type++) {
        if (type_in(type, types)) {
            TRY_ALLOC(text = arena_printf(arena, "%s%s %s in some indices", text,
                                          field->conflict ? "," : "", type_name(type)));
            field->conflict = text;
        }
    }
    field->type = TYPE_KEYWORD;
    field->narrowing = NARROW_NONE;
    field->is_searchable = false;
    return STATUS_OK;
}

static bool is_capable(json_t *types, const char *capability) {
    const char *type;
    const json_t *of_type;
    bool is = json_object_size(types) > 0;
    json_object_foreach(types, type, of_type) {
        is &= json_is_true(json_object_get(of_type, capability));
    }
    return is;
}

// Whether an index that lacks the field may still have something at its path.
static bool may_be_unmapped(const Merger *merger, const Union *all) {
    const json_t *position = json_object_get(merger->positions, all->field.path);
    const Union *owner = position ? &merger->unions.items[json_integer_value(position)] : all;
    return all->index_count < (merger->has_lax_index ? merger->index_count : owner->index_count);
}

static Status finish_field(const Merger *merger, Union *all, const json_t *capabilities) {
    IndexField *field = &all->field;
    json_t *types = JSON_AT(capabilities, "fields", field->name);
    field->is_searchable &= is_capable(types, "searchable");
    field->has_doc_values = is_capable(types, "aggregatable") && field->type != TYPE_TEXT;
    if (strchr(field->name, '*')) { // in a request it would stand for other fields, too
        field->is_plain = field->is_searchable = false;
    }
    if (may_be_unmapped(merger, all)) {
        field->origin = MAX(field->origin, ORIGIN_FIELDS);
    }
    // The cluster's own parsing would leave out long keywords and nested values.
    bool would_lose = field->is_list || (field->ignore_above && !field->is_copy);
    if (field->origin == ORIGIN_FIELDS && would_lose && !field->is_made_up) {
        field->origin = ORIGIN_SOURCE;
        field->is_plain = false;
    }
    if (field->origin == ORIGIN_DOC_VALUES && !field->has_doc_values) {
        field->origin = ORIGIN_NONE;
    }
    return all->types == TYPE_BIT(field->type)
               ? STATUS_OK
               : describe_conflict(all->types, merger->arena, field);
}

static bool maps_alike(const json_t *a, const json_t *b) {
    static const char *const keys[] = {"mapping", "mode"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        json_t *x = JSON_AT(a, "settings", "index", keys[i]);
        json_t *y = JSON_AT(b, "settings", "index", keys[i]);
        if ((x || y) && !json_equal(x, y)) {
            return false;
        }
    }
    return json_equal(json_object_get(a, "mappings"), json_object_get(b, "mappings"));
}

static Status add_settings(Mapping *mapping, const char *name, const json_t *description) {
    const json_t *settings = JSON_AT(description, "settings", "index");
    int64_t shards =
        MIN(MAX(whole_or(json_object_get(settings, "number_of_shards"), 1), 1), INT16_MAX);
    int64_t window = whole_or(json_object_get(settings, "max_result_window"), DEFAULT_WINDOW);
    mapping->shard_count += shards;
    mapping->result_window = MIN(mapping->result_window, MAX(window, 1));
    mapping->lists_ignored &=
        whole_or(JSON_AT(settings, "version", "created"), 0) >= ELASTICSEARCH_8;
    return json_put(mapping->shards, name, json_integer(shards));
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const IndexField *)a)->name, ((const IndexField *)b)->name);
}

Status mapping_read(const Cluster *cluster, json_t *indices, const json_t *capabilities,
                    Arena *arena, Mapping *mapping) {
    *mapping = (Mapping){.result_window = INT32_MAX, .lists_ignored = !cluster->is_opensearch};
    Merger merger = {.arena = arena};
    TRY(json_keep(arena, json_object(), &merger.positions));
    TRY(json_keep(arena, json_object(), &mapping->shards));
    const char *name;
    const json_t *description, *previous = NULL;
    size_t copies = 0;
    json_object_foreach(indices, name, description) {
        TRY(add_settings(mapping, name, description));
        if (previous && !maps_alike(previous, description)) {
            TRY(merge_index(&merger, previous, copies));
            copies = 0;
        }
        previous = description;
        copies++;
    }
    TRY(previous ? merge_index(&merger, previous, copies) : STATUS_OK);
    for (size_t i = 0; i < merger.unions.count; i++) {
        TRY(finish_field(&merger, &merger.unions.items[i], capabilities));
        TRY(LIST_PUSH(arena, &mapping->fields, merger.unions.items[i].field));
    }
    if (mapping->fields.count) {
        qsort(mapping->fields.items, mapping->fields.count, sizeof(IndexField), compare_names);
    }
    return STATUS_OK;
}
