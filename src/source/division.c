#include "source/division.h"

#include <limits.h>
#include <unistd.h>

#include "source/location.h"
#include "source/table.h"
#include "source/table_scan.h"
#include "source/translate.h"

enum { TEXT_PORTION_BYTES = 16 << 20 };

#define ALL_SPLITS ((SplitRange){0, UINT32_MAX})

// ---- What keeps a table at home

static bool is_secret(Option option) {
    static const char *const words[] = {"key",        "token",  "secret",           "password",
                                        "credential", "header", "connection_string"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasestr(option.key, words[i])) {
            return true;
        }
    }
    return strstr(option.value, "://") && strpbrk(option.value, "@?");
}

// In an Azure URL, what stands before the @ is a container.
static bool has_secret_in_url(Str url) {
    Str scheme = location_scheme(url), host = STR_EMPTY;
    if (scheme.length && !str_starts_with(scheme, STR("abfs")) &&
        !str_starts_with(scheme, STR("wasb"))) {
        Str rest = str_slice(url, scheme.length + strlen("://"), url.length);
        str_split(&rest, '/', &host);
    }
    return location_without_query(url).length < url.length || memchr(host.data, '@', host.length);
}

// Such a name means another file in each process.
static bool is_private(const char *location) {
    Str path;
    return location_is_local(str_from(location), &path) &&
           (str_is(path, "-") || str_starts_with(path, STR("/proc/")) ||
            str_starts_with(path, STR("/dev/fd/")) || str_starts_with(path, STR("/dev/std")));
}

static bool is_relative(const Member *member) {
    Str path;
    return !member->dataset->config.cluster &&
           location_is_local(str_from(member->info.location), &path) &&
           !str_starts_with(path, STR("/"));
}

// Whether the query gives it any option that says how to connect; or else, one that is a secret.
static bool connects_by_query(const Member *member, bool secretly) {
    const Options *options = &member->dataset->config.options;
    for (size_t i = member->dataset->definition->settings.count; i < options->count; i++) {
        if (!member_reads_by_option(member, options->items[i].key) &&
            (!secretly || is_secret(options->items[i]))) {
            return true;
        }
    }
    return false;
}

// Those of a catalog dataset are not in the query.
static bool has_secret_in_resources(const Dataset *dataset) {
    for (size_t i = 0; !dataset->definition->name.length && i < dataset->resources.count; i++) {
        Str rest = dataset->resources.items[i].text;
        if (has_secret_in_url(str_trim(rest))) {
            return true;
        }
        for (Str item; str_split(&rest, ',', &item);) {
            if (has_secret_in_url(str_trim(item))) {
                return true;
            }
        }
    }
    return false;
}

bool table_has_credentials_in_query(const Source *table) {
    const Merged *merged = table_merged(table);
    for (size_t i = 0; i < merged->parts.count; i++) {
        const Member *member = merged->parts.items[i].member;
        bool is_first = !i || member->dataset != merged->parts.items[i - 1].member->dataset;
        if (connects_by_query(member, true) ||
            (is_first && has_secret_in_resources(member->dataset))) {
            return true;
        }
    }
    return false;
}

static const char *member_obstacle(const Merged *merged, const Member *member,
                                   bool nodes_trust_query) {
    if (member_is_pipe(member) || is_private(member->info.location)) {
        return "it is a pipe";
    }
    if (has_secret_in_url(str_from(member->info.location))) {
        return "its URL holds credentials";
    }
    if (!nodes_trust_query && connects_by_query(member, false)) {
        return "the query says how to connect, which data nodes leave to their catalog";
    }
    if (member->source->has_files && merged->metadata.count && is_relative(member)) {
        return "its files would have other paths on a node";
    }
    bool can_reopen = !member->factory || (member->factory->reopen && member->source->divide);
    return can_reopen ? NULL : "it cannot be divided";
}

const char *table_obstacle(const Source *table, bool nodes_trust_query) {
    const Merged *merged = table_merged(table);
    const char *obstacle = NULL;
    for (size_t i = 0; i < merged->parts.count && !obstacle; i++) {
        obstacle = member_obstacle(merged, merged->parts.items[i].member, nodes_trust_query);
    }
    return obstacle;
}

Outline table_outline(const Source *table) {
    return (Outline){table->schema, table->may_gain_columns, table->delegate != NULL};
}

int64_t table_stored_size(const Source *table) {
    const Merged *merged = table_merged(table);
    int64_t total = 0;
    for (size_t i = 0; i < merged->parts.count; i++) {
        int64_t size = merged->parts.items[i].member->info.size;
        if (size < 0 || __builtin_add_overflow(total, size, &total)) {
            return COUNT_UNKNOWN;
        }
    }
    return total;
}

// ---- Dividing

typedef struct {
    TableDivision *division;
    Arena *arena;
    Arena scratch;
    Context *context;
    uint32_t index;
    const Part *part;
    Error *error;
} Divider;

static Status add_portion(Divider *divider, SplitRange splits, int64_t size) {
    return LIST_PUSH(divider->arena, &divider->division->portions,
                     (TablePortion){divider->index, splits, size});
}

