// Sorting by refinement. A stretch of rows that tie so far is turned into 64-bit words that order
// as its next key does, or as the next 8 bytes of it. Those are sorted by their leading bits, and
// each stretch that still ties goes round again. So bits and keys that do not decide anything are
// never sorted, and most are never read.
#include "data/order.h"

#include "base/cpu.h"
#include "data/word_sort.h"

enum {
    MIN_ROWS_TO_RANK = 2048,
    MIN_TIES_TO_RANK = 256,
    ROWS_PER_RANKED_STRING = 4,
    SHORT_STRETCH = 32,
    PREFETCH_ROWS = 16
};

// Rows [first, first + count) of the order, which tie on all before byte `depth` of key `key`.
typedef struct {
    uint32_t first;
    uint32_t count;
    uint32_t key;
    bool nulls_apart;
    size_t depth;
} Stretch;

typedef struct {
    Ordering ordering;
    const Vector *const *columns;
    const Vector **values; // of each key, once it is needed
    uint64_t limit;
    uint32_t *order;
    uint64_t *words;
    uint64_t *spare;
    uint8_t *links;
    LIST(Stretch) unsorted;
    Arena *arena;
} Refiner;

Value order_value(Cell cell, bool descending) {
    Value best = cell_value(cell, 0);
    for (uint32_t i = 1; i < cell.count; i++) {
        Value value = cell_value(cell, i);
        int order = value_compare(cell.owner->type, value, best);
        best = (descending ? order > 0 : order < 0) ? value : best;
    }
    return best;
}

const Vector *order_values(const Vector *vector, bool descending, Arena *arena) {
    if (!vector_owner(vector)->offsets) {
        return vector_flatten(vector, arena);
    }
    void *values;
    Vector *single = vector_new(vector->type, vector->rows, arena, &values);
    uint8_t *nulls = arena_alloc(arena, vector->rows);
    if (!single || !nulls) {
        return NULL;
    }
    for (uint32_t row = 0; row < vector->rows; row++) {
        Cell cell = vector_cell(vector, row);
        nulls[row] = cell.count == 0;
        Value value = cell.count ? order_value(cell, descending) : (Value){.str = STR_EMPTY};
        values_set(vector->type, values, row,
                   cell.count || type_storage(vector->type) == STORAGE_STR ? value : (Value){0});
    }
    single->nulls = nulls;
    return single;
}

int order_compare(Ordering ordering, const Vector *const *a, uint32_t a_row, const Vector *const *b,
                  uint32_t b_row) {
    for (size_t i = 0; i < ordering.count; i++) {
        OrderKey key = ordering.keys[i];
        Cell left = vector_cell(a[key.column], a_row);
        Cell right = vector_cell(b[key.column], b_row);
        int order = (left.count == 0) - (right.count == 0);
        if (order) {
            return key.nulls_first ? -order : order;
        }
        if (left.count) {
            order = value_compare(left.owner->type, order_value(left, key.descending),
                                  order_value(right, key.descending));
        }
        if (order) {
            return (order < 0) != key.descending ? -1 : 1;
        }
    }
    return 0;
}

// ---- Words

static ALWAYS_INLINE uint64_t word_at(Storage storage, const void *values, uint32_t row,
                                      size_t depth) {
    if (storage != STORAGE_STR) {
        return order_word(storage, values, row);
    }
    // Strings are padded with zeros; once all have ended, their lengths break the ties.
    Str text = ((const Str *)values)[row];
    return depth == SIZE_MAX ? text.length : order_string(text, depth);
}

static ALWAYS_INLINE void load_words_of(Storage storage, const void *values, size_t depth,
                                        uint64_t flip, Words *words) {
    uint64_t *restrict loaded = words->words;
    uint64_t least = UINT64_MAX;
    uint64_t greatest = 0;
    bool descends = false;
    size_t ahead = depth == SIZE_MAX ? 0 : depth;
    for (uint32_t i = 0, count = words->count; i < count; i++) {
        if (storage == STORAGE_STR && i + 2 * PREFETCH_ROWS < count) {
            const Str *strings = values;
            __builtin_prefetch(&strings[words->rows[i + 2 * PREFETCH_ROWS]]);
            __builtin_prefetch(strings[words->rows[i + PREFETCH_ROWS]].data + ahead);
        }
        uint64_t word = word_at(storage, values, words->rows[i], depth) ^ flip;
        loaded[i] = word;
        descends |= word < greatest;
        least = MIN(least, word);
        greatest = MAX(greatest, word);
    }
    words->least = least;
    words->greatest = greatest;
    words->descends = descends;
}

