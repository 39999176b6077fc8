// Pages gather until they make a run, which is then put in partition order in one pass for each
// column. A partition is a slice of every run.
//
// A string column is kept as codes for as long as it has few distinct values.
#include "exec/grouping/scatter.h"

#include "exec/grouping/key_bits.h"

enum {
    RUN_ROWS = 32 << 10,
    RUN_BYTES = 2 << 20,
    MOST_CODED_STRINGS = 8 << 10,
};

typedef struct {
    const Vector **columns;
    uint32_t starts[PARTITION_COUNT + 1];
} Run;

typedef struct {
    Type type;
    LIST(const Vector *) pending;
    Grouper *coder;
    bool coding;
    size_t coded_runs;     // they come first
    const Vector *entries; // once closed
} ScatterColumn;

struct Scatter {
    Context *context;
    Feed feed;
    size_t key_count;
    size_t width;
    unsigned shift;
    Arena arena;
    Arena pending_arena;
    size_t pending_rows;
    LIST(Run *) runs;
    ScatterColumn columns[];
};

Status scatter_create(Context *context, size_t key_count, FeedRows rows, unsigned level,
                      Scatter **created) {
    Scatter *scatter;
    Budget *budget = context->budget;
    TRY_ALLOC(scatter =
                  memory_zeroed(budget, sizeof *scatter + rows.width * sizeof(ScatterColumn)));
    scatter->context = context;
    scatter->feed = rows.feed;
    scatter->key_count = key_count;
    scatter->width = rows.width;
    scatter->shift = 64 - (level + 1) * PARTITION_BITS;
    scatter->arena.budget = scatter->pending_arena.budget = budget;
    for (size_t i = 0; i < rows.width; i++) {
        ScatterColumn *column = &scatter->columns[i];
        column->type = rows.columns[i]->type;
        column->coding = type_storage(column->type) == STORAGE_STR && rows.width > 1;
        if (column->coding && grouper_create(budget, &column->type, 1, &column->coder)) {
            scatter_destroy(scatter);
            return STATUS_NO_MEMORY;
        }
    }
    *created = scatter;
    return STATUS_OK;
}

void scatter_destroy(Scatter *scatter) {
    if (!scatter) {
        return;
    }
    for (size_t i = 0; i < scatter->width; i++) {
        grouper_destroy(scatter->columns[i].coder);
    }
    arena_free(&scatter->pending_arena);
    arena_free(&scatter->arena);
    memory_free(scatter);
}

Feed scatter_feed(const Scatter *scatter) {
    return scatter->feed;
}

size_t scatter_size(const Scatter *scatter) {
    return scatter->arena.size + scatter->pending_arena.size;
}

static Status coded_entries(const ScatterColumn *column, Arena *arena, const Vector **entries) {
    return grouper_keys(column->coder, 0, grouper_count(column->coder), arena, entries);
}

// The rows in partition order, and where each partition starts.
static Status order_by_partition(const Scatter *scatter, const Vector *const *columns,
                                 Arena *scratch, Run *run, Selection *order) {
    uint32_t rows = (uint32_t)scatter->pending_rows;
    const Vector **keys;
    TRY_ALLOC(keys = ARENA_ARRAY(scratch, const Vector *, scatter->key_count));
    for (size_t i = 0; i < scatter->key_count; i++) {
        keys[i] = columns[i];
        if (scatter->columns[i].coding) {
            const Vector *entries;
            TRY(coded_entries(&scatter->columns[i], scratch, &entries));
            TRY_ALLOC(keys[i] = vector_dictionary(entries, columns[i]->values, rows, scratch));
        }
    }
    uint64_t *hashes;
    uint32_t *ordered;
    TRY(key_hashes(keys, scatter->key_count, rows, scratch, &hashes));
    TRY_ALLOC(ordered = ARENA_ARRAY(scratch, uint32_t, rows));

    uint32_t next[PARTITION_COUNT] = {0};
    unsigned shift = scatter->shift;
    for (uint32_t row = 0; row < rows; row++) {
        next[hashes[row] >> shift & (PARTITION_COUNT - 1)]++;
    }
    for (size_t partition = 0; partition < PARTITION_COUNT; partition++) {
        run->starts[partition + 1] = run->starts[partition] + next[partition];
        next[partition] = run->starts[partition];
    }
    for (uint32_t row = 0; row < rows; row++) {
        ordered[next[hashes[row] >> shift & (PARTITION_COUNT - 1)]++] = row;
    }
    *order = (Selection){ordered, rows};
    return STATUS_OK;
}

