// VALUES. Groups have no state of their own. A table numbers its distinct values, and logs pairs of
// a group and such a number. Now and then, and before it is read, a counting sort brings each
// group's pairs together and drops the repeats.
#include "data/builder.h"
#include "data/order.h"
#include "functions/aggregates/summaries.h"
#include "functions/aggregates/value_set.h"

enum {
    FIRST_TIDYING = 128 * 1024, // pairs
    GROWTH_BETWEEN_TIDYINGS = 4,
    MAX_PAIRS = INT32_MAX,
    RECENT_BITS = 14,
    PREFETCH_PAIRS = 32
};

typedef struct {
    uint32_t group;
    uint32_t number;
} Pair;

typedef struct {
    ValueSet values;
    Buffer pairs;
    uint32_t group_count;
    uint64_t *recent; // a cache of logged pairs, once there are many, which stops most repeats

    // After tidying, group g has the pairs from starts[g] to starts[g + 1].
    uint32_t *starts;
    size_t tidy_count;
    bool in_order;
} Collection;

static size_t pair_count(const Collection *self) {
    return self->pairs.length / sizeof(Pair);
}

static void free_collection(void *object) {
    Collection *self = object;
    value_set_free(&self->values);
    buffer_free(&self->pairs);
    memory_free(self->recent);
    memory_free(self->starts);
}

static Status collection_of(Accumulator *accumulator, Collection **self) {
    *self = accumulator->common;
    if (*self) {
        return STATUS_OK;
    }
    TRY_ALLOC(accumulator->common = *self = ARENA_NEW(accumulator->heap, Collection));
    (*self)->values = value_set_start(accumulator->input, accumulator->heap);
    (*self)->pairs.budget = accumulator->heap->budget;
    return arena_defer(accumulator->heap, free_collection, *self);
}

// ---- Tidying

// Writes the pairs' numbers by group, in their order, and leaves in `ends` where each group's end.
static void bring_together(const Collection *self, uint32_t *ends, uint32_t *numbers) {
    const Pair *pairs = (const Pair *)self->pairs.data;
    size_t count = pair_count(self);
    for (size_t i = 0; i < count; i++) {
        ends[pairs[i].group]++;
    }
    for (uint32_t group = 0, total = 0; group < self->group_count; group++) {
        uint32_t size = ends[group];
        ends[group] = total;
        total += size;
    }
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&numbers[ends[pairs[MIN(i + PREFETCH_PAIRS, count - 1)].group]], 1);
        numbers[ends[pairs[i].group]++] = pairs[i].number;
    }
}

static Status tidy_using(Collection *self, Arena *scratch) {
    uint32_t *numbers, *last_seen_in;
    memory_free(self->starts);
    TRY_ALLOC(self->starts =
                  memory_zeroed(scratch->budget, (self->group_count + 1) * sizeof(uint32_t)));
    TRY_ALLOC(numbers = ARENA_ARRAY(scratch, uint32_t, pair_count(self)));
    TRY_ALLOC(last_seen_in = ARENA_ZEROED(scratch, uint32_t, self->values.count));
    uint32_t *ends = self->starts + 1;
    bring_together(self, ends, numbers);
    Pair *pairs = (Pair *)self->pairs.data;
    uint32_t kept = 0;
    for (uint32_t group = 0, i = 0; group < self->group_count; group++) {
        for (uint32_t end = ends[group]; i < end; i++) {
            pairs[kept] = (Pair){group, numbers[i]};
            kept += last_seen_in[numbers[i]] != group + 1;
            last_seen_in[numbers[i]] = group + 1;
        }
        ends[group] = kept;
    }
    self->tidy_count = kept;
    self->pairs.length = kept * sizeof(Pair);
    return STATUS_OK;
}

// Puts the pairs in the order of their values, which tidying then keeps within each group.
static Status sort_using(Collection *self, Arena *scratch) {
    const ValueSet *set = &self->values;
    const Vector *values =
        &(Vector){.type = set->type, .rows = set->count, .values = set->values.data};
    Selection order;
    uint32_t *places;
    Pair *unsorted;
    Pair *pairs = (Pair *)self->pairs.data;
    size_t count = pair_count(self);
    TRY(order_rows(ASCENDING, &values, set->count, set->count, scratch, &order));
    TRY_ALLOC(places = ARENA_ZEROED(scratch, uint32_t, set->count));
    TRY_ALLOC(unsorted = ARENA_ARRAY(scratch, Pair, count));
    for (size_t i = 0; i < count; i++) {
        unsorted[i] = pairs[i];
        places[pairs[i].number]++;
    }
    for (uint32_t i = 0, total = 0; i < order.count; i++) {
        uint32_t size = places[order.rows[i]];
        places[order.rows[i]] = total;
        total += size;
    }
    for (size_t i = 0; i < count; i++) {
        pairs[places[unsorted[i].number]++] = unsorted[i];
    }
    return STATUS_OK;
}

static Status tidy(Collection *self, bool in_order) {
    if (self->tidy_count == pair_count(self) && (self->in_order || !in_order)) {
        return STATUS_OK;
    }
    Arena scratch = {.budget = self->pairs.budget};
    Status status = in_order ? sort_using(self, &scratch) : STATUS_OK;
    arena_free(&scratch);
    status = status ? status : tidy_using(self, &scratch);
    arena_free(&scratch);
    self->in_order = in_order;
    return status;
}

