#include "exec/grouping/key_bits.h"

#include <math.h>

#include "base/cpu.h"
#include "base/hash.h"

const Vector *key_flatten(const Vector *key, Arena *arena) {
    Selection same_rows;
    key = vector_flatten(key, arena);
    return key ? vector_expand(key, true, arena, &same_rows) : NULL;
}

Status key_words(const Vector *flat, Arena *arena, const uint64_t **words) {
    Storage storage = type_storage(flat->type);
    if (storage == STORAGE_INT64 || storage == STORAGE_UINT64) {
        *words = flat->values;
        return STATUS_OK;
    }
    uint32_t rows = flat->rows;
    uint64_t *restrict out;
    TRY_ALLOC(*words = out = ARENA_ARRAY(arena, uint64_t, rows));
    if (storage == STORAGE_DOUBLE) {
        const double *values = flat->values;
        for (uint32_t row = 0; row < rows; row++) {
            double canonical = isnan(values[row]) ? NAN : values[row] + 0.0; // -0.0 becomes 0.0
            out[row] = load_u64(&canonical);
        }
    } else if (storage == STORAGE_INT32) {
        const uint32_t *values = flat->values;
        for (uint32_t row = 0; row < rows; row++) {
            out[row] = values[row];
        }
    } else {
        const uint8_t *values = flat->values;
        for (uint32_t row = 0; row < rows; row++) {
            out[row] = values[row];
        }
    }
    return STATUS_OK;
}

VECTORIZED(void, zero_nulls,
           (uint64_t *restrict out, const uint64_t *words, const uint8_t *nulls, size_t rows),
           (out, words, nulls, rows)) {
    for (size_t row = 0; row < rows; row++) {
        out[row] = words[row] & ((uint64_t)nulls[row] - 1);
    }
}

// One word for each row, the same for equal values; it need not be well mixed.
static Status digest(const Vector *vector, Arena *arena, const uint64_t **words) {
    uint32_t rows = vector->rows;
    uint64_t *out;
    if (vector->form == VECTOR_DICTIONARY && vector->dictionary->rows < rows &&
        !vector->dictionary->offsets) {
        const uint64_t *of_entries;
        TRY(digest(vector->dictionary, arena, &of_entries));
        TRY_ALLOC(*words = out = ARENA_ARRAY(arena, uint64_t, rows));
        gather(out, of_entries, sizeof *out, vector->codes, rows);
        return STATUS_OK;
    }
    TRY_ALLOC(vector = key_flatten(vector, arena));
    if (type_storage(vector->type) == STORAGE_STR) {
        TRY_ALLOC(*words = out = ARENA_ARRAY(arena, uint64_t, rows));
        hash_strings(vector->values, rows, out);
    } else {
        TRY(key_words(vector, arena, words));
    }
    if (vector->nulls) {
        TRY_ALLOC(out = ARENA_ARRAY(arena, uint64_t, rows));
        zero_nulls(out, *words, vector->nulls, rows);
        *words = out;
    }
    return STATUS_OK;
}

Status key_hashes(const Vector *const *keys, size_t key_count, uint32_t rows, Arena *arena,
                  uint64_t **hashes) {
    // Starting elsewhere than a key table does makes the two hashes independent.
    const uint64_t seed = 0x8BB84B93962EACC9;
    uint64_t *out;
    TRY_ALLOC(*hashes = out = ARENA_ARRAY(arena, uint64_t, rows));
    if (key_count == 0) {
        memset(out, 0, rows * sizeof *out);
    }
    for (size_t i = 0; i < key_count; i++) {
        const uint64_t *words;
        TRY(digest(keys[i], arena, &words));
        for (uint32_t row = 0; row < rows; row++) {
            out[row] = hash_combine(i ? out[row] : seed, words[row]);
        }
    }
    return STATUS_OK;
}
