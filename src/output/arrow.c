// Arrow's IPC stream and file formats. A file is a stream between magic bytes and a footer.
#include "data/arrow_ipc.h"
#include "output/arrow_encoder.h"
#include "output/formats.h"
#include "output/held.h"

// Shorter buffers are gathered, to save calls; longer ones are written from where they lie.
enum { DIRECT_WRITE_BYTES = 32 << 10 };

typedef struct {
    Writer base;
    const WriterConfig *config;
    bool is_file;
    Buffer pending;
    Buffer blocks; // an IpcBlock for each batch of a file
    size_t written;
} ArrowWriter;

static Status write_bytes(ArrowWriter *writer, Str bytes, Error *error) {
    Output *output = writer->config->output;
    writer->written += bytes.length;
    return output->write(output, bytes.data, bytes.length, error);
}

static Status write_pending(ArrowWriter *writer, Error *error) {
    Str pending = buffer_str(&writer->pending);
    writer->pending.length = 0;
    return write_bytes(writer, pending, error);
}

static Status start_once(ArrowWriter *writer) {
    if (writer->written) {
        return STATUS_OK;
    }
    if (writer->is_file) {
        TRY(buffer_append_str(&writer->pending, STR(IPC_FILE_MAGIC "\0\0")));
    }
    return ipc_append_schema(&writer->pending, &writer->config->schema);
}

static Status write_part(ArrowWriter *writer, const ArrowPart *part, Error *error) {
    Str buffers[3];
    size_t count = arrow_part_buffers(part, buffers);
    for (size_t i = 0; i < count; i++) {
        if (buffers[i].length < DIRECT_WRITE_BYTES) {
            TRY(buffer_append_str(&writer->pending, buffers[i]));
        } else {
            TRY(write_pending(writer, error));
            TRY(write_bytes(writer, buffers[i], error));
        }
        TRY(ipc_append_padding(&writer->pending, buffers[i].length));
    }
    return STATUS_OK;
}

static Status write_batch(ArrowWriter *writer, const ArrowBatch *batch, Error *error) {
    TRY(start_once(writer));
    size_t start = writer->pending.length;
    size_t body_length;
    TRY(ipc_append_batch_header(&writer->pending, batch, &body_length));
    if (writer->is_file) {
        IpcBlock block = {.offset = (int64_t)(writer->written + start),
                          .metadata_length = (int32_t)(writer->pending.length - start),
                          .body_length = (int64_t)body_length};
        TRY(buffer_append(&writer->blocks, &block, sizeof block));
    }
    for (size_t i = 0; i < batch->part_count; i++) {
        TRY(write_part(writer, &batch->parts[i], error));
    }
    return write_pending(writer, error);
}

static Status write_chunk(Writer *self, Chunk *chunk, Error *error) {
    Status status = write_batch((ArrowWriter *)self, ((ArrowChunk *)chunk)->batch, error);
    chunk->release(chunk);
    return status;
}

static Status finish(Writer *self, Error *error) {
    ArrowWriter *writer = (ArrowWriter *)self;
    TRY(start_once(writer));
    TRY(ipc_append_end_of_stream(&writer->pending));
    if (writer->is_file) {
        TRY(ipc_append_footer(&writer->pending, &writer->config->schema,
                              (const IpcBlock *)writer->blocks.data,
                              writer->blocks.length / sizeof(IpcBlock)));
    }
    return write_pending(writer, error);
}

static Status open_encoder(Writer *self, Encoder **encoder, UNUSED Error *error) {
    const WriterConfig *config = ((ArrowWriter *)self)->config;
    return arrow_encoder_open(config, config->context->budget, encoder);
}

static void close_writer(Writer *self) {
    ArrowWriter *writer = (ArrowWriter *)self;
    buffer_free(&writer->pending);
    buffer_free(&writer->blocks);
    memory_free(writer);
}

static Status open_writer(const WriterConfig *config, bool is_file, Writer **opened) {
    Budget *budget = config->context->budget;
    ArrowWriter *writer;
    TRY_ALLOC(writer = memory_alloc(budget, sizeof *writer));
    *writer = (ArrowWriter){.base = {.open_encoder = open_encoder,
                                     .write = write_chunk,
                                     .finish = finish,
                                     .close = close_writer},
                            .config = config,
                            .is_file = is_file,
                            .pending = {.budget = budget},
                            .blocks = {.budget = budget}};
    *opened = &writer->base;
    return STATUS_OK;
}

static Status open_all_columns(const WriterConfig *config, Writer **writer, UNUSED Error *error) {
    return open_writer(config, false, writer);
}

static Status open_stream(const WriterConfig *config, Writer **writer, Error *error) {
    return held_open_if_dropping(config, open_all_columns, writer, error);
}

static Status open_file(const WriterConfig *config, Writer **writer, UNUSED Error *error) {
    return open_writer(config, true, writer);
}

static const char *const stream_options[] = {"drop_null_columns", NULL};

const FormatWriter arrow_stream_format = {
    .name = "arrow", .options = stream_options, .open = open_stream};
const FormatWriter arrow_file_format = {.name = "arrow_file", .open = open_file};
