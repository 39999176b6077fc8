#include "exec/read_ahead.h"

#include "base/parallel.h"

enum {
    // Enough to keep a thread busy for the length of a few requests.
    WINDOW_PER_THREAD = 64 << 20,
    LARGEST_WINDOW = 1 << 30,
    // These mostly wait.
    PREPARING_THREADS = 128,
    MEMORY_PER_PREPARATION = 8 << 20,
};

static void mark_filtered(ReadAhead *ahead, const Predicate *filter) {
    if (!filter->child_count && filter->kind != PREDICATE_UNKNOWN &&
        filter->column < ahead->field_count) {
        ahead->is_filtered[filter->column] = true;
    }
    for (size_t i = 0; i < filter->child_count; i++) {
        mark_filtered(ahead, &filter->children[i]);
    }
}

Status read_ahead_init(ReadAhead *ahead, const Context *context, const ScanRequest *request,
                       size_t field_count, bool loads_late, Arena *arena) {
    *ahead = (ReadAhead){
        .request = request,
        .field_count = field_count,
        .loads_late = loads_late,
        .window = MIN(budget_limit(context->budget) / 8,
                      MIN((size_t)context->threads * WINDOW_PER_THREAD, LARGEST_WINDOW))};
    TRY_ALLOC(ahead->is_filtered = ARENA_ZEROED(arena, bool, field_count));
    TRY_ALLOC(ahead->loads = ARENA_ZEROED(arena, atomic_size_t, field_count));
    TRY_ALLOC(ahead->likely = ARENA_ARRAY(arena, uint32_t, request->column_count));
    if (request->filter) {
        mark_filtered(ahead, request->filter);
    }
    return STATUS_OK;
}

// Until a split has been read, a filter may yet make most columns needless.
bool read_ahead_has_room(const ReadAhead *ahead) {
    bool is_guessing = ahead->request->filter && !ahead->readings;
    return ahead->held < (is_guessing ? ahead->window / 2 : ahead->window);
}

static Status prepare_split(void *splits, size_t index, Error *error) {
    Split *split = ((Split **)splits)[index];
    return split->prepare(split, error);
}

Status read_ahead_prepare(Context *context, Split **splits, size_t count, Error *error) {
    size_t threads = MIN(budget_limit(context->budget) / MEMORY_PER_PREPARATION, PREPARING_THREADS);
    return parallel_for(context, (unsigned)threads, count, prepare_split, (void *)splits, error);
}

static bool is_likely(const ReadAhead *ahead, uint32_t column) {
    size_t loads = ahead->loads[column];
    return ahead->is_filtered[column] ||
           (loads * 2 >= ahead->readings && (loads || !ahead->loads_late));
}

Status read_ahead_start(ReadAhead *ahead, Split *split, int64_t rows, Prefetch **prefetch,
                        Error *error) {
    Demand demand = {.columns = ahead->likely, .rows = rows};
    for (size_t i = 0; i < ahead->request->column_count; i++) {
        uint32_t column = ahead->request->columns[i];
        if (is_likely(ahead, column)) {
            ahead->likely[demand.column_count++] = column;
        }
    }
    TRY(split->prefetch(split, demand, prefetch, error));
    ahead->held += *prefetch ? (*prefetch)->size : 0;
    return STATUS_OK;
}

void read_ahead_release(ReadAhead *ahead, Prefetch **prefetch) {
    if (*prefetch) {
        ahead->held -= (*prefetch)->size;
        (*prefetch)->release(*prefetch);
        *prefetch = NULL;
    }
}

Status reading_init(Reading *reading, ReadAhead *ahead, Arena *arena) {
    *reading = (Reading){.ahead = ahead};
    TRY_ALLOC(reading->is_loaded = ARENA_ZEROED(arena, bool, ahead->field_count));
    TRY_ALLOC(reading->prefetches = ARENA_ZEROED(arena, Prefetch *, ahead->field_count));
    return STATUS_OK;
}

// Asking again for what is on its way costs nothing.
Status reading_will_load(Reading *reading, uint32_t column, Error *error) {
    ReadAhead *ahead = reading->ahead;
    if (reading->is_loaded[column]) {
        return STATUS_OK;
    }
    reading->is_loaded[column] = true;
    Demand demand = {&column, 1, reading->rows};
    // A row has passed the filter, so the other columns will follow.
    if (!is_likely(ahead, column) && !ahead->loads_late) {
        demand = (Demand){ahead->request->columns, ahead->request->column_count, reading->rows};
    }
    ahead->loads[column]++;
    return reading->split->prefetch(reading->split, demand, &reading->prefetches[column], error);
}

void reading_end(Reading *reading) {
    const ScanRequest *request = reading->ahead->request;
    for (size_t i = 0; i < request->column_count; i++) {
        uint32_t column = request->columns[i];
        if (reading->prefetches[column]) {
            reading->prefetches[column]->release(reading->prefetches[column]);
        }
        reading->prefetches[column] = NULL;
        reading->is_loaded[column] = false;
    }
    reading->ahead->readings++;
}
