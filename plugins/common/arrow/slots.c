#include "slots.h"

void slots_set_positions(Slots *slots, const int64_t *positions, uint32_t count) {
    int64_t least = count ? positions[0] : 0;
    int64_t greatest = -1;
    for (uint32_t i = 0; i < count; i++) {
        least = MIN(least, positions[i]);
        greatest = MAX(greatest, positions[i]);
    }
    *slots = (Slots){positions, least, greatest + 1, count, slots->nulls};
}

Status slots_read(const Decoder *decoder, const IpcField *field, size_t buffer, size_t width,
                  const Slots *slots, const char **items) {
    return batch_read(decoder->batch, &decoder->batch->arrays[field->node].buffers[buffer],
                      slots->first, slots->end, width, decoder->scattered ? NULL : decoder->arena,
                      items, decoder->error);
}

Status slots_read_bits(const Decoder *decoder, const IpcField *field, size_t buffer, bool inverted,
                       const Slots *slots, uint8_t **bytes) {
    Slots span = {.first = slots->first / 8, .end = slots->end / 8 + (slots->end % 8 != 0)};
    const char *bits;
    uint8_t *out;
    TRY(slots_read(decoder, field, buffer, 1, &span, &bits));
    TRY_ALLOC(*bytes = out = ARENA_ARRAY(decoder->arena, uint8_t, slots->count));
    Slots wanted = *slots;
    for (uint32_t i = 0; i < wanted.count; i++) {
        size_t bit = slots_index(&wanted, i) + (size_t)wanted.first % 8;
        out[i] = ((uint8_t)bits[bit / 8] >> bit % 8 & 1) ^ inverted;
    }
    return STATUS_OK;
}

Status slots_enter(const Decoder *decoder, const IpcField *field, Slots *slots) {
    const BatchArray *array = &decoder->batch->arrays[field->node];
    if (slots->end > array->length) {
        return FAIL_DAMAGED(decoder->error, "an offset points past the end of an array");
    }
    if (!array->has_nulls) {
        return STATUS_OK;
    }
    uint8_t *nulls;
    TRY(slots_read_bits(decoder, field, 0, true, slots, &nulls));
    for (uint32_t i = 0; slots->nulls && i < slots->count; i++) {
        nulls[i] |= slots->nulls[i];
    }
    slots->nulls = memchr(nulls, 1, slots->count) ? nulls : NULL;
    return STATUS_OK;
}

static ALWAYS_INLINE int64_t load_integer(const char *items, size_t index, size_t width,
                                          bool is_signed) {
    switch (width) {
    case 1:
        return is_signed ? (int64_t)((const int8_t *)items)[index]
                         : ((const uint8_t *)items)[index];
    case 2:
        return is_signed ? (int64_t)((const int16_t *)items)[index]
                         : ((const uint16_t *)items)[index];
    case 4:
        return is_signed ? (int64_t)((const int32_t *)items)[index]
                         : ((const uint32_t *)items)[index];
    default:
        return ((const int64_t *)items)[index];
    }
}

static ALWAYS_INLINE void widen_as(const char *items, size_t width, bool is_signed, Slots slots,
                                   int64_t *out) {
    for (uint32_t i = 0; i < slots.count; i++) {
        out[i] = load_integer(items, slots_index(&slots, i), width, is_signed);
    }
}

static Status widen(const Decoder *decoder, const char *items, size_t width, bool is_signed,
                    const Slots *slots, int64_t **integers) {
    TRY_ALLOC(*integers = ARENA_ARRAY(decoder->arena, int64_t, slots->count));
    if (width == 4 && is_signed) {
        widen_as(items, 4, true, *slots, *integers);
    } else if (width == 8) {
        widen_as(items, 8, true, *slots, *integers);
    } else {
        widen_as(items, width, is_signed, *slots, *integers);
    }
    return STATUS_OK;
}

Status slots_read_integers(const Decoder *decoder, const IpcField *field, size_t buffer,
                           size_t width, bool is_signed, const Slots *slots, int64_t **integers) {
    const char *items;
    TRY(slots_read(decoder, field, buffer, width, slots, &items));
    return widen(decoder, items, width, is_signed, slots, integers);
}

