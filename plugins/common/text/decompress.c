// Streamed gzip, zstd and bzip2. A file may hold any number of members, one after another.
#include <bzlib.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "common/text/inflow.h"

enum {
    MAGIC_BYTES = 10,
    // ISA-L must see a member's header whole.
    LEAST_INPUT = 4 << 10,
    FIRST_READ = 32 << 10,
    GROWN_READ = 256 << 10,
    MOST_PER_STEP = 1 << 30
};

// One call of a library: it advances both ends as far as it gets.
typedef struct {
    Str input;
    char *output;
    size_t room;
    bool member_ended;
} Step;

typedef struct Codec Codec;

typedef struct {
    Inflow inflow;
    const Codec *codec;
    size_t read_size;
    bool in_member;
    size_t charged; // for the library's own memory
    union {
        struct inflate_state gzip;
        ZSTD_DCtx *zstd;
        bz_stream bzip2;
    };
} Decompressor;

struct Codec {
    const char *name;
    bool (*recognizes)(Str magic);
    Status (*begin_member)(Decompressor *self);
    Status (*step)(Decompressor *self, Step *step);
    void (*release)(Inflow *self);
};

static void advance(Step *step, size_t input_left, size_t room_left) {
    step->input = str_slice(step->input, step->input.length - input_left, step->input.length);
    step->output += step->room - room_left;
    step->room = room_left;
}

static bool gzip_recognizes(Str magic) {
    return str_starts_with(magic, STR("\x1F\x8B"));
}

static Status gzip_begin(Decompressor *self) {
    isal_inflate_init(&self->gzip);
    self->gzip.crc_flag = ISAL_GZIP;
    return STATUS_OK;
}

static Status gzip_step(Decompressor *self, Step *step) {
    struct inflate_state *state = &self->gzip;
    state->next_in = (uint8_t *)step->input.data;
    state->avail_in = (uint32_t)step->input.length;
    state->next_out = (uint8_t *)step->output;
    state->avail_out = (uint32_t)step->room;
    if (isal_inflate(state) < 0) {
        return STATUS_BAD_DATA;
    }
    advance(step, state->avail_in, state->avail_out);
    step->member_ended = state->block_state == ISAL_BLOCK_FINISH;
    return STATUS_OK;
}

