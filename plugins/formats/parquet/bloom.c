// A filter holds the hashes of stored bytes, so a value is first turned back into those.
#include "bloom.h"

#include "base/base64.h"
#include "base/hash.h"
#include "common/uuid.h"

enum {
    BLOCK_WORDS = 8,
    BLOCK_SIZE = BLOCK_WORDS * sizeof(uint32_t),
    HEADER_GUESS = 256,
    // Reading this much costs about as much as asking for one block.
    BYTES_PER_PROBE = 8 * 1024,
};

// The hashes of the stored forms of a value: none, if the leaf cannot hold it; two, for a zero.
typedef struct {
    uint64_t items[2];
    size_t count;
} Hashes;

static void add_hash(Hashes *hashes, const void *bytes, size_t size) {
    hashes->items[hashes->count++] = XXH64(bytes, size, 0);
}

static void hash_real(const Leaf *leaf, double real, Hashes *hashes) {
    float narrow = (float)real;
    if (leaf->physical == PHYSICAL_DOUBLE) {
        add_hash(hashes, &real, sizeof real);
    } else if (narrow == real) {
        add_hash(hashes, &narrow, sizeof narrow);
    }
}

static void hash_uuid(Str text, Hashes *hashes) {
    uint8_t bytes[UUID_SIZE] = {0};
    size_t digits = 0;
    for (size_t i = 0; i < text.length && digits / 2 < UUID_SIZE; i++) {
        int digit = hex_digit_value(text.data[i]);
        if (digit >= 0) {
            bytes[digits / 2] = (uint8_t)(bytes[digits / 2] << 4 | digit);
            digits++;
        }
    }
    add_hash(hashes, bytes, sizeof bytes);
}

static bool can_hash(const Leaf *leaf) {
    switch (leaf->conversion) {
    case CONVERT_NONE:
    case CONVERT_UNSIGNED_32:
    case CONVERT_TICKS:
    case CONVERT_FLOAT:
    case CONVERT_FIXED_TEXT:
    case CONVERT_BASE64:
    case CONVERT_UUID:
        return true;
    default:
        return false; // many stored forms may give one value
    }
}

static Status hash_value(const Leaf *leaf, Value value, Arena *arena, Hashes *hashes) {
    if (leaf->conversion == CONVERT_BASE64) {
        char *bytes;
        size_t size;
        TRY_ALLOC(bytes = arena_bytes(arena, value.str.length));
        if (base64_decode(value.str, bytes, &size)) {
            add_hash(hashes, bytes, size);
        }
    } else if (leaf->conversion == CONVERT_UUID) {
        hash_uuid(value.str, hashes);
    } else if (leaf_is_binary(leaf)) {
        add_hash(hashes, value.str.data, value.str.length);
    } else if (leaf->type == TYPE_DOUBLE) {
        hash_real(leaf, value.real, hashes);
        if (value.real == 0) {
            hash_real(leaf, -value.real, hashes);
        }
    } else {
        if (leaf->conversion == CONVERT_TICKS) {
            value.int64 /= leaf->factor;
        }
        add_hash(hashes, &value, leaf->width);
    }
    return STATUS_OK;
}

static bool block_holds(const char *block, uint32_t key) {
    static const uint32_t salts[BLOCK_WORDS] = {0x47B6137B, 0x44974D91, 0x8824AD5B, 0xA2B7289D,
                                                0x705495C7, 0x2DF1424B, 0x9EFC4947, 0x5C6BFB31};
    uint32_t all_set = 1;
    for (size_t i = 0; i < BLOCK_WORDS; i++) {
        all_set &= load_u32(block + i * sizeof(uint32_t)) >> (key * salts[i] >> 27);
    }
    return all_set;
}

// The size is 0 for a kind of filter that we do not know.
static Status find_bits(PageReader *pages, size_t probes, Extent *bits, Error *error) {
    Extent filter = pages->chunk.bloom_filter;
    int64_t worth_reading = (int64_t)probes * BYTES_PER_PROBE;
    int64_t ahead = filter.size > 0 && filter.size <= worth_reading ? filter.size : HEADER_GUESS;
    Str bytes;
    TRY(window_fetch(&pages->window, (Extent){filter.offset, 1}, ahead, &bytes, error));
    bytes = window_peek(&pages->window, filter.offset);
    Thrift thrift = thrift_over(bytes);
    bits->size = parse_bloom_filter_header(&thrift);
    bits->offset = filter.offset + ((const char *)thrift.at - bytes.data);
    if (thrift.failed || bits->size % BLOCK_SIZE || !file_holds(pages->group->file, *bits)) {
        return FAIL(error, STATUS_BAD_DATA, "the bloom filter is damaged");
    }
    return bits->size <= worth_reading ? window_fetch(&pages->window, *bits, 0, &bytes, error)
                                       : STATUS_OK;
}

Status bloom_probe(ChunkReader *reader, const Value *values, size_t count, bool *possible,
                   Error *error) {
    Extent bits = {0};
    if (can_hash(reader->leaf)) {
        TRY(find_bits(&reader->pages, count, &bits, error));
    }
    if (bits.size == 0) {
        return STATUS_OK;
    }
    for (size_t i = 0; i < count; i++) {
        Hashes hashes = {0};
        TRY(hash_value(reader->leaf, values[i], reader->arena, &hashes));
        for (size_t j = 0; j < hashes.count; j++) {
            uint64_t index = (hashes.items[j] >> 32) * (uint64_t)(bits.size / BLOCK_SIZE) >> 32;
            Extent extent = {bits.offset + (int64_t)index * BLOCK_SIZE, BLOCK_SIZE};
            Str block;
            TRY(window_fetch(&reader->pages.window, extent, 0, &block, error));
            if (block_holds(block.data, (uint32_t)hashes.items[j])) {
                return STATUS_OK;
            }
        }
    }
    *possible = false;
    return STATUS_OK;
}
