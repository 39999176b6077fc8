#include "output/arrow_encoder.h"

// A batch ends at whichever comes first.
enum { BATCH_ROWS = 64 << 10, BATCH_BYTES = 4 << 20 };

typedef struct {
    Encoder base;
    const Schema *schema;
    Budget *batch_budget;
    size_t batch_bytes;
    Arena scratch;
    ArrowBatch *batch; // NULL while there are no rows
    int64_t most_rows; // of that batch
} ArrowEncoder;

static void release_chunk(Chunk *self) {
    arrow_batch_free(((ArrowChunk *)self)->batch);
    memory_free(self);
}

static Status flush_batch(Encoder *self, Chunk **chunk, UNUSED Error *error) {
    ArrowEncoder *encoder = (ArrowEncoder *)self;
    if (!encoder->batch) {
        return STATUS_OK;
    }
    TRY(arrow_batch_trim(encoder->batch));
    ArrowChunk *sealed;
    TRY_ALLOC(sealed = memory_alloc(encoder->batch_budget, sizeof *sealed));
    *sealed = (ArrowChunk){{arrow_batch_size(encoder->batch), release_chunk}, encoder->batch};
    arrow_batch_seal(encoder->batch);
    encoder->batch = NULL;
    *chunk = &sealed->base;
    return STATUS_OK;
}

static Status add_rows(Encoder *self, const Vector *const *columns, uint32_t rows, Chunk **chunk,
                       Error *error) {
    ArrowEncoder *encoder = (ArrowEncoder *)self;
    bool first_page = !encoder->batch;
    if (first_page) {
        TRY_ALLOC(encoder->batch = arrow_batch_new(encoder->schema, encoder->batch_budget));
    }
    arena_reset(&encoder->scratch);
    TRY(arrow_batch_add(encoder->batch, columns, rows, &encoder->scratch, error));
    size_t size = arrow_batch_size(encoder->batch);
    if (first_page) {
        encoder->most_rows = BATCH_ROWS;
    }
    if (size >= encoder->batch_bytes || encoder->batch->rows >= encoder->most_rows) {
        return flush_batch(self, chunk, error);
    }
    if (first_page && rows == PAGE_ROWS) {
        // More is likely to follow, and growing by steps would copy it all again.
        size_t pages = MIN(encoder->batch_bytes / (size + 1) + 1, BATCH_ROWS / PAGE_ROWS);
        encoder->most_rows = (int64_t)pages * PAGE_ROWS;
        TRY(arrow_batch_reserve(encoder->batch, pages));
    }
    return STATUS_OK;
}

static void close_encoder(Encoder *self) {
    ArrowEncoder *encoder = (ArrowEncoder *)self;
    arrow_batch_free(encoder->batch);
    arena_free(&encoder->scratch);
    memory_free(encoder);
}

Status arrow_encoder_open(const WriterConfig *config, Budget *batch_budget, Encoder **opened) {
    const Context *context = config->context;
    ArrowEncoder *encoder;
    TRY_ALLOC(encoder = memory_alloc(context->budget, sizeof *encoder));
    *encoder = (ArrowEncoder){
        .base = {add_rows, flush_batch, close_encoder},
        .schema = &config->schema,
        .batch_budget = batch_budget,
        .batch_bytes = MIN(BATCH_BYTES, budget_limit(context->budget) / 16 / context->threads),
        .scratch = {.budget = context->budget}};
    *opened = &encoder->base;
    return STATUS_OK;
}