static Words load_words(const Refiner *refiner, Stretch stretch) {
    const Vector *key = refiner->values[stretch.key];
    uint64_t flip = refiner->ordering.keys[stretch.key].descending ? UINT64_MAX : 0;
    Words words = {.words = refiner->words,
                   .spare = refiner->spare,
                   .rows = refiner->order + stretch.first,
                   .count = stretch.count,
                   .wanted = refiner->limit - stretch.first};
    switch (type_storage(key->type)) {
#define LOAD(storage, suffix, T)                              \
    case storage:                                             \
        load_words_of(storage, key->values, 0, flip, &words); \
        break;
        FOR_EACH_SCALAR_STORAGE(LOAD)
#undef LOAD
    default:
        load_words_of(STORAGE_STR, key->values, stretch.depth, flip, &words);
        words.are_bytes = stretch.depth != SIZE_MAX;
    }
    return words;
}

// ---- Refining

static Status add_stretch(Refiner *refiner, Stretch stretch) {
    if (stretch.count < 2 || stretch.key == refiner->ordering.count ||
        stretch.first >= refiner->limit) {
        return STATUS_OK;
    }
    if (refiner->unsorted.count < refiner->unsorted.capacity) {
        refiner->unsorted.items[refiner->unsorted.count++] = stretch;
        return STATUS_OK;
    }
    return LIST_PUSH(refiner->arena, &refiner->unsorted, stretch);
}

static Stretch on_next_key(Stretch stretch) {
    return (Stretch){.first = stretch.first, .count = stretch.count, .key = stretch.key + 1};
}

static Status set_nulls_apart(Refiner *refiner, Stretch stretch) {
    const uint8_t *is_null = refiner->values[stretch.key]->nulls;
    uint8_t leads = refiner->ordering.keys[stretch.key].nulls_first;
    uint32_t *rows = refiner->order + stretch.first;
    uint32_t *trailing = (uint32_t *)refiner->spare;
    uint32_t leading = 0;
    for (uint32_t i = 0; i < stretch.count; i++) {
        uint32_t row = rows[i];
        rows[leading] = row;
        trailing[i - leading] = row;
        leading += is_null[row] == leads;
    }
    memcpy(rows + leading, trailing, (stretch.count - leading) * sizeof *rows);
    Stretch front = {stretch.first, leading, stretch.key, .nulls_apart = true};
    Stretch back = {stretch.first + leading, stretch.count - leading, stretch.key,
                    .nulls_apart = true};
    TRY(add_stretch(refiner, leads ? on_next_key(front) : front));
    return add_stretch(refiner, leads ? back : on_next_key(back));
}

// Moves on from 8 bytes that all the strings of a stretch share.
static Stretch past_shared_bytes(const Refiner *refiner, Stretch stretch) {
    const Str *strings = refiner->values[stretch.key]->values;
    const uint32_t *rows = refiner->order + stretch.first;
    Str first = strings[rows[0]];
    stretch.depth += 8;
    bool one_length = true;
    for (uint32_t i = 0; i < stretch.count; i++) {
        if (strings[rows[i]].length > stretch.depth) {
            return stretch;
        }
        one_length &= strings[rows[i]].length == first.length;
    }
    stretch.depth = SIZE_MAX;
    return one_length ? on_next_key(stretch) : stretch;
}

// How a row stands to the one before it, on the key in hand.
enum { LINK_APART, LINK_EQUAL, LINK_UNDECIDED };

// Ties are mostly repeats. Finding those in one pass saves a round for each short stretch of them.
static ALWAYS_INLINE void decide_repeats_of(Storage storage, const void *values, size_t depth,
                                            const uint32_t *rows, Selection ties, uint8_t *links) {
    for (uint32_t i = 0; i < ties.count; i++) {
        uint32_t at = ties.rows[i];
        const Str *strings = values;
        bool equal = storage == STORAGE_STR
                         ? order_rest_is_equal(strings[rows[at]], strings[rows[at - 1]], depth)
                         : order_word(storage, values, rows[at]) ==
                               order_word(storage, values, rows[at - 1]);
        links[at] = equal ? LINK_EQUAL : LINK_UNDECIDED;
    }
}

