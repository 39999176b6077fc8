// A list of columns with an index by name.
#include "common/text/columns.h"

#include "base/hash.h"

static uint32_t *find_slot(const ColumnSet *set, Str name) {
    for (size_t at = hash_str(name);; at++) {
        uint32_t *slot = &set->slots[at & (set->slot_count - 1)];
        if (*slot == NO_COLUMN || str_equal(set->list.items[*slot].name, name)) {
            return slot;
        }
    }
}

uint32_t column_set_find(const ColumnSet *set, Str name) {
    return set->slots ? *find_slot(set, name) : NO_COLUMN;
}

static Status grow_index(ColumnSet *set) {
    size_t count = MAX(set->slot_count * 2, 32);
    uint32_t *slots;
    TRY_ALLOC(slots = ARENA_ARRAY(set->arena, uint32_t, count));
    set->slots = memset(slots, 0xFF, count * sizeof *slots);
    set->slot_count = count;
    for (uint32_t column = 0; column < set->list.count; column++) {
        *find_slot(set, set->list.items[column].name) = column;
    }
    return STATUS_OK;
}

Status column_set_add(ColumnSet *set, Str name, uint32_t *column, Error *error) {
    if (set->list.count * 2 >= set->slot_count) {
        TRY(grow_index(set));
    }
    uint32_t *slot = find_slot(set, name);
    if (*slot == NO_COLUMN) {
        if (set->list.count == MAX_TEXT_COLUMNS) {
            return FAIL(error, STATUS_BAD_DATA,
                        "there are more than %d columns; declare the ones that you need in a "
                        "catalog, with \"dynamic\": false",
                        MAX_TEXT_COLUMNS);
        }
        TextColumn added = {.evidence = {.readings = set->possible, .first_seen = NEVER_SEEN}};
        TRY(arena_copy_str(set->arena, name, &added.name));
        TRY(LIST_PUSH(set->arena, &set->list, added));
        *slot = (uint32_t)set->list.count - 1;
    }
    *column = *slot;
    return STATUS_OK;
}

Status column_set_merge(ColumnSet *set, const ColumnSet *other, Error *error) {
    for (size_t i = 0; i < other->list.count; i++) {
        const TextColumn *from = &other->list.items[i];
        uint32_t position;
        TRY(column_set_add(set, from->name, &position, error));
        TextColumn *column = &set->list.items[position];
        column->is_declared = from->is_declared;
        column->declared = from->declared;
        Evidence *evidence = &column->evidence;
        evidence->readings &= from->evidence.readings;
        if (!evidence->has_value) {
            evidence->may_count_days = from->evidence.may_count_days;
            evidence->has_unit = from->evidence.has_unit;
        }
        evidence->has_value |= from->evidence.has_value;
        evidence->has_blank |= from->evidence.has_blank;
        evidence->multivalued |= from->evidence.multivalued;
        if (!evidence->intruder[0]) {
            memcpy(evidence->intruder, from->evidence.intruder, sizeof evidence->intruder);
        }
        evidence->first_seen = MIN(evidence->first_seen, from->evidence.first_seen);
    }
    return STATUS_OK;
}

void column_set_find_parents(const ColumnSet *set, bool of_declared, bool *parents) {
    for (size_t i = 0; i < set->list.count; i++) {
        if (of_declared && !set->list.items[i].is_declared) {
            continue;
        }
        Str name = set->list.items[i].name;
        for (const char *dot; (dot = memrchr(name.data, '.', name.length));) {
            name.length = (size_t)(dot - name.data);
            uint32_t parent = column_set_find(set, name);
            if (parent != NO_COLUMN) {
                parents[parent] = true;
            }
        }
    }
}
