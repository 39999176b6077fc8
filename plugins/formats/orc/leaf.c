// Values are decoded densely, then spread over the slots if any is null.
#include "leaf.h"

#include "base/base64.h"
#include "base/cpu.h"
#include "base/varint.h"
#include "common/decimal.h"
#include "common/spread.h"
#include "common/uuid.h"

enum {
    MAX_DECIMAL_BYTES = 19, // of a varint that holds 128 bits
    MAX_DECIMAL_SCALE = 1000,
    // Hive 0.11 gave decimals no precision or scale. Apache's C++ reader cuts them to this one.
    UNSTATED_SCALE = 6,
    UUID_BYTES = 16,
};

static bool all_equal(const void *values, size_t width, size_t count) {
    return count > 1 && memcmp(values, (const char *)values + width, (count - 1) * width) == 0;
}

// ---- Numbers

// Returns whether all are below `limit`, which is at most 2^62.
VECTORIZED(bool, narrow,
           (const int64_t *restrict wide, size_t count, uint64_t limit, uint32_t *restrict values),
           (wide, count, limit, values)) {
    uint64_t outside = 0;
    for (size_t i = 0; i < count; i++) {
        outside |= (uint64_t)wide[i] | (limit - 1 - (uint64_t)wide[i]);
        values[i] = (uint32_t)wide[i];
    }
    return !(outside >> 63);
}

VECTORIZED(void, widen_floats, (const char *restrict stored, size_t count, double *restrict values),
           (stored, count, values)) {
    for (size_t i = 0; i < count; i++) {
        float number;
        memcpy(&number, stored + i * sizeof number, sizeof number);
        values[i] = number;
    }
}

static Status read_tiny_integers(Cursor *cursor, size_t count, Arena *arena, int32_t *values,
                                 Error *error) {
    uint8_t *bytes;
    TRY_ALLOC(bytes = ARENA_ARRAY(arena, uint8_t, count));
    TRY(decoder_read_bytes(&cursor->data, count, bytes, error));
    for (size_t i = 0; i < count; i++) {
        values[i] = (bytes[i] ^ 0x80) - 0x80;
    }
    return STATUS_OK;
}

static Status read_wide_varint(Stream *stream, __int128_t *value, Error *error) {
    __uint128_t folded = 0;
    for (unsigned i = 0; i < MAX_DECIMAL_BYTES; i++) {
        if (!stream_in_hand(stream)) {
            return stream_ended_early(error);
        }
        uint8_t byte = *stream->at++;
        folded |= (__uint128_t)(byte & 0x7F) << 7 * i;
        if (byte < (i + 1 < MAX_DECIMAL_BYTES ? 0x80 : 4)) {
            *value = (__int128_t)((folded >> 1) ^ (0 - (folded & 1)));
            return STATUS_OK;
        }
    }
    return FAIL_DAMAGED(error, "a decimal is longer than 128 bits");
}

// Takes varints for as long as they are at most eight bytes long, with no branch on their length.
static size_t read_short_varints(Stream *stream, size_t count, int64_t *values) {
    const uint8_t *at = stream->at;
    size_t done = 0;
    for (; done < count && stream->end - at >= 8; done++) {
        uint64_t word = load_u64(at);
        uint64_t stops = ~word & 0x8080808080808080;
        if (!stops) {
            break;
        }
        at += __builtin_ctzll(stops) / 8 + 1;
        word &= stops ^ (stops - 1);
        word = (word & 0x007F007F007F007F) | (word & 0x7F007F007F007F00) >> 1;
        word = (word & 0x00003FFF00003FFF) | (word & 0x3FFF00003FFF0000) >> 2;
        values[done] = zigzag_decode((word & 0x0FFFFFFF) | (word >> 32) << 28);
    }
    stream->at = at;
    return done;
}

// Each value has a scale of its own, though most writers give all the same one.
static Status read_decimals(Cursor *cursor, size_t count, Arena *arena, double *values,
                            Error *error) {
    Stream *stream = &cursor->data.stream;
    int64_t *scales;
    int64_t *unscaled;
    TRY_ALLOC(unscaled = ARENA_ARRAY(arena, int64_t, count));
    TRY(cursor_read_scratch(cursor, &cursor->detail, count, &scales, error));
    bool one_scale = all_equal(scales, sizeof *scales, count);
    for (size_t done = 0; done < count;) {
        if (scales[done] < -MAX_DECIMAL_SCALE || scales[done] > MAX_DECIMAL_SCALE) {
            return FAIL_DAMAGED(error, "the scale of a decimal is out of range");
        }
        int scale = (int)scales[done];
        TRY(stream_want(stream, MAX_DECIMAL_BYTES, error));
        bool is_cut = !cursor->node->stored->precision && scale > UNSTATED_SCALE;
        size_t taken =
            is_cut ? 0 : read_short_varints(stream, one_scale ? count - done : 1, unscaled);
        if (taken) {
            decimals_from_int64(unscaled, taken, scale, values + done);
            done += taken;
        } else {
            __int128_t wide;
            TRY(read_wide_varint(stream, &wide, error));
            for (; is_cut && scale > UNSTATED_SCALE; scale--) {
                wide /= 10;
            }
            values[done++] = decimal_to_double(wide, scale);
        }
    }
    return STATUS_OK;
}

