// Drives libzstd's block-wise decoder, with contexts that are kept from page to page.
#include "common/zstd_stream.h"

#include <stdatomic.h>

#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

// A new context asks the CPU for its features, which under a hypervisor takes longer than
// decompressing a small page. So a few wait here for the life of the process.
static ZSTD_DCtx *_Atomic idle_contexts[32];

static ZSTD_DCtx *take_context(void) {
    for (size_t i = 0; i < COUNT_OF(idle_contexts); i++) {
        ZSTD_DCtx *context = idle_contexts[i] ? atomic_exchange(&idle_contexts[i], NULL) : NULL;
        if (context) {
            return context;
        }
    }
    return ZSTD_createDCtx();
}

__attribute__((destructor)) static void free_idle_contexts(void) {
    for (size_t i = 0; i < COUNT_OF(idle_contexts); i++) {
        ZSTD_freeDCtx(atomic_exchange(&idle_contexts[i], NULL));
    }
}

void zstd_release(Inflow *inflow) {
    ZSTD_DCtx *context = inflow->state;
    for (size_t i = 0; context && i < COUNT_OF(idle_contexts); i++) {
        context = atomic_exchange(&idle_contexts[i], context);
    }
    ZSTD_freeDCtx(context);
    inflow->state = NULL;
}

// Takes the next header, block or checksum. The inflow has a context only within a frame.
static Status take_piece(Inflow *inflow) {
    if (!inflow->state) {
        TRY_ALLOC(inflow->state = take_context());
        ZSTD_decompressBegin(inflow->state);
    }
    CodecOutput *output = &inflow->output;
    size_t piece = ZSTD_nextSrcSizeToDecompress(inflow->state);
    if (piece > inflow->input.length) {
        return STATUS_BAD_DATA;
    }
    size_t made =
        ZSTD_decompressContinue(inflow->state, output->data + output->size,
                                output->capacity - output->size, inflow->input.data, piece);
    if (ZSTD_isError(made)) {
        return STATUS_BAD_DATA;
    }
    output->size += made;
    inflow->input = str_slice(inflow->input, piece, inflow->input.length);
    if (!ZSTD_nextSrcSizeToDecompress(inflow->state)) {
        zstd_release(inflow);
    }
    return STATUS_OK;
}

Status zstd_advance(Inflow *inflow, size_t size) {
    while (inflow->output.size < size && inflow->input.length) {
        TRY(take_piece(inflow));
    }
    return inflow->state && !inflow->input.length ? STATUS_BAD_DATA : STATUS_OK;
}
