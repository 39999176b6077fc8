// One sequence waits for the states of the one before it, so the time goes to that chain, to the
// number of instructions, and to branches on data. decode_quickly() keeps all three down for the
// sequences that are far from any limit; decode_carefully() takes the others.
#include "common/zstd_sequences.h"

#include "base/cpu.h"
#include "common/lz_copy.h"

enum {
    WINDOW_BITS = 56, // one load gives these and one more, wherever in a byte they start
    LONGEST_QUICK = 4 * LZ_MOVE,
};

// What changes with each sequence. The stream is read backward.
typedef struct {
    uint64_t position; // of the last bit taken: its address times 8, and its place in the byte
    const SequenceState *states[PART_COUNT];
    size_t recent[3];
    const uint8_t *literals;
    uint8_t *out;
} Progress;

typedef struct {
    Progress progress;
    size_t count; // of sequences left
    uint64_t stream_start;
    const uint8_t *literals_end;
    const uint8_t *frame_start;
    const uint8_t *out_end;
} Block;

typedef struct {
    size_t literal_length;
    size_t match_length;
    size_t offset_code; // 1 to 3 choose a recent offset; else it is the offset plus 3
} Sequence;

void sequences_start(SequenceDecoder *decoder) {
    memset(decoder->tables.is_set, 0, sizeof decoder->tables.is_set);
    decoder->recent_offsets[0] = 1;
    decoder->recent_offsets[1] = 4;
    decoder->recent_offsets[2] = 8;
}

// A 1, and then the next bits of the stream.
static ALWAYS_INLINE uint64_t window_at(uint64_t position) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a base address would take one register too many
    uint64_t word = load_u64((const char *)(uintptr_t)(position >> 3) - 7);
    return word << (~position & 7) | (uint64_t)1 << 63;
}

// The `count` bits that end `-shift` bits from the top of a window.
static ALWAYS_INLINE size_t bits_at(uint64_t window, int64_t shift, unsigned count) {
    return window >> (shift & 63) & (((uint64_t)1 << count) - 1);
}

// Moves the sequence's offset to the front of the recent ones. It leaves 0 there for the one case
// that it does not handle: the latest offset less 1.
static ALWAYS_INLINE void choose_offset(size_t recent[3], Sequence sequence) {
    size_t place = sequence.offset_code + (sequence.literal_length == 0);
    size_t offset = sequence.offset_code - 3;
#if CPU_X86
    // Compilers turn this into branches, which columns of numbers make unpredictable.
    __asm__("cmp $3, %[place]; cmove %[third], %[offset]; cmovae %[second], %[third];"
            "cmp $2, %[place]; cmove %[second], %[offset]; cmovae %[first], %[second];"
            "cmovae %[offset], %[first]"
            : [offset] "+&r"(offset), [first] "+&r"(recent[0]), [second] "+&r"(recent[1]),
              [third] "+&r"(recent[2])
            : [place] "r"(place)
            : "cc");
#else
    offset = place == 3 ? recent[2] : place == 2 ? recent[1] : offset;
    recent[2] = place >= 3 ? recent[1] : recent[2];
    recent[1] = place >= 2 ? recent[0] : recent[1];
    recent[0] = place >= 2 ? offset : recent[0];
#endif
}

// Copies a sequence of any shape, once its offset is chosen.
static ALWAYS_INLINE bool copy_carefully(const Block *block, Progress *at, Sequence sequence) {
    if (at->recent[0] == 0) {
        at->recent[0] = at->recent[1] - 1;
    }
    if (sequence.literal_length > (size_t)(block->literals_end - at->literals) ||
        sequence.literal_length + sequence.match_length > (size_t)(block->out_end - at->out) ||
        at->recent[0] - 1 >= (size_t)(at->out - block->frame_start) + sequence.literal_length) {
        return false;
    }
    for (size_t done = 0; done < sequence.literal_length; done += 2 * LZ_MOVE) {
        memcpy(at->out + done, at->literals + done, 2 * LZ_MOVE);
    }
    lz_repeat(at->out + sequence.literal_length, at->recent[0], sequence.match_length);
    return true;
}

// ---- The careful way

// Past the start of the stream it gives zeros, and the position shows it.
static size_t take_bits(Block *block, unsigned count) {
    uint64_t position = block->progress.position;
    block->progress.position -= count;
    return position < block->stream_start ? 0 : bits_at(window_at(position), 63 - count, count);
}

