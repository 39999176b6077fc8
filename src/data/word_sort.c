// A few rows are placed by counting the lesser ones; words with few distinct values are replaced by
// their ranks; text is spelt in the bytes that occur; and the rest are radix-sorted by the leading
// bits in which they differ.
#include "data/word_sort.h"

#include <string.h>

#include "base/cpu.h"

enum {
    MAX_DIGIT_BITS = 11,
    MAX_PASSES = 3,
    FEW_ROWS = 40,
    SIEVE_BITS = 8,
    MAX_DISTINCT = 256,
    SLOTS_PER_DISTINCT = 8,
    ROWS_PER_DISTINCT = 4,
    MIN_ROWS_TO_SPELL = 1024
};

static unsigned bit_length(uint64_t number) {
    return 64 - (unsigned)__builtin_clzll(number);
}

// For each word, how many are less. Quadratic, but without a branch to mispredict.
VECTORIZED(void, count_lesser, (const uint64_t *words, uint32_t count, uint64_t *lesser),
           (words, count, lesser)) {
    enum { LANES = 4 };
    typedef uint64_t Lanes __attribute__((vector_size(LANES * sizeof(uint64_t))));
    for (uint32_t first = 0; first < count; first += LANES) {
        Lanes some;
        Lanes counts = {0};
        memcpy(&some, words + first, sizeof some);
        for (uint32_t i = 0; i < count; i++) {
            counts -= (Lanes)(some > words[i]);
        }
        memcpy(lesser + first, &counts, sizeof counts);
    }
}

static SortedWords sort_few(const Words *input) {
    uint64_t lesser[FEW_ROWS];
    uint8_t placed[FEW_ROWS] = {0};
    count_lesser(input->words, input->count, lesser);
    for (uint32_t i = 0; i < input->count; i++) {
        input->spare[lesser[i] + placed[lesser[i]]++] = lesser[i] << 32 | input->rows[i];
    }
    return (SortedWords){input->spare, input->count, 0};
}

// Clearing and summing the counts of a digit should not cost more than moving the rows.
static unsigned digit_bits_for(uint32_t count) {
    return MIN(MAX_DIGIT_BITS, bit_length(count));
}

// Sorts by the low `bits` above the row. Returns whichever of the two arrays holds the result.
static uint64_t *radix_sort(uint64_t *entries, uint64_t *spare, uint32_t count, unsigned bits) {
    unsigned widest = digit_bits_for(count);
    unsigned passes = (bits + widest - 1) / widest;
    unsigned digit_bits = (bits + passes - 1) / passes;
    uint32_t mask = (1U << digit_bits) - 1;
    for (unsigned shift = 32; shift < 32 + bits; shift += digit_bits) {
        uint32_t places[1 << MAX_DIGIT_BITS];
        memset(places, 0, (mask + 1) * sizeof *places);
        for (uint32_t i = 0; i < count; i++) {
            places[entries[i] >> shift & mask]++;
        }
        for (uint32_t digit = 0, total = 0; digit <= mask; digit++) {
            uint32_t size = places[digit];
            places[digit] = total;
            total += size;
        }
        for (uint32_t i = 0; i < count; i++) {
            uint64_t entry = entries[i];
            spare[places[entry >> shift & mask]++] = entry;
        }
        uint64_t *sorted = spare;
        spare = entries;
        entries = sorted;
    }
    return entries;
}

// Drops most of the entries that are not among the first `wanted`, and returns how many are left.
static uint32_t sieve(uint64_t *entries, uint32_t count, unsigned bits, uint32_t wanted) {
    unsigned shift = 32 + (bits > SIEVE_BITS ? bits - SIEVE_BITS : 0);
    uint32_t sizes[1 << SIEVE_BITS] = {0};
    for (uint32_t i = 0; i < count; i++) {
        sizes[entries[i] >> shift]++;
    }
    uint64_t end = 0;
    for (uint32_t total = 0; total < wanted; end++) {
        total += sizes[end];
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        entries[kept] = entries[i];
        kept += entries[i] >> shift < end;
    }
    return kept;
}

// How the words were turned into entries.
typedef struct {
    unsigned bits; // that the entries take above the row; 0 if the words are as they were
    unsigned unsorted_bits;
} Coding;

