#include "messages.h"

#include "fields.h"

enum {
    MAGIC_BYTES = sizeof IPC_FILE_MAGIC - 1,
    TRAILER_BYTES = sizeof(uint32_t) + MAGIC_BYTES,
    MAX_METADATA_BYTES = 256 << 20,
    MESSAGES_AHEAD = 64,
};

// Reads fewer bytes only at the end of the input.
static Status read_up_to(Messages *messages, size_t size, void *bytes, size_t *got, Error *error) {
    InputFile *file = messages->container->file;
    *got = 0;
    if (file->read_at) {
        *got = MIN(size, (size_t)MAX(file->info.size - messages->offset, 0));
        TRY(*got ? file->read_at(file, messages->offset, *got, bytes, error) : STATUS_OK);
    }
    for (size_t step = 1; !file->read_at && step && *got < size; *got += step) {
        TRY(file->read_next(file, size - *got, (char *)bytes + *got, &step, error));
    }
    messages->offset += (int64_t)*got;
    return STATUS_OK;
}

static Status fail_cut_short(Error *error) {
    return FAIL_DAMAGED(error, "it ends in the middle of a message");
}

static Status read_exactly(Messages *messages, size_t size, void *bytes, Error *error) {
    size_t got;
    TRY(read_up_to(messages, size, bytes, &got, error));
    return got == size ? STATUS_OK : fail_cut_short(error);
}

// Zero at the end. Old writers leave out the continuation mark, and any may leave out the end's.
static Status read_metadata_length(Messages *messages, uint32_t *length, Error *error) {
    size_t got;
    *length = 0;
    TRY(read_up_to(messages, sizeof *length, length, &got, error));
    if (got && got < sizeof *length) {
        return fail_cut_short(error);
    }
    if (messages->offset == sizeof *length && *length == load_u32(IPC_FILE_MAGIC)) {
        messages->saw_magic = true;
        TRY(read_exactly(messages, IPC_ALIGNMENT - sizeof *length, length, error));
        TRY(read_exactly(messages, sizeof *length, length, error));
    }
    return *length == IPC_CONTINUATION ? read_exactly(messages, sizeof *length, length, error)
                                       : STATUS_OK;
}

static Status read_message(Messages *messages, Error *error) {
    const InputFile *file = messages->container->file;
    uint32_t length;
    messages->kind = 0;
    TRY(read_metadata_length(messages, &length, error));
    if (!length) {
        return STATUS_OK;
    }
    if (length > MAX_METADATA_BYTES) {
        return FAIL_DAMAGED(error, "no message starts where one should");
    }
    TRY(buffer_reserve(&messages->buffer, length));
    TRY(read_exactly(messages, length, messages->buffer.data, error));
    messages->metadata = (FlatInput){.bytes = {messages->buffer.data, length}};
    FlatTable message = flat_root(&messages->metadata);
    messages->version = (int)flat_integer(message, MESSAGE_VERSION, 2, 0);
    messages->kind = (int)flat_integer(message, MESSAGE_HEADER_KIND, 1, 0);
    messages->header = flat_table(message, MESSAGE_HEADER);
    messages->body_length = flat_integer(message, MESSAGE_BODY_LENGTH, 8, 0);
    messages->body_offset = messages->offset;
    if (messages->metadata.damaged || !messages->kind || !messages->header.at ||
        messages->body_length < 0) {
        return FAIL_DAMAGED(error, "a message is malformed");
    }
    if (messages->version < IPC_VERSION_4) {
        return FAIL(error, STATUS_BAD_DATA, "Arrow data from before release 0.8 is not supported");
    }
    if (file->read_at) {
        if (messages->body_length > file->info.size - messages->offset) {
            return fail_cut_short(error);
        }
        messages->offset += messages->body_length;
    }
    return STATUS_OK;
}

static IpcBlock block_at(FlatVector blocks, size_t index) {
    IpcBlock block;
    memcpy(&block, flat_items(blocks) + index * sizeof block, sizeof block);
    return block;
}

static void release_ahead(Prefetch *ahead) {
    if (ahead) {
        ahead->release(ahead);
    }
}

void messages_close(Messages *messages) {
    release_ahead(messages->ahead);
    buffer_free(&messages->buffer);
}

// Each round overlaps the one before it by half, so that only the first is waited for.
static Status fetch_ahead(Messages *messages, FlatVector blocks, size_t first, Error *error) {
    InputFile *file = messages->container->file;
    if (!file->prefetch || first % (MESSAGES_AHEAD / 2)) {
        return STATUS_OK;
    }
    ByteRange ranges[MESSAGES_AHEAD];
    size_t count = MIN(blocks.count - first, MESSAGES_AHEAD);
    for (size_t i = 0; i < count; i++) {
        IpcBlock block = block_at(blocks, first + i);
        ranges[i] = (ByteRange){block.offset, block.metadata_length};
    }
    Prefetch *next = NULL;
    TRY(file->prefetch(file, ranges, count, &next, error));
    release_ahead(messages->ahead);
    messages->ahead = next;
    return STATUS_OK;
}

