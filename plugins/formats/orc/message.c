#include "message.h"

enum { MAX_MESSAGE_MB = 1024 };

typedef struct {
    Arena *arena;
    bool exhausted;
} Supply;

static void *allocate(void *data, size_t size) {
    Supply *supply = data;
    void *block = arena_alloc(supply->arena, size);
    supply->exhausted |= !block;
    return block;
}

static void keep(UNUSED void *data, UNUSED void *block) {
}

Status message_unpack(MessageType type, Str bytes, Arena *arena, void *message, Error *error) {
    Supply supply = {.arena = arena};
    ProtobufCAllocator allocator = {allocate, keep, &supply};
    ProtobufCMessage *unpacked = protobuf_c_message_unpack(type.descriptor, &allocator,
                                                           bytes.length, (const void *)bytes.data);
    if (!unpacked) {
        return supply.exhausted ? STATUS_NO_MEMORY
                                : FAIL_DAMAGED(error, "%s is damaged", type.what);
    }
    memcpy(message, &unpacked, sizeof(void *));
    return STATUS_OK;
}

Status message_read(MessageType type, ChunkSource *source, ByteRange extent, Arena *arena,
                    void *message, Error *error) {
    size_t limit = (size_t)MAX_MESSAGE_MB << 20;
    Stream stream = stream_over(source, extent);
    Status status = stream_want(&stream, limit, error);
    Str bytes = {(const char *)stream.at, stream_in_hand(&stream)};
    if (status) {
        status = error_prefix(error, status, "%s", type.what);
    } else if (bytes.length >= limit) {
        status = FAIL_DAMAGED(error, "%s is larger than %d MB", type.what, MAX_MESSAGE_MB);
    } else {
        status = message_unpack(type, bytes, arena, message, error);
    }
    stream_close(&stream);
    return status;
}
