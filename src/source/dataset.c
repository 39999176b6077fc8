#include "source/dataset.h"

#include "base/parallel.h"
#include "source/discovery.h"
#include "source/host.h"
#include "source/own_files.h"
#include "source/registry.h"

static const char *const dataset_options[] = {"format", "schema_resolution", NULL};

typedef Status (*MemberTask)(Member *member, Error *error);

typedef struct {
    Dataset *dataset;
    MemberTask task;
} MemberLoop;

static Status run_member_task(void *shared, size_t index, Error *error) {
    const MemberLoop *loop = shared;
    Member *member = &loop->dataset->members.items[index];
    TRY(context_check(loop->dataset->config.context));
    return member_blame(member, loop->task(member, error), error);
}

// Work on a remote file is mostly waiting, so it takes more threads than there are cores.
static Status for_each_member(Dataset *dataset, MemberTask task, Error *error) {
    Context *context = dataset->config.context;
    unsigned threads = context->threads;
    for (size_t i = 0; i < dataset->members.count; i++) {
        const Store *store = dataset->members.items[i].store;
        threads = MAX(threads, store ? store->concurrency : 0);
    }
    return parallel_for(context, threads, dataset->members.count, run_member_task,
                        &(MemberLoop){dataset, task}, error);
}

// ---- Opening

static Status choose_formats(Dataset *dataset, OptionLists *known, Error *error) {
    const char *name = options_get(&dataset->config.options, "format");
    const FormatReader *named = NULL, *previous = NULL;
    for (size_t i = 0; i < dataset->members.count; i++) {
        Member *member = &dataset->members.items[i];
        if (member->factory) {
            continue;
        }
        if (!named && name && !str_is(str_from(name), "auto")) {
            TRY(registry_format_named(dataset->registry, str_from(name), &named, error));
        }
        member->format = named;
        if (!named) {
            Status status = registry_format_of_file(dataset->registry, str_from(member->shown),
                                                    &member->format, error);
            TRY(member_blame(member, status, error));
        }
        if (member->format != previous) {
            TRY(LIST_PUSH(&dataset->arena, known, member->format->options));
        }
        previous = member->format;
    }
    return STATUS_OK;
}

static Status open_member(Member *member, Error *error) {
    const SourceConfig *config = member->own_config ? member->own_config : &member->dataset->config;
    Source *source;
    member->reopens = false;
    if (member->division) {
        TRY(member->factory->reopen(config, member->info.location, member->division, &source,
                                    error));
    } else if (member->factory) {
        TRY(member->factory->open(config, member->info.location, &source, error));
    } else {
        InputFile *file;
        TRY(member->store->open(member->store, &member->info, &file, error));
        member->file = file;
        TRY(member->format->open(config, file, &source, error));
    }
    member->source = source;
    return STATUS_OK;
}

static bool has_pipe(const Dataset *dataset) {
    for (size_t i = 0; i < dataset->members.count; i++) {
        const Member *member = &dataset->members.items[i];
        if (member->store && member->info.size == COUNT_UNKNOWN) {
            return true;
        }
    }
    return false;
}

Status dataset_start(Dataset *dataset, Error *error) {
    dataset->arena = (Arena){.budget = dataset->config.context->budget};
    TRY(own_files_permit(dataset, error));
    return host_create(dataset, &dataset->config.host);
}

