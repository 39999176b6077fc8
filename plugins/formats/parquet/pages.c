// Page headers, checksums and the choice of codec.
#include "pages.h"

#include <inttypes.h>
#include <libdeflate.h>

enum {
    HEADER_GUESS = 512,
    // Chunks and runs of pages smaller than this are read in one piece.
    READ_AHEAD = 64 * 1024,
    // Early writers left the dictionary's header out of a chunk's size.
    CHUNK_OVERRUN = 100,
    // A larger page must agree with the footer before we make room for it.
    PLAUSIBLE_PAGE_SIZE = 16 * 1024 * 1024,
};

// Writers have framed LZ4 and LZO in several ways under one name, so each is tried.
static const Codec codecs[COMPRESSION_COUNT][4] = {
    [COMPRESSION_SNAPPY] = {CODEC_SNAPPY},
    [COMPRESSION_GZIP] = {CODEC_GZIP},
    [COMPRESSION_LZO] = {CODEC_LZO_HADOOP, CODEC_LZO},
    [COMPRESSION_BROTLI] = {CODEC_BROTLI},
    [COMPRESSION_LZ4] = {CODEC_LZ4_HADOOP, CODEC_LZ4_BLOCK, CODEC_LZ4_FRAME},
    [COMPRESSION_ZSTD] = {CODEC_ZSTD},
    [COMPRESSION_LZ4_RAW] = {CODEC_LZ4_BLOCK},
};

Status pages_start(PageReader *reader, const RowGroup *group, const Leaf *leaf, Error *error) {
    reader->group = group;
    reader->window.file = group->file;
    reader->window.room.budget = reader->room.budget = group->file->context->budget;
    TRY(row_group_chunk(group, leaf, &reader->chunk, error));
    reader->next_header = reader->chunk.pages.offset;
    return STATUS_OK;
}

void pages_close(PageReader *reader) {
    unpacker_close(&reader->body);
    buffer_free(&reader->window.room);
    buffer_free(&reader->room);
}

static int64_t chunk_left(const PageReader *reader, int64_t offset) {
    return reader->chunk.pages.offset + reader->chunk.pages.size - offset;
}

static bool is_plausible(const PageReader *reader, const PageHeader *header, int64_t body_offset) {
    int64_t levels_size = (int64_t)header->repetitions_size + header->definitions_size;
    return header->stored_size <= chunk_left(reader, body_offset) + CHUNK_OVERRUN &&
           header->size <= MAX(reader->chunk.uncompressed_size, PLAUSIBLE_PAGE_SIZE) &&
           levels_size <= MIN(header->size, header->stored_size) &&
           (header->type == PAGE_TYPE_DICTIONARY ||
            header->value_count <= reader->chunk.value_count);
}

// A header does not say how long it is, so parsing is tried on ever more bytes.
static Status read_header(PageReader *reader, int64_t offset, PageHeader *header,
                          int64_t *body_offset, Error *error) {
    int64_t left = chunk_left(reader, offset);
    Str bytes = window_peek(&reader->window, offset);
    while (true) {
        Thrift thrift = thrift_over(bytes);
        parse_page_header(&thrift, header);
        *body_offset = offset + ((const char *)thrift.at - bytes.data);
        if (!thrift.failed && is_plausible(reader, header, *body_offset)) {
            return STATUS_OK;
        }
        if (!thrift.failed || (int64_t)bytes.length >= MIN(left, PLAUSIBLE_PAGE_SIZE)) {
            return FAIL(error, STATUS_BAD_DATA, "the page header at byte %" PRId64 " is damaged",
                        offset);
        }
        int64_t size = left <= READ_AHEAD ? left : (int64_t)bytes.length * 8 + HEADER_GUESS;
        TRY(window_fetch(&reader->window, (Extent){offset, MIN(size, left)}, 0, &bytes, error));
    }
}

Status pages_next(PageReader *reader, bool *found, Error *error) {
    unpacker_close(&reader->body);
    *found = false;
    while (!*found && chunk_left(reader, reader->next_header) > 0) {
        PageHeader *header = &reader->header;
        TRY(read_header(reader, reader->next_header, header, &reader->body_offset, error));
        reader->next_header = reader->body_offset + header->stored_size;
        *found = header->type == PAGE_TYPE_DATA || header->type == PAGE_TYPE_DATA_V2;
    }
    return STATUS_OK;
}

