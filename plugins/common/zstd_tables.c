// Reads the distributions of a block's codes, and lays each out as a table of states.
#include "common/zstd_tables.h"

enum {
    MODE_PREDEFINED,
    MODE_ONE_CODE,
    MODE_DESCRIBED,
    MODE_AS_BEFORE,
};

enum {
    MOST_CODES = 53,
    LEAST_ACCURACY = 5,
    RARE = -1, // a share of less than one state
};

// How many of the 2^accuracy states each code has.
typedef struct {
    unsigned accuracy;
    int16_t shares[MOST_CODES];
} Distribution;

// A code's numbers follow on from the previous code's, so their extra bits give the baselines.
static const struct {
    size_t code_count;
    unsigned most_accuracy;
    uint32_t least_number;
    uint8_t extra_bits[MOST_CODES];
    Distribution predefined;
} parts[PART_COUNT] = {
    [PART_LITERAL_LENGTH] = {.code_count = 36,
                             .most_accuracy = 9,
                             .extra_bits = {[16] = 1, 1, 1, 1,  2,  2,  3,  3,  4,  6,
                                            7,        8, 9, 10, 11, 12, 13, 14, 15, 16},
                             .predefined = {6, {4, 3, 2, 2, 2, 2, 2, 2, 2,  2,  2,  2,
                                                2, 1, 1, 1, 2, 2, 2, 2, 2,  2,  2,  2,
                                                2, 3, 2, 1, 1, 1, 1, 1, -1, -1, -1, -1}}},
    [PART_OFFSET] = {.code_count = 32,
                     .most_accuracy = 8,
                     .least_number = 1,
                     .extra_bits = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                                    16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31},
                     .predefined = {5, {1, 1, 1, 1, 1, 1, 2, 2, 2, 1,  1,  1,  1,  1, 1,
                                        1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1}}},
    [PART_MATCH_LENGTH] = {.code_count = 53,
                           .most_accuracy = 9,
                           .least_number = 3,
                           .extra_bits = {[32] = 1, 1, 1, 1,  2,  2,  3,  3,  4,  4, 5,
                                          7,        8, 9, 10, 11, 12, 13, 14, 15, 16},
                           .predefined = {6, {1, 4, 3, 2, 2,  2,  2,  2,  2,  1,  1, 1, 1, 1,
                                              1, 1, 1, 1, 1,  1,  1,  1,  1,  1,  1, 1, 1, 1,
                                              1, 1, 1, 1, 1,  1,  1,  1,  1,  1,  1, 1, 1, 1,
                                              1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1}}},
};

static unsigned highest_bit(unsigned number) {
    return 31 - (unsigned)__builtin_clz(number);
}

typedef struct {
    Str bytes;
    size_t position;
} Bits;

// Gives zeros past the end.
static unsigned take_bits(Bits *bits, unsigned count) {
    size_t position = bits->position;
    bits->position += count;
    if (position / 8 >= bits->bytes.length) {
        return 0;
    }
    return load_u32(bits->bytes.data + position / 8) >> position % 8 & ((1U << count) - 1);
}

// A number from 0 to `most`. The smaller ones take a bit less, where that leaves enough codes.
static unsigned take_bounded(Bits *bits, unsigned most) {
    unsigned width = highest_bit(most);
    unsigned short_ones = (2U << width) - 1 - most;
    unsigned number = take_bits(bits, width);
    if (number >= short_ones && take_bits(bits, 1)) {
        number += (1U << width) - short_ones;
    }
    return number;
}

static bool read_distribution(SequencePart part, Str *section, Distribution *distribution) {
    Bits bits = {*section, 0};
    *distribution = (Distribution){.accuracy = take_bits(&bits, 4) + LEAST_ACCURACY};
    if (distribution->accuracy > parts[part].most_accuracy) {
        return false;
    }
    for (unsigned code = 0, left = 1U << distribution->accuracy; left; code++) {
        if (code >= parts[part].code_count) {
            return false;
        }
        int share = (int)take_bounded(&bits, left + 1) - 1;
        distribution->shares[code] = (int16_t)share;
        left -= share == RARE ? 1 : (unsigned)share;
        // A code with no share is followed by a count of further such codes.
        for (unsigned more = share ? 0 : 3; more == 3 && code < MOST_CODES; code += more) {
            more = take_bits(&bits, 2);
        }
    }
    size_t size = (bits.position + 7) / 8;
    *section = str_slice(*section, MIN(size, section->length), section->length);
    return size <= bits.bytes.length;
}

