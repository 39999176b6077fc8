// Writes row groups in order. Most arrive finished. Kept rows are gathered into full groups here,
// and encoded in rounds on all threads, a column at a time.
#include "writer.h"

#include "base/parallel.h"
#include "file_metadata.h"
#include "group_encoder.h"

enum {
    // Each thread holds a group's dictionaries and pages, and larger groups compress little better.
    DEFAULT_GROUP_ROWS = 144 << 10,
    GROUP_BYTES = 48 << 20,
    KEPT_BYTES_PER_THREAD = 4 << 20,
    THREADS_PER_GATHERED_GROUP = 4,
    MAX_GATHERED_GROUPS = MAX_THREADS / THREADS_PER_GATHERED_GROUP + 1
};

typedef struct {
    Writer base;
    WriterSettings settings;
    RowGroup *gathered[MAX_GATHERED_GROUPS]; // all but the last are full
    size_t gathered_count;
    bool ends_groups; // in this round
    GroupList written;
    int64_t offset;
} ParquetWriter;

static Status write_bytes(ParquetWriter *writer, Str bytes, Error *error) {
    Output *output = writer->settings.config->output;
    writer->offset += (int64_t)bytes.length;
    return output->write(output, bytes.data, bytes.length, error);
}

static Status start_once(ParquetWriter *writer, Error *error) {
    return writer->offset ? STATUS_OK : write_bytes(writer, STR(PARQUET_MAGIC), error);
}

static Status write_group(ParquetWriter *writer, const RowGroup *group, Error *error) {
    size_t count = writer->settings.config->schema.count;
    TRY(start_once(writer, error));
    TRY(group_list_add(&writer->written, group->columns, count, group->rows, writer->offset,
                       writer->settings.compression.codec));
    for (size_t i = 0; i < count; i++) {
        TRY(write_bytes(writer, buffer_str(&group->columns[i].dictionary_page), error));
        TRY(write_bytes(writer, buffer_str(&group->columns[i].data_pages), error));
    }
    return STATUS_OK;
}

static Status encode_gathered_column(void *shared, size_t index, Error *error) {
    const ParquetWriter *writer = shared;
    RowGroup *group = writer->gathered[index % writer->gathered_count];
    size_t column = index / writer->gathered_count;
    Workshop workshop;
    workshop_init(&workshop, &writer->settings);
    Status status = row_group_catch_up(group, column, &workshop, error);
    if (!status && writer->ends_groups) {
        status = column_writer_finish(&group->columns[column], &workshop.compressor,
                                      &workshop.scratch, error);
    }
    workshop_free(&workshop);
    return status;
}

static void drop_gathered(ParquetWriter *writer) {
    while (writer->gathered_count) {
        row_group_free(writer->gathered[--writer->gathered_count]);
    }
}

static Status encode_gathered(ParquetWriter *writer, bool ends_groups, Error *error) {
    const WriterConfig *config = writer->settings.config;
    writer->ends_groups = ends_groups;
    for (size_t i = 0; i < writer->gathered_count; i++) {
        RowGroup *group = writer->gathered[i];
        TRY(group->columns ? STATUS_OK : row_group_start_encoding(group));
    }
    unsigned threads = writer->gathered[0]->rows > PAGE_ROWS ? config->context->threads : 1;
    TRY(parallel_for(config->context, threads, writer->gathered_count * config->schema.count,
                     encode_gathered_column, writer, error));
    for (size_t i = 0; i < writer->gathered_count; i++) {
        row_group_drop_kept(writer->gathered[i]);
    }
    return STATUS_OK;
}

static Status write_gathered(ParquetWriter *writer, Error *error) {
    TRY(writer->gathered_count ? encode_gathered(writer, true, error) : STATUS_OK);
    for (size_t i = 0; i < writer->gathered_count; i++) {
        TRY(write_group(writer, writer->gathered[i], error));
    }
    drop_gathered(writer);
    return STATUS_OK;
}

static Status gather_rows(ParquetWriter *writer, RowGroup *kept, Error *error) {
    size_t count = writer->gathered_count;
    if (count && row_group_fullness(writer->gathered[count - 1]) < 1) {
        TRY(row_group_adopt(writer->gathered[count - 1], kept));
    } else {
        writer->gathered[writer->gathered_count++] = kept;
    }
    count = writer->gathered_count;
    size_t threads = writer->settings.config->context->threads;
    if (count * THREADS_PER_GATHERED_GROUP < threads) {
        return STATUS_OK;
    }
    // Kept rows take several times the room of encoded ones.
    const RowGroup *last = writer->gathered[count - 1];
    bool keeps_much = last->arena.size + last->adopted_bytes >= threads * KEPT_BYTES_PER_THREAD;
    return row_group_fullness(last) >= 1 ? write_gathered(writer, error)
           : keeps_much                  ? encode_gathered(writer, false, error)
                                         : STATUS_OK;
}

static Status write_chunk(Writer *self, Chunk *chunk, Error *error) {
    ParquetWriter *writer = (ParquetWriter *)self;
    RowGroup *group = (RowGroup *)chunk;
    if (!group->columns) {
        return gather_rows(writer, group, error);
    }
    Status status = write_gathered(writer, error);
    if (!status) {
        status = write_group(writer, group, error);
    }
    row_group_free(group);
    return status;
}

static Status finish(Writer *self, Error *error) {
    ParquetWriter *writer = (ParquetWriter *)self;
    TRY(write_gathered(writer, error));
    TRY(start_once(writer, error));
    Buffer footer = {.budget = writer->written.described.budget};
    Status status = append_footer(&footer, &writer->settings.config->schema, &writer->written);
    if (!status) {
        status = write_bytes(writer, buffer_str(&footer), error);
    }
    buffer_free(&footer);
    return status;
}

static Status open_encoder(Writer *self, Encoder **encoder, UNUSED Error *error) {
    return group_encoder_open(&((ParquetWriter *)self)->settings, encoder);
}

static void close_writer(Writer *self) {
    ParquetWriter *writer = (ParquetWriter *)self;
    drop_gathered(writer);
    buffer_free(&writer->written.described);
    memory_free(writer);
}

static Status open_writer(const WriterConfig *config, Writer **opened, Error *error) {
    const Context *context = config->context;
    WriterSettings settings = {
        .config = config,
        .group_rows = DEFAULT_GROUP_ROWS,
        .group_bytes = MIN(GROUP_BYTES, budget_limit(context->budget) / 8 / context->threads + 1)};
    TRY(compression_choose(&config->options, &settings.compression, error));
    TRY(options_integer(&config->options, "row_group_rows", PAGE_ROWS, INT32_MAX,
                        &settings.group_rows, error));
    ParquetWriter *writer;
    TRY_ALLOC(writer = memory_alloc(context->budget, sizeof *writer));
    *writer = (ParquetWriter){.base = {.open_encoder = open_encoder,
                                       .write = write_chunk,
                                       .finish = finish,
                                       .close = close_writer},
                              .settings = settings,
                              .written = {.described = {.budget = context->budget}}};
    *opened = &writer->base;
    return STATUS_OK;
}

const FormatWriter parquet_writer = {
    .name = "parquet",
    .options = (const char *const[]){"compression", "compression_level", "row_group_rows", NULL},
    .open = open_writer,
};
