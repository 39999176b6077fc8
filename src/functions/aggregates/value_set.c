// An open-addressing table of values.
#include "functions/aggregates/value_set.h"

#include "base/hash.h"
#include "data/order.h"

enum {
    FIRST_SLOTS = 64,
    MAX_VALUES = 1 << 30,
    MAX_ENTRIES_PER_ROW = 64,
    PREFETCH_ROWS = 16,
    UNKNOWN = UINT32_MAX
};

ValueSet value_set_start(Type type, Arena *text) {
    Buffer empty = {.budget = text->budget};
    return (ValueSet){.type = type, .text = text, .values = empty, .entry_numbers = empty};
}

void value_set_free(ValueSet *set) {
    buffer_free(&set->values);
    buffer_free(&set->entry_numbers);
    memory_free(set->slots);
}

size_t value_set_size(const ValueSet *set) {
    return set->values.capacity + set->entry_numbers.capacity + set->slot_count * sizeof(uint64_t);
}

// Makes room for one more value.
static NO_INLINE Status grow(ValueSet *set) {
    size_t slot_count = MAX(FIRST_SLOTS, set->slot_count * 2);
    uint64_t *slots;
    if (set->count >= MAX_VALUES) {
        return STATUS_NO_MEMORY;
    }
    TRY_ALLOC(slots = memory_zeroed(set->values.budget, slot_count * sizeof *slots));
    for (size_t i = 0; i < set->slot_count; i++) {
        if (set->slots[i]) {
            size_t slot = (set->slots[i] >> 32) * slot_count >> 32;
            while (slots[slot]) {
                slot = (slot + 1) & (slot_count - 1);
            }
            slots[slot] = set->slots[i];
        }
    }
    memory_free(set->slots);
    set->slots = slots;
    set->slot_count = slot_count;
    return STATUS_OK;
}

static NO_INLINE Status insert(ValueSet *set, size_t slot, uint64_t hash, Value value) {
    if (type_storage(set->type) == STORAGE_STR) {
        TRY(arena_copy_str(set->text, value.str, &value.str));
    } else if (set->type == TYPE_DOUBLE) {
        value.real += 0.0; // either zero may come first
    }
    TRY(buffer_append(&set->values, &value, type_width(set->type)));
    set->slots[slot] = hash << 32 | ++set->count;
    return set->count > set->slot_count / 2 ? grow(set) : STATUS_OK;
}

// Most strings are short, and two overlapping words tell them apart without a call.
static ALWAYS_INLINE uint64_t hash_value(Storage storage, const void *values, uint32_t row) {
    if (storage != STORAGE_STR) {
        return hash_word(order_word(storage, values, row));
    }
    Str text = ((const Str *)values)[row];
    return text.length > 16 ? hash_str(text)
                            : hash_combine(hash_word(order_string(text, 0)),
                                           order_string(text, 8) + text.length);
}

static ALWAYS_INLINE bool same_value(Storage storage, const void *a, size_t a_index, const void *b,
                                     size_t b_index) {
    return storage == STORAGE_STR
               ? order_rest_is_equal(((const Str *)a)[a_index], ((const Str *)b)[b_index], 0)
               : order_word(storage, a, a_index) == order_word(storage, b, b_index);
}

static ALWAYS_INLINE Status add_values_of(Storage storage, ValueSet *set, const void *values,
                                          uint32_t count, uint32_t *numbers) {
    uint32_t *hashes = numbers;
    for (uint32_t row = 0; row < count; row++) {
        hashes[row] = (uint32_t)(hash_value(storage, values, row) >> 32);
    }
    for (uint32_t row = 0; row < count; row++) {
        __builtin_prefetch(
            &set->slots[hashes[MIN(row + PREFETCH_ROWS, count - 1)] * set->slot_count >> 32]);
        uint64_t hash = hashes[row];
        size_t slot = hash * set->slot_count >> 32;
        uint64_t held;
        while ((held = set->slots[slot]) &&
               (held >> 32 != hash ||
                !same_value(storage, values, row, set->values.data, (uint32_t)held - 1))) {
            slot = (slot + 1) & (set->slot_count - 1);
        }
        numbers[row] = held ? (uint32_t)held - 1 : set->count;
        if (!held) {
            TRY(insert(set, slot, hash, values_get(set->type, values, row)));
        }
    }
    return STATUS_OK;
}

static Status add_values(ValueSet *set, const void *values, uint32_t count, uint32_t *numbers) {
    if (set->slot_count == 0) {
        TRY(grow(set));
    }
    switch (type_storage(set->type)) {
#define ADD(storage, suffix, T) \
    case storage:               \
        return add_values_of(storage, set, values, count, numbers);
        FOR_EACH_SCALAR_STORAGE(ADD)
#undef ADD
    default:
        return add_values_of(STORAGE_STR, set, values, count, numbers);
    }
}

static Status add_entries(ValueSet *set, const Vector *vector, Arena *scratch, uint32_t *numbers) {
    const Vector *entries = vector->dictionary;
    if (set->identity != entries->identity) {
        TRY(buffer_reserve(&set->entry_numbers, entries->rows * sizeof *numbers));
        memset(set->entry_numbers.data, 0xFF, entries->rows * sizeof *numbers);
        set->identity = entries->identity;
    }
    uint32_t *known = (uint32_t *)set->entry_numbers.data;
    uint32_t *new_codes;
    TRY_ALLOC(new_codes = ARENA_ARRAY(scratch, uint32_t, vector->rows));
    uint32_t count = 0;
    for (uint32_t row = 0; row < vector->rows; row++) {
        if (UNLIKELY(known[vector->codes[row]] == UNKNOWN)) {
            new_codes[count++] = vector->codes[row];
        }
    }
    const Vector *unknown;
    TRY_ALLOC(unknown = vector_take(entries, (Selection){new_codes, count}, scratch));
    TRY(add_values(set, unknown->values, count, numbers));
    for (uint32_t i = 0; i < count; i++) {
        known[new_codes[i]] = numbers[i];
    }
    gather(numbers, known, sizeof *numbers, vector->codes, vector->rows);
    return STATUS_OK;
}

Status value_set_add(ValueSet *set, const Vector *vector, Arena *scratch, uint32_t *numbers) {
    const Vector *entries = vector->dictionary;
    if (vector->form == VECTOR_DICTIONARY && entries->identity &&
        (entries->identity == set->identity ||
         entries->rows / MAX_ENTRIES_PER_ROW <= vector->rows)) {
        return add_entries(set, vector, scratch, numbers);
    }
    TRY_ALLOC(vector = vector_flatten(vector, scratch));
    return add_values(set, vector->values, vector->rows, numbers);
}