// ---- Moments

static Status read_timestamps(Cursor *cursor, size_t count, Arena *arena, void *values,
                              Error *error) {
    const Node *node = cursor->node;
    int64_t *seconds;
    int64_t *fractions;
    TRY_ALLOC(seconds = ARENA_ARRAY(arena, int64_t, count + RUN_SLACK));
    TRY(decoder_read_integers(&cursor->data, count, seconds, error));
    TRY(cursor_read_scratch(cursor, &cursor->detail, count, &fractions, error));
    Timestamps stored = {seconds, fractions, count};
    Status status = STATUS_OK;
    if (node->type == TYPE_KEYWORD) {
        status = timestamps_to_text(&cursor->clock, stored, arena, values);
    } else if (!timestamps_to_ticks(&cursor->clock, stored, node->type, values)) {
        status = node->provisional ? STATUS_SCHEMA_CHANGED : STATUS_BAD_DATA;
    }
    return status ? FAIL(error, status, "a timestamp is out of range") : STATUS_OK;
}

// ---- Strings

static Status encode_binary(Str *values, size_t count, size_t size, Arena *arena) {
    char *text;
    TRY_ALLOC(text = arena_bytes(arena, base64_encoded_length(size + 2 * count)));
    for (size_t i = 0; i < count; i++) {
        values[i] = (Str){text, base64_encode(values[i], text)};
        text += values[i].length;
    }
    return STATUS_OK;
}

static Status format_uuids(Str *values, size_t count, Arena *arena, Error *error) {
    char *text;
    TRY_ALLOC(text = arena_bytes(arena, count * UUID_TEXT_SIZE));
    for (size_t i = 0; i < count; i++, text += UUID_TEXT_SIZE) {
        if (values[i].length != UUID_BYTES) {
            return FAIL_DAMAGED(error, "a UUID is not %d bytes long", UUID_BYTES);
        }
        values[i] = (Str){text, uuid_format(values[i], text)};
    }
    return STATUS_OK;
}

// Gives views of the stream's own buffer.
static Status read_strings(Cursor *cursor, Decoder *length_decoder, Stream *stream, size_t count,
                           Arena *arena, Str *restrict values, Error *error) {
    int64_t *lengths;
    const char *bytes;
    TRY(cursor_read_scratch(cursor, length_decoder, count, &lengths, error));
    uint64_t size = sum_lengths(lengths, count);
    if (size == UINT64_MAX) {
        return FAIL_DAMAGED(error, "a string claims a length of 4 GB or more");
    }
    TRY(stream_take(stream, size, &bytes, error));
    const int64_t *length = lengths;
    const char *next = bytes;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        values[i] = (Str){next, (size_t)length[i]};
        next += length[i];
    }
    switch (cursor->node->reading) {
    case READ_AS_BASE64:
        return encode_binary(values, count, size, arena);
    case READ_AS_UUID:
        return format_uuids(values, count, arena, error);
    default:
        return STATUS_OK;
    }
}

static uint32_t dictionary_size(const Cursor *cursor) {
    return cursor->stripe->footer->encodings[cursor->node->id]->dictionary_size;
}

// Null, if the column may hold it, is an entry after the stored ones.
static Status read_dictionary(Cursor *cursor, Error *error) {
    Arena *arena = &cursor->stripe->arena;
    uint32_t size = dictionary_size(cursor);
    if (size > MAX_VALUES) {
        return FAIL_DAMAGED(error, "a dictionary has more than %d entries", MAX_VALUES);
    }
    Decoder *lengths;
    Decoder *bytes;
    Vector *entries;
    Str *strings;
    TRY_ALLOC(lengths = ARENA_NEW(arena, Decoder));
    TRY_ALLOC(bytes = ARENA_NEW(arena, Decoder));
    TRY_ALLOC(entries = vector_new(TYPE_KEYWORD, size + cursor->may_be_null, arena, &strings));
    TRY(cursor_open_stream(cursor, STREAM_LENGTH, CODING_UNSIGNED, lengths));
    TRY(cursor_open_stream(cursor, STREAM_DICTIONARY, CODING_RAW, bytes));
    TRY(read_strings(cursor, lengths, &bytes->stream, size, arena, strings, error));
    if (cursor->may_be_null) {
        uint8_t *nulls;
        TRY_ALLOC(entries->nulls = nulls = ARENA_ZEROED(arena, uint8_t, size + 1));
        nulls[size] = 1;
        Str last = size ? strings[size - 1] : STR_EMPTY;
        strings[size] = str_slice(last, last.length, last.length);
    }
    entries->contiguous = true;
    entries->identity = context_new_identity(cursor->stripe->file->context);
    cursor->dictionary = entries;
    return STATUS_OK;
}