static void decide_repeats(const Refiner *refiner, Stretch stretch, uint8_t *links) {
    const Vector *key = refiner->values[stretch.key];
    const uint32_t *rows = refiner->order + stretch.first;
    uint32_t *tied = (uint32_t *)refiner->spare;
    Selection ties = {tied, 0};
    for (uint32_t i = 1; i < stretch.count; i++) {
        tied[ties.count] = i;
        ties.count += links[i] != LINK_APART;
    }
    switch (type_storage(key->type)) {
#define DECIDE(storage, suffix, T)                                     \
    case storage:                                                      \
        decide_repeats_of(storage, key->values, 0, rows, ties, links); \
        break;
        FOR_EACH_SCALAR_STORAGE(DECIDE)
#undef DECIDE
    default:
        decide_repeats_of(STORAGE_STR, key->values, stretch.depth, rows, ties, links);
    }
}

// Queues each run of linked rows: on the next key if they are all equal, else on this one.
static Status add_ties(Refiner *refiner, Stretch whole, const uint8_t *links) {
    uint64_t unfinished =
        LINK_UNDECIDED | (whole.key + 1 < refiner->ordering.count ? LINK_EQUAL : 0);
    for (uint32_t i = 1; i < whole.count; i++) {
        // Eight links at a time; LINK_EQUAL and LINK_UNDECIDED are a bit each.
        uint64_t found = load_u64(links + i) & unfinished * 0x0101010101010101;
        i += found ? (uint32_t)__builtin_ctzll(found) / 8 : 7;
        if (!found || i >= whole.count) {
            continue;
        }
        uint32_t first = i - 1;
        while (links[first] != LINK_APART) {
            first--;
        }
        uint8_t all_links = 0;
        for (; links[i] != LINK_APART; i++) {
            all_links |= links[i];
        }
        Stretch ties = whole;
        ties.first += first;
        ties.count = i - first;
        TRY(add_stretch(refiner, all_links & LINK_UNDECIDED ? ties : on_next_key(ties)));
    }
    return STATUS_OK;
}

// Gives rows that tie that link, and counts them.
VECTORIZED(uint32_t, link_ties,
           (const uint64_t *restrict entries, size_t count, uint8_t tie, uint8_t *restrict links),
           (entries, count, tie, links)) {
    uint32_t ties = 0;
    for (size_t i = 1; i < count; i++) {
        bool tied = entries_tie(entries[i], entries[i - 1]);
        links[i] = tied ? tie : LINK_APART;
        ties += tied;
    }
    links[0] = links[count] = LINK_APART;
    return ties;
}

static Status sort_words(Refiner *refiner, Stretch stretch, const Words *words) {
    SortedWords sorted = word_sort(words);
    bool ends_key = !words->are_bytes && sorted.unsorted_bits == 0;
    stretch.count = sorted.count;
    stretch.depth += words->are_bytes ? (64 - sorted.unsorted_bits) / 8 : 0;
    uint32_t *restrict rows = refiner->order + stretch.first;
    for (uint32_t i = 0; i < sorted.count; i++) {
        rows[i] = (uint32_t)sorted.entries[i];
    }
    if (ends_key && stretch.key + 1 == refiner->ordering.count) {
        return STATUS_OK;
    }
    uint8_t *links = refiner->links;
    uint32_t ties =
        link_ties(sorted.entries, sorted.count, ends_key ? LINK_EQUAL : LINK_UNDECIDED, links);
    if (ties == 0) {
        return STATUS_OK;
    }
    if (!ends_key && stretch.depth != SIZE_MAX &&
        sorted.count - ties > sorted.count / SHORT_STRETCH) {
        decide_repeats(refiner, stretch, links);
    }
    return add_ties(refiner, stretch, links);
}

