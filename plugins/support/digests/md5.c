// Each step of MD5 waits for the one before, so libcrypto, given one string at a time, leaves most
// of the core idle. Here each lane of a vector hashes a string, and takes the next when it is done.
#include "md5.h"

#include "base/cpu.h"

enum { LANES = 16, BLOCK_BYTES = 64, BLOCK_WORDS = 16, LENGTH_BYTES = 8 };

typedef struct {
    uint32_t state[4][LANES];
    uint32_t words[BLOCK_WORDS][LANES];
} Lanes;

// The whole part of 2^32 * |sin(step + 1)|.
static const uint32_t SINES[64] = {
    0xD76AA478, 0xE8C7B756, 0x242070DB, 0xC1BDCEEE, 0xF57C0FAF, 0x4787C62A, 0xA8304613, 0xFD469501,
    0x698098D8, 0x8B44F7AF, 0xFFFF5BB1, 0x895CD7BE, 0x6B901122, 0xFD987193, 0xA679438E, 0x49B40821,
    0xF61E2562, 0xC040B340, 0x265E5A51, 0xE9B6C7AA, 0xD62F105D, 0x02441453, 0xD8A1E681, 0xE7D3FBC8,
    0x21E1CDE6, 0xC33707D6, 0xF4D50D87, 0x455A14ED, 0xA9E3E905, 0xFCEFA3F8, 0x676F02D9, 0x8D2A4C8A,
    0xFFFA3942, 0x8771F681, 0x6D9D6122, 0xFDE5380C, 0xA4BEEA44, 0x4BDECFA9, 0xF6BB4B60, 0xBEBFBC70,
    0x289B7EC6, 0xEAA127FA, 0xD4EF3085, 0x04881D05, 0xD9D4D039, 0xE6DB99E5, 0x1FA27CF8, 0xC4AC5665,
    0xF4292244, 0x432AFF97, 0xAB9423A7, 0xFC93A039, 0x655B59C3, 0x8F0CCC92, 0xFFEFF47D, 0x85845DD1,
    0x6FA87E4F, 0xFE2CE6E0, 0xA3014314, 0x4E0811A1, 0xF7537E82, 0xBD3AF235, 0x2AD7D2BB, 0xEB86D391};

VECTORIZED(void, compress, (Lanes *restrict lanes), (lanes)) {
    typedef uint32_t Words __attribute__((vector_size(LANES * 2), aligned(4), may_alias));
    static const uint8_t rotations[4][4] = {
        {7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
    static const uint8_t first_words[4] = {0, 1, 5, 0};
    static const uint8_t word_strides[4] = {1, 5, 3, 7};
    // Two halves of the lanes, whose steps overlap.
    Words(*state)[2] = (Words(*)[2])lanes->state;
    Words(*words)[2] = (Words(*)[2])lanes->words;
    Words now[4][2];
    memcpy(now, state, sizeof now);
#pragma GCC unroll 64
    for (unsigned step = 0; step < 64; step++) {
        unsigned round = step / 16;
        unsigned rotation = rotations[round][step % 4];
#pragma GCC unroll 2
        for (unsigned half = 0; half < 2; half++) {
            Words b = now[(1 - step) % 4][half];
            Words c = now[(2 - step) % 4][half];
            Words d = now[(3 - step) % 4][half];
            Words *a = &now[-step % 4][half];
            Words mixed = round == 0   ? d ^ (b & (c ^ d))
                          : round == 1 ? c ^ (d & (b ^ c))
                          : round == 2 ? b ^ c ^ d
                                       : c ^ (b | ~d);
            Words sum =
                *a + SINES[step] +
                words[(first_words[round] + step * word_strides[round]) % BLOCK_WORDS][half] +
                mixed;
            *a = b + (sum << rotation | sum >> (32 - rotation));
        }
    }
    for (unsigned i = 0; i < 8; i++) {
        state[i / 2][i % 2] += now[i / 2][i % 2];
    }
}

// Loads the block at `offset` of the text, padded as MD5 asks. Returns whether it is the last.
static inline bool load_block(Lanes *lanes, size_t lane, Str text, size_t offset) {
    // Slid along, these keep the bytes that are left, and mark their end.
    static const uint64_t keep[2 * BLOCK_BYTES / 8 + 2] = {~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL,
                                                           ~0ULL, ~0ULL, ~0ULL, ~0ULL};
    static const uint8_t end_mark[2 * BLOCK_BYTES + 16] = {[BLOCK_BYTES + 8] = 0x80};
    int64_t left = (int64_t)(text.length - offset);
    size_t slide = (size_t)(BLOCK_BYTES + 8 - MIN(left, BLOCK_BYTES));
    const char *bytes = text.data + MIN(offset, text.length);
    bool is_last = left < BLOCK_BYTES - LENGTH_BYTES;
    for (size_t at = 0; at < BLOCK_BYTES; at += 8) {
        uint64_t pair = (load_u64(bytes + at) & load_u64((const char *)keep + slide + at)) |
                        load_u64(end_mark + slide + at);
        pair = at == BLOCK_BYTES - LENGTH_BYTES && is_last ? text.length * 8 : pair;
        lanes->words[at / 4][lane] = (uint32_t)pair;
        lanes->words[at / 4 + 1][lane] = (uint32_t)(pair >> 32);
    }
    return is_last;
}

void md5_many(const Str *texts, size_t count, uint8_t *digests) {
    static const uint32_t first_state[4] = {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476};
    Lanes lanes = {0};
    size_t indices[LANES];
    size_t offsets[LANES];
    bool finished[LANES];
    for (size_t lane = 0; lane < LANES; lane++) {
        indices[lane] = count;
        finished[lane] = true;
    }
    for (size_t next = 0, done = 0; done < count; compress(&lanes)) {
        for (size_t lane = 0; lane < LANES; lane++) {
            if (finished[lane]) {
                for (size_t i = 0; i < 4 && indices[lane] < count; i++) {
                    memcpy(digests + indices[lane] * MD5_BYTES + 4 * i, &lanes.state[i][lane], 4);
                }
                for (size_t i = 0; i < 4; i++) {
                    lanes.state[i][lane] = first_state[i];
                }
                done += indices[lane] < count;
                indices[lane] = next++;
                offsets[lane] = 0;
            }
            finished[lane] = indices[lane] < count &&
                             load_block(&lanes, lane, texts[indices[lane]], offsets[lane]);
            offsets[lane] += BLOCK_BYTES;
        }
    }
}
