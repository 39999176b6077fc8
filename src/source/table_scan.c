#include "source/table_scan.h"

#include "source/location.h"
#include "source/translate.h"

// The scan of one file.
typedef struct {
    Context *context;
    const Merged *merged;
    const Part *part;
    ScanRequest request;
    Predicate filter;
    Scan *scan;
    uint32_t next_split; // these two are for a part with chosen splits
    size_t next_range;
    atomic_size_t holders; // its splits, and the table's scan until it moves on
} PartScan;

typedef struct {
    Scan scan;
    Arena arena;
    Context *context;
    const Merged *merged;
    const ScanRequest *request;
    size_t next_part;
    PartScan *current; // or NULL
    int64_t rows_given;

    // Like files share a request's columns.
    const FieldBinding *mapped_bindings;
    ScanRequest mapped;
    bool misses_a_column;
} TableScan;

typedef struct {
    Split split;
    PartScan *owner;
    Split *inner;
    const Part *constants; // the owner's part, or one that stands for the split's own file
} PartSplit;

typedef struct {
    Reader reader;
    const PartScan *owner;
    const Part *constants;
    Reader *inner;
} PartReader;

static void count_once(Context *context, atomic_bool *counted, Counter counter) {
    if (!atomic_exchange(counted, true)) {
        context_count(context, counter, 1);
    }
}

static void release(PartScan *scan) {
    if (atomic_fetch_sub(&scan->holders, 1) == 1) {
        scan->scan->close(scan->scan);
    }
}

// ---- Readers

static Status reader_next(Reader *self, Batch *batch, Error *error) {
    PartReader *reader = (PartReader *)self;
    return member_blame(reader->owner->part->member,
                        reader->inner->next(reader->inner, batch, error), error);
}

static Status load_column(PartReader *reader, uint32_t column, Selection selection, Arena *arena,
                          const Vector **vector, Error *error) {
    const PartScan *scan = reader->owner;
    const Field *field = &scan->merged->schema.items[column];
    FieldBinding binding = scan->part->bindings[column];
    if (binding.kind != BINDING_STORED) {
        Value value;
        bool present = part_constant(scan->merged, reader->constants, column, &value);
        TRY_ALLOC(*vector = vector_constant(field->type, present ? &value : NULL, selection.count,
                                            arena));
        return STATUS_OK;
    }
    TRY(reader->inner->load(reader->inner, binding.index, selection, arena, vector, error));
    return (*vector)->type == field->type
               ? STATUS_OK
               : translate_vector(scan->merged, scan->part, column, arena, vector, error);
}

static Status reader_load(Reader *self, uint32_t column, Selection selection, Arena *arena,
                          const Vector **vector, Error *error) {
    PartReader *reader = (PartReader *)self;
    return member_blame(reader->owner->part->member,
                        load_column(reader, column, selection, arena, vector, error), error);
}

static void reader_close(Reader *self) {
    PartReader *reader = (PartReader *)self;
    reader->inner->close(reader->inner);
    memory_free(reader);
}

// ---- Splits

static void split_describe(const Statistics *self, uint32_t column, ColumnStatistics *known) {
    const PartSplit *split = (const PartSplit *)self;
    translate_describe(split->owner->merged, split->constants, &split->inner->statistics, column,
                       known);
}

static Status split_may_contain(const Statistics *self, uint32_t column, const Value *values,
                                size_t count, bool *possible, Error *error) {
    const PartSplit *split = (const PartSplit *)self;
    const PartScan *scan = split->owner;
    Status status = translate_may_contain(scan->merged, scan->part, &split->inner->statistics,
                                          column, values, count, possible, error);
    return member_blame(scan->part->member, status, error);
}

