// Selection. A sample suggests a narrow window of values around the wanted rank. One pass counts
// the values below the window and collects those in it, and quickselect finishes. If the window
// missed, or held too many, the pass has still ruled values out, and its own sample picks the next
// window.
#include "functions/aggregates/nth.h"

#include <math.h>

#include "base/cpu.h"
#include "base/hash.h"
#include "data/order.h"

enum {
    SORTED_OUTRIGHT = 12,
    COLLECTED_OUTRIGHT = 16 * BLOCK_NUMBERS,
    MAX_SAMPLE = 32 * 1024,
    MAX_SAMPLED_BLOCKS = 2048,
    MAX_COLLECTED = 1 << 20,
    LIMIT_SHARE = 256 // in values: a thirty-second of the memory limit
};

// ---- In one array

static int64_t median_of_three(int64_t a, int64_t b, int64_t c) {
    return MAX(MIN(a, b), MIN(MAX(a, b), c));
}

// Moves the values that are at most `bound` to the front, without branching, and counts them.
static size_t partition(int64_t *values, size_t count, int64_t bound) {
    size_t front = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t value = values[i];
        values[i] = values[front];
        values[front] = value;
        front += value <= bound;
    }
    return front;
}

// Puts the value of that rank in its place, with no greater one before it and no less one after.
static int64_t quickselect(int64_t *values, size_t count, size_t rank) {
    uint64_t random = count;
    while (count > SORTED_OUTRIGHT) {
        random = hash_word(random);
        int64_t pivot = median_of_three(values[(random & UINT32_MAX) * count >> 32],
                                        values[(random >> 32) * count >> 32], values[count / 2]);
        size_t front = partition(values, count, pivot);
        if (front == count) {
            front = partition(values, count, pivot - 1);
            if (rank >= front) {
                return pivot;
            }
        }
        if (rank < front) {
            count = front;
        } else {
            values += front;
            count -= front;
            rank -= front;
        }
    }
    for (size_t i = 1; i < count; i++) {
        int64_t value = values[i];
        for (size_t j = 0; j < i; j++) {
            int64_t held = values[j];
            values[j] = MIN(held, value);
            value = MAX(held, value);
        }
        values[i] = value;
    }
    return values[rank];
}

static void select_pair(int64_t *values, size_t count, size_t rank, int64_t pair[2]) {
    pair[0] = quickselect(values, count, rank);
    int64_t next = rank + 1 < count ? INT64_MAX : pair[0];
    for (size_t i = rank + 1; i < count; i++) {
        next = MIN(next, values[i]);
    }
    pair[1] = next;
}

// ---- In blocks

typedef struct {
    int64_t low; // both ends are included
    int64_t high;
} Window;

typedef struct {
    const Population *population;
    int64_t *collected; // with room for a block past the capacity
    size_t capacity;
    size_t count;
    Error *error;
} Search;

// The loose values are the last block.
static Status read_block(const Population *population, size_t block, int64_t *room,
                         const int64_t **values, size_t *count, Error *error) {
    *values = population->loose;
    *count = population->loose_count;
    if (block < population->block_count) {
        *count = BLOCK_NUMBERS;
        TRY(block_store_get(population->store, population->blocks[block], room, values, error));
    }
    if (population->as_distances) {
        for (size_t i = 0; i < *count; i++) {
            room[i] = order_double(fabs(double_from_order((*values)[i]) - population->origin));
        }
        *values = room;
    }
    return STATUS_OK;
}

typedef struct {
    uint64_t below;
    uint64_t inside;
} Census;

VECTORIZED(Census, count_block, (const int64_t *values, size_t count, Window window),
           (values, count, window)) {
    int64_t below = 0;
    int64_t above = 0;
    for (size_t i = 0; i < count; i++) {
        below += values[i] < window.low;
        above += values[i] > window.high;
    }
    return (Census){(uint64_t)below, count - (uint64_t)(below + above)};
}

static size_t collect_block(const int64_t *values, size_t count, Window window, int64_t *out) {
    uint64_t width = (uint64_t)window.high - (uint64_t)window.low;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        out[kept] = values[i];
        kept += (uint64_t)values[i] - (uint64_t)window.low <= width;
    }
    return kept;
}

