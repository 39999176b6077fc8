// The encodings made for floating point: BYTE_STREAM_SPLIT and ALP.
#include "base/cpu.h"
#include "common/bitpack.h"
#include "expand.h"

static ALWAYS_INLINE void interleave(const char *restrict streams, size_t count, size_t width,
                                     char *restrict values) {
    for (size_t i = 0; i < count; i++) {
        for (size_t byte = 0; byte < width; byte++) {
            values[i * width + byte] = streams[byte * count + i];
        }
    }
}

VECTORIZED(void, join_streams, (const char *streams, size_t count, size_t width, char *values),
           (streams, count, width, values)) {
    if (width == 4) {
        interleave(streams, count, 4, values);
    } else if (width == 8) {
        interleave(streams, count, 8, values);
    } else {
        interleave(streams, count, width, values);
    }
}

Status expand_byte_streams(const Leaf *leaf, Str encoded, size_t most, Expansion *expansion) {
    size_t count = encoded.length / leaf->width;
    if (encoded.length % leaf->width || count > most) {
        return STATUS_BAD_DATA;
    }
    TRY(buffer_reserve(&expansion->values, encoded.length));
    join_streams(encoded.data, count, leaf->width, expansion->values.data);
    expansion->values.length = encoded.length;
    return STATUS_OK;
}

// ---- ALP: vectors of integers that scale to the values, with exceptions patched in

enum {
    ALP_HEADER_SIZE = 7,
    ALP_INFO_SIZE = 4,
    ALP_LEAST_LOG_SIZE = 3,
    ALP_MOST_LOG_SIZE = 15,
};

// The format prescribes these very constants: each power of ten, and its inverse.
static const float float_powers[][2] = {{1e0F, 1e-0F}, {1e1F, 1e-1F}, {1e2F, 1e-2F},  {1e3F, 1e-3F},
                                        {1e4F, 1e-4F}, {1e5F, 1e-5F}, {1e6F, 1e-6F},  {1e7F, 1e-7F},
                                        {1e8F, 1e-8F}, {1e9F, 1e-9F}, {1e10F, 1e-10F}};
static const double double_powers[][2] = {
    {1e0, 1e-0},   {1e1, 1e-1},   {1e2, 1e-2},   {1e3, 1e-3},   {1e4, 1e-4},
    {1e5, 1e-5},   {1e6, 1e-6},   {1e7, 1e-7},   {1e8, 1e-8},   {1e9, 1e-9},
    {1e10, 1e-10}, {1e11, 1e-11}, {1e12, 1e-12}, {1e13, 1e-13}, {1e14, 1e-14},
    {1e15, 1e-15}, {1e16, 1e-16}, {1e17, 1e-17}, {1e18, 1e-18}};

static bool expand_alp_vector(Str encoded, size_t count, size_t width, uint64_t *deltas,
                              char *values) {
    const uint8_t *bytes = (const uint8_t *)encoded.data;
    size_t header_size = ALP_INFO_SIZE + width + 1;
    if (encoded.length < header_size) {
        return false;
    }
    size_t exponent = bytes[0];
    size_t factor = bytes[1];
    size_t exception_count = load_u32(bytes) >> 16;
    uint64_t base = load_u64(bytes + ALP_INFO_SIZE);
    unsigned bits = bytes[header_size - 1];
    size_t packed_end = header_size + (count * bits + 7) / 8;
    if (exponent >= (width == 4 ? COUNT_OF(float_powers) : COUNT_OF(double_powers)) ||
        factor > exponent || bits > 8 * width ||
        packed_end + exception_count * (2 + width) > encoded.length) {
        return false;
    }
    bitpack_unpack64(bytes + header_size, bits, count, deltas);
    for (size_t i = 0; i < count; i++) {
        if (width == 4) {
            ((float *)values)[i] = (float)(int32_t)(base + deltas[i]) * float_powers[factor][0] *
                                   float_powers[exponent][1];
        } else {
            ((double *)values)[i] = (double)(int64_t)(base + deltas[i]) * double_powers[factor][0] *
                                    double_powers[exponent][1];
        }
    }
    const uint8_t *exceptions = bytes + packed_end + 2 * exception_count;
    for (size_t i = 0; i < exception_count; i++) {
        size_t position = (uint16_t)load_u32(bytes + packed_end + 2 * i);
        if (position >= count) {
            return false;
        }
        memcpy(values + position * width, exceptions + i * width, width);
    }
    return true;
}

Status expand_alp(const Leaf *leaf, Str encoded, size_t most, Expansion *expansion) {
    const char *header = encoded.data;
    if (encoded.length < ALP_HEADER_SIZE || header[0] || header[1] ||
        header[2] < ALP_LEAST_LOG_SIZE || header[2] > ALP_MOST_LOG_SIZE) {
        return STATUS_BAD_DATA;
    }
    size_t vector_size = (size_t)1 << header[2];
    size_t count = load_u32(header + 3);
    Str rest = str_slice(encoded, ALP_HEADER_SIZE, encoded.length);
    if (count > most || round_up(count, vector_size) / vector_size * 4 > rest.length) {
        return STATUS_BAD_DATA;
    }
    TRY(buffer_reserve(&expansion->values, count * leaf->width));
    TRY(buffer_reserve(&expansion->integers, vector_size * sizeof(uint64_t)));
    for (size_t done = 0; done < count; done += vector_size) {
        size_t offset = load_u32(rest.data + done / vector_size * 4);
        if (offset > rest.length ||
            !expand_alp_vector(str_slice(rest, offset, rest.length), MIN(vector_size, count - done),
                               leaf->width, (uint64_t *)expansion->integers.data,
                               expansion->values.data + done * leaf->width)) {
            return STATUS_BAD_DATA;
        }
    }
    expansion->values.length = count * leaf->width;
    return STATUS_OK;
}
