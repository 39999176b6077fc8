#include "source/metadata.h"

#include "source/glob.h"
#include "source/location.h"

static bool is_file(const Member *member) {
    return member->file || member->source->has_files;
}

static bool get_path(const Member *member, Value *value) {
    value->str = str_from(member->shown);
    return true;
}

static bool get_file_name(const Member *member, Value *value) {
    value->str = location_name(str_from(member->shown));
    return is_file(member);
}

static bool get_directory(const Member *member, Value *value) {
    value->str = location_folder(str_from(member->shown));
    return is_file(member);
}

static bool get_size(const Member *member, Value *value) {
    value->int64 = member->info.size;
    return member->info.size != COUNT_UNKNOWN;
}

static bool get_modified(const Member *member, Value *value) {
    value->int64 = member->info.modified;
    return member->info.size != COUNT_UNKNOWN && member->info.modified != COUNT_UNKNOWN;
}

static bool get_dataset_name(const Member *member, Value *value) {
    value->str = member->dataset->definition->name;
    return value->str.length;
}

static bool get_class(const Member *member, Value *value) {
    value->str = member->dataset->config.cluster ? STR("index") : STR("dataset");
    return true;
}

static const MetadataColumn known_columns[] = {
    {"_file.path", TYPE_KEYWORD, get_path},
    {"_file.name", TYPE_KEYWORD, get_file_name},
    {"_file.directory", TYPE_KEYWORD, get_directory},
    {"_file.size", TYPE_LONG, get_size},
    {"_file.modified", TYPE_DATE, get_modified},
    {"_name", TYPE_KEYWORD, get_dataset_name},
    {"_index", TYPE_KEYWORD, get_dataset_name},
    {"_class", TYPE_KEYWORD, get_class},
    {"_id", TYPE_KEYWORD, NULL},
    {"_version", TYPE_LONG, NULL},
    {"_ignored", TYPE_KEYWORD, NULL},
};

static Status add_matches(SourceName name, Arena *arena, MetadataList *columns, Error *error) {
    const char *pattern;
    TRY_ALLOC(pattern = arena_c_string(arena, name.text));
    Suggestion suggestion = {.typed = name.text};
    size_t first = columns->count;
    for (size_t i = 0; i < COUNT_OF(known_columns); i++) {
        suggestion_offer(&suggestion, str_from(known_columns[i].name));
        if (glob_matches(pattern, known_columns[i].name)) {
            TRY(LIST_PUSH(arena, columns, &known_columns[i]));
        }
    }
    if (columns->count > first) {
        return STATUS_OK;
    }
    if (!suggestion.best.data) {
        return FAIL_AT(error, name.place, "unsupported metadata field [%s]", pattern);
    }
    return FAIL_AT(error, name.place, "unsupported metadata field [%s], did you mean [%.*s]?",
                   pattern, STR_ARGS(suggestion.best));
}

Status metadata_find(const SourceNameList *names, Arena *arena, MetadataList *columns,
                     Error *error) {
    for (size_t i = 0; i < names->count; i++) {
        TRY(add_matches(names->items[i], arena, columns, error));
    }
    return STATUS_OK;
}
