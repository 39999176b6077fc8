#include "exec/grouping/crowds.h"

#include "base/cpu.h"

enum { SAMPLE = 32, FEWEST_ROWS = 512 };

VECTORIZED(void, count_equal, (const uint32_t *sample, uint32_t *restrict counts),
           (sample, counts)) {
    for (size_t i = 0; i < SAMPLE; i++) {
        for (size_t k = 0; k < SAMPLE; k++) {
            counts[k] += sample[k] == sample[i];
        }
    }
}

VECTORIZED(void, mark_group,
           (const uint32_t *groups, uint32_t group, uint32_t rows, uint8_t *restrict mask,
            uint8_t *restrict rest),
           (groups, group, rows, mask, rest)) {
    for (uint32_t row = 0; row < rows; row++) {
        mask[row] = groups[row] == group;
        rest[row] ^= mask[row];
    }
}

static void choose_crowds(GroupIds ids, Crowds *crowds) {
    uint32_t sample[SAMPLE];
    uint32_t counts[SAMPLE] = {0};
    for (size_t i = 0; i < SAMPLE; i++) {
        sample[i] = ids.groups[i * (ids.rows / SAMPLE - 1)];
    }
    count_equal(sample, counts);
    uint32_t covered = 0;
    for (size_t i = 0; i < SAMPLE && crowds->count < MOST_CROWDS; i++) {
        bool is_new = counts[i] >= SAMPLE / 6;
        for (size_t k = 0; k < crowds->count; k++) {
            is_new &= crowds->groups[k] != sample[i];
        }
        if (is_new) {
            crowds->groups[crowds->count++] = sample[i];
            covered += counts[i];
        }
    }
    if (covered < SAMPLE * 5 / 8) {
        crowds->count = 0;
    }
}

Status crowds_find(GroupIds ids, Arena *scratch, Crowds *crowds) {
    crowds->count = 0;
    if (ids.groups && ids.rows >= FEWEST_ROWS) {
        choose_crowds(ids, crowds);
    }
    if (crowds->count == 0) {
        return STATUS_OK;
    }
    uint8_t *mask;
    uint8_t *rest;
    TRY_ALLOC(mask = ARENA_ARRAY(scratch, uint8_t, ids.rows));
    TRY_ALLOC(rest = ARENA_ARRAY(scratch, uint8_t, ids.rows));
    memset(rest, 1, ids.rows);
    for (size_t i = 0; i < crowds->count; i++) {
        mark_group(ids.groups, crowds->groups[i], ids.rows, mask, rest);
        TRY(selection_from_mask(mask, ids.rows, scratch, &crowds->rows[i]));
    }
    return selection_from_mask(rest, ids.rows, scratch, &crowds->rest);
}