static bool zstd_recognizes(Str magic) {
    if (magic.length < sizeof(uint32_t)) {
        return false;
    }
    uint32_t word = load_u32(magic.data);
    return word == ZSTD_MAGICNUMBER ||
           (word & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

static Status zstd_begin(Decompressor *self) {
    if (!self->zstd) {
        TRY_ALLOC(self->zstd = ZSTD_createDCtx());
        (void)ZSTD_DCtx_setParameter(self->zstd, ZSTD_d_windowLogMax,
                                     ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    }
    return STATUS_OK;
}

static Status zstd_step(Decompressor *self, Step *step) {
    ZSTD_inBuffer input = {.src = step->input.data, .size = step->input.length};
    ZSTD_outBuffer output = {.dst = step->output, .size = step->room};
    size_t result = ZSTD_decompressStream(self->zstd, &output, &input);
    if (ZSTD_isError(result)) {
        TRY_ALLOC(ZSTD_getErrorCode(result) != ZSTD_error_memory_allocation);
        return STATUS_BAD_DATA;
    }
    // The window is allocated at once, but touched only as it fills.
    size_t growth = MAX(ZSTD_sizeof_DCtx(self->zstd), self->charged) - self->charged;
    TRY_ALLOC(budget_charge(self->inflow.buffer.budget, growth));
    self->charged += growth;
    advance(step, input.size - input.pos, output.size - output.pos);
    step->member_ended = result == 0;
    return STATUS_OK;
}

static void zstd_release(Inflow *inflow) {
    Decompressor *self = (Decompressor *)inflow;
    ZSTD_freeDCtx(self->zstd);
    budget_refund(inflow->buffer.budget, self->charged);
}

// "BZh" could begin a text, so this also asks for the mark of a block or of the end.
static bool bzip2_recognizes(Str magic) {
    if (magic.length < MAGIC_BYTES || !str_starts_with(magic, STR("BZh"))) {
        return false;
    }
    Str mark = str_slice(magic, 4, MAGIC_BYTES);
    return str_equal(mark, STR("1AY&SY")) || str_equal(mark, STR("\x17\x72\x45\x38\x50\x90"));
}

static void bzip2_release(Inflow *inflow) {
    BZ2_bzDecompressEnd(&((Decompressor *)inflow)->bzip2);
}

static Status bzip2_begin(Decompressor *self) {
    bzip2_release(&self->inflow);
    return BZ2_bzDecompressInit(&self->bzip2, 0, 0) == BZ_OK ? STATUS_OK : STATUS_NO_MEMORY;
}

static Status bzip2_step(Decompressor *self, Step *step) {
    bz_stream *state = &self->bzip2;
    state->next_in = (char *)step->input.data;
    state->avail_in = (unsigned)step->input.length;
    state->next_out = step->output;
    state->avail_out = (unsigned)step->room;
    int result = BZ2_bzDecompress(state);
    if (result < 0) {
        return result == BZ_MEM_ERROR ? STATUS_NO_MEMORY : STATUS_BAD_DATA;
    }
    advance(step, state->avail_in, state->avail_out);
    step->member_ended = result == BZ_STREAM_END;
    return STATUS_OK;
}

static const Codec codecs[] = {
    {"gzip", gzip_recognizes, gzip_begin, gzip_step, NULL},
    {"zstd", zstd_recognizes, zstd_begin, zstd_step, zstd_release},
    {"bzip2", bzip2_recognizes, bzip2_begin, bzip2_step, bzip2_release},
};

static Status refill(Decompressor *self, Error *error) {
    if (inflow_available(self->inflow.below).length >= LEAST_INPUT) {
        return STATUS_OK;
    }
    self->read_size = MIN(self->read_size * 2, (size_t)GROWN_READ);
    return inflow_fill(self->inflow.below, self->read_size, error);
}

// Between members. Tapes and some writers pad with zeros.
static Status seek_member(Decompressor *self, Error *error) {
    Inflow *below = self->inflow.below;
    Str input = inflow_available(below);
    if (input.length == 0) {
        self->inflow.ended = true;
    } else if (input.data[0] == 0) {
        inflow_consume(below, 1);
    } else if (self->codec->recognizes(input)) {
        TRY(self->codec->begin_member(self));
        self->in_member = true;
    } else {
        return FAIL(error, STATUS_BAD_DATA, "other bytes follow the %s data", self->codec->name);
    }
    return STATUS_OK;
}

static Status decompress(Inflow *inflow, size_t wanted, Error *error) {
    Decompressor *self = (Decompressor *)inflow;
    TRY(refill(self, error));
    if (!self->in_member) {
        return seek_member(self, error);
    }
    size_t room = MIN(wanted, (size_t)MOST_PER_STEP);
    TRY(buffer_reserve(&inflow->buffer, room));
    Str input = inflow_available(inflow->below);
    Step step = {input, inflow->buffer.data + inflow->buffer.length, room, false};
    Status status = self->codec->step(self, &step);
    if (status) {
        return FAIL(error, status, "the %s data is damaged", self->codec->name);
    }
    if (step.room == room && step.input.length == input.length && !step.member_ended) {
        return FAIL(error, STATUS_BAD_DATA, "the %s data is cut short", self->codec->name);
    }
    inflow_consume(inflow->below, input.length - step.input.length);
    inflow->buffer.length += room - step.room;
    self->in_member = !step.member_ended;
    return STATUS_OK;
}

// The first line of these might pass for a header.
static Status refuse_other_formats(Str magic, Error *error) {
    static const char *const kinds[][2] = {
        {"PK\x03\x04", "a ZIP archive, such as an Excel workbook"},
        {"\xD0\xCF\x11\xE0", "an old Office file, such as an Excel workbook"},
        {"\xFD\x37zXZ", "compressed with xz, and only gzip, zstd and bzip2 are read"},
        {"\x04\x22\x4D\x18", "compressed with LZ4, and only gzip, zstd and bzip2 are read"},
        {"PAR1\x15", "Parquet"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (str_starts_with(magic, str_from(kinds[i][0]))) {
            return FAIL(error, STATUS_BAD_DATA, "this is not text: it is %s", kinds[i][1]);
        }
    }
    return STATUS_OK;
}

Status inflow_decompress(Inflow **inflow, Error *error) {
    TRY(inflow_fill(*inflow, MAGIC_BYTES, error));
    TRY(refuse_other_formats(inflow_available(*inflow), error));
    for (const Codec *codec = codecs; codec < codecs + COUNT_OF(codecs); codec++) {
        if (codec->recognizes(inflow_available(*inflow))) {
            TRY(inflow_push(inflow, sizeof(Decompressor)));
            Decompressor *self = (Decompressor *)*inflow;
            self->inflow.produce = decompress;
            self->inflow.release = codec->release;
            self->codec = codec;
            self->read_size = FIRST_READ / 2;
            break;
        }
    }
    return STATUS_OK;
}
