#include "value_table.h"

#include "base/hash.h"

void value_table_init(ValueTable *table, Budget *budget) {
    Buffer empty = {.budget = budget};
    *table = (ValueTable){.plain = empty, .starts = empty, .known_codes = empty};
}

void value_table_free(ValueTable *table) {
    buffer_free(&table->plain);
    buffer_free(&table->starts);
    buffer_free(&table->known_codes);
    memory_free(table->slots);
    value_table_init(table, table->plain.budget);
}

// Keeps the table under half full even if `extra` more values are all new.
static Status make_room(ValueTable *table, size_t extra) {
    size_t capacity = MAX(table->capacity, 16);
    while (capacity < 2 * (table->count + extra)) {
        capacity *= 2;
    }
    if (capacity == table->capacity) {
        return STATUS_OK;
    }
    ValueSlot *slots;
    TRY_ALLOC(slots = capacity <= UINT32_MAX
                          ? memory_zeroed(table->plain.budget, capacity * sizeof *slots)
                          : NULL);
    for (uint32_t i = 0; i < table->capacity; i++) {
        if (table->slots[i].code_plus_one) {
            size_t at = table->slots[i].hash & (capacity - 1);
            while (slots[at].code_plus_one) {
                at = (at + 1) & (capacity - 1);
            }
            slots[at] = table->slots[i];
        }
    }
    memory_free(table->slots);
    table->slots = slots;
    table->capacity = (uint32_t)capacity;
    return STATUS_OK;
}

static inline Str entry_string(const ValueTable *table, uint32_t code) {
    return plain_string_at(table->plain.data + ((const size_t *)table->starts.data)[code]);
}

// Numbers go by their bits, so that each zero and NaN stays what it is.
static ALWAYS_INLINE uint64_t bits_at(const void *values, size_t index, size_t width) {
    return width == 4 ? ((const uint32_t *)values)[index]
                      : load_u64((const char *)values + 8 * index);
}

static ALWAYS_INLINE Status add_entry(ValueTable *table, const void *values, uint32_t index,
                                      size_t width) {
    if (width != sizeof(Str)) {
        return buffer_append(&table->plain, (const char *)values + index * width, width);
    }
    Str text = ((const Str *)values)[index];
    TRY(buffer_append(&table->starts, &table->plain.length, sizeof(size_t)));
    TRY(buffer_append(&table->plain, &(uint32_t){(uint32_t)text.length}, sizeof(uint32_t)));
    return buffer_append_str(&table->plain, text);
}

// Hashing first lets the slots be fetched ahead of their use.
static ALWAYS_INLINE Status look_up_as(ValueTable *table, const void *values, size_t width,
                                       Selection selection, uint32_t *codes) {
    const Str *strings = values;
    ValueSlot *slots = table->slots;
    uint32_t mask = table->capacity - 1;
    for (uint32_t i = 0; i < selection.count; i++) {
        uint32_t index = selection_row(selection, i);
        uint64_t hash = width == sizeof(Str) ? hash_str(strings[index])
                                             : hash_word(bits_at(values, index, width));
        codes[i] = (uint32_t)(hash >> 32);
        __builtin_prefetch(&slots[codes[i] & mask]);
    }
    for (uint32_t i = 0; i < selection.count; i++) {
        uint32_t index = selection_row(selection, i);
        uint32_t hash = codes[i];
        for (uint32_t at = hash & mask;; at = (at + 1) & mask) {
            uint32_t code = slots[at].code_plus_one - 1;
            if (UNLIKELY(!slots[at].code_plus_one)) {
                TRY(add_entry(table, values, index, width));
                codes[i] = table->count++;
                slots[at] = (ValueSlot){hash, table->count};
                break;
            }
            if (slots[at].hash == hash &&
                (width == sizeof(Str)
                     ? str_equal(entry_string(table, code), strings[index])
                     : bits_at(table->plain.data, code, width) == bits_at(values, index, width))) {
                codes[i] = code;
                break;
            }
        }
    }
    return STATUS_OK;
}

static Status look_up(ValueTable *table, const Vector *owner, Selection selection,
                      uint32_t *codes) {
    TRY(make_room(table, selection.count));
    switch (type_width(owner->type)) {
    case 4:
        return look_up_as(table, owner->values, 4, selection, codes);
    case 8:
        return look_up_as(table, owner->values, 8, selection, codes);
    default:
        return look_up_as(table, owner->values, sizeof(Str), selection, codes);
    }
}

Status value_table_encode(ValueTable *table, const Vector *owner, Selection values, Arena *scratch,
                          uint32_t *codes) {
    if (!owner->identity || !values.rows) {
        return look_up(table, owner, values, codes);
    }
    if (owner->identity != table->identity) {
        size_t size = vector_value_count(owner) * sizeof(uint32_t);
        TRY(buffer_reserve(&table->known_codes, size));
        memset(table->known_codes.data, 0, size);
        table->identity = owner->identity;
    }
    uint32_t *known = (uint32_t *)table->known_codes.data;
    uint32_t *fresh;
    uint32_t fresh_count = 0;
    TRY_ALLOC(fresh = ARENA_ARRAY(scratch, uint32_t, values.count));
    for (uint32_t i = 0; i < values.count; i++) {
        if (!known[values.rows[i]]) {
            known[values.rows[i]] = UINT32_MAX;
            fresh[fresh_count++] = values.rows[i];
        }
    }
    TRY(look_up(table, owner, (Selection){fresh, fresh_count}, codes));
    for (uint32_t i = 0; i < fresh_count; i++) {
        known[fresh[i]] = codes[i] + 1;
    }
    for (uint32_t i = 0; i < values.count; i++) {
        codes[i] = known[values.rows[i]] - 1;
    }
    return STATUS_OK;
}

const Vector *value_table_entries(const ValueTable *table, Type type, Arena *scratch) {
    void *values;
    Vector *entries = vector_new(type, table->count, scratch, &values);
    if (entries && type_storage(type) != STORAGE_STR) {
        entries->values = buffer_str(&table->plain).data;
    } else if (entries) {
        for (uint32_t code = 0; code < table->count; code++) {
            ((Str *)values)[code] = entry_string(table, code);
        }
    }
    return entries;
}
