// Describes some portions of a division as a share, which a node can open without listing anything.
#include <limits.h>
#include <unistd.h>

#include "source/division.h"
#include "source/location.h"

static Status share_dataset(const Member *member, Arena *arena, Share *share) {
    const Dataset *dataset = member->dataset;
    const SourceConfig *config = &dataset->config;
    SharedDataset shared = {.name = dataset->definition->name,
                            .declared = config->declared,
                            .metadata = config->metadata,
                            .only_declared = config->only_declared,
                            .is_of_cluster = config->cluster != NULL,
                            .file_count = config->file_count};
    for (size_t i = 0; i < config->options.count; i++) {
        Option option = config->options.items[i];
        bool is_from_catalog = i < dataset->definition->settings.count;
        if (member_reads_by_option(member, option.key)) {
            TRY(LIST_PUSH(arena, &shared.reading, option));
        } else if (!option_is_secret(option)) {
            Options *list = is_from_catalog ? &shared.catalog_access : &shared.query_access;
            TRY(LIST_PUSH(arena, list, option));
        }
    }
    return LIST_PUSH(arena, &share->datasets, shared);
}

// A node has a working folder of its own.
static Status make_absolute(const Member *member, Arena *arena, const char **location) {
    Str path;
    char folder[PATH_MAX];
    if (member_is_relative(member) && location_is_local(str_from(*location), &path) &&
        getcwd(folder, sizeof folder)) {
        TRY_ALLOC(*location = location_join(str_from(folder), path, arena));
    }
    return STATUS_OK;
}

static Status share_columns(const TableDivision *division, const Part *part, Arena *arena,
                            SharedMember *shared) {
    for (size_t i = 0; i < division->request->column_count; i++) {
        uint32_t position = division->request->columns[i];
        SharedColumn column = {position, part->bindings[position], NULL};
        if (column.binding.kind == BINDING_PARTITION) {
            Value value;
            bool present = part_constant(division->merged, part, position, &value);
            TRY_ALLOC(column.constant =
                          vector_constant(division->merged->schema.items[position].type,
                                          present ? &value : NULL, 1, arena));
        }
        TRY(LIST_PUSH(arena, &shared->columns, column));
    }
    shared->stored_hash = share_hash_stored(shared, &part->member->source->schema);
    return STATUS_OK;
}

static Status share_member(const TableDivision *division, const TablePortion *first, Arena *arena,
                           Share *share) {
    const Part *part = &division->merged->parts.items[first->part];
    const Member *member = part->member;
    SharedMember shared = {
        .dataset = (uint32_t)share->datasets.count - 1,
        .is_table = member->factory != NULL,
        .reader = member->factory ? member->factory->name : member->format->name,
        .info = member->info,
        .shown = member->shown,
        .is_settled = member->settled,
        .shapes_schema = part->shapes_schema,
        .was_counted = first > division->portions.items && first[-1].part == first->part,
        .division.view = division->divisions[first->part].view,
    };
    shared.info.version = member->file ? member->file->info.version : STR_EMPTY;
    if (member->own_config) {
        size_t common = member->dataset->config.declared.count;
        shared.declared.items = member->own_config->declared.items + common;
        shared.declared.count = member->own_config->declared.count - common;
    }
    TRY(make_absolute(member, arena, &shared.info.location));
    TRY(share_columns(division, part, arena, &shared));
    return LIST_PUSH(arena, &share->members, shared);
}

Status division_share(const TableDivision *division, const uint32_t *chosen, size_t count,
                      Arena *arena, Share *share) {
    *share = (Share){0};
    for (size_t i = 0; i < division->merged->metadata.count; i++) {
        Str name = str_from(division->merged->metadata.items[i]->name);
        TRY(LIST_PUSH(arena, &share->metadata, (SourceName){.text = name}));
    }
    const Member *last = NULL;
    for (size_t i = 0; i < count; i++) {
        const TablePortion *portion = &division->portions.items[chosen[i]];
        const Member *member = division->merged->parts.items[portion->part].member;
        if (!last || member->dataset != last->dataset || member->format != last->format ||
            member->factory != last->factory) {
            TRY(share_dataset(member, arena, share));
        }
        TRY(member == last ? STATUS_OK : share_member(division, portion, arena, share));
        last = member;
        SharedMember *shared = &share->members.items[share->members.count - 1];
        const Division *own = &division->divisions[portion->part];
        TRY(member->factory ? LIST_PUSH(arena, &shared->division.portions,
                                        own->portions.items[portion->splits.first])
                            : LIST_PUSH(arena, &shared->splits, portion->splits));
    }
    return STATUS_OK;
}