static Status read_codes(Cursor *cursor, Slots slots, Arena *arena, const Vector **vector,
                         Error *error) {
    if (!cursor->dictionary) {
        TRY(read_dictionary(cursor, error));
    }
    uint32_t size = dictionary_size(cursor);
    int64_t *wide;
    uint32_t *dense;
    TRY_ALLOC(dense = ARENA_ARRAY(arena, uint32_t, slots.filled));
    TRY(cursor_read_scratch(cursor, &cursor->data, slots.filled, &wide, error));
    if (!narrow(wide, slots.filled, size, dense)) {
        return FAIL_DAMAGED(error, "a value points outside the dictionary");
    }
    const uint32_t *codes = dense;
    if (slots.nulls) {
        TRY_ALLOC(codes = spread_codes(dense, size, slots.nulls, slots.count, arena));
    }
    TRY_ALLOC(*vector = vector_dictionary(cursor->dictionary, codes, slots.count, arena));
    if (all_equal(codes, sizeof *codes, slots.count)) {
        TRY_ALLOC(*vector = vector_repeat(*vector, slots.count, arena));
    }
    return STATUS_OK;
}

// ---- Any leaf

// `values` has RUN_SLACK more room.
static Status read_dense(Cursor *cursor, size_t count, Arena *arena, void *values, Error *error) {
    Decoder *data = &cursor->data;
    const char *stored;
    int64_t *wide;
    switch (cursor->node->kind) {
    case KIND_BOOLEAN:
        return decoder_read_bits(data, count, true, values, &(size_t){0}, error);
    case KIND_BYTE:
        return read_tiny_integers(cursor, count, arena, values, error);
    case KIND_SHORT:
    case KIND_INT:
        TRY(cursor_read_scratch(cursor, data, count, &wide, error));
        narrow(wide, count, 0, values);
        return STATUS_OK;
    case KIND_LONG:
        TRY(decoder_read_integers(data, count, values, error));
        return cursor->node->type != TYPE_TIME || times_convert(values, count)
                   ? STATUS_OK
                   : FAIL_DAMAGED(error, "a time of day is out of range");
    case KIND_FLOAT:
        TRY(stream_take(&data->stream, count * sizeof(float), &stored, error));
        widen_floats(stored, count, values);
        return STATUS_OK;
    case KIND_DOUBLE:
        TRY(stream_take(&data->stream, count * sizeof(double), &stored, error));
        memcpy(values, stored, count * sizeof(double));
        return STATUS_OK;
    case KIND_DECIMAL:
        return read_decimals(cursor, count, arena, values, error);
    case KIND_DATE:
        TRY(decoder_read_integers(data, count, values, error));
        return dates_convert(values, count, cursor->stripe->file->hybrid_calendar)
                   ? STATUS_OK
                   : FAIL_DAMAGED(error, "a date is out of range");
    case KIND_TIMESTAMP:
    case KIND_INSTANT:
        return read_timestamps(cursor, count, arena, values, error);
    default:
        return read_strings(cursor, &cursor->detail, &data->stream, count, arena, values, error);
    }
}

Status leaf_read(Cursor *cursor, Slots slots, Arena *arena, const Vector **vector, Error *error) {
    Type type = cursor->node->type;
    if (slots.filled == 0) {
        TRY_ALLOC(*vector = vector_constant(type, NULL, slots.count, arena));
        return STATUS_OK;
    }
    if (cursor->has_dictionary) {
        return read_codes(cursor, slots, arena, vector, error);
    }
    Vector *flat;
    void *dense;
    TRY_ALLOC(*vector = flat = vector_new(type, slots.filled + RUN_SLACK, arena, &dense));
    TRY(read_dense(cursor, slots.filled, arena, dense, error));
    flat->rows = slots.count;
    flat->contiguous = type == TYPE_KEYWORD && !node_is_timestamp(cursor->node);
    if (slots.nulls) {
        flat->nulls = slots.nulls;
        TRY_ALLOC(flat->values = spread_values(type, dense, slots.nulls, slots.count, arena));
    } else if (type != TYPE_KEYWORD && all_equal(dense, type_width(type), slots.count)) {
        flat->form = VECTOR_CONSTANT;
    }
    return STATUS_OK;
}
