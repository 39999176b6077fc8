// Looks for the values of equality filters in dictionaries and bloom filters.
#include "bloom.h"
#include "prune.h"
#include "statistics.h"

enum {
    // Up to this size a dictionary is as cheap to ask as a bloom filter, and is never wrong.
    SMALL_DICTIONARY = 16 * 1024,
    // A search may take this many comparisons for each row that it could spare.
    COMPARISONS_PER_ROW = 4,
};

typedef struct {
    Statistics base;
    GroupReader *reader;
    unsigned methods;
    SkipMethod *last_to_refute;
} Probe;

static void describe(const Statistics *self, uint32_t column, ColumnStatistics *known) {
    row_group_describe(((const Probe *)self)->reader->group, column, known);
}

static bool is_a_bound(const Probe *probe, uint32_t column, Type type, const Value *values,
                       size_t count) {
    ColumnStatistics known = statistics_describe(&probe->base, column);
    for (size_t i = 0; i < count && known.has_bounds && known.exact; i++) {
        if (!value_compare(type, values[i], known.min) ||
            !value_compare(type, values[i], known.max)) {
            return true;
        }
    }
    return false;
}

static bool entries_hold(Type type, const void *entries, size_t count, Value value) {
    bool found = false;
    switch (type_storage(type)) {
#define SEARCH(storage, suffix, T)                      \
    case storage: {                                     \
        T wanted;                                       \
        memcpy(&wanted, &value, sizeof wanted);         \
        for (size_t i = 0; i < count; i++) {            \
            found |= ((const T *)entries)[i] == wanted; \
        }                                               \
        break;                                          \
    }
        FOR_EACH_SCALAR_STORAGE(SEARCH)
#undef SEARCH
    default:
        for (size_t i = 0; i < count && !found; i++) {
            found = str_equal(((const Str *)entries)[i], value.str);
        }
    }
    return found;
}

static Status search_dictionary(ChunkReader *chunk, const Value *values, size_t count,
                                bool *possible, Error *error) {
    TRY(chunk_load_dictionary(chunk, error));
    bool found = count * chunk->code_limit / COMPARISONS_PER_ROW > (size_t)chunk->pages.group->rows;
    for (size_t i = 0; i < count && !found; i++) {
        found = entries_hold(chunk->leaf->type, chunk->dictionary->values, chunk->code_limit,
                             values[i]);
    }
    *possible = found;
    return STATUS_OK;
}

static Status probe_leaf(const Probe *probe, const Leaf *leaf, const Value *values, size_t count,
                         bool *possible, Error *error) {
    ChunkReader *reader;
    TRY(group_reader_chunk(probe->reader, leaf, &reader, error));
    const ColumnChunk *chunk = &reader->pages.chunk;
    bool use_dictionary = probe->methods & SKIP_BY_DICTIONARY && chunk->only_dictionary_codes &&
                          leaf->physical != PHYSICAL_BOOLEAN;
    bool use_filter =
        probe->methods & SKIP_BY_BLOOM_FILTER && chunk->bloom_filter.offset &&
        !(use_dictionary && chunk->first_data_page - chunk->pages.offset <= SMALL_DICTIONARY);
    SkipMethod method = SKIP_BY_BLOOM_FILTER;
    if (use_filter) {
        TRY(bloom_probe(reader, values, count, possible, error));
    }
    if (use_dictionary && *possible) {
        method = SKIP_BY_DICTIONARY;
        TRY(search_dictionary(reader, values, count, possible, error));
    }
    if (!*possible) {
        *probe->last_to_refute = method;
    }
    return STATUS_OK;
}

static Status may_contain(const Statistics *self, uint32_t column, const Value *values,
                          size_t count, bool *possible, Error *error) {
    const Probe *probe = (const Probe *)self;
    const Leaf *leaf = layout_leaf_of(&probe->reader->group->file->layout, column);
    if (!leaf || leaf->type == TYPE_NULL || is_a_bound(probe, column, leaf->type, values, count)) {
        return STATUS_OK;
    }
    return group_reader_place(probe->reader, leaf,
                              probe_leaf(probe, leaf, values, count, possible, error), error);
}

Status prune_by_values(GroupReader *reader, const ScanRequest *request, SkipMethod *skipped_by,
                       Error *error) {
    Probe probe = {
        .base = {.rows = reader->group->rows,
                 .describe = request->skip_methods & SKIP_BY_STATISTICS ? describe : NULL,
                 .may_contain = may_contain},
        .reader = reader,
        .methods = request->skip_methods,
        .last_to_refute = skipped_by};
    Match match;
    *skipped_by = 0;
    TRY(predicate_judge(request->filter, &probe.base, &match, error));
    if (match != MATCH_NONE) {
        *skipped_by = 0;
    }
    return STATUS_OK;
}
