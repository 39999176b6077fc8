// PLAIN and the run-length forms, and the choice among encodings.
#include "values.h"

#include "pages.h"

enum {
    LENGTH_SIZE = 4,
    CACHE_LINE = 64,
    // How far decompression runs ahead of strings, whose total size is not known beforehand.
    STRING_STEP = 32 * 1024,
    // With fewer picks than one in this many, stepping to each beats unpacking all.
    SPARSE_RATIO = 64,
};

#define PHYSICAL_BIT(name) (1U << PHYSICAL_##name)

static const struct {
    const char *name;
    Expander expand;
    unsigned physical_types;
} expanders[] = {
    [ENCODING_DELTA_BINARY_PACKED] = {"DELTA_BINARY_PACKED", expand_delta_integers,
                                      PHYSICAL_BIT(INT32) | PHYSICAL_BIT(INT64)},
    [ENCODING_DELTA_LENGTH_BYTE_ARRAY] = {"DELTA_LENGTH_BYTE_ARRAY", expand_delta_lengths,
                                          PHYSICAL_BIT(BYTE_ARRAY)},
    [ENCODING_DELTA_BYTE_ARRAY] = {"DELTA_BYTE_ARRAY", expand_delta_strings,
                                   PHYSICAL_BIT(BYTE_ARRAY) | PHYSICAL_BIT(FIXED_LEN_BYTE_ARRAY)},
    [ENCODING_BYTE_STREAM_SPLIT] = {"BYTE_STREAM_SPLIT", expand_byte_streams,
                                    ~(PHYSICAL_BIT(BOOLEAN) | PHYSICAL_BIT(BYTE_ARRAY))},
    [ENCODING_ALP] = {"ALP", expand_alp, PHYSICAL_BIT(FLOAT) | PHYSICAL_BIT(DOUBLE)},
};

static Status too_few(Error *error) {
    return FAIL(error, STATUS_BAD_DATA, "a page holds fewer values than it should");
}

void values_init(ValueReader *reader, const Leaf *leaf, Budget *budget) {
    Buffer empty = {.budget = budget};
    *reader = (ValueReader){.leaf = leaf, .expansion = {empty, empty, empty}};
}

void values_free(ValueReader *reader) {
    buffer_free(&reader->expansion.values);
    buffer_free(&reader->expansion.integers);
    buffer_free(&reader->expansion.text);
}

static Status start_expanded(ValueReader *reader, const PageHeader *header, Str encoded,
                             Error *error) {
    Encoding encoding = header->encoding;
    if (encoding >= COUNT_OF(expanders) ||
        !(expanders[encoding].physical_types >> reader->leaf->physical & 1)) {
        return FAIL(error, STATUS_BAD_DATA, "encoding %u is not supported for this type", encoding);
    }
    Expansion *expansion = &reader->expansion;
    expansion->values.length = expansion->integers.length = expansion->text.length = 0;
    Status status =
        expanders[encoding].expand(reader->leaf, encoded, (size_t)header->value_count, expansion);
    if (status) {
        return FAIL(error, status, "a %s page is damaged", expanders[encoding].name);
    }
    reader->form = VALUES_FIXED;
    reader->expanded = unpacker_of(buffer_str(&expansion->values));
    reader->bytes = &reader->expanded;
    reader->offset = 0;
    return STATUS_OK;
}

Status values_start(ValueReader *reader, const PageHeader *header, Unpacker *body, size_t offset,
                    Error *error) {
    PhysicalType physical = reader->leaf->physical;
    if (header->encoding == ENCODING_PLAIN && physical != PHYSICAL_BOOLEAN) {
        reader->form = physical == PHYSICAL_BYTE_ARRAY ? VALUES_PREFIXED : VALUES_FIXED;
        reader->bytes = body;
        reader->offset = offset;
        return STATUS_OK;
    }
    TRY(unpacker_advance(body, SIZE_MAX, error));
    Str encoded = {body->output.data + offset, body->output.size - offset};
    reader->form = VALUES_RUNS;
    if (header->encoding == ENCODING_PLAIN) {
        reader->runs = rle_over_packed(encoded, 1);
    } else if (header->encoding == ENCODING_RLE && physical == PHYSICAL_BOOLEAN) {
        reader->runs =
            rle_over(str_slice(encoded, MIN(LENGTH_SIZE, encoded.length), encoded.length), 1);
    } else if (encoding_uses_dictionary(header->encoding)) {
        if (encoded.length == 0 || (uint8_t)encoded.data[0] > RLE_MAX_WIDTH) {
            return FAIL(error, STATUS_BAD_DATA, "a page of dictionary codes is damaged");
        }
        reader->runs = rle_over(str_slice(encoded, 1, encoded.length), (uint8_t)encoded.data[0]);
    } else {
        return start_expanded(reader, header, encoded, error);
    }
    return STATUS_OK;
}

// Makes sure of `size` bytes from the reader's offset on.
static Status require(ValueReader *reader, size_t size, size_t ahead, Error *error) {
    if (size > reader->bytes->output.capacity - reader->offset) {
        return too_few(error);
    }
    return unpacker_advance(reader->bytes, reader->offset + size + ahead, error);
}