// Codes the words by their ranks, unless too many are distinct.
static Coding code_by_rank(const Words *input) {
    uint32_t most = MIN(MAX_DISTINCT, input->count / ROWS_PER_DISTINCT);
    unsigned slot_bits = bit_length(most * SLOTS_PER_DISTINCT) - 1;
    uint16_t slots[MAX_DISTINCT * SLOTS_PER_DISTINCT]; // one more than a position in `distinct`
    uint64_t distinct[MAX_DISTINCT] = {0};
    memset(slots, 0, sizeof *slots << slot_bits);
    uint8_t *positions = (uint8_t *)input->spare;
    uint32_t count = 0;
    for (uint32_t i = 0; i < input->count; i++) {
        uint64_t word = input->words[i];
        size_t slot = (word ^ word >> 29) * 0x9E3779B97F4A7C15 >> (64 - slot_bits);
        while (slots[slot] && distinct[slots[slot] - 1] != word) {
            slot = (slot + 1) & ((1U << slot_bits) - 1);
        }
        if (UNLIKELY(!slots[slot])) {
            if (count == most) {
                return (Coding){0};
            }
            distinct[count] = word;
            slots[slot] = (uint16_t)++count;
        }
        positions[i] = (uint8_t)(slots[slot] - 1);
    }
    uint64_t ranks[MAX_DISTINCT];
    count_lesser(distinct, count, ranks);
    for (uint32_t i = 0; i < input->count; i++) {
        input->words[i] = ranks[positions[i]] << 32 | input->rows[i];
    }
    return (Coding){bit_length(count - 1), 0};
}

// Text uses few of the values of a byte. This codes as many leading bytes as fit, each as a digit
// whose base is the number of values that occur in its place.
static Coding code_by_alphabet(const Words *input) {
    uint8_t occurs[8][256] = {0};
    for (uint32_t i = 0; i < input->count; i++) {
        uint64_t word = input->words[i];
        for (unsigned place = 0; place < 8; place++) {
            occurs[place][word >> (56 - 8 * place) & 0xFF] = 1;
        }
    }
    uint32_t worth[8][256] = {0};
    uint32_t bases[8];
    uint64_t codes = 1;
    unsigned places = 0;
    for (; places < 8; places++) {
        uint32_t base = 0;
        for (unsigned byte = 0; byte < 256; byte++) {
            worth[places][byte] = base;
            base += occurs[places][byte];
        }
        if (codes * base > UINT32_MAX) {
            memset(worth[places], 0, sizeof worth[places]);
            break;
        }
        codes *= bases[places] = base;
    }
    for (uint32_t place = places, weight = 1; place-- > 0; weight *= bases[place]) {
        for (unsigned byte = 0; byte < 256; byte++) {
            worth[place][byte] *= weight;
        }
    }
    for (uint32_t i = 0; i < input->count; i++) {
        uint64_t word = input->words[i];
        uint64_t code = 0;
        for (unsigned place = 0; place < 8; place++) {
            code += worth[place][word >> (56 - 8 * place) & 0xFF];
        }
        input->words[i] = code << 32 | input->rows[i];
    }
    return (Coding){bit_length(codes - 1), 64 - 8 * places};
}

static Coding code_by_leading_bits(const Words *input, unsigned differing) {
    unsigned bits = MIN(differing, MIN(32, MAX_PASSES * digit_bits_for(input->count)));
    unsigned shift = differing - bits;
    uint64_t base = input->are_bytes ? input->least >> shift << shift : input->least;
    uint64_t *restrict words = input->words;
    const uint32_t *rows = input->rows;
    for (uint32_t i = 0, count = input->count; i < count; i++) {
        words[i] = (words[i] - base) >> shift << 32 | rows[i];
    }
    return (Coding){bits, shift};
}

static Coding code_words(const Words *input) {
    unsigned differing = bit_length(input->are_bytes ? input->greatest ^ input->least
                                                     : input->greatest - input->least);
    if (!input->descends || differing <= 2 * digit_bits_for(input->count)) {
        return code_by_leading_bits(input, differing);
    }
    Coding coding = code_by_rank(input);
    if (coding.bits) {
        return coding;
    }
    return input->are_bytes && input->count >= MIN_ROWS_TO_SPELL
               ? code_by_alphabet(input)
               : code_by_leading_bits(input, differing);
}

SortedWords word_sort(const Words *input) {
    uint32_t count = input->count;
    if (count <= FEW_ROWS) {
        return sort_few(input);
    }
    Coding coding = code_words(input);
    uint64_t *entries = input->words;
    if (input->wanted < count / 2) {
        count = sieve(entries, count, coding.bits, (uint32_t)input->wanted);
    }
    if (input->descends) {
        entries = radix_sort(entries, input->spare, count, coding.bits);
    }
    return (SortedWords){entries, count, coding.unsorted_bits};
}
