#include "exec/grouping/gate.h"

// With fewer values in a page, grouping every row is as fast as testing it.
enum { FEWEST_VALUES = 256, VALUES_PER_WANTED = 4 };

void gate_init(Gate *gate, Budget *budget, int64_t wanted) {
    bool can_narrow = wanted > 0 && wanted <= PAGE_ROWS / VALUES_PER_WANTED;
    *gate = (Gate){.budget = budget,
                   .wanted = can_narrow ? (uint32_t)wanted : 0,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .is_settled = !can_narrow};
}

void gate_free(Gate *gate) {
    grouper_destroy(gate->values);
}

static Status keep_first_values(Gate *gate, const Grouper *all, Type type, Arena *scratch) {
    const Vector *first;
    GroupIds ids;
    TRY(grouper_keys(all, 0, gate->wanted, scratch, &first));
    TRY(grouper_create(gate->budget, &type, 1, &gate->values));
    return grouper_add(gate->values, &first, gate->wanted, scratch, &ids);
}

static Status try_key(Gate *gate, const Vector *key, Arena *scratch) {
    Grouper *all;
    GroupIds ids;
    TRY(grouper_create(gate->budget, &key->type, 1, &all));
    Status status = grouper_add(all, &key, key->rows, scratch, &ids);
    if (!status && grouper_count(all) >= MAX(FEWEST_VALUES, gate->wanted * VALUES_PER_WANTED)) {
        status = keep_first_values(gate, all, key->type, scratch);
    }
    grouper_destroy(all);
    return status;
}

// Strings cost the most to read and to test, so they are tried last.
Status gate_settle(Gate *gate, const Vector *const *keys, size_t key_count, Arena *scratch) {
    Status status = STATUS_OK;
    pthread_mutex_lock(&gate->lock);
    for (int strings = 0; strings < 2 && !gate->is_settled; strings++) {
        for (size_t i = 0; i < key_count && !gate->values && !status; i++) {
            if (keys[i] && (type_storage(keys[i]->type) == STORAGE_STR) == strings) {
                gate->key = i;
                status = try_key(gate, keys[i], scratch);
            }
        }
    }
    gate->is_settled = true;
    pthread_mutex_unlock(&gate->lock);
    return status;
}

Status gate_admit(const Gate *gate, const Vector *key, Arena *scratch, Selection *rows) {
    uint32_t *groups;
    uint8_t *is_let_in;
    TRY_ALLOC(groups = ARENA_ARRAY(scratch, uint32_t, key->rows));
    TRY_ALLOC(is_let_in = ARENA_ARRAY(scratch, uint8_t, key->rows));
    TRY(grouper_find(gate->values, &key, key->rows, scratch, groups));
    for (uint32_t row = 0, count = key->rows; row < count; row++) {
        is_let_in[row] = groups[row] != NO_GROUP;
    }
    return selection_from_mask(is_let_in, key->rows, scratch, rows);
}
