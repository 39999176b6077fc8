// A dataset is the files behind one catalog name, or behind the paths in a FROM: found, partitioned
// and opened, but each still with a schema of its own.
#pragma once

#include "source/catalog.h"
#include "source/partition.h"

typedef enum {
    RESOLUTION_UNION_BY_NAME,
    RESOLUTION_FIRST_FILE_WINS,
    RESOLUTION_STRICT,
} SchemaResolution;

typedef struct Dataset Dataset;
typedef LIST(const char *const *) OptionLists;

// One file, or one table of a service.
typedef struct {
    const Dataset *dataset;
    ObjectInfo info;
    const char *shown; // its location, without secrets
    Partition partition;

    Store *store;
    const FormatReader *format;
    const SourceFactory *factory; // instead of those two

    const Division *division; // on a node, what the factory is to reopen

    InputFile *file;
    Source *source;
    bool settled;
    bool outgrew_nanos;       // settling found dates that only microseconds can hold
    SourceConfig *own_config; // see member_declare(); else NULL
    bool reopens;

    // Each is counted once, however often it is scanned.
    atomic_bool counted_as_read;
    atomic_bool counted_as_skipped;
} Member;

struct Dataset {
    // The caller sets these, and leaves the rest zero.
    Registry *registry;
    const DatasetDefinition *definition;
    SourceNameList resources;
    SourceConfig config;
    Options client_options; // of a restricted query: those among the config's that it gave itself
    size_t lent_options;    // how many of the config's last options may be meant for other datasets

    Arena arena;
    OptionLists known;
    const Access *access; // or NULL
    SchemaResolution resolution;
    LIST(Member) members; // at least one
    PartitionKeys keys;
    size_t files_left_out; // by the hint
    size_t folders_left_out;
};

// Lists and opens the members. `hint` may be NULL. Close the dataset even after a failure; it can
// then be opened again.
MUST_USE Status dataset_open(Dataset *dataset, const ListingHint *hint, Error *error);
void dataset_close(Dataset *dataset);

// On a node, in place of dataset_open(): the caller adds the members between these two. Each is
// opened with what was declared for it, and settled if it is marked so.
MUST_USE Status dataset_start(Dataset *dataset, Error *error);
MUST_USE Status dataset_open_members(Dataset *dataset, Error *error);

// Whether the option is about what the member holds, and not about how to reach it.
bool member_reads_by_option(const Member *member, const char *key);

static inline bool dataset_is_partial(const Dataset *dataset) {
    return dataset->files_left_out || dataset->folders_left_out;
}

static inline bool member_is_pipe(const Member *member) {
    return member->file && !member->file->read_at;
}

static inline bool member_can_settle(const Member *member) {
    return member->source->settle && !member->settled;
}

MUST_USE Status dataset_settle(Dataset *dataset, bool lists_too, Error *error);

// Declares a field for one file, which is not a pipe. It takes effect at dataset_reopen_declared().
MUST_USE Status member_declare(Member *member, Field field, Arena *arena);
MUST_USE Status dataset_reopen_declared(Dataset *dataset, Error *error);

// Puts the member's name on a failure.
MUST_USE static inline Status member_blame(const Member *member, Status status, Error *error) {
    return UNLIKELY(status) ? error_prefix(error, status, "%s", member->shown) : STATUS_OK;
}
