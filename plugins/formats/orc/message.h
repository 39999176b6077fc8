// Unpacks the messages of metadata.proto into an arena. `what` names one in an error, and `message`
// is the address of a pointer to the descriptor's type.
#pragma once

#include "metadata.pb-c.h"
#include "stream.h"

typedef struct {
    const ProtobufCMessageDescriptor *descriptor;
    const char *what;
} MessageType;

#define MESSAGE(name, what) ((MessageType){&stored_##name##__descriptor, what})

static inline Str message_bytes(ProtobufCBinaryData bytes) {
    return bytes.len ? (Str){(const char *)bytes.data, bytes.len} : STR_EMPTY;
}

MUST_USE Status message_unpack(MessageType type, Str bytes, Arena *arena, void *message,
                               Error *error);

// The same for a message that fills a stream.
MUST_USE Status message_read(MessageType type, ChunkSource *source, ByteRange extent, Arena *arena,
                             void *message, Error *error);
