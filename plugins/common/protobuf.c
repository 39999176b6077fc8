#include "common/protobuf.h"

Status proto_pack(const ProtobufCMessage *message, Arena *arena, Str *bytes) {
    uint8_t *packed;
    TRY_ALLOC(packed = arena_alloc(arena, protobuf_c_message_get_packed_size(message)));
    *bytes = (Str){(char *)packed, protobuf_c_message_pack(message, packed)};
    return STATUS_OK;
}

typedef struct {
    Arena *arena;
    bool has_failed;
} Unpacking;

static void *allocate(void *state, size_t size) {
    Unpacking *unpacking = state;
    void *block = arena_alloc(unpacking->arena, size);
    unpacking->has_failed |= !block;
    return block;
}

static void leave_to_arena(UNUSED void *arena, UNUSED void *block) {
}

Status proto_parse(const ProtobufCMessageDescriptor *descriptor, Str bytes, Arena *arena,
                   void *message) {
    Unpacking unpacking = {.arena = arena};
    ProtobufCAllocator allocator = {allocate, leave_to_arena, &unpacking};
    ProtobufCMessage *unpacked = protobuf_c_message_unpack(descriptor, &allocator, bytes.length,
                                                           (const uint8_t *)bytes.data);
    memcpy(message, &unpacked, sizeof unpacked);
    TRY_ALLOC(!unpacking.has_failed);
    return unpacked ? STATUS_OK : STATUS_BAD_DATA;
}
