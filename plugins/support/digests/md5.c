// MD5 (RFC 1321), with a lane in each element of a vector. libcrypto has no such form.
#include "md5.h"

#include "base/cpu.h"

enum { BLOCK_WORDS = 16, STATE_WORDS = 4, HALF = LANES / 2 };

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

// The steps of the two halves of the lanes overlap.
VECTORIZED(void, compress, (Lanes *restrict lanes), (lanes)) {
    typedef uint32_t Words __attribute__((vector_size(HALF * sizeof(uint32_t))));
    static const uint8_t rotations[4][4] = {
        {7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
    static const uint8_t first_words[4] = {0, 1, 5, 0};
    static const uint8_t word_strides[4] = {1, 5, 3, 7};
    union {
        uint32_t scalars[BLOCK_WORDS][LANES];
        Words vectors[BLOCK_WORDS][2];
    } block;
    for (size_t lane = 0; lane < LANES; lane++) {
        for (size_t i = 0; i < BLOCK_WORDS; i++) {
            block.scalars[i][lane] = load_u32(lanes->blocks[lane] + 4 * i);
        }
    }
    Words now[STATE_WORDS][2];
    for (size_t i = 0; i < STATE_WORDS; i++) {
        for (size_t lane = 0; lane < LANES; lane++) {
            now[i][lane / HALF][lane % HALF] = lanes->states[lane].words[i];
        }
    }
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
            Words sum = *a + SINES[step] +
                        block.vectors[(first_words[round] + step * word_strides[round]) %
                                      BLOCK_WORDS][half] +
                        mixed;
            *a = b + (sum << rotation | sum >> (32 - rotation));
        }
    }
    for (size_t i = 0; i < STATE_WORDS; i++) {
        for (size_t lane = 0; lane < LANES; lane++) {
            lanes->states[lane].words[i] += now[i][lane / HALF][lane % HALF];
        }
    }
}

void md5_compress(Lanes *lanes) {
    compress(lanes);
}
