#include "source/catalog.h"

#include <jansson.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/date_pattern.h"
#include "base/json_parse.h"
#include "base/number.h"
#include "base/text_file.h"
#include "source/fields.h"
#include "source/glob.h"
#include "source/location.h"

struct Catalog {
    Arena arena;
    LIST(DatasetDefinition) datasets;
    IndexCluster cluster;
    DatasetDefinition indices;
};

// ---- Loading

static Status check_object(json_t *object, const char *const *known, Error *error) {
    if (!json_is_object(object)) {
        return FAIL(error, STATUS_BAD_QUERY, "expected an object");
    }
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        Option option = {key, ""};
        if (known) {
            TRY(options_check_known(&(Options){&option, 1, 1}, &known, 1, error));
        }
    }
    return STATUS_OK;
}

// A list becomes its items, joined with commas.
static Status setting_text(json_t *value, Arena *arena, const char **text, Error *error) {
    char number[NUMBER_TEXT_MAX];
    if (json_is_string(value)) {
        *text = arena_c_string(arena, str_from(json_string_value(value)));
    } else if (json_is_integer(value)) {
        *text =
            arena_c_string(arena, (Str){number, format_int64(json_integer_value(value), number)});
    } else if (json_is_real(value)) {
        *text = arena_c_string(arena, (Str){number, format_double(json_real_value(value), number)});
    } else if (json_is_boolean(value)) {
        *text = json_is_true(value) ? "true" : "false";
    } else if (json_is_array(value)) {
        *text = "";
        for (size_t i = 0; *text && i < json_array_size(value); i++) {
            const char *item;
            TRY(setting_text(json_array_get(value, i), arena, &item, error));
            *text = arena_printf(arena, "%s%s%s", *text, i ? "," : "", item);
        }
    } else {
        return FAIL(error, STATUS_BAD_QUERY, "expected text, a number, a boolean or a list");
    }
    return *text ? STATUS_OK : STATUS_NO_MEMORY;
}

static const char *dotted(const char *parent, const char *name, Arena *arena) {
    return arena_printf(arena, "%s%s%s", parent, *parent ? "." : "", name);
}

static Status read_settings(json_t *object, const char *parent, Arena *arena, Options *settings,
                            Error *error) {
    TRY(check_object(object, NULL, error));
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        Option option;
        TRY_ALLOC(option.key = dotted(parent, key, arena));
        if (json_is_object(value)) {
            TRY(read_settings(value, option.key, arena, settings, error));
        } else if (!json_is_null(value)) {
            TRY(error_prefix(error, setting_text(value, arena, &option.value, error), "[%s]",
                             option.key));
            TRY(LIST_PUSH(arena, settings, option));
        }
    }
    return STATUS_OK;
}

static Status read_type(const char *name, Type *type, Error *error) {
    if (!name) {
        return FAIL(error, STATUS_BAD_QUERY, "expected a [type]");
    }
    if (type_from_name(str_from(name), type) && type_in(*type, TYPES_ANY)) {
        return STATUS_OK;
    }
    Suggestion suggestion = {.typed = str_from(name)};
    for (Type each = 0; each < TYPE_COUNT; each++) {
        suggestion_offer(&suggestion, str_from(type_name(each)));
    }
    if (!suggestion.best.data || str_is(suggestion.best, name)) {
        return FAIL(error, STATUS_BAD_QUERY, "unknown type [%s]", name);
    }
    return FAIL(error, STATUS_BAD_QUERY, "unknown type [%s], did you mean [%.*s]?", name,
                STR_ARGS(suggestion.best));
}

static Status read_format(json_t *format, Arena *arena, Field *field, Error *error) {
    if (!json_is_string(format) || !type_in(field->type, TYPES_INSTANT)) {
        return FAIL(error, STATUS_BAD_QUERY, "[format] is the pattern of a date or date_nanos");
    }
    Str pattern;
    TRY(arena_copy_str(arena, str_from(json_string_value(format)), &pattern));
    return date_pattern_compile(pattern, &us_english, arena, &field->format, error);
}

static Status read_field(json_t *mapping, const char *name, Arena *arena,
                         DatasetDefinition *dataset, Error *error) {
    TRY(check_object(mapping, (const char *const[]){"type", "path", "format", "properties", NULL},
                     error));
    Field field = {.name = str_from(name)};
    TRY(read_type(json_string_value(json_object_get(mapping, "type")), &field.type, error));
    json_t *format = json_object_get(mapping, "format");
    TRY(format ? read_format(format, arena, &field, error) : STATUS_OK);
    const char *path = json_string_value(json_object_get(mapping, "path"));
    if (path) {
        TRY(arena_copy_str(arena, str_from(path), &field.name));
    }
    if (field_named(&dataset->declared, field.name)) {
        return FAIL(error, STATUS_BAD_QUERY, "[%.*s] is mapped twice", STR_ARGS(field.name));
    }
    TRY(LIST_PUSH(arena, &dataset->declared, field));
    return LIST_PUSH(arena, &dataset->renamed, str_from(name));
}

