// TOP, and SAMPLE, which is TOP by a random key. A state is a heap with its worst entry at the
// root, so most rows cost one comparison.
#include "base/hash.h"
#include "data/order.h"
#include "functions/aggregates/summaries.h"
#include "functions/aggregates/value_list.h"
#include "functions/kernel.h"

typedef struct {
    uint32_t limit;
    bool descending;
    Type key_type;
    bool has_outputs;
    Type output_type;
    Context *random_source; // for SAMPLE
} TopSettings;

typedef struct {
    ValueList keys;
    ValueList outputs;
} Heap;

typedef struct {
    Value key;
    Value output;
} Entry;

enum { OUTPUT_ARGUMENT = 3 };

static ALWAYS_INLINE Entry entry_at(const TopSettings *top, const Heap *heap, size_t index) {
    Entry entry = {.key = values_get(top->key_type, heap->keys.values, index)};
    if (top->has_outputs) {
        entry.output = values_get(top->output_type, heap->outputs.values, index);
    }
    return entry;
}

static ALWAYS_INLINE void put_entry(const TopSettings *top, Heap *heap, size_t index, Entry entry) {
    values_set(top->key_type, heap->keys.values, index, entry.key);
    if (top->has_outputs) {
        values_set(top->output_type, heap->outputs.values, index, entry.output);
    }
}

static ALWAYS_INLINE bool comes_before(const TopSettings *top, Entry a, Entry b) {
    int order = value_compare(top->key_type, a.key, b.key);
    if (order == 0 && top->has_outputs) {
        order = value_compare(top->output_type, a.output, b.output);
    }
    return top->descending ? order > 0 : order < 0;
}

// Copies a string, into the room of the one that it replaces if that suffices; so input that keeps
// bettering itself takes no more memory. A room's size is stored before it.
static Status keep_value(Type type, Value *value, const Value *replaced, Arena *arena) {
    if (type_storage(type) != STORAGE_STR) {
        return STATUS_OK;
    }
    char *room = replaced ? (char *)replaced->str.data : NULL;
    uint64_t size = room ? load_u64(room - sizeof size) : 0;
    if (!room || size < value->str.length) {
        size = MAX(value->str.length, 2 * size);
        TRY_ALLOC(room = arena_bytes(arena, sizeof size + size));
        room = (char *)memcpy(room, &size, sizeof size) + sizeof size;
    }
    value->str.data = memcpy(room, value->str.data, value->str.length);
    return STATUS_OK;
}

static Status keep_entry(const TopSettings *top, Entry *entry, const Entry *replaced,
                         Arena *arena) {
    TRY(keep_value(top->key_type, &entry->key, replaced ? &replaced->key : NULL, arena));
    return top->has_outputs ? keep_value(top->output_type, &entry->output,
                                         replaced ? &replaced->output : NULL, arena)
                            : STATUS_OK;
}

static Status push_entry(const TopSettings *top, Heap *heap, Entry entry, Arena *arena) {
    size_t index = heap->keys.count;
    TRY(keep_entry(top, &entry, NULL, arena));
    TRY(value_list_add(&heap->keys, top->key_type, entry.key, arena));
    if (top->has_outputs) {
        TRY(value_list_add(&heap->outputs, top->output_type, entry.output, arena));
    }
    for (; index > 0 && comes_before(top, entry_at(top, heap, (index - 1) / 2), entry);
         index = (index - 1) / 2) {
        put_entry(top, heap, index, entry_at(top, heap, (index - 1) / 2));
    }
    put_entry(top, heap, index, entry);
    return STATUS_OK;
}

static Status offer_entry(const TopSettings *top, Heap *heap, Entry entry, Arena *arena) {
    size_t count = heap->keys.count;
    if (count < top->limit) {
        return push_entry(top, heap, entry, arena);
    }
    Entry worst = entry_at(top, heap, 0);
    if (!comes_before(top, entry, worst)) {
        return STATUS_OK;
    }
    TRY(keep_entry(top, &entry, &worst, arena));
    size_t index = 0;
    for (size_t child = 1; child < count; index = child, child = 2 * child + 1) {
        child += child + 1 < count &&
                 comes_before(top, entry_at(top, heap, child), entry_at(top, heap, child + 1));
        if (!comes_before(top, entry, entry_at(top, heap, child))) {
            break;
        }
        put_entry(top, heap, index, entry_at(top, heap, child));
    }
    put_entry(top, heap, index, entry);
    return STATUS_OK;
}

static ALWAYS_INLINE void prefetch_heap(const Heap *heaps, GroupIds ids, size_t row) {
    enum { AHEAD = 16, CACHED_GROUPS = 8 << 10 };
    if (ids.limit > CACHED_GROUPS && ids.groups && row + AHEAD < ids.rows) {
        group_prefetch(heaps, sizeof *heaps, ids, row);
        __builtin_prefetch(heaps[ids.groups[row + AHEAD]].keys.values);
    }
}

// `keys` have one value a row. A row is offered once for each of its outputs.
static ALWAYS_INLINE Status offer_rows_of(Storage storage, Accumulator *accumulator, GroupIds ids,
                                          const Vector *keys, const Vector *outputs) {
    const TopSettings *top = accumulator->bound;
    Heap *heaps = accumulator->states;
    uint64_t flip = top->descending ? UINT64_MAX : 0;
    for (uint32_t row = 0; row < ids.rows; row++) {
        prefetch_heap(heaps, ids, row);
        Heap *heap = &heaps[group_of(ids, row)];
        if (LIKELY(heap->keys.count == top->limit &&
                   (order_word(storage, keys->values, row) ^ flip) >
                       (order_word(storage, heap->keys.values, 0) ^ flip))) {
            continue;
        }
        Entry entry = {.key = values_get(top->key_type, keys->values, row)};
        Cell cell = vector_cell(outputs, row);
        for (uint32_t i = 0; i < cell.count; i++) {
            entry.output = cell_value(cell, i);
            TRY(offer_entry(top, heap, entry, accumulator->heap));
        }
    }
    return STATUS_OK;
}