// ---- Adding

static Status log_pairs(Collection *self, GroupIds ids, const uint32_t *numbers) {
    if (pair_count(self) + ids.rows > MAX_PAIRS) {
        return STATUS_NO_MEMORY;
    }
    TRY(buffer_reserve(&self->pairs, ids.rows * sizeof(Pair)));
    Pair *next = (Pair *)self->pairs.data + pair_count(self);
    uint64_t *recent = self->recent;
    uint32_t last_group = 0;
    for (uint32_t row = 0; row < ids.rows; row++) {
        Pair pair = {group_of(ids, row), numbers[row]};
        last_group = MAX(last_group, pair.group);
        *next = pair;
        bool is_new = true;
        if (recent) {
            uint64_t word = ~load_u64(&pair);
            uint64_t *slot = &recent[word * 0x9E3779B97F4A7C15 >> (64 - RECENT_BITS)];
            is_new = *slot != word;
            *slot = word;
        }
        next += is_new;
    }
    self->pairs.length = (size_t)((char *)next - self->pairs.data);
    self->group_count = MAX(self->group_count, last_group + 1);
    return STATUS_OK;
}

// Leaves a row for each value.
static Status single_values(const Vector **vector, GroupIds *ids, Arena *scratch) {
    const uint8_t *nulls;
    Selection present = {NULL, ids->rows};
    if (vector_owner(*vector)->offsets) {
        TRY_ALLOC(*vector = vector_flatten(*vector, scratch));
        return aggregate_expand(vector, 1, scratch, ids);
    }
    TRY(vector_null_mask(*vector, scratch, &nulls));
    if (nulls) {
        uint8_t *has_value;
        TRY_ALLOC(has_value = arena_alloc(scratch, present.count));
        for (uint32_t row = 0; row < present.count; row++) {
            has_value[row] = !nulls[row];
        }
        TRY(selection_from_mask(has_value, present.count, scratch, &present));
    }
    TRY_ALLOC(*vector = vector_take(*vector, present, scratch));
    return group_ids_take(ids, present, scratch);
}

static Status values_add(Accumulator *accumulator, GroupIds ids, const Vector *const *args) {
    const Vector *vector = args[0];
    TRY(single_values(&vector, &ids, accumulator->scratch));
    if (ids.rows == 0) {
        return STATUS_OK;
    }
    Collection *self;
    uint32_t *numbers;
    TRY(collection_of(accumulator, &self));
    TRY_ALLOC(numbers = ARENA_ARRAY(accumulator->scratch, uint32_t, ids.rows));
    TRY(value_set_add(&self->values, vector, accumulator->scratch, numbers));
    TRY(log_pairs(self, ids, numbers));
    if (pair_count(self) > MAX(FIRST_TIDYING, self->tidy_count * GROWTH_BETWEEN_TIDYINGS)) {
        size_t logged = pair_count(self);
        TRY(tidy(self, false));
        if (!self->recent && self->tidy_count < logged / 2) {
            TRY_ALLOC(self->recent =
                          memory_zeroed(self->pairs.budget, sizeof(uint64_t) << RECENT_BITS));
        }
    }
    accumulator->common_size = value_set_size(&self->values) + self->pairs.capacity;
    return STATUS_OK;
}

// ---- Reading

static Status read_values(Accumulator *accumulator, const Readout *readout, Type type,
                          bool in_order, const Vector **lists) {
    Collection *self = accumulator->common;
    VectorBuilder builder;
    TRY(builder_start(&builder, type, readout->count, readout->arena));
    if (self && readout->first < self->group_count) {
        TRY(tidy(self, in_order));
        const uint32_t *starts = self->starts + readout->first;
        uint32_t groups = MIN(readout->count, self->group_count - readout->first);
        uint32_t count = starts[groups] - starts[0];
        uint32_t *numbers;
        TRY_ALLOC(numbers = ARENA_ARRAY(readout->arena, uint32_t, count));
        for (uint32_t i = 0; i < count; i++) {
            numbers[i] = ((const Pair *)self->pairs.data)[starts[0] + i].number;
        }
        TRY(builder_reserve(&builder, count));
        gather(builder.values, self->values.values.data, type_width(type), numbers, count);
        for (uint32_t group = 0; group < groups; group++) {
            builder.value_count = starts[group + 1] - starts[0];
            builder_end_row(&builder);
        }
    }
    while (builder.rows < readout->count) {
        builder_end_row(&builder);
    }
    TRY_ALLOC(*lists = builder_finish(&builder));
    return STATUS_OK;
}

static Status values_save(Accumulator *accumulator, Readout *readout, const Vector **partials) {
    return read_values(accumulator, readout, accumulator->input, false, partials);
}

static Status values_finish(Accumulator *accumulator, Readout *readout, const Vector **result) {
    return read_values(accumulator, readout, readout->type, true, result);
}

const Aggregate values_aggregate = {
    .takes_whole_cells = true,
    .saves_multivalues = true,
    .partial_count = 1,
    .add = values_add,
    .merge = values_add,
    .save = values_save,
    .finish = values_finish,
};