static Status split_read(Split *self, RowRange range, Reader **opened, Error *error) {
    PartSplit *split = (PartSplit *)self;
    const PartScan *scan = split->owner;
    Member *member = scan->part->member;
    Reader *inner;
    *opened = NULL;
    TRY(member_blame(member, split->inner->read(split->inner, range, &inner, error), error));
    if (!inner) {
        return STATUS_OK;
    }
    if (member->file) {
        count_once(scan->context, &member->counted_as_read, COUNTER_FILES_READ);
    }
    PartReader *reader = memory_alloc(scan->context->budget, sizeof *reader);
    if (!reader) {
        inner->close(inner);
        return STATUS_NO_MEMORY;
    }
    *reader = (PartReader){{.next = reader_next, .load = reader_load, .close = reader_close},
                           scan,
                           split->constants,
                           inner};
    *opened = &reader->reader;
    return STATUS_OK;
}

static Status split_prepare(Split *self, Error *error) {
    PartSplit *split = (PartSplit *)self;
    return member_blame(split->owner->part->member, split->inner->prepare(split->inner, error),
                        error);
}

static Status split_prefetch(Split *self, Demand demand, Prefetch **prefetch, Error *error) {
    PartSplit *split = (PartSplit *)self;
    const Part *part = split->owner->part;
    uint32_t *columns;
    TRY_ALLOC(columns = memory_alloc(split->owner->context->budget,
                                     array_bytes(demand.column_count, sizeof *columns)));
    Demand stored = demand;
    stored.columns = columns;
    stored.column_count = 0;
    for (size_t i = 0; i < demand.column_count; i++) {
        FieldBinding binding = part->bindings[demand.columns[i]];
        if (binding.kind == BINDING_STORED) {
            columns[stored.column_count++] = binding.index;
        }
    }
    Status status = split->inner->prefetch(split->inner, stored, prefetch, error);
    memory_free(columns);
    return member_blame(part->member, status, error);
}

static void split_close(Split *self) {
    PartSplit *split = (PartSplit *)self;
    split->inner->close(split->inner);
    release(split->owner);
    memory_free(split);
}

// Metadata columns describe a member, so a table's file poses as one.
static Status pose_as_member(const Split *inner, Arena *arena, const Part **part) {
    Part *own;
    Member *member;
    TRY_ALLOC(own = ARENA_NEW(arena, Part));
    TRY_ALLOC(member = ARENA_NEW(arena, Member));
    *member = (Member){.dataset = (*part)->member->dataset, .source = (*part)->member->source};
    TRY(inner->locate(inner, arena, &member->info));
    TRY_ALLOC(member->shown = location_shown(member->info.location, arena));
    *own = **part;
    own->member = member;
    *part = own;
    return STATUS_OK;
}

static Status wrap_split(PartScan *scan, Split *inner, Arena *arena, Split **wrapped) {
    const Part *constants = scan->part;
    bool poses = inner->locate && scan->merged->metadata.count;
    PartSplit *split = poses && pose_as_member(inner, arena, &constants)
                           ? NULL
                           : memory_alloc(scan->context->budget, sizeof *split);
    if (!split) {
        inner->close(inner);
        return STATUS_NO_MEMORY;
    }
    Statistics statistics = {
        .rows = inner->statistics.rows,
        .deleted_rows = inner->statistics.deleted_rows,
        .describe = split_describe,
        .may_contain = inner->statistics.may_contain ? split_may_contain : NULL,
    };
    *split = (PartSplit){{.statistics = statistics,
                          .read = split_read,
                          .prepare = inner->prepare ? split_prepare : NULL,
                          .prefetch = inner->prefetch ? split_prefetch : NULL,
                          .close = split_close},
                         scan,
                         inner,
                         constants};
    atomic_fetch_add(&scan->holders, 1);
    *wrapped = &split->split;
    return STATUS_OK;
}

// ---- Files

static Status map_columns(TableScan *table, const FieldBinding *bindings) {
    const ScanRequest *request = table->request;
    table->misses_a_column = false;
    for (size_t i = 0; i < request->column_count; i++) {
        table->misses_a_column |= bindings[request->columns[i]].kind == BINDING_ABSENT;
    }
    table->mapped_bindings = bindings;
    return translate_request(bindings, request, &table->arena, &table->mapped);
}

