// The fields of some indices, and what their mappings say of how each may be read and searched.
#pragma once

#include "base/date_pattern.h"
#include "tables/elasticsearch/cluster.h"

// Where a hit has a field's values. Each is a last resort for the ones before it.
typedef enum {
    ORIGIN_SOURCE,     // the document as it was sent, which we parse as the mapping would
    ORIGIN_FIELDS,     // the same, as the cluster parses it
    ORIGIN_DOC_VALUES, // sorted, and keywords without repeats
    ORIGIN_STORED,
    ORIGIN_NONE,
    ORIGIN_HIT,    // metadata
    ORIGIN_SEARCH, // whether the hit matches `search`
} Origin;

typedef enum {
    NARROW_NONE,
    NARROW_BYTE,
    NARROW_SHORT,
    NARROW_FLOAT,
    NARROW_HALF,
    NARROW_SCALED,
} Narrowing;

typedef struct {
    const char *name;
    Type type;
    Origin origin;
    const char *path; // in the source

    // How a value of the source becomes the mapped one.
    Narrowing narrowing;
    double scale;
    const DatePattern *format;
    bool spells_spaces;   // the format does
    int64_t ignore_above; // a longer keyword is not indexed; or 0
    bool is_copy;         // a multi-field, which is then null
    bool skips_malformed;
    bool takes_objects; // as JSON text
    bool holds_dates;   // though perhaps of conflicting types

    bool is_list; // by its nature
    bool is_guessed_scalar;
    bool is_made_up; // the source lacks it, or has it in no one place
    bool is_bulky;   // a vector or a blob
    bool is_plain;   // its index holds the very values that we read, but for those ignored above
    bool is_searchable;
    bool has_doc_values;
    const char *conflict; // see Field
    json_t *search;
} IndexField;

typedef struct {
    LIST(IndexField) fields; // by name
    json_t *shards;          // a count for each index
    int64_t shard_count;
    int64_t result_window; // the most hits of one page
    bool lists_ignored;    // `_ignored` names the fields that had a value ignored above
} Mapping;

// From the replies to `GET /names` and `GET /names/_field_caps`, which must outlive it.
MUST_USE Status mapping_read(const Cluster *cluster, json_t *indices, const json_t *capabilities,
                             Arena *arena, Mapping *mapping);

// Whether the index answers for the field just as its values would.
static inline bool field_is_exact(const IndexField *field) {
    return field->is_plain && (!field->ignore_above || field->is_copy);
}
