#include "dist/pages.h"

#include "output/arrow_encoder.h"
#include "output/formats.h"

// Columns are known by position, so they get numbers for names.
Status page_codec_init(PageCodec *codec, Context *context, const Channels *channels,
                       const FormatReader *reader, Arena *arena) {
    *codec = (PageCodec){context, *channels, .reading = {.context = context, .file_count = 1},
                         .reader = reader};
    TRY_ALLOC(codec->configs = ARENA_ZEROED(arena, WriterConfig, channels->count));
    for (size_t c = 0; c < channels->count; c++) {
        codec->configs[c].context = context;
        for (size_t i = 0; i < channels->items[c].count; i++) {
            Field field = channels->items[c].items[i];
            TRY_ALLOC(field.name.data = arena_printf(arena, "%zu", i));
            field.name.length = strlen(field.name.data);
            TRY(LIST_PUSH(arena, &codec->configs[c].schema, field));
        }
    }
    return STATUS_OK;
}

// ---- Writing

typedef struct {
    Output output;
    Buffer *bytes;
} BufferOutput;

static Status append_output(Output *self, const void *bytes, size_t size, UNUSED Error *error) {
    return buffer_append(((BufferOutput *)self)->bytes, bytes, size);
}

Status pages_open_encoder(const PageCodec *codec, uint32_t channel, Encoder **encoder) {
    return arrow_encoder_open(&codec->configs[channel], codec->context->budget, encoder);
}

Status pages_append_message(const PageCodec *codec, uint32_t channel, uint32_t partition,
                            Chunk *chunk, Buffer *messages, Error *error) {
    BufferOutput output = {{.write = append_output}, messages};
    WriterConfig config = codec->configs[channel];
    config.output = &output.output;
    MessageHeader header = {0, MESSAGE_ROWS, channel, partition};
    size_t start = messages->length;
    Writer *writer;
    Status status = buffer_reserve(messages, chunk->size);
    status = status ? status : buffer_append(messages, &header, sizeof header);
    status = status ? status : arrow_stream_format.open(&config, &writer, error);
    if (status) {
        chunk->release(chunk);
        return status;
    }
    status = writer->write(writer, chunk, error);
    status = status ? status : writer->finish(writer, error);
    writer->close(writer);
    size_t size = messages->length - start - sizeof header;
    if (!status && size > INT32_MAX) {
        return FAIL(error, STATUS_BAD_DATA, "a page of over 2 GB cannot leave a node");
    }
    header.size = (uint32_t)size;
    memcpy(messages->data + start, &header, sizeof header);
    return status;
}

// ---- Reading

typedef struct {
    Delivery delivery;
    InputFile file;
    const PageCodec *codec;
    uint32_t channel;
    Str body;
    void *owned;
    ScanRequest request;
    Source *source;
    Scan *scan;
    Split *split;
    Reader *reader;
    uint32_t columns[];
} ArrowDelivery;

static Status damaged(Error *error) {
    return FAIL(error, STATUS_IO, "a node has sent rows that are not those of the plan");
}

static Status read_body(InputFile *file, int64_t offset, size_t size, void *bytes, Error *error) {
    Str body = ((ArrowDelivery *)((char *)file - offsetof(ArrowDelivery, file)))->body;
    if (offset < 0 || (size_t)offset > body.length || size > body.length - (size_t)offset) {
        return damaged(error);
    }
    memcpy(bytes, body.data + offset, size);
    return STATUS_OK;
}

static Status start_scan(ArrowDelivery *self, const Schema *expected, Error *error) {
    TRY(self->codec->reader->open(&self->codec->reading, &self->file, &self->source, error));
    const Schema *schema = &self->source->schema;
    bool fits = schema->count == expected->count;
    for (uint32_t i = 0; fits && i < schema->count; i++) {
        fits = schema->items[i].type == expected->items[i].type &&
               schema->items[i].multivalued <= expected->items[i].multivalued;
        self->columns[i] = i;
    }
    self->request = (ScanRequest){self->columns, expected->count, .limit = COUNT_UNKNOWN};
    return fits ? self->source->scan(self->source, &self->request, &self->scan, error)
                : damaged(error);
}

static void close_split(ArrowDelivery *self) {
    if (self->reader) {
        self->reader->close(self->reader);
    }
    if (self->split) {
        self->split->close(self->split);
    }
    self->reader = NULL;
    self->split = NULL;
}

static Status next_batch(ArrowDelivery *self, Batch *batch, Error *error) {
    for (;;) {
        TRY(self->reader ? self->reader->next(self->reader, batch, error) : STATUS_OK);
        if (batch->rows) {
            return STATUS_OK;
        }
        close_split(self);
        TRY(self->scan->next_split(self->scan, &self->split, error));
        if (!self->split) {
            return STATUS_OK;
        }
        TRY(self->split->read(self->split, ALL_ROWS, &self->reader, error));
    }
}

static Status read_page(ArrowDelivery *self, Arena *arena, ChannelRows *rows, Error *error) {
    const Schema *schema = &self->codec->channels.items[self->channel];
    Batch batch = {0};
    TRY(self->scan ? STATUS_OK : start_scan(self, schema, error));
    TRY(next_batch(self, &batch, error));
    *rows = (ChannelRows){self->channel, batch.rows, schema->count, NULL};
    TRY_ALLOC(rows->columns = ARENA_ARRAY(arena, const Vector *, schema->count));
    for (uint32_t i = 0; batch.rows && i < schema->count; i++) {
        TRY(self->reader->load(self->reader, i, (Selection){NULL, batch.rows}, arena,
                               &rows->columns[i], error));
    }
    return STATUS_OK;
}

static Status read_delivery(Delivery *self, Arena *arena, ChannelRows *rows, Error *error) {
    Status status = read_page((ArrowDelivery *)self, arena, rows, error);
    return status == STATUS_BAD_DATA ? error_prefix(error, status, "the reply of a node") : status;
}

static void close_delivery(Delivery *delivery) {
    ArrowDelivery *self = (ArrowDelivery *)delivery;
    close_split(self);
    if (self->scan) {
        self->scan->close(self->scan);
    }
    if (self->source) {
        self->source->close(self->source);
    }
    memory_free(self->owned);
    memory_free(self);
}

Status pages_deliver(const PageCodec *codec, uint32_t channel, Str body, void *owned,
                     Delivery **delivery, Error *error) {
    bool is_known = channel < codec->channels.count;
    size_t width = is_known ? codec->channels.items[channel].count : 0;
    ArrowDelivery *self =
        is_known ? memory_alloc(codec->context->budget, sizeof *self + width * sizeof(uint32_t))
                 : NULL;
    if (!self) {
        memory_free(owned);
        return is_known ? STATUS_NO_MEMORY : damaged(error);
    }
    *self = (ArrowDelivery){
        .delivery = {read_delivery, close_delivery},
        .file = {.info = {.location = "", .size = (int64_t)body.length}, .read_at = read_body},
        .codec = codec,
        .channel = channel,
        .body = body,
        .owned = owned};
    *delivery = &self->delivery;
    return STATUS_OK;
}