// Counts all values against a window. Collects those inside it, or a random sample if they are
// many.
static Status take_census(Search *search, Window window, Census *census) {
    *census = (Census){0};
    search->count = 0;
    for (size_t block = 0; block <= search->population->block_count; block++) {
        int64_t room[BLOCK_NUMBERS];
        const int64_t *values;
        size_t count;
        TRY(read_block(search->population, block, room, &values, &count, search->error));
        Census counted = count_block(values, count, window);
        if (counted.inside && window.low < window.high) {
            collect_block(values, count, window, search->collected + search->count);
            size_t end = search->count + counted.inside;
            for (size_t i = search->capacity; i < end; i++) {
                uint64_t seen = census->inside + (i - search->count) + 1;
                uint64_t slot = (uint64_t)((__uint128_t)hash_word(seen) * seen >> 64);
                if (slot < search->capacity) {
                    search->collected[slot] = search->collected[i];
                }
            }
            search->count = MIN(end, search->capacity);
        }
        census->below += counted.below;
        census->inside += counted.inside;
    }
    return STATUS_OK;
}

static Status sample_blocks(Search *search) {
    size_t block_count = search->population->block_count;
    size_t visits = MIN(block_count, MAX_SAMPLED_BLOCKS);
    size_t per_block = MIN(BLOCK_NUMBERS / 16, MAX(1, MIN(MAX_SAMPLE, search->capacity) / visits));
    search->count = 0;
    for (size_t visit = 0; visit < visits; visit++) {
        int64_t room[BLOCK_NUMBERS];
        const int64_t *values;
        size_t count;
        TRY(read_block(search->population, visit * block_count / visits, room, &values, &count,
                       search->error));
        for (size_t i = 0; i < per_block; i++) {
            search->collected[search->count] = values[hash_word(search->count) % BLOCK_NUMBERS];
            search->count++;
        }
    }
    return STATUS_OK;
}

// Narrows `known` to where the collected sample puts the value at that fraction of it.
static Window guess_window(Search *search, Window known, double fraction) {
    double count = (double)search->count;
    double margin = 3.5 * sqrt(count * fraction * (1 - fraction)) + 4;
    double low = fraction * count - margin;
    double high = fraction * count + margin;
    Window guess = {
        low > 0 ? quickselect(search->collected, search->count, (size_t)low) : known.low,
        high < count ? quickselect(search->collected, search->count, (size_t)high) : known.high};
    if (guess.low == known.low && guess.high == known.high) {
        // Repeats fill the window; one value of it always makes progress.
        guess.low = guess.high = quickselect(search->collected, search->count, search->count / 2);
    }
    return guess;
}

// Sets `*has_next` if the search also came upon the value after the wanted one.
static Status search_rank(Search *search, uint64_t rank, int64_t pair[2], bool *has_next) {
    Window known = {INT64_MIN, INT64_MAX};
    Window window = known;
    uint64_t total = population_count(search->population);
    if (total > COLLECTED_OUTRIGHT) {
        TRY(sample_blocks(search));
        window = guess_window(search, known, (double)rank / (double)total);
    }
    for (;;) {
        Census census;
        TRY(take_census(search, window, &census));
        uint64_t within = rank - census.below;
        if (rank < census.below) {
            window = known = (Window){known.low, window.low - 1};
        } else if (within >= census.inside) {
            window = known = (Window){window.high + 1, known.high};
        } else if (window.low < window.high && census.inside > search->capacity) {
            known = window;
            window = guess_window(search, known, (double)within / (double)census.inside);
        } else {
            pair[0] = pair[1] = window.low;
            if (window.low < window.high) {
                select_pair(search->collected, search->count, within, pair);
            }
            *has_next = within + 1 < census.inside || rank + 1 == total;
            return STATUS_OK;
        }
    }
}

static Status search_blocks(const Population *population, uint64_t rank, Budget *budget,
                            int64_t pair[2], Error *error) {
    uint64_t most = MAX(COLLECTED_OUTRIGHT, MIN(MAX_COLLECTED, budget_limit(budget) / LIMIT_SHARE));
    Search search = {.population = population,
                     .capacity = MIN(population_count(population), most),
                     .error = error};
    TRY_ALLOC(search.collected =
                  memory_alloc(budget, (search.capacity + BLOCK_NUMBERS) * sizeof(int64_t)));
    bool has_next = false;
    Status status = search_rank(&search, rank, pair, &has_next);
    if (!status && !has_next) {
        int64_t next[2] = {0};
        status = search_rank(&search, rank + 1, next, &has_next);
        pair[1] = next[0];
    }
    memory_free(search.collected);
    return status;
}

Status population_nth(const Population *population, uint64_t rank, Budget *budget, double pair[2],
                      Error *error) {
    int64_t found[2];
    if (population->block_count) {
        TRY(search_blocks(population, rank, budget, found, error));
    } else {
        int64_t room[BLOCK_NUMBERS];
        const int64_t *values;
        size_t count;
        TRY(read_block(population, 0, room, &values, &count, error));
        select_pair(memmove(room, values, count * sizeof *values), count, rank, found);
    }
    pair[0] = double_from_order(found[0]);
    pair[1] = double_from_order(found[1]);
    return STATUS_OK;
}