Status dataset_open(Dataset *dataset, const ListingHint *hint, Error *error) {
    static const char *const resolutions[] = {"union_by_name", "first_file_wins", "strict", NULL};
    const Options *options = &dataset->config.options;
    TRY(dataset_start(dataset, error));
    int resolution = RESOLUTION_UNION_BY_NAME;
    TRY(options_choice(options, "schema_resolution", resolutions, &resolution, error));
    dataset->resolution = (SchemaResolution)resolution;

    OptionLists known = {0};
    TRY(LIST_PUSH(&dataset->arena, &known, dataset_options));
    TRY(LIST_PUSH(&dataset->arena, &known, discovery_options));
    TRY(discover_members(dataset, hint, &known, error));
    // What was partly listed may have to be opened again, which a pipe would not survive.
    if (dataset_is_partial(dataset) && has_pipe(dataset)) {
        dataset_close(dataset);
        return dataset_open(dataset, NULL, error);
    }
    TRY(choose_formats(dataset, &known, error));
    Options own = {.items = options->items, .count = options->count - dataset->lent_options};
    TRY(options_check_known(&own, known.items, known.count, error));
    dataset->known = known;
    dataset->config.file_count = dataset->members.count;
    return for_each_member(dataset, open_member, error);
}

void dataset_close(Dataset *dataset) {
    for (size_t i = 0; i < dataset->members.count; i++) {
        Member *member = &dataset->members.items[i];
        if (member->source) {
            member->source->close(member->source);
        }
        if (member->file) {
            member->file->close(member->file);
        }
    }
    arena_free(&dataset->arena);
    *dataset = (Dataset){
        .registry = dataset->registry,
        .definition = dataset->definition,
        .resources = dataset->resources,
        .config = dataset->config,
        .client_options = dataset->client_options,
        .lent_options = dataset->lent_options,
    };
}

bool member_reads_by_option(const Member *member, const char *key) {
    return name_is_listed(key, dataset_options) || name_is_listed(key, discovery_options) ||
           name_is_listed(key, member->factory ? member->factory->harmless_options
                                               : member->format->options);
}

// ---- Second thoughts

static size_t count_fields(const Schema *schema, Type type) {
    size_t count = 0;
    for (size_t i = 0; i < schema->count; i++) {
        count += schema->items[i].type == type;
    }
    return count;
}

static Status settle_member(Member *member, Error *error) {
    if (member_can_settle(member)) {
        const Schema *schema = &member->source->schema;
        size_t in_nanos = count_fields(schema, TYPE_DATE_NANOS);
        TRY(member->source->settle(member->source, error));
        member->settled = true;
        member->outgrew_nanos = count_fields(schema, TYPE_DATE_NANOS) < in_nanos;
    }
    return STATUS_OK;
}

static Status settle_names_and_types(Member *member, Error *error) {
    return member->source->guesses_only_lists ? STATUS_OK : settle_member(member, error);
}

Status dataset_settle(Dataset *dataset, bool lists_too, Error *error) {
    return for_each_member(dataset, lists_too ? settle_member : settle_names_and_types, error);
}

static Status reopen_member(Member *member, Error *error) {
    if (!member->reopens) {
        return STATUS_OK;
    }
    Source *source;
    TRY(member->format->open(member->own_config, member->file, &source, error));
    member->source->close(member->source);
    member->source = source;
    member->reopens = false;
    bool was_settled = member->settled;
    member->settled = false;
    return was_settled ? settle_member(member, error) : STATUS_OK;
}

static Status open_as_it_was(Member *member, Error *error) {
    bool was_settled = member->settled;
    member->settled = false;
    TRY(open_member(member, error));
    return was_settled ? settle_member(member, error) : STATUS_OK;
}

Status dataset_open_members(Dataset *dataset, Error *error) {
    return for_each_member(dataset, open_as_it_was, error);
}

Status member_declare(Member *member, Field field, Arena *arena) {
    if (!member->reopens) {
        const SourceConfig *old =
            member->own_config ? member->own_config : &member->dataset->config;
        SourceConfig *config;
        TRY_ALLOC(config = ARENA_NEW(arena, SourceConfig));
        *config = *old;
        config->declared = (Schema){0};
        TRY(LIST_APPEND(arena, &config->declared, &old->declared));
        member->own_config = config;
        member->reopens = true;
    }
    return LIST_PUSH(arena, &member->own_config->declared, field);
}

Status dataset_reopen_declared(Dataset *dataset, Error *error) {
    return for_each_member(dataset, reopen_member, error);
}