// These three leave an end that overflows below its start.

static Status read_offset_extents(const Decoder *decoder, const IpcField *field, const Slots *slots,
                                  Extents *extents) {
    Slots span = {.first = slots->first, .end = slots->end + (slots->count > 0)};
    const char *offsets;
    TRY(slots_read(decoder, field, 1, field->width, &span, &offsets));
    TRY(widen(decoder, offsets, field->width, true, slots, &extents->starts));
    return widen(decoder, offsets + field->width, field->width, true, slots, &extents->ends);
}

static Status read_view_extents(const Decoder *decoder, const IpcField *field, const Slots *slots,
                                Extents *extents) {
    TRY(slots_read_integers(decoder, field, 1, field->width, true, slots, &extents->starts));
    TRY(slots_read_integers(decoder, field, 2, field->width, true, slots, &extents->ends));
    for (uint32_t i = 0; i < slots->count; i++) {
        extents->ends[i] = (int64_t)((uint64_t)extents->ends[i] + (uint64_t)extents->starts[i]);
    }
    return STATUS_OK;
}

static Status make_fixed_extents(const Decoder *decoder, const IpcField *field, const Slots *slots,
                                 Extents *extents) {
    TRY_ALLOC(extents->starts = ARENA_ARRAY(decoder->arena, int64_t, slots->count));
    TRY_ALLOC(extents->ends = ARENA_ARRAY(decoder->arena, int64_t, slots->count));
    for (uint32_t i = 0; i < slots->count; i++) {
        size_t start = array_bytes((size_t)slots->first + slots_index(slots, i), field->width);
        extents->starts[i] = (int64_t)start;
        extents->ends[i] = (int64_t)(start + field->width);
    }
    return STATUS_OK;
}

Status slots_read_extents(const Decoder *decoder, const IpcField *field, const Slots *slots,
                          Extents *extents) {
    bool fixed = field->kind == ARROW_FIXED_SIZE_LIST || field->kind == ARROW_FIXED_SIZE_BINARY;
    TRY(fixed                            ? make_fixed_extents(decoder, field, slots, extents)
        : field->kind == ARROW_LIST_VIEW ? read_view_extents(decoder, field, slots, extents)
                                         : read_offset_extents(decoder, field, slots, extents));
    int64_t *starts = extents->starts;
    int64_t *ends = extents->ends;
    for (uint32_t i = 0; slots->nulls && i < slots->count; i++) {
        if (slots->nulls[i]) {
            starts[i] = ends[i] = 0;
        }
    }
    uint64_t signs = 0;
    for (uint32_t i = 0; i < slots->count; i++) {
        signs |=
            (uint64_t)starts[i] | (uint64_t)ends[i] | ((uint64_t)ends[i] - (uint64_t)starts[i]);
    }
    return signs >> 63 ? FAIL_DAMAGED(decoder->error, "offsets are negative or out of order")
                       : STATUS_OK;
}

Status slots_follow_runs(const Decoder *decoder, const IpcField *field, Slots *slots) {
    const IpcField *run_ends = &field->children[0];
    int64_t run_count = decoder->batch->arrays[run_ends->node].length;
    const char *ends;
    int64_t *runs;
    TRY(slots_read(decoder, run_ends, 1, run_ends->width, &(Slots){.end = run_count}, &ends));
    TRY_ALLOC(runs = ARENA_ARRAY(decoder->arena, int64_t, slots->count));
    for (uint32_t i = 0; i < slots->count; i++) {
        int64_t position = slots->first + (int64_t)slots_index(slots, i);
        int64_t low = 0;
        for (int64_t high = run_count; low < high;) {
            int64_t middle = low + (high - low) / 2;
            if (load_integer(ends, (size_t)middle, run_ends->width, true) > position) {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        runs[i] = low;
    }
    slots_set_positions(slots, runs, slots->count);
    return STATUS_OK;
}