static Status make_run(Scatter *scatter) {
    if (scatter->pending_rows == 0) {
        return STATUS_OK;
    }
    Arena *scratch = &scatter->pending_arena;
    Run *run;
    TRY_ALLOC(run = ARENA_NEW(&scatter->arena, Run));
    TRY_ALLOC(run->columns = ARENA_ARRAY(&scatter->arena, const Vector *, scatter->width));
    for (size_t i = 0; i < scatter->width; i++) {
        ScatterColumn *column = &scatter->columns[i];
        TRY_ALLOC(run->columns[i] =
                      vector_concat(column->pending.items, column->pending.count, scratch));
        memset(&column->pending, 0, sizeof column->pending);
        column->coded_runs += column->coding;
    }
    Selection order;
    TRY(order_by_partition(scatter, run->columns, scratch, run, &order));
    for (size_t i = 0; i < scatter->width; i++) {
        const Vector *reordered;
        TRY_ALLOC(reordered = vector_dictionary(run->columns[i], order.rows, order.count, scratch));
        TRY_ALLOC(run->columns[i] = vector_copy(reordered, &scatter->arena));
    }
    scatter->pending_rows = 0;
    arena_reset(scratch);
    return LIST_PUSH(&scatter->arena, &scatter->runs, run);
}

static Status encode(ScatterColumn *column, const Vector *strings, Arena *scratch,
                     const Vector **codes) {
    GroupIds ids;
    Vector *vector;
    TRY(grouper_add(column->coder, &strings, strings->rows, scratch, &ids));
    TRY_ALLOC(*codes = vector = vector_constant(TYPE_INTEGER, &(Value){.int32 = (int32_t)ids.group},
                                                ids.rows, scratch));
    if (ids.groups) {
        vector->form = VECTOR_FLAT;
        vector->values = ids.groups;
    }
    return STATUS_OK;
}

Status scatter_add(Scatter *scatter, FeedRows rows, Arena *scratch) {
    for (size_t i = 0; i < scatter->width; i++) {
        ScatterColumn *column = &scatter->columns[i];
        if (column->coding && (vector_owner(rows.columns[i])->offsets ||
                               grouper_count(column->coder) > MOST_CODED_STRINGS)) {
            TRY(make_run(scatter));
            column->coding = false;
        }
    }
    for (size_t i = 0; i < scatter->width; i++) {
        ScatterColumn *column = &scatter->columns[i];
        const Vector *vector = rows.columns[i];
        if (column->coding) {
            TRY(encode(column, vector, scratch, &vector));
        }
        TRY_ALLOC(vector = vector_copy(vector, &scatter->pending_arena));
        TRY(LIST_PUSH(&scatter->pending_arena, &column->pending, vector));
    }
    scatter->pending_rows += rows.count;
    bool full = scatter->pending_rows >= RUN_ROWS || scatter->pending_arena.size > RUN_BYTES;
    return full ? make_run(scatter) : STATUS_OK;
}

Status scatter_close(Scatter *scatter) {
    TRY(make_run(scatter));
    arena_free(&scatter->pending_arena);
    for (size_t i = 0; i < scatter->width; i++) {
        ScatterColumn *column = &scatter->columns[i];
        if (column->coded_runs) {
            TRY(coded_entries(column, &scatter->arena, &column->entries));
            ((Vector *)column->entries)->identity = context_new_identity(scatter->context);
        }
    }
    return STATUS_OK;
}

// Past the runs from `first` on that fill a page and are coded alike.
static size_t end_of_batch(const Scatter *scatter, size_t partition, size_t first, uint32_t *rows) {
    size_t limit = scatter->runs.count;
    for (size_t i = 0; i < scatter->width; i++) {
        size_t coded = scatter->columns[i].coded_runs;
        limit = coded > first ? MIN(limit, coded) : limit;
    }
    size_t end = first;
    for (; end < limit && *rows < PAGE_ROWS; end++) {
        const uint32_t *starts = scatter->runs.items[end]->starts;
        *rows += starts[partition + 1] - starts[partition];
    }
    return end;
}

Status scatter_read(const Scatter *scatter, size_t partition, size_t *cursor, Arena *arena,
                    FeedRows *rows) {
    *rows = (FeedRows){.feed = scatter->feed, .width = scatter->width};
    size_t first = *cursor;
    while (rows->count == 0 && *cursor < scatter->runs.count) {
        first = *cursor;
        *cursor = end_of_batch(scatter, partition, first, &rows->count);
    }
    if (rows->count == 0) {
        return STATUS_OK;
    }
    size_t count = *cursor - first;
    const Vector **slices;
    TRY_ALLOC(slices = ARENA_ARRAY(arena, const Vector *, count));
    TRY_ALLOC(rows->columns = ARENA_ARRAY(arena, const Vector *, scatter->width));
    for (size_t i = 0; i < scatter->width; i++) {
        for (size_t k = 0; k < count; k++) {
            const Run *run = scatter->runs.items[first + k];
            uint32_t start = run->starts[partition];
            TRY_ALLOC(slices[k] = vector_slice(run->columns[i], start,
                                               run->starts[partition + 1] - start, arena));
        }
        const Vector *whole;
        TRY_ALLOC(whole = vector_concat(slices, count, arena));
        if (first < scatter->columns[i].coded_runs) {
            TRY_ALLOC(whole = vector_dictionary(scatter->columns[i].entries, whole->values,
                                                rows->count, arena));
        }
        rows->columns[i] = whole;
    }
    return STATUS_OK;
}