// Makes it the current one, unless its constant columns rule it out.
static Status open_next_part(TableScan *table, Error *error) {
    TRY(context_check(table->context));
    const ScanRequest *request = table->request;
    const Part *part = &table->merged->parts.items[table->next_part++];
    Member *member = part->member;
    Predicate filter = {.kind = PREDICATE_UNKNOWN};
    Match match = MATCH_ALL;
    if (request->filter) {
        TRY(translate_filter(table->merged, part, request->filter, &table->arena, &filter, &match,
                             error));
    }
    if (match == MATCH_NONE && (request->skip_methods & SKIP_BY_PARTITION)) {
        count_once(table->context, &member->counted_as_skipped, COUNTER_FILES_SKIPPED_BY_PARTITION);
        return STATUS_OK;
    }
    if (part->bindings != table->mapped_bindings) {
        TRY(map_columns(table, part->bindings));
    }
    PartScan *scan;
    TRY_ALLOC(scan = ARENA_NEW(&table->arena, PartScan));
    *scan = (PartScan){table->context, table->merged, part, table->mapped, filter, .holders = 1};
    scan->request.filter = match == MATCH_SOME ? &scan->filter : NULL;
    scan->request.wants_every_column =
        part->shapes_schema ? request->wants_every_column || table->misses_a_column
                            : table->misses_a_column && !member->dataset->config.only_declared;
    Status status = member->source->scan(member->source, &scan->request, &scan->scan, error);
    table->current = status ? NULL : scan;
    return member_blame(member, status, error);
}

static bool has_enough_rows(const TableScan *table) {
    const ScanRequest *request = table->request;
    return !request->filter && request->limit != COUNT_UNKNOWN &&
           table->rows_given >= request->limit;
}

static Status next_chosen_split(PartScan *scan, Split **split, Error *error) {
    const SplitRanges *ranges = scan->part->splits;
    if (!ranges) {
        return scan->scan->next_split(scan->scan, split, error);
    }
    for (*split = NULL; scan->next_range < ranges->count; *split = NULL) {
        SplitRange range = ranges->items[scan->next_range];
        uint32_t number = scan->next_split++;
        scan->next_range += scan->next_split >= range.end;
        TRY(scan->scan->next_split(scan->scan, split, error));
        if (!*split || number >= range.first) {
            break;
        }
        (*split)->close(*split);
    }
    return STATUS_OK;
}

static Status scan_next_split(Scan *self, Split **split, Error *error) {
    TableScan *table = (TableScan *)self;
    *split = NULL;
    while (!has_enough_rows(table)) {
        if (!table->current) {
            if (table->next_part == table->merged->parts.count) {
                break;
            }
            TRY(open_next_part(table, error));
            continue;
        }
        PartScan *scan = table->current;
        Split *inner;
        TRY(member_blame(scan->part->member, next_chosen_split(scan, &inner, error), error));
        if (inner) {
            // Only a columnar split's count is sure before it is read.
            int64_t rows = scan->scan->random_access ? statistics_sure_rows(&inner->statistics) : 0;
            if (__builtin_add_overflow(table->rows_given, rows, &table->rows_given)) {
                table->rows_given = INT64_MAX;
            }
            return wrap_split(scan, inner, &table->arena, split);
        }
        table->current = NULL;
        release(scan);
    }
    return STATUS_OK;
}

static void scan_close(Scan *self) {
    TableScan *table = (TableScan *)self;
    if (table->current) {
        release(table->current);
    }
    arena_free(&table->arena);
    memory_free(table);
}

Status table_scan_open(Context *context, const Merged *merged, const ScanRequest *request,
                       Scan **scan) {
    TableScan *table;
    TRY_ALLOC(table = memory_alloc(context->budget, sizeof *table));
    *table = (TableScan){
        .scan = {.next_split = scan_next_split, .close = scan_close},
        .arena.budget = context->budget,
        .context = context,
        .merged = merged,
        .request = request,
    };
    *scan = &table->scan;
    return STATUS_OK;
}
