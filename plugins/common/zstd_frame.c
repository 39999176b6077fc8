// Zstandard's frames, blocks and literals (RFC 8878). libzstd parses frame headers and decodes
// literals; the sequences, where the time goes, are ours.
#include "common/zstd_frame.h"

#include <assert.h>
#include <stdatomic.h>
#include <stdlib.h>

#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "common/take.h"
#include "common/zstd_sequences.h"

enum {
    BLOCK_RAW,
    BLOCK_RUN,
    BLOCK_COMPRESSED,
};

enum {
    LITERALS_RAW,
    LITERALS_RUN,
};

enum {
    BLOCK_HEADER_SIZE = 3,
    CHECKSUM_SIZE = 4,
};

typedef struct {
    SequenceDecoder sequences;
    ZSTD_frameHeader header;
    const char *content; // where its output starts
    ZSTD_DCtx *library;
    bool library_started;
    char literals_block[ZSTD_BLOCKSIZE_MAX];
    char literals[ZSTD_BLOCKSIZE_MAX + MEMORY_PADDING];
} Frame;

// A new libzstd context asks the CPU for its features, which under a hypervisor takes longer than
// decompressing a small page. So a few wait here for the life of the process.
static Frame *_Atomic idle_frames[32];

static void free_frame(Frame *frame) {
    if (frame) {
        ZSTD_freeDCtx(frame->library);
        free(frame);
    }
}

__attribute__((destructor)) static void free_idle_frames(void) {
    for (size_t i = 0; i < COUNT_OF(idle_frames); i++) {
        free_frame(atomic_exchange(&idle_frames[i], NULL));
    }
}

static Frame *take_frame(void) {
    for (size_t i = 0; i < COUNT_OF(idle_frames); i++) {
        Frame *idle = idle_frames[i] ? atomic_exchange(&idle_frames[i], NULL) : NULL;
        if (idle) {
            return idle;
        }
    }
    Frame *frame = malloc(sizeof *frame);
    if (frame) {
        frame->library = NULL;
    }
    return frame;
}

static size_t frame_footprint(void) {
    return sizeof(Frame) + ZSTD_estimateDCtxSize();
}

static Status attach_frame(Unpacker *unpacker) {
    TRY_ALLOC(!unpacker->budget || budget_charge(unpacker->budget, frame_footprint()));
    unpacker->state = take_frame();
    if (!unpacker->state && unpacker->budget) {
        budget_refund(unpacker->budget, frame_footprint());
    }
    return unpacker->state ? STATUS_OK : STATUS_NO_MEMORY;
}

void zstd_release(Unpacker *unpacker) {
    Frame *frame = unpacker->state;
    if (frame && unpacker->budget) {
        budget_refund(unpacker->budget, frame_footprint());
    }
    for (size_t i = 0; frame && i < COUNT_OF(idle_frames); i++) {
        frame = atomic_exchange(&idle_frames[i], frame);
    }
    free_frame(frame);
    unpacker->state = NULL;
}

// ---- Literals

// Gives libzstd as many bytes as it expects next, and returns how many literals it made.
static size_t feed(Frame *frame, const void *bytes) {
    return ZSTD_decompressContinue(frame->library, frame->literals, ZSTD_BLOCKSIZE_MAX, bytes,
                                   ZSTD_nextSrcSizeToDecompress(frame->library));
}

// libzstd sees an endless frame whose blocks have these literals and no sequences.
static Status decode_literals(Frame *frame, Str section, Str *literals) {
    static const char endless_frame[] = "\x28\xB5\x2F\xFD\x00\x38";
    if (!frame->library) {
        TRY_ALLOC(frame->library = ZSTD_createDCtx());
    }
    if (!frame->library_started) {
        ZSTD_decompressBegin(frame->library);
        size_t prefix = ZSTD_nextSrcSizeToDecompress(frame->library);
        feed(frame, endless_frame);
        feed(frame, endless_frame + prefix);
        frame->library_started = true;
    }
    if (section.length >= sizeof frame->literals_block) {
        return STATUS_BAD_DATA;
    }
    memcpy(frame->literals_block, section.data, section.length);
    frame->literals_block[section.length] = 0;
    uint32_t header = (uint32_t)(section.length + 1) << 3 | BLOCK_COMPRESSED << 1;
    if (ZSTD_isError(feed(frame, &header))) {
        return STATUS_BAD_DATA;
    }
    *literals = (Str){frame->literals, feed(frame, frame->literals_block)};
    return ZSTD_isError(literals->length) ? STATUS_BAD_DATA : STATUS_OK;
}