static Status read_properties(json_t *object, const char *parent, Arena *arena,
                              DatasetDefinition *dataset, Error *error) {
    TRY(error_prefix(error, check_object(object, NULL, error), "[properties]"));
    const char *key, *name;
    json_t *mapping;
    json_object_foreach(object, key, mapping) {
        TRY_ALLOC(name = dotted(parent, key, arena));
        json_t *inner = json_object_get(mapping, "properties");
        TRY(inner ? read_properties(inner, name, arena, dataset, error)
                  : error_prefix(error, read_field(mapping, name, arena, dataset, error),
                                 "column [%s]", name));
    }
    return STATUS_OK;
}

static Status read_mappings(json_t *mappings, Arena *arena, DatasetDefinition *dataset,
                            Error *error) {
    TRY(check_object(mappings, (const char *const[]){"dynamic", "properties", NULL}, error));
    json_t *dynamic = json_object_get(mappings, "dynamic");
    if (dynamic) {
        Option option = {.key = "dynamic"};
        bool is_dynamic = true;
        TRY(setting_text(dynamic, arena, &option.value, error));
        TRY(options_bool(&(Options){&option, 1, 1}, option.key, &is_dynamic, error));
        dataset->only_declared = !is_dynamic;
    }
    json_t *properties = json_object_get(mappings, "properties");
    return properties ? read_properties(properties, "", arena, dataset, error) : STATUS_OK;
}

// The scheme of a resource chooses its store, so a data source's type says nothing more.
static Status read_data_source(json_t *sources, json_t *name, Arena *arena, Options *settings,
                               Error *error) {
    static const char *const keys[] = {"type", "settings", "description", NULL};
    const char *text = "";
    TRY(error_prefix(error, setting_text(name, arena, &text, error), "[data_source]"));
    json_t *source = json_object_get(sources, text);
    if (!source) {
        return FAIL(error, STATUS_BAD_QUERY, "[data_sources] has no [%s]", text);
    }
    json_t *shared = json_object_get(source, "settings");
    Status status = check_object(source, keys, error);
    status = status || !shared ? status : read_settings(shared, "", arena, settings, error);
    return error_prefix(error, status, "data source [%s]", text);
}

static Status read_dataset(json_t *object, json_t *sources, Arena *arena,
                           DatasetDefinition *dataset, Error *error) {
    static const char *const keys[] = {"resource", "data_source", "settings",
                                       "mappings", "description", NULL};
    TRY(check_object(object, keys, error));
    json_t *source = json_object_get(object, "data_source");
    TRY(source ? read_data_source(sources, source, arena, &dataset->settings, error) : STATUS_OK);
    json_t *resource = json_object_get(object, "resource");
    json_t *settings = json_object_get(object, "settings");
    json_t *mappings = json_object_get(object, "mappings");
    const char *text = "";
    TRY(error_prefix(error, setting_text(resource, arena, &text, error), "[resource]"));
    dataset->resource = str_from(text);
    if (settings) {
        TRY(error_prefix(error, read_settings(settings, "", arena, &dataset->settings, error),
                         "[settings]"));
    }
    return mappings
               ? error_prefix(error, read_mappings(mappings, arena, dataset, error), "[mappings]")
               : STATUS_OK;
}

// Absolute, so that the working folder may change later.
static Status folder_of(const char *path, Arena *arena, Str *folder, Error *error) {
    char given[PATH_MAX], absolute[PATH_MAX];
    snprintf(given, sizeof given, "%.*s", STR_ARGS(location_folder(str_from(path))));
    if (!realpath(*given ? given : ".", absolute)) {
        return FAIL(error, STATUS_IO, "cannot find its folder: %m");
    }
    return arena_copy_str(arena, str_from(absolute), folder);
}

static Status read_datasets(json_t *root, const char *path, Catalog *catalog, Error *error) {
    Arena *arena = &catalog->arena;
    TRY(check_object(root, (const char *const[]){"datasets", "data_sources", NULL}, error));
    json_t *sources = json_object_get(root, "data_sources");
    json_t *datasets = json_object_get(root, "datasets");
    TRY(error_prefix(error, check_object(datasets, NULL, error), "[datasets]"));
    Str base;
    TRY(folder_of(path, arena, &base, error));
    const char *name;
    json_t *object;
    json_object_foreach(datasets, name, object) {
        DatasetDefinition dataset = {.name = str_from(name), .base = base};
        TRY_ALLOC(dataset.name.data = arena_c_string(arena, dataset.name));
        TRY(error_prefix(error, read_dataset(object, sources, arena, &dataset, error),
                         "dataset [%s]", name));
        TRY(LIST_PUSH(arena, &catalog->datasets, dataset));
    }
    return STATUS_OK;
}