static bool index_is_sound(const PageReader *reader) {
    const Extent *chunk = &reader->chunk.pages;
    PageLocation after = {{.offset = chunk->offset + chunk->size}, reader->group->rows};
    for (size_t i = reader->index.count; i-- > 0; after = reader->index.pages[i]) {
        const PageLocation *page = &reader->index.pages[i];
        if (page->first_row > after.first_row || page->extent.offset >= after.extent.offset) {
            return false;
        }
    }
    return after.first_row == 0 && after.extent.offset >= chunk->offset;
}

Status pages_load_index(PageReader *reader, Arena *arena, Error *error) {
    if (reader->index.count) {
        return STATUS_OK;
    }
    Str bytes;
    TRY(window_fetch(&reader->window, reader->chunk.offset_index, 0, &bytes, error));
    Thrift thrift = thrift_over(bytes);
    TRY(parse_offset_index(&thrift, arena, &reader->index));
    if (thrift.failed || !index_is_sound(reader)) {
        return FAIL(error, STATUS_BAD_DATA, "the offset index is damaged");
    }
    return STATUS_OK;
}

Status pages_jump(PageReader *reader, int64_t row, Arena *arena, int64_t *next_row, Error *error) {
    if (reader->chunk.offset_index.offset && row - *next_row >= PAGE_ROWS &&
        chunk_left(reader, reader->next_header) > READ_AHEAD) {
        TRY(pages_load_index(reader, arena, error));
    }
    const PageLocation *page = reader->index.pages;
    for (size_t count = reader->index.count; count > 1; count -= count / 2) {
        page += page[count / 2].first_row <= row ? count / 2 : 0;
    }
    if (page && page->first_row > *next_row) {
        reader->next_header = page->extent.offset;
        *next_row = page->first_row;
    }
    return STATUS_OK;
}

static Status fetch_body(PageReader *reader, Str *stored, Error *error) {
    const PageHeader *header = &reader->header;
    int64_t offset = reader->body_offset;
    Extent extent = {offset, header->stored_size};
    int64_t ahead = extent.size < READ_AHEAD / 4 ? READ_AHEAD : HEADER_GUESS;
    reader->window.aligned = offset + header->repetitions_size + header->definitions_size;
    TRY(window_fetch(&reader->window, extent, MIN(ahead, chunk_left(reader, offset) - extent.size),
                     stored, error));
    if (header->has_checksum &&
        libdeflate_crc32(0, stored->data, stored->length) != header->checksum) {
        return FAIL(error, STATUS_BAD_DATA, "the page at byte %" PRId64 " fails its checksum",
                    offset);
    }
    return STATUS_OK;
}

static Status start_unpacker(PageReader *reader, Str stored, size_t size, Error *error) {
    TRY(buffer_reserve(&reader->room, size));
    const Codec *codec = codecs[reader->chunk.compression];
    CodecOutput output = {reader->room.data, .capacity = size};
    do {
        reader->body = (Unpacker){
            .codec = *codec++, .input = stored, .output = output, .budget = reader->room.budget};
    } while (*codec && unpacker_advance(&reader->body, SIZE_MAX, error));
    return STATUS_OK;
}

Status pages_open(PageReader *reader, Error *error) {
    const PageHeader *header = &reader->header;
    Str stored;
    TRY(fetch_body(reader, &stored, error));
    size_t levels_size = (size_t)header->repetitions_size + (size_t)header->definitions_size;
    reader->levels = str_slice(stored, 0, levels_size);
    stored = str_slice(stored, levels_size, stored.length);
    if (reader->chunk.compression == COMPRESSION_NONE || header->uncompressed) {
        reader->body = unpacker_of(stored);
        return STATUS_OK;
    }
    return start_unpacker(reader, stored, (size_t)header->size - levels_size, error);
}

Status pages_open_dictionary(const PageReader *reader, PageReader *dictionary, Error *error) {
    Buffer empty = {.budget = reader->room.budget};
    *dictionary = (PageReader){reader->group, reader->chunk, reader->window, .room = empty};
    dictionary->window.room = empty;
    PageHeader *header = &dictionary->header;
    TRY(read_header(dictionary, reader->chunk.pages.offset, header, &dictionary->body_offset,
                    error));
    if (header->type != PAGE_TYPE_DICTIONARY) {
        return FAIL(error, STATUS_BAD_DATA, "the dictionary page is missing");
    }
    Str stored;
    TRY(fetch_body(dictionary, &stored, error));
    return start_unpacker(dictionary, stored, (size_t)header->size, error);
}
