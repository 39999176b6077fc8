// A few numbers are compared one after another; anything else is looked up in a hash table.
#include "functions/operators/membership.h"

#include "base/hash.h"
#include "functions/kernel.h"

enum { MAX_COMPARED = 16, SLOTS_PER_ITEM = 8 };

typedef struct {
    Value *items;
    size_t count;
    bool has_null;   // then a value that is not found gives null
    uint32_t *slots; // an item's position plus one, or zero
    unsigned shift;  // from a hash to a slot
} ItemSet;

static void apply_null_rule(Call *call, const ItemSet *set) {
    const uint8_t *found = call->values;
    for (uint32_t row = 0; set->has_null && row < call->rows; row++) {
        call->nulls[row] |= !found[row];
    }
}

#define COMPARING_KERNEL(storage, suffix, T)                                           \
    VECTORIZED(void, mark_equal_##suffix,                                              \
               (const T *in, T item, size_t rows, uint8_t *restrict found),            \
               (in, item, rows, found)) {                                              \
        for (size_t row = 0; row < rows; row++) {                                      \
            found[row] |= in[row] == item;                                             \
        }                                                                              \
    }                                                                                  \
    static Status compare_each_##suffix(Call *call) {                                  \
        const ItemSet *set = call->bound;                                              \
        memset(call->values, 0, call->rows);                                           \
        for (size_t i = 0; i < set->count; i++) {                                      \
            T item;                                                                    \
            memcpy(&item, &set->items[i], sizeof item);                                \
            mark_equal_##suffix(CALL_ARG(call, 0, T), item, call->rows, call->values); \
        }                                                                              \
        apply_null_rule(call, set);                                                    \
        return STATUS_OK;                                                              \
    }

FOR_EACH_SCALAR_STORAGE(COMPARING_KERNEL)

static ALWAYS_INLINE uint64_t hash_item(Storage storage, Value value) {
    switch (storage) {
    case STORAGE_STR:
        return hash_str(value.str);
    case STORAGE_INT32:
        return hash_word((uint64_t)value.int32);
    case STORAGE_DOUBLE:
        value.real += 0.0; // the two zeros are equal
        return hash_word(value.uint64);
    default:
        return hash_word(value.uint64);
    }
}

static ALWAYS_INLINE bool items_equal(Storage storage, Value a, Value b) {
    return storage == STORAGE_STR      ? str_equal(a.str, b.str)
           : storage == STORAGE_INT32  ? a.int32 == b.int32
           : storage == STORAGE_DOUBLE ? a.real == b.real
                                       : a.uint64 == b.uint64;
}

// The slot that holds the value, or the empty one where it belongs.
static ALWAYS_INLINE uint32_t *find_slot(const ItemSet *set, Storage storage, Value value) {
    size_t slot = hash_item(storage, value) >> set->shift;
    while (set->slots[slot] && !items_equal(storage, set->items[set->slots[slot] - 1], value)) {
        slot = (slot + 1) & (UINT64_MAX >> set->shift);
    }
    return &set->slots[slot];
}

#define LOOK_UP_KERNEL(name, storage, member, T)                                     \
    static Status name(Call *call) {                                                 \
        const ItemSet set = *(const ItemSet *)call->bound;                           \
        const T *in = CALL_ARG(call, 0, T);                                          \
        uint8_t *found = call->values;                                               \
        for (uint32_t row = 0, rows = call->rows; row < rows; row++) {               \
            found[row] = *find_slot(&set, storage, (Value){.member = in[row]}) != 0; \
        }                                                                            \
        apply_null_rule(call, &set);                                                 \
        return STATUS_OK;                                                            \
    }

LOOK_UP_KERNEL(look_up_int32, STORAGE_INT32, int32, int32_t)
LOOK_UP_KERNEL(look_up_word, STORAGE_UINT64, uint64, uint64_t)
LOOK_UP_KERNEL(look_up_double, STORAGE_DOUBLE, real, double)
LOOK_UP_KERNEL(look_up_string, STORAGE_STR, str, Str)

// The table is sparse, so that a miss nearly always meets an empty slot.
static Status build_table(ItemSet *set, Storage storage, Arena *arena) {
    set->shift = (unsigned)__builtin_clzll(set->count * SLOTS_PER_ITEM + 255);
    TRY_ALLOC(set->slots = ARENA_ZEROED(arena, uint32_t, (UINT64_MAX >> set->shift) + 1));
    for (size_t i = 0; i < set->count; i++) {
        *find_slot(set, storage, set->items[i]) = (uint32_t)i + 1;
    }
    return STATUS_OK;
}

Status bind_membership(Binding *binding, UNUSED Error *error) {
#define BY_STORAGE(storage, suffix, T) [storage] = compare_each_##suffix,
    static const Kernel comparing[] = {FOR_EACH_SCALAR_STORAGE(BY_STORAGE)};
    static const Kernel looking_up[] = {
        [STORAGE_INT32] = look_up_int32, [STORAGE_INT64] = look_up_word,
        [STORAGE_UINT64] = look_up_word, [STORAGE_DOUBLE] = look_up_double,
        [STORAGE_STR] = look_up_string,
    };
    ItemSet set = {0};
    TRY_ALLOC(set.items = ARENA_ARRAY(binding->arena, Value, binding->arg_count));
    for (size_t i = 1; i < binding->arg_count; i++) {
        if (vector_cell(binding->constants[i], 0).count == 0) {
            set.has_null = true;
        } else {
            set.items[set.count++] = binding_value(binding, i);
        }
    }
    Storage storage = type_storage(binding->types[0]);
    if (storage == STORAGE_BOOL || (storage != STORAGE_STR && set.count <= MAX_COMPARED)) {
        binding->kernel = comparing[storage];
    } else {
        binding->kernel = looking_up[storage];
        TRY(build_table(&set, storage, binding->arena));
    }
    binding->input_count = 1;
    return binding_keep(binding, &set, sizeof set);
}