// A portion's size is its number of rows, for now.
static Status add_useful_splits(Divider *divider, Scan *scan, double *rows_in_file) {
    const ScanRequest *request = divider->division->request;
    for (uint32_t number = 0;; number++) {
        Split *split;
        TRY(scan->next_split(scan, &split, divider->error));
        if (!split) {
            return STATUS_OK;
        }
        Match match = MATCH_SOME;
        Status status = STATUS_OK;
        if (request->filter && request->skip_methods & SKIP_BY_STATISTICS) {
            status = predicate_judge(request->filter, &split->statistics, &match, divider->error);
        }
        int64_t rows = split->statistics.rows;
        split->close(split);
        TRY(status);
        *rows_in_file += (double)rows;
        context_count(divider->context, COUNTER_ROW_GROUPS_TOTAL, match == MATCH_NONE);
        context_count(divider->context, COUNTER_ROW_GROUPS_SKIPPED_BY_STATISTICS,
                      match == MATCH_NONE);
        TRY(match == MATCH_NONE ? STATUS_OK
                                : add_portion(divider, (SplitRange){number, number + 1}, rows));
    }
}

static Status divide_by_splits(Divider *divider) {
    TableDivision *division = divider->division;
    Merged one_file = *division->merged;
    one_file.parts.items += divider->index;
    one_file.parts.count = 1;
    size_t first = division->portions.count;
    double rows = 0;
    Scan *scan;
    TRY(table_scan_open(divider->context, &one_file, division->request, &scan));
    Status status = add_useful_splits(divider, scan, &rows);
    scan->close(scan);
    double bytes_per_row = (double)divider->part->member->info.size / MAX(rows, 1);
    for (size_t i = first; i < division->portions.count; i++) {
        int64_t *size = &division->portions.items[i].size;
        *size = (int64_t)((double)*size * bytes_per_row);
    }
    return status;
}

static Status divide_by_size(Divider *divider, int64_t split_size) {
    int64_t step = (TEXT_PORTION_BYTES + split_size - 1) / split_size;
    int64_t left = divider->part->member->info.size;
    uint32_t first = 0;
    for (; left > step * split_size * 3 / 2; left -= step * split_size, first += (uint32_t)step) {
        TRY(add_portion(divider, (SplitRange){first, first + (uint32_t)step}, step * split_size));
    }
    return add_portion(divider, (SplitRange){first, ALL_SPLITS.end}, left);
}

static Status divide_table(Divider *divider, const Predicate *filter) {
    const Member *member = divider->part->member;
    Division *own = &divider->division->divisions[divider->index];
    ScanRequest request;
    TRY(translate_request(divider->part->bindings, divider->division->request, &divider->scratch,
                          &request));
    request.filter = filter;
    Status status =
        member->source->divide(member->source, &request, divider->arena, own, divider->error);
    TRY(member_blame(member, status, divider->error));
    divider->division->is_declined |= !own->view.data;
    for (uint32_t i = 0; i < own->portions.count; i++) {
        TRY(add_portion(divider, (SplitRange){i, i + 1}, own->portions.items[i].size));
    }
    return STATUS_OK;
}

static Status divide_part(Divider *divider) {
    const ScanRequest *request = divider->division->request;
    const Member *member = divider->part->member;
    Predicate filter;
    Match match = MATCH_ALL;
    if (request->filter) {
        TRY(translate_filter(divider->division->merged, divider->part, request->filter,
                             &divider->scratch, &filter, &match, divider->error));
    }
    if (match == MATCH_NONE && request->skip_methods & SKIP_BY_PARTITION) {
        context_count(divider->context, COUNTER_FILES_SKIPPED_BY_PARTITION, 1);
        return STATUS_OK;
    }
    if (member->factory) {
        return divide_table(divider, match == MATCH_SOME ? &filter : NULL);
    }
    // A node must settle such a file again, which takes all of it.
    if (member->settled || !(member->source->random_access || member->source->split_size)) {
        return add_portion(divider, ALL_SPLITS, member->info.size);
    }
    return member->source->random_access
               ? divide_by_splits(divider)
               : divide_by_size(divider, (int64_t)member->source->split_size);
}

Status table_divide(Source *table, const ScanRequest *request, Arena *arena,
                    TableDivision *division, Error *error) {
    const Merged *merged = table_merged(table);
    *division = (TableDivision){.merged = merged, .request = request};
    TRY_ALLOC(division->divisions = ARENA_ZEROED(arena, Division, merged->parts.count));
    Divider divider = {division, arena, {.budget = arena->budget}, .error = error};
    Status status = STATUS_OK;
    for (; divider.index < merged->parts.count && !status; divider.index++) {
        divider.part = &merged->parts.items[divider.index];
        divider.context = divider.part->member->dataset->config.context;
        arena_reset(&divider.scratch);
        status = divide_part(&divider);
    }
    arena_free(&divider.scratch);
    return status;
}

const char *division_name_portion(const TableDivision *division, uint32_t position, Arena *arena) {
    const TablePortion *portion = &division->portions.items[position];
    const char *file = division->merged->parts.items[portion->part].member->shown;
    SplitRange splits = portion->splits;
    if (splits.end == ALL_SPLITS.end) {
        return splits.first ? arena_printf(arena, "%s from split %u", file, splits.first) : file;
    }
    return splits.end == splits.first + 1
               ? arena_printf(arena, "%s split %u", file, splits.first)
               : arena_printf(arena, "%s splits %u-%u", file, splits.first, splits.end - 1);
}

// ---- Sharing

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
        } else if (!is_secret(option)) {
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
    if (is_relative(member) && location_is_local(str_from(*location), &path) &&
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
