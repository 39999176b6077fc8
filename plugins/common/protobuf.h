// Protocol buffers in an arena.
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/arena.h"

static inline Str proto_str(ProtobufCBinaryData bytes) {
    return bytes.len ? (Str){(const char *)bytes.data, bytes.len} : STR_EMPTY;
}

static inline ProtobufCBinaryData proto_bytes(Str bytes) {
    return (ProtobufCBinaryData){bytes.length, (uint8_t *)bytes.data};
}

MUST_USE Status proto_pack(const ProtobufCMessage *message, Arena *arena, Str *bytes);

// `message` is the address of a pointer to the descriptor's struct. STATUS_BAD_DATA comes with no
// message.
MUST_USE Status proto_parse(const ProtobufCMessageDescriptor *descriptor, Str bytes, Arena *arena,
                            void *message);