static Status take_literals(Frame *frame, Str *block, Str *literals) {
    uint64_t header = load_u64(block->data);
    unsigned type = header & 3;
    unsigned format = header >> 2 & 3;
    size_t header_size;
    size_t stored_size;
    if (type <= LITERALS_RUN) {
        header_size = format & 1 ? 2 + format / 2 : 1;
        size_t size = (header & ((1U << 8 * header_size) - 1)) >> (3 + (format & 1));
        stored_size = type == LITERALS_RAW ? size : 1;
    } else {
        header_size = 2 + MAX(format, 1);
        size_t bits = 4 * header_size - 2;
        stored_size = header >> (4 + bits) & ((1U << bits) - 1);
    }
    Str section;
    TRY(take_piece(block, header_size + stored_size, &section));
    *literals = str_slice(section, header_size, section.length);
    return type == LITERALS_RAW ? STATUS_OK : decode_literals(frame, section, literals);
}

// ---- Frames and blocks

static Status start_frame(Unpacker *unpacker) {
    ZSTD_frameHeader header;
    Str passed;
    if (ZSTD_getFrameHeader(&header, unpacker->input.data, unpacker->input.length)) {
        return STATUS_BAD_DATA;
    }
    if (header.frameType == ZSTD_skippableFrame) {
        return take_piece(&unpacker->input, ZSTD_SKIPPABLEHEADERSIZE + header.frameContentSize,
                          &passed);
    }
    TRY(attach_frame(unpacker));
    Frame *frame = unpacker->state;
    frame->header = header;
    frame->content = unpacker->output.data + unpacker->output.size;
    frame->library_started = false;
    sequences_start(&frame->sequences);
    return header.dictID ? STATUS_BAD_DATA
                         : take_piece(&unpacker->input, header.headerSize, &passed);
}

static Status end_frame(Unpacker *unpacker) {
    const Frame *frame = unpacker->state;
    const char *content = frame->content;
    size_t size = (size_t)(unpacker->output.data + unpacker->output.size - content);
    if (frame->header.frameContentSize != ZSTD_CONTENTSIZE_UNKNOWN &&
        frame->header.frameContentSize != size) {
        return STATUS_BAD_DATA;
    }
    if (frame->header.checksumFlag) {
        assert(content);
        Str checksum;
        TRY(take_piece(&unpacker->input, CHECKSUM_SIZE, &checksum));
        if (load_u32(checksum.data) != (uint32_t)XXH64(content, size, 0)) {
            return STATUS_BAD_DATA;
        }
    }
    zstd_release(unpacker);
    return STATUS_OK;
}

static Status take_block(Unpacker *unpacker) {
    Frame *frame = unpacker->state;
    CodecOutput *output = &unpacker->output;
    Str block;
    TRY(take_piece(&unpacker->input, BLOCK_HEADER_SIZE, &block));
    uint32_t header = load_u32(block.data) & 0xFFFFFF;
    unsigned type = header >> 1 & 3;
    size_t size = header >> 3;
    TRY(take_piece(&unpacker->input, type == BLOCK_RUN ? 1 : size, &block));
    size_t start = output->size;
    if (type == BLOCK_COMPRESSED) {
        Str literals;
        TRY(take_literals(frame, &block, &literals));
        if (!sequences_decode(&frame->sequences, block, literals, frame->content, output)) {
            return STATUS_BAD_DATA;
        }
    } else if (type > BLOCK_COMPRESSED || size > output->capacity - output->size) {
        return STATUS_BAD_DATA;
    } else {
        char *out = output->data + output->size;
        type == BLOCK_RAW ? memcpy(out, block.data, size) : memset(out, block.data[0], size);
        output->size += size;
    }
    if (output->size - start > frame->header.blockSizeMax) {
        return STATUS_BAD_DATA;
    }
    return header & 1 ? end_frame(unpacker) : STATUS_OK;
}

// The unpacker has a state only within a frame.
Status zstd_advance(Unpacker *unpacker, size_t size) {
    while (unpacker->output.size < size && unpacker->input.length) {
        TRY(unpacker->state ? take_block(unpacker) : start_frame(unpacker));
    }
    return unpacker->state && !unpacker->input.length ? STATUS_BAD_DATA : STATUS_OK;
}