static Status read_listed_message(Messages *messages, size_t index, Error *error) {
    const FlatVector *blocks = messages->container->blocks;
    bool is_batch = index >= blocks[0].count;
    index -= is_batch ? blocks[0].count : 0;
    if (index >= blocks[is_batch].count) {
        messages->kind = 0;
        return STATUS_OK;
    }
    TRY(fetch_ahead(messages, blocks[is_batch], index, error));
    IpcBlock block = block_at(blocks[is_batch], index);
    messages->offset = block.offset;
    messages->kind = 0;
    TRY(block.offset > 0 ? read_message(messages, error) : STATUS_OK);
    return messages->kind == (is_batch ? IPC_RECORD_BATCH : IPC_DICTIONARY_BATCH)
               ? STATUS_OK
               : FAIL_DAMAGED(error, "the footer points to no batch");
}

// Streams that follow one another would otherwise lose all but the first without a word.
static Status check_nothing_follows(Messages *messages, Error *error) {
    char bytes[IPC_ALIGNMENT] = {0};
    size_t got;
    TRY(read_up_to(messages, sizeof bytes, bytes, &got, error));
    return load_u64(bytes) && !messages->container->began_as_file
               ? FAIL_DAMAGED(error, "more bytes follow the end of the stream")
               : STATUS_OK;
}

Status messages_next(Messages *messages, Error *error) {
    size_t index = messages->messages_read++;
    if (messages->container->has_footer) {
        return read_listed_message(messages, index, error);
    }
    if (index == 0) {
        messages->offset = messages->container->first_offset;
    }
    TRY(read_message(messages, error));
    return messages->kind ? STATUS_OK : check_nothing_follows(messages, error);
}

Status messages_read_body(Messages *messages, Arena *arena, const char **body, Error *error) {
    InputFile *file = messages->container->file;
    size_t size = (size_t)messages->body_length;
    *body = NULL;
    TRY(file->take_next ? file->take_next(file, size, arena, body) : STATUS_OK);
    if (*body) {
        messages->offset += messages->body_length;
        return STATUS_OK;
    }
    char *bytes;
    TRY_ALLOC(*body = bytes = arena_alloc(arena, size));
    return read_exactly(messages, size, bytes, error);
}

static Status read_footer(Container *container, Arena *arena, Error *error) {
    InputFile *file = container->file;
    int64_t end = file->info.size - TRAILER_BYTES;
    char trailer[TRAILER_BYTES];
    TRY(file->read_at(file, end, sizeof trailer, trailer, error));
    uint32_t length = load_u32(trailer);
    if (memcmp(trailer + sizeof length, IPC_FILE_MAGIC, MAGIC_BYTES) != 0 || length > end) {
        return FAIL_DAMAGED(error, "the file has no footer; it may be cut short");
    }
    char *bytes;
    TRY_ALLOC(bytes = arena_alloc(arena, length));
    TRY(file->read_at(file, end - length, length, bytes, error));
    container->metadata = (FlatInput){.bytes = {bytes, length}};
    FlatTable footer = flat_root(&container->metadata);
    container->has_footer = true;
    container->schema = flat_table(footer, FOOTER_SCHEMA);
    container->blocks[0] = flat_vector(footer, FOOTER_DICTIONARIES, sizeof(IpcBlock));
    container->blocks[1] = flat_vector(footer, FOOTER_BATCHES, sizeof(IpcBlock));
    return STATUS_OK;
}

static Status read_schema_message(Container *container, Messages *messages, Arena *arena,
                                  Error *error) {
    Status status = read_message(messages, error);
    if (status == STATUS_BAD_DATA || (!status && messages->kind != IPC_SCHEMA)) {
        // Polars leaves the length off the first message of its files.
        return FAIL(
            error, STATUS_BAD_DATA, "%s",
            messages->saw_magic && !container->file->read_at
                ? "this Arrow file cannot be read from a pipe: give its path, or send a stream"
                : "not an Arrow file or stream, or a damaged one");
    }
    TRY(status);
    TRY(arena_copy_str(arena, messages->metadata.bytes, &container->metadata.bytes));
    container->schema = (FlatTable){&container->metadata, messages->header.at};
    container->first_offset = messages->offset;
    container->began_as_file = messages->saw_magic;
    return STATUS_OK;
}

Status container_open(Container *container, InputFile *file, Arena *arena, Error *error) {
    *container = (Container){.file = file};
    if (file->read_at && file->info.size >= TRAILER_BYTES) {
        char start[MAGIC_BYTES];
        TRY(file->read_at(file, 0, sizeof start, start, error));
        if (memcmp(start, IPC_FILE_MAGIC, sizeof start) == 0) {
            return read_footer(container, arena, error);
        }
    }
    Messages messages = {.container = container, .buffer = {.budget = arena->budget}};
    Status status = read_schema_message(container, &messages, arena, error);
    messages_close(&messages);
    return status;
}
