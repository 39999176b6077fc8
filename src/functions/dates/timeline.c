#include "functions/dates/timeline.h"

#include "base/cpu.h"

enum {
    MIN_ROWS = 16,
    MAX_STRETCHES = 8192,
    MIN_ROWS_PER_STRETCH = 8, // for a dictionary that may serve only one page
    ROWS_PER_CREDIT = 64,
    MAX_COUNTED = 4,
};

typedef struct {
    int64_t least;
    int64_t most;
} Range;

// Stretch i runs from starts[i] to starts[i + 1], and has entry i. One more entry is null.
typedef struct {
    Arena arena;
    int64_t *starts;
    uint32_t count; // 0 when there is no dictionary
    const Vector *entries;
    Range previous;  // of the last page
    uint32_t credit; // stretches that large dictionaries may still cost; rows earn it
} Timeline;

VECTORIZED(Range, find_range, (const int64_t *dates, const uint8_t *nulls, size_t rows),
           (dates, nulls, rows)) {
    int64_t least = INT64_MAX;
    int64_t most = INT64_MIN;
    for (size_t row = 0; row < rows; row++) {
        int64_t hidden = nulls ? -(int64_t)nulls[row] : 0;
        int64_t low = (dates[row] & ~hidden) | (INT64_MAX & hidden);
        int64_t high = (dates[row] & ~hidden) | (INT64_MIN & hidden);
        least = MIN(least, low);
        most = MAX(most, high);
    }
    return (Range){least, most};
}

static bool covers(const Timeline *timeline, Range range) {
    return timeline->count && range.least >= timeline->starts[0] &&
           range.most < timeline->starts[timeline->count];
}

// Leaves the count at 0 if there are more stretches than room.
static void cut_stretches(Timeline *timeline, const TimeGrid *grid, Range range, uint32_t room) {
    ZoneCursor zone = {.zone = grid->zone};
    int64_t *starts = timeline->starts;
    TimeBucket first = time_grid_bucket(grid, &zone, range.least);
    __int128_t changed = (__int128_t)zone.period.start * grid->ticks_per_second;
    starts[0] = (int64_t)MIN(MAX(MAX(first.start, changed), INT64_MIN), range.least);
    for (uint32_t i = 0; i < room; i++) {
        __int128_t end = time_grid_bucket(grid, &zone, starts[i]).steady_until;
        starts[i + 1] = (int64_t)MIN(end, INT64_MAX);
        if (starts[i + 1] > range.most) {
            timeline->count = i + 1;
            return;
        }
    }
}

static Status compute_entries(Timeline *timeline, const Call *call, Kernel kernel) {
    uint32_t count = timeline->count;
    Vector dates = {.type = call_dates(call)->type, .rows = count, .values = timeline->starts};
    const Vector *args[] = {&dates};
    Call inner = *call;
    Vector *entries;
    inner.arena = &timeline->arena;
    inner.rows = count;
    inner.args = args;
    inner.arg_count = 1;
    inner.problem = NULL;
    TRY_ALLOC(entries = vector_new(call->type, count + 1, inner.arena, &inner.values));
    TRY_ALLOC(entries->nulls = inner.nulls = ARENA_ZEROED(inner.arena, uint8_t, count + 1));
    TRY(kernel(&inner));
    inner.nulls[count] = 1;
    values_set(call->type, inner.values, count, values_get(call->type, inner.values, 0));
    entries->identity = context_new_identity(call->session->context);
    timeline->entries = entries;
    // Only the rows can tell whether a failure deserves a warning.
    timeline->count = inner.problem ? 0 : count;
    return STATUS_OK;
}

static Status cover(Timeline *timeline, const Call *call, const TimeGrid *grid, Kernel kernel,
                    Range range) {
    // When pages keep coming back to the same dates, a large dictionary with margins pays.
    Range last = timeline->previous;
    double length = (double)range.most - (double)range.least;
    double shared = (double)MIN(range.most, last.most) - (double)MAX(range.least, last.least);
    bool unsorted = shared > length * 0.75;
    double margin = unsorted ? length / 8 : 0;
    double buckets = (length + 2 * margin) / time_grid_width(grid) + 2;
    uint32_t affordable = MAX(call->rows / MIN_ROWS_PER_STRETCH, unsorted ? timeline->credit : 0);
    if (buckets > affordable || length > 0x1p62) {
        return STATUS_OK;
    }
    timeline->credit -= unsorted ? MIN(timeline->credit, (uint32_t)buckets) : 0;
    range.least = (int64_t)MAX((__int128_t)range.least - (int64_t)margin, INT64_MIN);
    range.most = (int64_t)MIN((__int128_t)range.most + (int64_t)margin, INT64_MAX);
    uint32_t room = (uint32_t)buckets * 3 + 4; // changes of offset cut buckets in pieces
    timeline->count = 0;
    arena_reset(&timeline->arena);
    TRY_ALLOC(timeline->starts = ARENA_ARRAY(&timeline->arena, int64_t, room + 1));
    cut_stretches(timeline, grid, range, room);
    return timeline->count ? compute_entries(timeline, call, kernel) : STATUS_OK;
}