// Rare codes take the last states. The others are dealt out in strides that visit each state once.
static void deal_codes(const Distribution *distribution, uint8_t *codes) {
    enum { FILL = 32 };
    uint8_t deck[MOST_STATES + FILL] = {0};
    uint8_t rare[MOST_CODES + 1];
    size_t common = 0;
    size_t rare_count = 0;
    for (int code = 0; code < MOST_CODES; code++) {
        size_t share = (size_t)MAX(distribution->shares[code], 0);
        size_t filled = 0;
        do {
            memset(deck + common + filled, code, FILL);
            filled += FILL;
        } while (filled < share);
        common += share;
        rare[rare_count] = (uint8_t)code;
        rare_count += distribution->shares[code] == RARE;
    }
    size_t size = (size_t)1 << distribution->accuracy;
    size_t stride = size / 2 + size / 8 + 3;
    for (size_t i = 0, dealt = 0; i < size; i++) {
        size_t state = i * stride & (size - 1);
        codes[state] = deck[dealt];
        dealt += state < common;
    }
    for (size_t i = 0; i < rare_count; i++) {
        codes[size - 1 - i] = rare[i];
    }
}

static void build_table(SequenceTables *tables, SequencePart part,
                        const Distribution *distribution) {
    SequenceState numbers[MOST_CODES];
    unsigned ranks[MOST_CODES];
    unsigned long_states = 0;
    for (uint32_t code = 0, baseline = parts[part].least_number; code < MOST_CODES; code++) {
        int extra = parts[part].extra_bits[code];
        bool is_huge = part != PART_OFFSET && extra >= HUGE_EXTRA_BITS;
        numbers[code] = (SequenceState){.minus_all_bits = (int8_t)(is_huge ? -64 : -extra),
                                        .minus_extra_bits = (int8_t)-extra,
                                        .extra_bits = (uint8_t)extra,
                                        .baseline = part == PART_OFFSET ? 0 : (uint16_t)baseline};
        int share = distribution->shares[code];
        ranks[code] = share == RARE ? 1 : (unsigned)share;
        long_states += baseline > SHORT_LENGTH ? ranks[code] : 0;
        baseline += 1U << extra;
    }
    uint8_t codes[MOST_STATES] = {0};
    deal_codes(distribution, codes);
    unsigned accuracy = distribution->accuracy;
    for (size_t i = 0; i < (size_t)1 << accuracy; i++) {
        const SequenceState *number = &numbers[codes[i]];
        unsigned rank = ranks[codes[i]]++;
        unsigned bits = accuracy - highest_bit(rank);
        SequenceState *state = &tables->states[part][i];
        *state = *number;
        state->minus_all_bits = (int8_t)(number->minus_all_bits - (int)bits);
        state->state_bits = (uint8_t)bits;
        state->next = (int16_t)((rank << bits) - (1U << accuracy) - i);
    }
    tables->first_state_bits[part] = accuracy;
    tables->is_set[part] = true;
    tables->mostly_short[part] = long_states * 32 < 1U << accuracy;
}

static bool take_byte(Str *section, size_t *byte) {
    if (section->length == 0) {
        return false;
    }
    *byte = (uint8_t)section->data[0];
    *section = str_slice(*section, 1, section->length);
    return true;
}

static bool read_table(SequenceTables *tables, SequencePart part, size_t mode, Str *section) {
    Distribution distribution = {0};
    size_t code;
    switch (mode) {
    case MODE_PREDEFINED:
        distribution = parts[part].predefined;
        break;
    case MODE_ONE_CODE:
        if (!take_byte(section, &code) || code >= parts[part].code_count) {
            return false;
        }
        distribution.shares[code] = 1;
        break;
    case MODE_DESCRIBED:
        if (!read_distribution(part, section, &distribution)) {
            return false;
        }
        break;
    default:
        return tables->is_set[part];
    }
    build_table(tables, part, &distribution);
    return true;
}

bool sequence_tables_read(SequenceTables *tables, Str *section) {
    size_t modes;
    if (!take_byte(section, &modes) || modes & 3) {
        return false;
    }
    for (SequencePart part = 0; part < PART_COUNT; part++) {
        if (!read_table(tables, part, modes >> (6 - 2 * part) & 3, section)) {
            return false;
        }
    }
    return true;
}
