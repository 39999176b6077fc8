// The values of one stream, in any of ORC's codings.
#pragma once

#include "runs.h"
#include "stream.h"

typedef enum {
    CODING_NONE, // there is no such stream
    CODING_RAW,  // read through `stream`
    CODING_BYTES,
    CODING_BITS,
    CODING_UNSIGNED,
    CODING_SIGNED,
} Coding;

typedef struct {
    Stream stream;
    Coding coding;
    bool is_v2;

    // What is left of the last run.
    uint32_t left;
    bool repeats;
    uint8_t repeated;
    const int64_t *next;
    int64_t *integers; // room for MAX_RUN

    uint8_t byte; // whose lowest `bits_left` bits come next
    uint8_t bits_left;
} Decoder;

// The arena closes the stream.
MUST_USE Status decoder_open(Decoder *decoder, Stream stream, Coding coding, bool is_v2,
                             Arena *arena);

MUST_USE Status decoder_read_bytes(Decoder *decoder, size_t count, uint8_t *bytes, Error *error);

enum { BITS_SLACK = 8 };

// Gives a byte for each bit, which is 1 where the bit is `wanted`, and counts the bits that are
// set. `flags` needs BITS_SLACK more room; without it the bits are only counted.
MUST_USE Status decoder_read_bits(Decoder *decoder, size_t count, bool wanted, uint8_t *flags,
                                  size_t *set, Error *error);

// `values` needs RUN_SLACK more room.
MUST_USE Status decoder_read_integers(Decoder *decoder, size_t count, int64_t *values,
                                      Error *error);

// Passes over values of any coding but raw. `sum`, if given, gets the saturated total of integers.
MUST_USE Status decoder_skip(Decoder *decoder, uint64_t count, uint64_t *sum, Error *error);

// How many of the row index's numbers make a position in this stream.
size_t decoder_position_size(const Decoder *decoder);

MUST_USE Status decoder_seek(Decoder *decoder, const uint64_t *position, Error *error);

// Saturates at UINT64_MAX, also for any one length of 4 GB or more.
uint64_t sum_lengths(const int64_t *lengths, size_t count);
