#include "source/fields.h"

#include "base/hash.h"

const Field *field_named(const Schema *schema, Str name) {
    for (size_t i = 0; i < schema->count; i++) {
        if (str_equal(schema->items[i].name, name)) {
            return &schema->items[i];
        }
    }
    return NULL;
}

static uint32_t *find_slot(const IndexedSchema *indexed, Str name) {
    for (uint64_t probe = hash_str(name);; probe++) {
        uint32_t *slot = &indexed->slots[probe & (indexed->slot_count - 1)];
        if (!*slot || str_equal(indexed->schema.items[*slot - 1].name, name)) {
            return slot;
        }
    }
}

Field *indexed_schema_find(const IndexedSchema *indexed, Str name) {
    uint32_t slot = indexed->slots ? *find_slot(indexed, name) : 0;
    return slot ? &indexed->schema.items[slot - 1] : NULL;
}

uint32_t indexed_schema_position(const IndexedSchema *indexed, Str name) {
    return *find_slot(indexed, name) - 1;
}

Status indexed_schema_add(IndexedSchema *indexed, Field field, Arena *arena) {
    Schema *schema = &indexed->schema;
    size_t first_unplaced = schema->count;
    TRY(LIST_PUSH(arena, schema, field));
    if (schema->count * 2 > indexed->slot_count) {
        indexed->slot_count = MAX(indexed->slot_count * 4, 64);
        TRY_ALLOC(indexed->slots = ARENA_ZEROED(arena, uint32_t, indexed->slot_count));
        first_unplaced = 0;
    }
    for (size_t i = first_unplaced; i < schema->count; i++) {
        *find_slot(indexed, schema->items[i].name) = (uint32_t)i + 1;
    }
    return STATUS_OK;
}
