// Decodes the hybrid encoding.
#include "rle.h"

#include "base/cpu.h"
#include "base/varint.h"

Rle rle_over(Str bytes, unsigned width) {
    const uint8_t *start = (const uint8_t *)bytes.data;
    return (Rle){.next_run = start, .end = start + bytes.length, .width = width};
}

Rle rle_over_packed(Str bytes, unsigned width) {
    Rle rle = rle_over(bytes, width);
    rle.packed = rle.next_run;
    rle.next_run = rle.end;
    rle.left = bytes.length * 8 / width;
    return rle;
}

// Leaves a run that is not empty.
static ALWAYS_INLINE bool reach_run(Rle *rle) {
    while (!rle->left) {
        uint64_t header;
        if (!varint_read(&rle->next_run, rle->end, &header) || header > UINT32_MAX) {
            return false;
        }
        size_t bytes_left = (size_t)(rle->end - rle->next_run);
        size_t size;
        if (header & 1) {
            size = (header >> 1) * rle->width;
            rle->left = (header >> 1) * BITPACK_GROUP;
            rle->packed = rle->next_run;
            rle->position = 0;
            // Some writers do not pad the last group.
            if (UNLIKELY(size > bytes_left)) {
                size = bytes_left;
                rle->left = size * 8 / rle->width;
            }
        } else {
            size = (rle->width + 7) / 8;
            if (size > bytes_left) {
                return false;
            }
            rle->left = header >> 1;
            rle->packed = NULL;
            rle->repeated = bitpack_get(rle->next_run, rle->width, 0);
        }
        rle->next_run += size;
    }
    return true;
}

static ALWAYS_INLINE void consume(Rle *rle, size_t count) {
    rle->left -= count;
    rle->position += count;
}

bool rle_take_repeat(Rle *rle, size_t count, uint32_t *value) {
    if (!reach_run(rle) || rle->packed || rle->left < count) {
        return false;
    }
    *value = rle->repeated;
    consume(rle, count);
    return true;
}

bool rle_skip(Rle *rle, size_t count) {
    while (count && reach_run(rle)) {
        size_t step = MIN(count, rle->left);
        consume(rle, step);
        count -= step;
    }
    return count == 0;
}

static ALWAYS_INLINE void unpack(const Rle *rle, size_t count, uint32_t *values) {
    size_t position = rle->position;
    for (; position % BITPACK_GROUP && count; count--) {
        *values++ = bitpack_get(rle->packed, rle->width, position++);
    }
    bitpack_unpack32(rle->packed + position / BITPACK_GROUP * rle->width, rle->width, count,
                     values);
}

VECTORIZED(bool, read_runs, (Rle * rle, size_t count, uint32_t *restrict values),
           (rle, count, values)) {
    while (count && reach_run(rle)) {
        size_t step = MIN(count, rle->left);
        if (rle->packed) {
            unpack(rle, step, values);
        } else {
            for (size_t i = 0; i < step; i += RLE_SLACK) {
                for (size_t j = 0; j < RLE_SLACK; j++) {
                    values[i + j] = rle->repeated;
                }
            }
        }
        consume(rle, step);
        values += step;
        count -= step;
    }
    return count == 0;
}

bool rle_read(Rle *rle, size_t count, uint32_t *values) {
    return read_runs(rle, count, values);
}

VECTORIZED(size_t, mark_nulls,
           (const uint32_t *levels, size_t count, uint32_t present, uint8_t *restrict nulls),
           (levels, count, present, nulls)) {
    uint32_t present_count = 0;
    for (size_t i = 0; i < count; i++) {
        nulls[i] = levels[i] != present;
        present_count += levels[i] == present;
    }
    return present_count;
}

bool rle_read_nulls(Rle *rle, size_t count, uint32_t present, uint8_t *nulls,
                    size_t *present_count) {
    enum { STEP = 1024 };
    uint32_t levels[STEP + RLE_SLACK];
    uint8_t unwanted[STEP];
    *present_count = 0;
    for (size_t done = 0; done < count; done += STEP) {
        size_t step = MIN(count - done, STEP);
        if (!rle_read(rle, step, levels)) {
            return false;
        }
        *present_count += mark_nulls(levels, step, present, nulls ? nulls + done : unwanted);
    }
    return true;
}