static uint32_t locate(const Timeline *timeline, int64_t date) {
    uint32_t code = 0;
    for (uint32_t count = timeline->count; count > 1; count -= count / 2) {
        code += timeline->starts[code + count / 2] <= date ? count / 2 : 0;
    }
    return code;
}

// The code is the number of boundaries that a date has passed.
VECTORIZED(void, count_boundaries,
           (const int64_t *starts, uint32_t first, uint32_t last, const int64_t *dates, size_t rows,
            uint32_t *restrict codes),
           (starts, first, last, dates, rows, codes)) {
    int64_t before[MAX_COUNTED - 1];
    for (uint32_t i = 0; i < COUNT_OF(before); i++) {
        before[i] = first + i < last ? starts[first + i + 1] - 1 : INT64_MAX;
    }
    for (size_t row = 0; row < rows; row++) {
        int64_t date = dates[row];
        codes[row] = first + (uint32_t)((int64_t)(date > before[0]) + (date > before[1]) +
                                        (date > before[2]));
    }
}

// Guesses each code from the mean width, and searches only where that is wrong.
static void guess_codes(const Timeline *timeline, const int64_t *dates, size_t rows,
                        uint32_t *restrict codes) {
    const int64_t *starts = timeline->starts;
    uint64_t origin = (uint64_t)starts[0];
    uint64_t last = timeline->count - 1;
    double span = (double)starts[timeline->count] - (double)starts[0];
    double per_tick = MIN((double)timeline->count / span, 0.5) * 0x1p64;
    uint64_t scale = (uint64_t)per_tick;
    for (size_t row = 0; row < rows; row++) {
        int64_t date = dates[row];
        uint64_t guess = (uint64_t)((__uint128_t)((uint64_t)date - origin) * scale >> 64);
        guess = MIN(guess, last);
        bool right = (date >= starts[guess]) & (date < starts[guess + 1]);
        codes[row] = LIKELY(right) ? (uint32_t)guess : locate(timeline, date);
    }
}

VECTORIZED(void, mark_nulls,
           (const uint8_t *nulls, size_t rows, uint32_t code, uint32_t *restrict codes),
           (nulls, rows, code, codes)) {
    for (size_t row = 0; row < rows; row++) {
        codes[row] = nulls[row] ? code : codes[row];
    }
}

static Status encode(const Timeline *timeline, Call *call, Range range, const uint8_t *nulls) {
    const int64_t *dates = call_dates(call)->values;
    uint32_t first = locate(timeline, range.least);
    uint32_t last = locate(timeline, range.most);
    if (first == last && !nulls) {
        Value value = values_get(call->type, timeline->entries->values, first);
        TRY_ALLOC(call->result = vector_constant(call->type, &value, call->rows, call->arena));
        return STATUS_OK;
    }
    uint32_t *codes;
    TRY_ALLOC(codes = ARENA_ARRAY(call->arena, uint32_t, call->rows));
    if (last - first < MAX_COUNTED) {
        count_boundaries(timeline->starts, first, last, dates, call->rows, codes);
    } else {
        guess_codes(timeline, dates, call->rows, codes);
    }
    if (nulls) {
        mark_nulls(nulls, call->rows, timeline->count, codes);
    }
    TRY_ALLOC(call->result = vector_dictionary(timeline->entries, codes, call->rows, call->arena));
    return STATUS_OK;
}

Status timeline_apply(Call *call, const TimeGrid *grid, Kernel kernel) {
    if (call->rows < MIN_ROWS) {
        return kernel(call);
    }
    Timeline *timeline = *call->state;
    if (!timeline) {
        TRY_ALLOC(*call->state = timeline = ARENA_NEW(call->state_arena, Timeline));
        timeline->credit = MAX_STRETCHES;
        timeline->arena.budget = call->state_arena->budget;
        TRY(arena_adopt(call->state_arena, &timeline->arena));
    }
    const uint8_t *nulls = memchr(call->nulls, 1, call->rows) ? call->nulls : NULL;
    Range range = find_range(call_dates(call)->values, nulls, call->rows);
    if (!covers(timeline, range)) {
        TRY(cover(timeline, call, grid, kernel, range));
    }
    timeline->previous = range;
    timeline->credit = MIN(timeline->credit + call->rows / ROWS_PER_CREDIT, MAX_STRETCHES);
    return covers(timeline, range) ? encode(timeline, call, range, nulls) : kernel(call);
}
