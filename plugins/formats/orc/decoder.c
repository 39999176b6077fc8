#include "decoder.h"

#include "base/cpu.h"

enum {
    SHORTEST_BYTE_REPEAT = 3,
    STEP = 1024, // values that pass through the stack at a time
};

static void close_stream(void *stream) {
    stream_close(stream);
}

Status decoder_open(Decoder *decoder, Stream stream, Coding coding, bool is_v2, Arena *arena) {
    *decoder = (Decoder){.stream = stream, .coding = coding, .is_v2 = is_v2};
    if (coding >= CODING_UNSIGNED) {
        TRY_ALLOC(decoder->next = decoder->integers = ARENA_ARRAY(arena, int64_t, MAX_RUN));
    }
    return arena_defer(arena, close_stream, &decoder->stream);
}

// ---- Bytes and bits

static Status start_byte_run(Decoder *decoder, Error *error) {
    const char *bytes;
    TRY(stream_take(&decoder->stream, 1, &bytes, error));
    uint8_t header = (uint8_t)*bytes;
    decoder->repeats = header < 0x80;
    decoder->left = decoder->repeats ? (uint32_t)header + SHORTEST_BYTE_REPEAT : 256U - header;
    if (decoder->repeats) {
        TRY(stream_take(&decoder->stream, 1, &bytes, error));
        decoder->repeated = (uint8_t)*bytes;
    }
    return STATUS_OK;
}

Status decoder_read_bytes(Decoder *decoder, size_t count, uint8_t *bytes, Error *error) {
    while (count) {
        if (!decoder->left) {
            TRY(start_byte_run(decoder, error));
        }
        size_t length = MIN(count, decoder->left);
        if (decoder->repeats) {
            memset(bytes, decoder->repeated, length);
        } else {
            const char *literals;
            TRY(stream_take(&decoder->stream, length, &literals, error));
            memcpy(bytes, literals, length);
        }
        decoder->left -= (uint32_t)length;
        bytes += length;
        count -= length;
    }
    return STATUS_OK;
}

// The multiplication puts a copy of the byte, each shifted one more, in every byte of a word.
VECTORIZED(size_t, expand_bits, (const uint8_t *bytes, size_t count, bool wanted, uint8_t *flags),
           (bytes, count, wanted, flags)) {
    const uint64_t ones = 0x0101010101010101;
    size_t set = 0;
    for (size_t i = 0; i < count; i++) {
        set += (size_t)__builtin_popcount(bytes[i]);
        uint64_t word = ((bytes[i] * 0x8040201008040201) >> 7 & ones) ^ (wanted ? 0 : ones);
        if (flags) {
            memcpy(flags + 8 * i, &word, sizeof word);
        }
    }
    return set;
}

Status decoder_read_bits(Decoder *decoder, size_t count, bool wanted, uint8_t *flags, size_t *set,
                         Error *error) {
    *set = 0;
    for (size_t done = 0; done < count;) {
        size_t whole = MIN((count - done) / 8, STEP);
        if (decoder->bits_left) {
            size_t length = MIN(count - done, decoder->bits_left);
            uint8_t bits = (uint8_t)(decoder->byte << (8 - decoder->bits_left) & 0xFF00 >> length);
            *set += expand_bits(&bits, 1, wanted, flags ? flags + done : NULL);
            decoder->bits_left -= (uint8_t)length;
            done += length;
        } else if (whole) {
            uint8_t bytes[STEP];
            TRY(decoder_read_bytes(decoder, whole, bytes, error));
            *set += expand_bits(bytes, whole, wanted, flags ? flags + done : NULL);
            done += 8 * whole;
        } else {
            TRY(decoder_read_bytes(decoder, 1, &decoder->byte, error));
            decoder->bits_left = 8;
        }
    }
    return STATUS_OK;
}

// ---- Integers

Status decoder_read_integers(Decoder *decoder, size_t count, int64_t *values, Error *error) {
    size_t done = MIN(count, decoder->left);
    memcpy(values, decoder->next, done * sizeof *values);
    decoder->next += done;
    decoder->left -= (uint32_t)done;
    Stream *stream = &decoder->stream;
    while (done < count) {
        TRY(stream_want(stream, MAX_RUN_BYTES, error));
        if (!stream_in_hand(stream)) {
            return stream_ended_early(error);
        }
        Runs runs = {stream->at, stream->end,
                     stream->end - (stream_in_hand(stream) < MAX_RUN_BYTES ? 1 : MAX_RUN_BYTES),
                     decoder->coding == CODING_SIGNED};
        if (!(decoder->is_v2 ? runs_expand_v2 : runs_expand_v1)(&runs, count, values, &done)) {
            return FAIL_DAMAGED(error, "a run of integers is damaged");
        }
        stream->at = runs.at;
    }
    if (done > count) {
        decoder->left = (uint32_t)(done - count);
        decoder->next = memcpy(decoder->integers, values + count, decoder->left * sizeof *values);
    }
    return STATUS_OK;
}

VECTORIZED(uint64_t, add_up, (const int64_t *lengths, size_t count), (lengths, count)) {
    uint64_t sum = 0;
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++) {
        sum += (uint64_t)lengths[i];
        bits |= (uint64_t)lengths[i];
    }
    return bits > UINT32_MAX ? UINT64_MAX : sum;
}

uint64_t sum_lengths(const int64_t *lengths, size_t count) {
    return add_up(lengths, count);
}

// ---- Moving on

static Status skip_bytes(Decoder *decoder, uint64_t count, Error *error) {
    uint8_t bytes[STEP];
    for (size_t step; count; count -= step) {
        step = MIN(count, STEP);
        TRY(decoder_read_bytes(decoder, step, bytes, error));
    }
    return STATUS_OK;
}

Status decoder_skip(Decoder *decoder, uint64_t count, uint64_t *sum, Error *error) {
    if (decoder->coding == CODING_BYTES) {
        return skip_bytes(decoder, count, error);
    }
    if (decoder->coding == CODING_BITS) {
        return decoder_read_bits(decoder, count, true, NULL, &(size_t){0}, error);
    }
    int64_t values[STEP + RUN_SLACK];
    uint64_t total = 0;
    for (size_t step; count; count -= step) {
        step = MIN(count, STEP);
        TRY(decoder_read_integers(decoder, step, values, error));
        if (sum && __builtin_add_overflow(total, add_up(values, step), &total)) {
            total = UINT64_MAX;
        }
    }
    if (sum) {
        *sum = total;
    }
    return STATUS_OK;
}

// After the place in the stream come the values to pass over; for bits, bytes and then bits.
size_t decoder_position_size(const Decoder *decoder) {
    if (decoder->coding == CODING_NONE) {
        return 0;
    }
    return stream_position_size(&decoder->stream) + (decoder->coding != CODING_RAW) +
           (decoder->coding == CODING_BITS);
}

Status decoder_seek(Decoder *decoder, const uint64_t *position, Error *error) {
    if (decoder->coding == CODING_NONE) {
        return STATUS_OK;
    }
    TRY(stream_seek(&decoder->stream, position, error));
    position += stream_position_size(&decoder->stream);
    decoder->left = decoder->bits_left = 0;
    if (decoder->coding == CODING_BITS) {
        TRY(skip_bytes(decoder, *position++, error));
    }
    return decoder->coding == CODING_RAW ? STATUS_OK
                                         : decoder_skip(decoder, *position, NULL, error);
}
