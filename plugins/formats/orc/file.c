#include "file.h"

enum {
    MAX_POSTSCRIPT = 255,
    MAX_CHUNK_SIZE = 64 << 20,
};

#define MAGIC STR("ORC")
static const uint64_t MAX_ROWS = (uint64_t)1 << 40;

static const Codec codecs[] = {CODEC_NONE,      CODEC_DEFLATE, CODEC_SNAPPY, CODEC_LZO,
                               CODEC_LZ4_BLOCK, CODEC_ZSTD,    CODEC_BROTLI};

ChunkSource file_chunk_source(const OrcFile *file) {
    return (ChunkSource){.input = file->input,
                         .codec = file->codec,
                         .chunk_size = file->chunk_size,
                         .compressed.budget = file->context->budget,
                         .expanded.budget = file->context->budget};
}

// The postscript ends the file, but for one byte that gives its size. The oldest files have the
// magic only at their start.
static Status read_postscript(InputFile *input, Arena *arena, StoredPostscript **postscript,
                              int64_t *start, Error *error) {
    char tail[MAX_POSTSCRIPT + 1];
    size_t size = (size_t)MIN(input->info.size, (int64_t)sizeof tail);
    if (size <= MAGIC.length) {
        return FAIL_DAMAGED(error, "it is too short to be an ORC file");
    }
    TRY(input->read_at(input, input->info.size - (int64_t)size, size, tail, error));
    size_t length = (uint8_t)tail[size - 1];
    *start = input->info.size - 1 - (int64_t)length;
    Status status = STATUS_BAD_DATA;
    if (length < size) {
        status = message_unpack(MESSAGE(postscript, "the postscript"),
                                (Str){tail + size - 1 - length, length}, arena, postscript, error);
    }
    if (!status && str_equal(proto_str((*postscript)->magic), MAGIC)) {
        return STATUS_OK;
    }
    TRY(status == STATUS_BAD_DATA ? STATUS_OK : status);
    TRY(input->read_at(input, 0, MAGIC.length, tail, error));
    if (!str_starts_with((Str){tail, size}, MAGIC)) {
        return FAIL_DAMAGED(error, "it is not an ORC file");
    }
    return status || !(*postscript)->footer_size
               ? FAIL_DAMAGED(error, "the ORC postscript is missing: the file is cut or damaged")
               : STATUS_OK;
}

static Status adopt_postscript(OrcFile *file, const StoredPostscript *postscript, int64_t start,
                               Error *error) {
    if (postscript->n_version && postscript->version[0] != 0) {
        return FAIL_DAMAGED(error, "version %u of the ORC format is not supported",
                            postscript->version[0]);
    }
    if (postscript->compression >= COUNT_OF(codecs)) {
        return FAIL_DAMAGED(error, "codec number %u is unknown", postscript->compression);
    }
    file->codec = codecs[postscript->compression];
    if (file->codec != CODEC_NONE && postscript->chunk_size > MAX_CHUNK_SIZE) {
        return FAIL_DAMAGED(error, "compressed chunks are larger than %d MB", MAX_CHUNK_SIZE >> 20);
    }
    if (postscript->footer_size > (uint64_t)start ||
        postscript->metadata_size > (uint64_t)start - postscript->footer_size) {
        return FAIL_DAMAGED(error, "the footer is larger than the file");
    }
    file->chunk_size = postscript->chunk_size;
    file->writer_version = postscript->writer_version;
    file->metadata.size = (int64_t)postscript->metadata_size;
    file->metadata.offset = start - (int64_t)postscript->footer_size - file->metadata.size;
    return STATUS_OK;
}

static Status check_stripes(const OrcFile *file, Error *error) {
    const StoredFooter *footer = file->footer;
    uint64_t rows = 0;
    for (size_t i = 0; i < footer->n_stripes; i++) {
        const StoredStripe *stripe = footer->stripes[i];
        __uint128_t end = (__uint128_t)stripe->offset + stripe->index_size + stripe->data_size +
                          stripe->footer_size;
        if (end > (uint64_t)file->metadata.offset) {
            return FAIL_DAMAGED(error, "stripe %zu lies outside the file", i);
        }
        if (stripe->rows > MAX_ROWS - rows) {
            return FAIL_DAMAGED(error, "the footer claims more than 2^40 rows");
        }
        rows += stripe->rows;
    }
    return footer->has_rows && rows != footer->rows
               ? FAIL_DAMAGED(error, "the stripes do not hold as many rows as the footer says")
               : STATUS_OK;
}

// The Java writer's own calendar is the hybrid one. Iceberg hands it Gregorian days regardless.
static bool uses_hybrid_calendar(const OrcFile *file) {
    const Layout *layout = &file->layout;
    if (layout->node_count > 1 && layout->nodes[1].iceberg_id) {
        return false;
    }
    return file->footer->calendar == CALENDAR_UNSTATED ? file->footer->writer == WRITER_JAVA
                                                       : file->footer->calendar == CALENDAR_HYBRID;
}

Status file_read_tail(OrcFile *file, bool binary_as_string, Arena *arena, Error *error) {
    if (!file->input->read_at) {
        return FAIL(
            error, STATUS_BAD_DATA,
            "ORC cannot be read from a pipe, as its index is at the end; save it to a file");
    }
    // Hive leaves such a file for a bucket that got no rows.
    if (file->input->info.size == 0) {
        static const StoredFooter nothing = STORED_FOOTER__INIT;
        file->footer = &nothing;
        return STATUS_OK;
    }
    StoredPostscript *postscript;
    int64_t start;
    TRY(read_postscript(file->input, arena, &postscript, &start, error));
    TRY(adopt_postscript(file, postscript, start, error));

    ChunkSource source = file_chunk_source(file);
    ByteRange extent = {start - (int64_t)postscript->footer_size, (int64_t)postscript->footer_size};
    Status status =
        message_read(MESSAGE(footer, "the footer"), &source, extent, arena, &file->footer, error);
    chunk_source_close(&source);
    TRY(status);
    if (file->footer->encryption.len) {
        return FAIL(error, STATUS_BAD_DATA, "ORC column encryption is not supported");
    }
    TRY(check_stripes(file, error));
    TRY(layout_build(&file->layout, file->footer, binary_as_string, arena, error));
    file->hybrid_calendar = uses_hybrid_calendar(file);
    return STATUS_OK;
}