// Strings that came from a dictionary share their bytes. Where few addresses occur, this sorts one
// string for each, and replaces the key with integers that order alike.
static Status rank_shared_strings(const Vector **key, Arena *arena) {
    const Str *strings = (*key)->values;
    uint32_t rows = (*key)->rows;
    uint32_t most = rows / ROWS_PER_RANKED_STRING;
    unsigned slot_bits = 33 - (unsigned)__builtin_clz(most);
    uint32_t *slots, *ranks;
    Str *distinct;
    Vector *ranked, *entries;
    TRY_ALLOC(slots = ARENA_ZEROED(arena, uint32_t, (size_t)1 << slot_bits));
    TRY_ALLOC(ranked = vector_new(TYPE_INTEGER, rows, arena, &ranks));
    TRY_ALLOC(entries = vector_new((*key)->type, most, arena, &distinct));
    uint32_t count = 0;
    for (uint32_t row = 0; row < rows; row++) {
        Str text = strings[row];
        size_t slot = (uintptr_t)text.data * 0x9E3779B97F4A7C15 >> (64 - slot_bits);
        while (slots[slot] && (distinct[slots[slot] - 1].data != text.data ||
                               distinct[slots[slot] - 1].length != text.length)) {
            slot = (slot + 1) & (((size_t)1 << slot_bits) - 1);
        }
        if (!slots[slot]) {
            if (count == most || (count == MIN_ROWS_TO_RANK && row == count)) {
                return STATUS_OK;
            }
            distinct[count] = text;
            slots[slot] = ++count;
        }
        ranks[row] = slots[slot] - 1;
    }

    entries->rows = count;
    const Vector *column = entries;
    Selection order;
    TRY(order_rows(ASCENDING, &column, count, count, arena, &order));
    uint32_t *rank_of_entry = slots;
    for (uint32_t i = 0, rank = 0; i < count; i++) {
        rank += i > 0 && !str_equal(distinct[order.rows[i]], distinct[order.rows[i - 1]]);
        rank_of_entry[order.rows[i]] = rank;
    }
    for (uint32_t row = 0; row < rows; row++) {
        ranks[row] = rank_of_entry[ranks[row]];
    }
    ranked->nulls = (*key)->nulls;
    *key = ranked;
    return STATUS_OK;
}

static Status prepare_key(Refiner *refiner, Stretch stretch) {
    OrderKey key = refiner->ordering.keys[stretch.key];
    const Vector **values = &refiner->values[stretch.key];
    TRY_ALLOC(*values = order_values(refiner->columns[key.column], key.descending, refiner->arena));
    bool worth_ranking = type_storage((*values)->type) == STORAGE_STR &&
                         (*values)->rows >= MIN_ROWS_TO_RANK && stretch.count >= MIN_TIES_TO_RANK;
    return worth_ranking ? rank_shared_strings(values, refiner->arena) : STATUS_OK;
}

static Status refine(Refiner *refiner, Stretch stretch) {
    if (!refiner->values[stretch.key]) {
        TRY(prepare_key(refiner, stretch));
    }
    const Vector *key = refiner->values[stretch.key];
    if (key->nulls && !stretch.nulls_apart) {
        return set_nulls_apart(refiner, stretch);
    }
    Words words = load_words(refiner, stretch);
    if (words.least != words.greatest) {
        return sort_words(refiner, stretch, &words);
    }
    return add_stretch(refiner, words.are_bytes ? past_shared_bytes(refiner, stretch)
                                                : on_next_key(stretch));
}

Status order_rows(Ordering ordering, const Vector *const *columns, uint32_t rows, uint64_t limit,
                  Arena *arena, Selection *order) {
    Refiner refiner = {.columns = columns, .limit = limit, .arena = arena};
    OrderKey *varying;
    TRY_ALLOC(refiner.ordering.keys = varying = ARENA_ARRAY(arena, OrderKey, ordering.count));
    for (size_t i = 0; i < ordering.count; i++) {
        if (columns[ordering.keys[i].column]->form != VECTOR_CONSTANT) {
            varying[refiner.ordering.count++] = ordering.keys[i];
        }
    }
    TRY_ALLOC(refiner.values = ARENA_ZEROED(arena, const Vector *, ordering.count));
    TRY_ALLOC(refiner.order = ARENA_ARRAY(arena, uint32_t, rows));
    TRY_ALLOC(refiner.words = ARENA_ARRAY(arena, uint64_t, rows));
    TRY_ALLOC(refiner.spare = ARENA_ARRAY(arena, uint64_t, rows));
    TRY_ALLOC(refiner.links = arena_alloc(arena, (size_t)rows + 1));
    for (uint32_t row = 0; row < rows; row++) {
        refiner.order[row] = row;
    }
    TRY(add_stretch(&refiner, (Stretch){.count = rows}));
    while (refiner.unsorted.count) {
        TRY(refine(&refiner, refiner.unsorted.items[--refiner.unsorted.count]));
    }
    *order = (Selection){refiner.order, (uint32_t)MIN(rows, limit)};
    return STATUS_OK;
}
