// Feeds the lanes with blocks, padded as MD5, SHA-1 and SHA-256 all ask.
#include "lanes.h"

#include "base/cpu.h"

enum { LENGTH_BYTES = 8 };

// `left` counts the text's bytes from here on; it is negative once the end mark has been placed.
VECTORIZED(void, fill_block, (uint8_t *restrict block, const uint8_t *bytes, int8_t left),
           (block, bytes, left)) {
    for (int i = 0; i < BLOCK_BYTES; i++) {
        block[i] = (uint8_t)((bytes[i] & -((int8_t)i < left)) | ((int8_t)i == left ? 0x80 : 0));
    }
}

// Returns whether it is the last block.
static inline bool load_block(uint8_t *block, Str text, size_t offset, bool big_endian) {
    int64_t left = (int64_t)(text.length - offset);
    fill_block(block, (const uint8_t *)text.data + MIN(offset, text.length),
               (int8_t)MIN(left, BLOCK_BYTES));
    bool is_last = left < BLOCK_BYTES - LENGTH_BYTES;
    uint64_t bits = big_endian ? __builtin_bswap64(text.length * 8) : text.length * 8;
    uint64_t ending = load_u64(block + BLOCK_BYTES - LENGTH_BYTES) | (bits & -(uint64_t)is_last);
    memcpy(block + BLOCK_BYTES - LENGTH_BYTES, &ending, LENGTH_BYTES);
    return is_last;
}

static inline void write_digest(const BlockHash *hash, const uint32_t *words, uint8_t *digest) {
    for (size_t i = 0; i < hash->state_words; i++) {
        uint32_t word = hash->big_endian ? __builtin_bswap32(words[i]) : words[i];
        memcpy(digest + 4 * i, &word, 4);
    }
}

void lanes_hash(const BlockHash *hash, const Str *texts, size_t count, uint8_t *digests) {
    Lanes lanes = {0};
    size_t indices[LANES];
    size_t offsets[LANES];
    size_t next = 0;
    uint32_t vacant = (1 << LANES) - 1;
    for (size_t done = 0; done < count;) {
        for (; vacant; vacant &= vacant - 1) {
            int lane = __builtin_ctz(vacant);
            memcpy(lanes.states[lane].words, hash->first_state, sizeof hash->first_state);
            lanes.busy[lane] = next < count;
            indices[lane] = next++;
            offsets[lane] = 0;
        }
        for (size_t lane = 0; lane < LANES; lane++) {
            if (lanes.busy[lane]) {
                vacant |= (uint32_t)load_block(lanes.blocks[lane], texts[indices[lane]],
                                               offsets[lane], hash->big_endian)
                          << lane;
                offsets[lane] += BLOCK_BYTES;
            }
        }
        hash->compress(&lanes);
        for (uint32_t finished = vacant; finished; finished &= finished - 1, done++) {
            int lane = __builtin_ctz(finished);
            write_digest(hash, lanes.states[lane].words,
                         digests + indices[lane] * hash->state_words * 4);
        }
    }
}