static size_t take_number(Block *block, SequencePart part) {
    const SequenceState *state = block->progress.states[part];
    size_t implied = part == PART_OFFSET || state->extra_bits >= HUGE_EXTRA_BITS;
    return (implied << state->extra_bits) + state->baseline + take_bits(block, state->extra_bits);
}

static void take_state(Block *block, SequencePart part) {
    const SequenceState *state = block->progress.states[part];
    block->progress.states[part] = state + state->next + take_bits(block, state->state_bits);
}

static bool decode_carefully(Block *block) {
    Sequence sequence;
    sequence.offset_code = take_number(block, PART_OFFSET);
    sequence.match_length = take_number(block, PART_MATCH_LENGTH);
    sequence.literal_length = take_number(block, PART_LITERAL_LENGTH);
    if (--block->count) {
        take_state(block, PART_LITERAL_LENGTH);
        take_state(block, PART_MATCH_LENGTH);
        take_state(block, PART_OFFSET);
    }
    Progress *at = &block->progress;
    choose_offset(at->recent, sequence);
    if (at->position < block->stream_start || !copy_carefully(block, at, sequence)) {
        return false;
    }
    at->literals += sequence.literal_length;
    at->out += sequence.literal_length + sequence.match_length;
    return true;
}

// ---- The quick way. Under `all_short`, lengths have no extra bits and take one small move each.

// Reads all the bits of a sequence from one window. False, with nothing taken, if it cannot.
static ALWAYS_INLINE bool read_quickly(Progress *at, bool all_short, Sequence *sequence) {
    const SequenceState *literal = at->states[PART_LITERAL_LENGTH];
    const SequenceState *offset = at->states[PART_OFFSET];
    const SequenceState *match = at->states[PART_MATCH_LENGTH];
    int64_t both_lengths = literal->minus_all_bits + (int64_t)match->minus_all_bits;
    int64_t all = both_lengths + offset->minus_all_bits;
    *sequence = (Sequence){.literal_length = literal->baseline, .match_length = match->baseline};
    if (UNLIKELY(all < -WINDOW_BITS) ||
        (all_short &&
         UNLIKELY((sequence->literal_length | sequence->match_length) > SHORT_LENGTH))) {
        return false;
    }
    uint64_t window = window_at(at->position);
    at->position += (uint64_t)all;
    int64_t offset_end = (int64_t)offset->minus_extra_bits;
    int64_t match_end = offset_end;
    sequence->offset_code = window >> ((offset_end - 1) & 63);
    window <<= 1;
    if (!all_short) {
        match_end += match->minus_extra_bits;
        sequence->match_length += bits_at(window, match_end, match->extra_bits);
        sequence->literal_length +=
            bits_at(window, match_end + literal->minus_extra_bits, literal->extra_bits);
    }
    at->states[PART_LITERAL_LENGTH] =
        literal + literal->next +
        bits_at(window, match_end + literal->minus_all_bits, literal->state_bits);
    at->states[PART_MATCH_LENGTH] =
        match + match->next + bits_at(window, offset_end + both_lengths, match->state_bits);
    at->states[PART_OFFSET] = offset + offset->next + bits_at(window, all, offset->state_bits);
    return true;
}

typedef uint8_t ShortMove __attribute__((vector_size(LZ_MOVE), aligned(1), may_alias));
typedef uint8_t LongMove __attribute__((vector_size(2 * LZ_MOVE), aligned(1), may_alias));

// False, with nothing copied, if fixed moves will not do.
static ALWAYS_INLINE bool copy_quickly(const Block *block, const Progress *at, bool all_short,
                                       Sequence sequence) {
    uint8_t *match = at->out + sequence.literal_length;
    size_t offset = at->recent[0];
    size_t clear = sequence.match_length + (all_short ? sequence.literal_length : 0);
    if (UNLIKELY(offset < clear) ||
        UNLIKELY((intptr_t)((uintptr_t)match - offset) < (intptr_t)block->frame_start) ||
        UNLIKELY(at->literals + sequence.literal_length > block->literals_end)) {
        return false;
    }
    if (all_short) {
        // Loaded before the literals are stored, the match can come straight from the last store.
        ShortMove bytes = *(const ShortMove *)(match - offset);
        lz_move(at->out, at->literals);
        *(ShortMove *)match = bytes;
        return true;
    }
    if (UNLIKELY((sequence.literal_length * 2 | sequence.match_length) >= LONGEST_QUICK)) {
        return false;
    }
    *(LongMove *)at->out = *(const LongMove *)at->literals;
    const LongMove *from = (const LongMove *)(match - offset);
    LongMove first = from[0];
    ((LongMove *)match)[1] = from[1];
    ((LongMove *)match)[0] = first;
    return true;
}

