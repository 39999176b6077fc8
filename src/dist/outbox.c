#include "dist/outbox.h"

#include "base/hash.h"
#include "data/order.h"
#include "exec/grouping/feed_rows.h"

// A thread's encoders are flushed together after this many rows, however many partitions there are.
enum { MOST_ROWS_HELD = 512 << 10 };

typedef struct StateOutbox StateOutbox;

typedef struct {
    StateOutbox *outbox;
    Encoder **encoders; // by channel, then partition; made when first needed
    uint64_t rows_held;
} Lane;

struct StateOutbox {
    Outbox outbox;
    Sender *sender;
    const PageCodec *codec;
    size_t key_count;
    uint32_t partitions;
    size_t encoder_count; // of a lane
    Lane lanes[];         // of each thread
};

static Status send_chunk(StateOutbox *self, size_t encoder, Chunk *chunk, Error *error) {
    return chunk ? sender_send(self->sender, self->codec, (uint32_t)(encoder / self->partitions),
                               (uint32_t)(encoder % self->partitions), chunk, error)
                 : STATUS_OK;
}

static Status flush_lane(StateOutbox *self, Lane *lane, Error *error) {
    lane->rows_held = 0;
    for (size_t i = 0; lane->encoders && i < self->encoder_count; i++) {
        Chunk *chunk = NULL;
        TRY(lane->encoders[i] ? lane->encoders[i]->flush(lane->encoders[i], &chunk, error)
                              : STATUS_OK);
        TRY(send_chunk(self, i, chunk, error));
    }
    return STATUS_OK;
}

static Status encode(StateOutbox *self, Lane *lane, uint32_t partition, FeedRows rows,
                     Error *error) {
    size_t index = (size_t)rows.feed * self->partitions + partition;
    Encoder **encoder = &lane->encoders[index];
    Chunk *chunk = NULL;
    TRY(*encoder ? STATUS_OK : pages_open_encoder(self->codec, rows.feed, encoder));
    TRY((*encoder)->add(*encoder, rows.columns, rows.count, &chunk, error));
    return send_chunk(self, index, chunk, error);
}

// Alike in every process for keys that are equal, and unlike the hashes of an aggregation.
static void mix_key(const Vector *key, uint32_t rows, uint64_t *hashes) {
    Storage storage = type_storage(key->type);
    for (uint32_t row = 0; row < rows; row++) {
        Cell cell = vector_cell(key, row);
        uint64_t word = !cell.count ? 0
                        : storage == STORAGE_STR
                            ? hash_str(cell_value(cell, 0).str)
                            : order_word(storage, cell.owner->values, cell.first);
        hashes[row] = hash_combine(hashes[row], hash_word(word));
    }
}

// A counting sort of the rows by partition. Those of each end at `ends[partition]`.
static Status sort_by_partition(const StateOutbox *self, FeedRows rows, Arena *scratch,
                                uint32_t *order, uint32_t *ends) {
    uint64_t *hashes;
    TRY_ALLOC(hashes = ARENA_ZEROED(scratch, uint64_t, rows.count));
    for (size_t i = 0; i < self->key_count; i++) {
        mix_key(rows.columns[i], rows.count, hashes);
    }
    for (uint32_t row = 0; row < rows.count; row++) {
        hashes[row] = (hashes[row] >> 32) * self->partitions >> 32;
        ends[hashes[row]]++;
    }
    for (uint32_t i = 0, total = 0; i < self->partitions; i++) {
        uint32_t count = ends[i];
        ends[i] = total;
        total += count;
    }
    for (uint32_t row = 0; row < rows.count; row++) {
        order[ends[hashes[row]]++] = row;
    }
    return STATUS_OK;
}

static Status encode_partitioned(void *user, FeedRows rows, Arena *scratch, Error *error) {
    Lane *lane = user;
    StateOutbox *self = lane->outbox;
    uint32_t *order, *ends;
    TRY_ALLOC(order = ARENA_ARRAY(scratch, uint32_t, rows.count));
    TRY_ALLOC(ends = ARENA_ZEROED(scratch, uint32_t, self->partitions));
    TRY(sort_by_partition(self, rows, scratch, order, ends));
    for (uint32_t partition = 0, first = 0; partition < self->partitions; partition++) {
        while (first < ends[partition]) {
            FeedRows some = rows;
            Selection selection = {order + first, MIN(ends[partition] - first, PAGE_ROWS)};
            TRY(feed_rows_take(&some, 0, selection, scratch));
            TRY(encode(self, lane, partition, some, error));
            first += selection.count;
        }
    }
    lane->rows_held += rows.count;
    bool is_full = lane->rows_held >= MOST_ROWS_HELD || budget_is_tight(scratch->budget);
    return is_full ? flush_lane(self, lane, error) : STATUS_OK;
}

// An aggregate may save a column of nulls without its type.
static Status give_types(const Schema *schema, ChannelRows rows, Arena *scratch) {
    for (size_t i = 0; i < rows.width; i++) {
        if (rows.columns[i]->type == TYPE_NULL) {
            TRY_ALLOC(rows.columns[i] =
                          vector_constant(schema->items[i].type, NULL, rows.rows, scratch));
        }
    }
    return STATUS_OK;
}

static Status send_rows(Outbox *outbox, unsigned thread, ChannelRows rows, Arena *scratch,
                        Error *error) {
    StateOutbox *self = (StateOutbox *)outbox;
    Lane *lane = &self->lanes[thread];
    if (!lane->encoders) {
        lane->outbox = self;
        TRY_ALLOC(lane->encoders = (Encoder **)memory_zeroed(
                      scratch->budget, self->encoder_count * sizeof(Encoder *)));
    }
    TRY(give_types(&self->codec->channels.items[rows.channel], rows, scratch));
    FeedRows fed = {rows.channel, rows.rows, rows.width, rows.columns};
    FeedExpansion expansion = {self->codec->context, self->key_count, encode_partitioned, lane};
    return self->partitions == 1 ? encode(self, lane, 0, fed, error)
                                 : feed_rows_expand(&expansion, fed, scratch, error);
}

Status outbox_flush(Outbox *outbox, Error *error) {
    StateOutbox *self = (StateOutbox *)outbox;
    for (unsigned i = 0; i < self->codec->context->threads; i++) {
        TRY(flush_lane(self, &self->lanes[i], error));
    }
    return STATUS_OK;
}

static void close_outbox(void *outbox) {
    StateOutbox *self = outbox;
    for (unsigned thread = 0; thread < self->codec->context->threads; thread++) {
        Encoder **encoders = self->lanes[thread].encoders;
        for (size_t i = 0; encoders && i < self->encoder_count; i++) {
            if (encoders[i]) {
                encoders[i]->close(encoders[i]);
            }
        }
        memory_free((void *)encoders);
    }
}

Status outbox_create(Sender *sender, const PageCodec *codec, size_t key_count, uint32_t partitions,
                     Arena *arena, Outbox **outbox) {
    StateOutbox *self;
    TRY_ALLOC(self = arena_zeroed(arena, sizeof *self + codec->context->threads * sizeof(Lane)));
    *self = (StateOutbox){{send_rows}, sender,     codec,
                          key_count,   partitions, codec->channels.count * partitions};
    *outbox = &self->outbox;
    return arena_defer(arena, close_outbox, self);
}
