#include "message.h"

enum { MAX_MESSAGE_MB = 1024 };

Status message_unpack(MessageType type, Str bytes, Arena *arena, void *message, Error *error) {
    Status status = proto_parse(type.descriptor, bytes, arena, message);
    return status == STATUS_BAD_DATA ? FAIL_DAMAGED(error, "%s is damaged", type.what) : status;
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