// ---- Byte arrays behind their lengths

// Takes the strings that are decompressed whole, at most `count`, and returns how many.
static ALWAYS_INLINE size_t take_ready_strings(ValueReader *reader, size_t count, Str *strings) {
    const CodecOutput *bytes = &reader->bytes->output;
    const char *data = bytes->data + LENGTH_SIZE;
    size_t ready = bytes->size;
    size_t offset = reader->offset;
    size_t taken = 0;
    for (; taken < count; taken++) {
        size_t length = load_u32(data - LENGTH_SIZE + offset);
        size_t next = offset + LENGTH_SIZE + length;
        if (UNLIKELY(next > ready)) {
            break;
        }
        if (strings) {
            strings[taken] = (Str){data + offset, length};
        }
        offset = next;
    }
    reader->offset = offset;
    return taken;
}

// Skips them if `strings` is NULL.
static Status take_strings(ValueReader *reader, size_t count, Str *strings, Error *error) {
    size_t done = 0;
    while (true) {
        done += strings ? take_ready_strings(reader, count - done, strings + done)
                        : take_ready_strings(reader, count - done, NULL);
        if (done == count) {
            return STATUS_OK;
        }
        TRY(require(reader, LENGTH_SIZE, 0, error));
        size_t length = load_u32(reader->bytes->output.data + reader->offset);
        TRY(require(reader, LENGTH_SIZE + length, STRING_STEP, error));
    }
}

// ---- All forms

static ALWAYS_INLINE void pick_items(const char *items, size_t width, Picks picks, char *picked) {
    for (size_t i = 0; i < picks.count; i++) {
        memmove(picked + i * width, items + (picks.positions[i] - picks.base) * width, width);
    }
}

// `picked` may be `items`, which need not be aligned.
static void pick(const void *items, size_t width, Picks picks, void *picked) {
    if (!picks.positions) {
        return;
    }
    switch (width) {
    case 4:
        pick_items(items, 4, picks, picked);
        break;
    case 8:
        pick_items(items, 8, picks, picked);
        break;
    case 16:
        pick_items(items, 16, picks, picked);
        break;
    default:
        pick_items(items, width, picks, picked);
    }
}

static bool read_sparse_runs(Rle *runs, Picks picks, uint32_t *values) {
    uint32_t next = 0;
    for (size_t i = 0; i < picks.count; i++) {
        uint32_t position = picks.positions[i] - picks.base;
        if (!rle_skip(runs, position - next) || !rle_read(runs, 1, &values[i])) {
            return false;
        }
        next = position + 1;
    }
    return rle_skip(runs, picks.span - next);
}

static bool read_runs(Rle *runs, Picks picks, uint32_t *values) {
    if (picks.count < picks.span / SPARSE_RATIO) {
        return read_sparse_runs(runs, picks, values);
    }
    if (!rle_read(runs, picks.span, values)) {
        return false;
    }
    pick(values, sizeof *values, picks, values);
    return true;
}

static Status read_fixed(ValueReader *reader, Picks picks, Arena *arena, const void **stored,
                         Error *error) {
    size_t width = reader->leaf->width;
    TRY(require(reader, picks.span * width, 0, error));
    *stored = reader->bytes->output.data + reader->offset;
    reader->offset += picks.span * width;
    if (picks.positions) {
        void *picked;
        TRY_ALLOC(picked = arena_alloc(arena, picks.count * width));
        pick(*stored, width, picks, picked);
        *stored = picked;
    }
    return STATUS_OK;
}

Status values_read(ValueReader *reader, Picks picks, Arena *arena, const void **stored,
                   Error *error) {
    if (reader->form == VALUES_FIXED) {
        return read_fixed(reader, picks, arena, stored, error);
    }
    if (reader->form == VALUES_RUNS) {
        // Unpacking is bound by its stores, which take twice as long across cache lines.
        char *room;
        TRY_ALLOC(room = arena_alloc(arena, ((size_t)picks.span + RLE_SLACK) * sizeof(uint32_t) +
                                                CACHE_LINE));
        uint32_t *values = (uint32_t *)(room + (0 - (uintptr_t)room) % CACHE_LINE);
        *stored = values;
        return read_runs(&reader->runs, picks, values) ? STATUS_OK : too_few(error);
    }
    Str *strings;
    TRY_ALLOC(*stored = strings = ARENA_ARRAY(arena, Str, (size_t)picks.span + 1));
    TRY(take_strings(reader, picks.span, strings, error));
    pick(strings, sizeof *strings, picks, strings);
    return STATUS_OK;
}

Status values_skip(ValueReader *reader, size_t count, Error *error) {
    switch (reader->form) {
    case VALUES_FIXED:
        TRY(require(reader, count * reader->leaf->width, 0, error));
        reader->offset += count * reader->leaf->width;
        return STATUS_OK;
    case VALUES_PREFIXED:
        return take_strings(reader, count, NULL, error);
    default:
        return rle_skip(&reader->runs, count) ? STATUS_OK : too_few(error);
    }
}