static Status offer_rows(Accumulator *accumulator, GroupIds ids, const Vector *keys,
                         const Vector *outputs) {
    switch (type_storage(keys->type)) {
#define OFFER(storage, suffix, T) \
    case storage:                 \
        return offer_rows_of(storage, accumulator, ids, keys, outputs);
        FOR_EACH_SCALAR_STORAGE(OFFER)
#undef OFFER
    default:
        return offer_rows_of(STORAGE_STR, accumulator, ids, keys, outputs);
    }
}

static Status top_add(Accumulator *accumulator, GroupIds ids, const Vector *const *args) {
    const TopSettings *top = accumulator->bound;
    if (!top->random_source) {
        return offer_rows(accumulator, ids, args[0], args[top->has_outputs ? OUTPUT_ARGUMENT : 0]);
    }
    uint64_t *draws;
    const Vector *keys;
    TRY_ALLOC(keys = vector_new(top->key_type, ids.rows, accumulator->scratch, &draws));
    uint64_t seed = hash_word(context_new_identity(top->random_source));
    for (uint32_t row = 0; row < ids.rows; row++) {
        draws[row] = hash_word(seed + row);
    }
    return offer_rows(accumulator, ids, keys, args[0]);
}

static Status top_merge(Accumulator *accumulator, GroupIds ids, const Vector *const *partials) {
    const TopSettings *top = accumulator->bound;
    Heap *heaps = accumulator->states;
    for (uint32_t row = 0; row < ids.rows; row++) {
        Cell keys = vector_cell(partials[0], row);
        Cell outputs = vector_cell(partials[top->has_outputs], row);
        for (uint32_t i = 0; i < MIN(keys.count, outputs.count); i++) {
            Entry entry = {cell_value(keys, i), cell_value(outputs, i)};
            TRY(offer_entry(top, &heaps[group_of(ids, row)], entry, accumulator->heap));
        }
    }
    return STATUS_OK;
}

static Status top_save(Accumulator *accumulator, Readout *readout, const Vector **partials) {
    const TopSettings *top = accumulator->bound;
    const Heap *heaps = accumulator->states;
    if (top->has_outputs) {
        TRY(value_lists_read(&heaps->outputs, sizeof *heaps, top->output_type, readout,
                             &partials[1]));
    }
    return value_lists_read(&heaps->keys, sizeof *heaps, top->key_type, readout, &partials[0]);
}

static Status top_finish(Accumulator *accumulator, Readout *readout, const Vector **result) {
    const TopSettings *top = accumulator->bound;
    const Heap *heaps = accumulator->states;
    TRY(value_lists_read(top->has_outputs ? &heaps->outputs : &heaps->keys, sizeof *heaps,
                         readout->type, readout, result));
    const Vector *keys = *result;
    if (top->has_outputs && !top->random_source) {
        TRY(value_lists_read(&heaps->keys, sizeof *heaps, top->key_type, readout, &keys));
    }
    return value_lists_sort(result, keys, top->descending, readout->arena);
}

const Aggregate top_aggregate = {
    .state_size = sizeof(Heap),
    .saves_multivalues = true,
    .partial_count = 1,
    .add = top_add,
    .merge = top_merge,
    .save = top_save,
    .finish = top_finish,
};

static Status bind_settings(Binding *binding, TopSettings settings, Error *error) {
    Value limit;
    if (!binding_single_value(binding, 1, &limit) || limit.int32 < 1) {
        return FAIL_AT(error, binding->place, "the count of %s must be a number above 0",
                       settings.random_source ? "SAMPLE" : "TOP");
    }
    settings.limit = (uint32_t)limit.int32;
    TRY(binding_keep(binding, &settings, sizeof settings));
    if (settings.has_outputs) {
        Aggregate *aggregate;
        TRY_ALLOC(binding->aggregate = aggregate = ARENA_NEW(binding->arena, Aggregate));
        *aggregate = top_aggregate;
        aggregate->input_count = settings.random_source ? 1 : OUTPUT_ARGUMENT + 1;
        aggregate->partial_count = 2;
        aggregate->partial_types[0] = settings.key_type;
        aggregate->partial_types[1] = settings.output_type;
    }
    return STATUS_OK;
}

Status top_bind(Binding *binding, Error *error) {
    TopSettings settings = {.key_type = binding->types[0]};
    if (binding->arg_count > 2) {
        Value order;
        if (!binding_single_value(binding, 2, &order) ||
            !(str_is(order.str, "asc") || str_is(order.str, "desc"))) {
            return FAIL_AT(error, binding->place, "the order of TOP must be \"asc\" or \"desc\"");
        }
        settings.descending = str_is(order.str, "desc");
    }
    if (binding->arg_count > OUTPUT_ARGUMENT) {
        Type output = binding->types[OUTPUT_ARGUMENT];
        settings.has_outputs = true;
        settings.output_type = binding->type = output == TYPE_TEXT ? TYPE_KEYWORD : output;
    }
    return bind_settings(binding, settings, error);
}

Status sample_bind(Binding *binding, Error *error) {
    return bind_settings(binding,
                         (TopSettings){.key_type = TYPE_UNSIGNED_LONG,
                                       .has_outputs = true,
                                       .output_type = binding->type,
                                       .random_source = binding->session->context},
                         error);
}
