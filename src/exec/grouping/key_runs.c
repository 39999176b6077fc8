#include "exec/grouping/key_runs.h"

#include "base/cpu.h"

enum { SAMPLE = 96 };

#define DEFINE_MARK(bits)                                                             \
    VECTORIZED(void, mark_changes_##bits,                                             \
               (const uint##bits##_t *items, size_t rows, uint8_t *restrict changes), \
               (items, rows, changes)) {                                              \
        for (size_t row = 1; row < rows; row++) {                                     \
            changes[row] |= items[row] != items[row - 1];                             \
        }                                                                             \
    }
DEFINE_MARK(8)
DEFINE_MARK(32)
DEFINE_MARK(64)

VECTORIZED(void, mark_strings, (const Str *strings, size_t rows, uint8_t *restrict changes),
           (strings, rows, changes)) {
    for (size_t row = 1; row < rows; row++) {
        changes[row] |= (strings[row].length | strings[row - 1].length) != 0;
    }
}

static void mark_changes(const Vector *key, uint32_t rows, uint8_t *changes) {
    if (key->form == VECTOR_DICTIONARY) {
        mark_changes_32(key->codes, rows, changes);
    }
    if (key->form != VECTOR_FLAT) {
        return;
    }
    if (key->nulls) {
        mark_changes_8(key->nulls, rows, changes);
    }
    switch (key->offsets ? 0 : type_width(key->type)) {
    case 0:
        memset(changes, 1, rows);
        break;
    case 1:
        mark_changes_8(key->values, rows, changes);
        break;
    case 4:
        mark_changes_32(key->values, rows, changes);
        break;
    case 8:
        mark_changes_64(key->values, rows, changes);
        break;
    default:
        mark_strings(key->values, rows, changes);
    }
}

static void mark_starts(const Vector *const *keys, size_t key_count, uint32_t rows,
                        uint8_t *is_start) {
    memset(is_start, 0, rows);
    is_start[0] = 1;
    for (size_t i = 0; i < key_count; i++) {
        mark_changes(keys[i], rows, is_start);
    }
}

Status key_runs_find(const Vector *const *keys, size_t key_count, uint32_t rows, Arena *scratch,
                     KeyRuns *runs) {
    *runs = (KeyRuns){0};
    if (rows < 2 * SAMPLE) {
        return STATUS_OK;
    }
    uint8_t sample[SAMPLE];
    unsigned starts = 0;
    mark_starts(keys, key_count, SAMPLE, sample);
    for (size_t row = 0; row < SAMPLE; row++) {
        starts += sample[row];
    }
    if (starts > SAMPLE * 5 / 8) {
        return STATUS_OK;
    }
    uint8_t *is_start;
    TRY_ALLOC(runs->is_start = is_start = ARENA_ARRAY(scratch, uint8_t, rows));
    mark_starts(keys, key_count, rows, is_start);
    return selection_from_mask(is_start, rows, scratch, &runs->starts);
}

const uint32_t *key_runs_number(KeyRuns runs, uint32_t rows, Arena *scratch) {
    uint32_t *restrict numbers = ARENA_ARRAY(scratch, uint32_t, rows);
    for (uint32_t row = 0, started = 0; numbers && row < rows; row++) {
        started += runs.is_start[row];
        numbers[row] = started - 1;
    }
    return numbers;
}
