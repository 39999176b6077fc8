#include "exec/read_ahead.h"

#include "base/parallel.h"

enum {
    // Enough to keep a thread busy for the length of a few requests.
    WINDOW_PER_THREAD = 64 << 20,
    LARGEST_WINDOW = 1 << 30,
    // These mostly wait.
    PREPARING_THREADS = 128,
    MEMORY_PER_PREPARATION = 8 << 20,
    MOST_PICKS = 16,
};

static void mark_filtered(ReadAhead *ahead, const Predicate *filter) {
    if (!filter->child_count && filter->kind != PREDICATE_UNKNOWN &&
        filter->column < ahead->field_count) {
        ahead->is_certain[filter->column] = true;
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
    TRY_ALLOC(ahead->is_certain = ARENA_ZEROED(arena, bool, field_count));
    TRY_ALLOC(ahead->loads = ARENA_ZEROED(arena, atomic_size_t, field_count));
    TRY_ALLOC(ahead->likely = ARENA_ARRAY(arena, uint32_t, request->column_count));
    if (request->filter) {
        mark_filtered(ahead, request->filter);
    }
    return STATUS_OK;
}

// Whether most splits like this one would have no match, if their values were evenly spread.
static bool seeks_needle(const Predicate *filter, const Statistics *statistics) {
    for (size_t i = 0; filter->kind == PREDICATE_AND && i < filter->child_count; i++) {
        if (seeks_needle(&filter->children[i], statistics)) {
            return true;
        }
    }
    if (filter->kind != PREDICATE_IN || filter->type != TYPE_LONG) {
        return false;
    }
    ColumnStatistics known = statistics_describe(statistics, filter->column);
    double span = (double)known.max.int64 - (double)known.min.int64;
    return known.has_bounds && span > 2 * (double)statistics->rows * (double)filter->value_count;
}

void read_ahead_survey(ReadAhead *ahead, const Statistics *statistics) {
    ahead->expects_few = ahead->request->filter && seeks_needle(ahead->request->filter, statistics);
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
    return ahead->is_certain[column] ||
           (loads * 2 >= ahead->readings && (loads || !(ahead->loads_late || ahead->expects_few)));
}

Status read_ahead_start(ReadAhead *ahead, Split *split, Demand demand, Prefetch **prefetch,
                        Error *error) {
    demand.columns = ahead->likely;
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

bool read_ahead_retains(ReadAhead *ahead, const Prefetch *prefetch) {
    return ahead->loads_late && prefetch &&
           atomic_fetch_add(&ahead->retained, prefetch->size) + prefetch->size <= ahead->window / 2;
}

static void release(Prefetch **prefetch) {
    if (*prefetch) {
        (*prefetch)->release(*prefetch);
        *prefetch = NULL;
    }
}

void read_ahead_release(ReadAhead *ahead, Prefetch **prefetch) {
    ahead->held -= *prefetch ? (*prefetch)->size : 0;
    release(prefetch);
}

Status reading_init(Reading *reading, ReadAhead *ahead, Arena *arena) {
    *reading = (Reading){.ahead = ahead};
    TRY_ALLOC(reading->wanted = ARENA_ZEROED(arena, Wanted, ahead->field_count));
    TRY_ALLOC(reading->prefetches = ARENA_ZEROED(arena, Prefetch *, ahead->field_count));
    return STATUS_OK;
}

// Only the first batch with a match gets this: a second suggests many more.
static Status prefetch_picks(Reading *reading, Demand demand, Selection selection, Error *error) {
    if (reading->has_picks) {
        return STATUS_OK;
    }
    int64_t picks[MOST_PICKS];
    for (uint32_t i = 0; i < selection.count; i++) {
        picks[i] = reading->first_row + selection_row(selection, i);
    }
    demand.picks = picks;
    demand.pick_count = selection.count;
    reading->has_picks = true;
    reading->picks_first_row = reading->first_row;
    return reading->split->prefetch(reading->split, demand, &reading->picks, error);
}

// Asking again for what is on its way costs nothing.
Status reading_will_load(Reading *reading, uint32_t column, Selection selection, Error *error) {
    ReadAhead *ahead = reading->ahead;
    Wanted before = reading->wanted[column];
    if (before == WANTED_WHOLE) {
        return STATUS_OK;
    }
    Demand demand = {.columns = &column, .column_count = 1, .rows = reading->rows};
    // A row has passed the filter, so the other columns will follow.
    bool is_surprise = before == WANTED_PICKS || (!is_likely(ahead, column) && !ahead->loads_late);
    if (is_surprise) {
        demand.columns = ahead->request->columns;
        demand.column_count = ahead->request->column_count;
    }
    ahead->loads[column] += before == WANTED_NOT;
    if (is_surprise && selection.count <= MOST_PICKS &&
        (!reading->has_picks || reading->picks_first_row == reading->first_row)) {
        reading->wanted[column] = WANTED_PICKS;
        return prefetch_picks(reading, demand, selection, error);
    }
    reading->wanted[column] = WANTED_WHOLE;
    return reading->split->prefetch(reading->split, demand, &reading->prefetches[column], error);
}

void reading_end(Reading *reading) {
    const ScanRequest *request = reading->ahead->request;
    for (size_t i = 0; i < request->column_count; i++) {
        release(&reading->prefetches[request->columns[i]]);
        reading->wanted[request->columns[i]] = WANTED_NOT;
    }
    release(&reading->picks);
    reading->has_picks = false;
    reading->ahead->readings++;
}