static Status parse_file(const char *path, json_t **root, json_error_t *problem, Error *error) {
    char *text;
    Status status =
        error_prefix(error, text_file_read(path, SIZE_MAX, &text, error), "cannot open");
    status = status ? status : json_parse(str_from(text), JSON_REJECT_DUPLICATES, root, problem);
    free(text);
    return status;
}

static Status read_file(const char *path, Catalog *catalog, Error *error) {
    json_t *root;
    json_error_t problem;
    TRY(parse_file(path, &root, &problem, error));
    if (!root) {
        return FAIL(error, STATUS_BAD_QUERY, "line %d:%d: %s", problem.line, problem.column,
                    problem.text);
    }
    Status status = read_datasets(root, path, catalog, error);
    json_decref(root);
    return status;
}

static void release(Arena arena) {
    Budget *budget = arena.budget;
    arena_free(&arena);
    budget_destroy(budget);
}

Status catalog_load(const char *path, Catalog **catalog, Error *error) {
    Catalog loaded = {0};
    TRY_ALLOC(loaded.arena.budget = budget_create(SIZE_MAX));
    Catalog *home = ARENA_NEW(&loaded.arena, Catalog);
    Status status = !home ? STATUS_NO_MEMORY : path ? read_file(path, &loaded, error) : STATUS_OK;
    if (status) {
        release(loaded.arena);
        return error_prefix(error, status, "catalog %s", path ? path : "");
    }
    *home = loaded;
    *catalog = home;
    return STATUS_OK;
}

Status catalog_set_cluster(Catalog **catalog, IndexCluster cluster) {
    TRY(*catalog ? STATUS_OK : catalog_load(NULL, catalog, &(Error){0}));
    (*catalog)->cluster = cluster;
    (*catalog)->indices = (DatasetDefinition){.name = STR_EMPTY,
                                              .resource = STR_EMPTY,
                                              .base = STR_EMPTY,
                                              .cluster = &(*catalog)->cluster};
    return STATUS_OK;
}

void catalog_destroy(Catalog *catalog) {
    if (catalog) {
        release(catalog->arena);
    }
}

// ---- Look-ups

const DatasetDefinition *catalog_indices(const Catalog *catalog) {
    return catalog && catalog->indices.cluster ? &catalog->indices : NULL;
}

Status catalog_refuse(const Catalog *catalog, Str name, Error *error) {
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; catalog && i < catalog->datasets.count; i++) {
        suggestion_offer(&suggestion, catalog->datasets.items[i].name);
    }
    if (suggestion.best.data) {
        return FAIL(error, STATUS_BAD_QUERY, "unknown dataset [%.*s], did you mean [%.*s]?",
                    STR_ARGS(name), STR_ARGS(suggestion.best));
    }
    return FAIL(
        error, STATUS_BAD_QUERY,
        "unknown dataset [%.*s]: %s, and a path goes in double quotes, or in single ones in SQL",
        STR_ARGS(name), catalog ? "the catalog does not have it" : "there is no catalog");
}

Status catalog_select(const Catalog *catalog, Str pattern, Arena *arena,
                      DatasetDefinitionList *selected, Error *error) {
    const char *glob;
    TRY_ALLOC(glob = arena_c_string(arena, pattern));
    bool excludes = *glob == '-';
    bool found = excludes || strchr(glob, '*');
    for (size_t i = 0; catalog && i < catalog->datasets.count; i++) {
        const DatasetDefinition *dataset = &catalog->datasets.items[i];
        if (!glob_matches(glob + excludes, dataset->name.data)) {
            continue;
        }
        found = true;
        size_t at = 0;
        while (at < selected->count && selected->items[at] != dataset) {
            at++;
        }
        if (at == selected->count && !excludes) {
            TRY(LIST_PUSH(arena, selected, dataset));
        } else if (at < selected->count && excludes) {
            memmove(&selected->items[at], &selected->items[at + 1],
                    (--selected->count - at) * sizeof(void *));
        }
    }
    return found ? STATUS_OK : catalog_refuse(catalog, pattern, error);
}

bool catalog_has(const Catalog *catalog, Str patterns) {
    Str first = STR_EMPTY;
    char glob[PATH_MAX];
    str_split(&patterns, ',', &first);
    snprintf(glob, sizeof glob, "%.*s", STR_ARGS(first));
    for (size_t i = 0; catalog && *glob != '*' && i < catalog->datasets.count; i++) {
        if (glob_matches(glob, catalog->datasets.items[i].name.data)) {
            return true;
        }
    }
    return false;
}

const DatasetDefinition *catalog_dataset(const Catalog *catalog, size_t index) {
    return catalog && index < catalog->datasets.count ? &catalog->datasets.items[index] : NULL;
}
