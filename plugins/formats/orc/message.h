// Unpacks the messages of metadata.proto into an arena. `what` names one in an error, and `message`
// is the address of a pointer to the descriptor's type.
#pragma once

#include "common/protobuf.h"
#include "metadata.pb-c.h"
#include "stream.h"

typedef struct {
    const ProtobufCMessageDescriptor *descriptor;
    const char *what;
} MessageType;

#define MESSAGE(name, what) ((MessageType){&stored_##name##__descriptor, what})

MUST_USE Status message_unpack(MessageType type, Str bytes, Arena *arena, void *message,
                               Error *error);

// The same for a message that fills a stream.
MUST_USE Status message_read(MessageType type, ChunkSource *source, ByteRange extent, Arena *arena,
                             void *message, Error *error);