// Takes sequences until one needs care, as the last always does.
static ALWAYS_INLINE bool decode_quickly(Block *shared, bool all_short) {
    const Block block = *shared; // stores to the output cannot change a copy
    Progress at = block.progress;
    // So many sequences can run out of neither bits nor room.
    size_t most_bytes = all_short ? 2 * SHORT_LENGTH : 2 * LONGEST_QUICK;
    size_t count = MIN(block.count - 1, (at.position - block.stream_start) / WINDOW_BITS);
    count = MIN(count, (size_t)(block.out_end - at.out) / most_bytes);
    shared->count -= count;
    bool has_room = true;
    for (Sequence sequence; count && has_room && read_quickly(&at, all_short, &sequence); count--) {
        choose_offset(at.recent, sequence);
        size_t length = sequence.literal_length + sequence.match_length;
        if (UNLIKELY(!copy_quickly(&block, &at, all_short, sequence))) {
            if (!copy_carefully(&block, &at, sequence)) {
                return false;
            }
            has_room = all_short || length + count * most_bytes <= (size_t)(block.out_end - at.out);
        }
        at.literals += sequence.literal_length;
        at.out += length;
    }
    shared->count += count;
    shared->progress = at;
    return true;
}

VECTORIZED(bool, decode_short, (Block * block), (block)) {
    return decode_quickly(block, true);
}

VECTORIZED(bool, decode_any, (Block * block), (block)) {
    return decode_quickly(block, false);
}

// ---- The section

static bool take_count(Str *section, size_t *count) {
    const uint8_t *bytes = (const uint8_t *)section->data;
    size_t size = bytes[0] < 128 ? 1 : bytes[0] < 255 ? 2 : 3;
    if (size > section->length) {
        return false;
    }
    *count = size == 1   ? bytes[0]
             : size == 2 ? (bytes[0] - 128U) * 256 + bytes[1]
                         : bytes[1] + bytes[2] * 256U + 0x7F00;
    *section = str_slice(*section, size, section->length);
    return true;
}

static bool decode_stream(const SequenceTables *tables, Str stream, Block *block) {
    // The stream's highest set bit marks its top.
    unsigned last_byte = stream.length ? (uint8_t)stream.data[stream.length - 1] : 0;
    if (!last_byte) {
        return false;
    }
    block->stream_start = (uint64_t)(uintptr_t)stream.data * 8;
    block->progress.position =
        block->stream_start + (stream.length - 1) * 8 + 31 - (unsigned)__builtin_clz(last_byte);
    for (SequencePart part = 0; part < PART_COUNT; part++) {
        block->progress.states[part] =
            tables->states[part] + take_bits(block, tables->first_state_bits[part]);
    }
    bool all_short =
        tables->mostly_short[PART_LITERAL_LENGTH] && tables->mostly_short[PART_MATCH_LENGTH];
    bool intact = block->progress.position >= block->stream_start;
    while (intact && block->count) {
        intact = (all_short ? decode_short : decode_any)(block) && decode_carefully(block);
    }
    return intact && block->progress.position == block->stream_start;
}

bool sequences_decode(SequenceDecoder *decoder, Str section, Str literals, const char *frame_start,
                      CodecOutput *output) {
    uint8_t *out = (uint8_t *)output->data;
    Block block = {
        .progress = {.literals = (const uint8_t *)literals.data, .out = out + output->size},
        .literals_end = (const uint8_t *)literals.data + literals.length,
        .frame_start = (const uint8_t *)frame_start,
        .out_end = out + output->capacity};
    Progress *at = &block.progress;
    memcpy(at->recent, decoder->recent_offsets, sizeof at->recent);
    if (!take_count(&section, &block.count) || (!block.count && section.length)) {
        return false;
    }
    if (block.count && !(sequence_tables_read(&decoder->tables, &section) &&
                         decode_stream(&decoder->tables, section, &block))) {
        return false;
    }
    memcpy(decoder->recent_offsets, at->recent, sizeof at->recent);
    size_t rest = (size_t)(block.literals_end - at->literals);
    if (rest > (size_t)(block.out_end - at->out)) {
        return false;
    }
    memcpy(at->out, at->literals, rest);
    output->size = (size_t)(at->out - out) + rest;
    return true;
}
