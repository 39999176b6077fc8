// The finite-state tables that decode a Zstandard sequence's three numbers.
#pragma once

#include "base/str.h"

// In the order in which a block describes them.
typedef enum {
    PART_LITERAL_LENGTH,
    PART_OFFSET,
    PART_MATCH_LENGTH,
    PART_COUNT,
} SequencePart;

enum {
    MOST_STATES = 512,
    SHORT_LENGTH = 15,
    // Such a length claims more bits than a register has, which keeps it off any fast path.
    HUGE_EXTRA_BITS = 16
};

// A state gives a number: `baseline` plus `extra_bits` from the stream. The next state lies `next`
// places on, plus `state_bits` from the stream. Sums of the negated counts serve as shift counts.
typedef struct {
    int8_t minus_all_bits;
    int8_t minus_extra_bits;
    uint8_t extra_bits;
    uint8_t state_bits;
    int16_t next;
    uint16_t baseline; // less 1 << extra_bits for an offset, or from HUGE_EXTRA_BITS on
} SequenceState;

typedef struct {
    SequenceState states[PART_COUNT][MOST_STATES];
    unsigned first_state_bits[PART_COUNT];
    bool is_set[PART_COUNT];
    bool mostly_short[PART_COUNT]; // hardly a number is over SHORT_LENGTH
} SequenceTables;

// Takes the modes and the descriptions of a block's tables off its sequences section.
MUST_USE bool sequence_tables_read(SequenceTables *tables, Str *section);
