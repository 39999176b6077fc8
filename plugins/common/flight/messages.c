#include "common/flight/messages.h"

#include "base/varint.h"

enum {
    WIRE_VARINT = 0,
    WIRE_FIXED_64 = 1,
    WIRE_COUNTED = 2,
    WIRE_FIXED_32 = 5,
    WIRE_TYPE_BITS = 3
};
enum { DATA_DESCRIPTOR = 1, DATA_HEADER = 2, DATA_APP_METADATA = 3, DATA_BODY = 1000 };

Status proto_unpack(const ProtobufCMessageDescriptor *descriptor, Str bytes, Arena *arena,
                    void *message, Error *error) {
    Status status = proto_parse(descriptor, bytes, arena, message);
    return status == STATUS_BAD_DATA ? FAIL(error, status, "a Flight message is malformed")
                                     : status;
}

Status flight_sql_wrap(const char *type, const ProtobufCMessage *message, Arena *arena,
                       Str *bytes) {
    Proto__Typed any = {PROTO_BASE(proto__typed), .has_body = true};
    TRY_ALLOC(any.type = arena_printf(arena, FLIGHT_SQL_TYPE "%s", type));
    TRY(proto_pack(message, arena, bytes));
    any.body = proto_bytes(*bytes);
    return proto_pack(&any.base, arena, bytes);
}

Status proto_read(GrpcCall *call, const ProtobufCMessageDescriptor *descriptor, Arena *arena,
                  void *message, Error *error) {
    Str bytes;
    TRY(grpc_read(call, arena, &bytes, error));
    return bytes.data ? proto_unpack(descriptor, bytes, arena, message, error)
                      : FAIL(error, STATUS_BAD_DATA, "the call ends without its message");
}

Status proto_write(GrpcCall *call, const ProtobufCMessage *message, Arena *arena, Error *error) {
    Str bytes;
    TRY(proto_pack(message, arena, &bytes));
    return grpc_write(call, &bytes, 1, error);
}

// ---- FlightData

// Moves past a field. `value` is what follows its key and its length or number.
static bool read_field(const uint8_t **at, const uint8_t *end, uint64_t *key, Str *value) {
    if (!varint_read(at, end, key)) {
        return false;
    }
    unsigned type = *key & ((1 << WIRE_TYPE_BITS) - 1);
    uint64_t length = type == WIRE_FIXED_64 ? 8 : 4;
    if (type != WIRE_FIXED_64 && type != WIRE_FIXED_32 &&
        !((type == WIRE_VARINT || type == WIRE_COUNTED) && varint_read(at, end, &length))) {
        return false;
    }
    *value = (Str){(const char *)*at, type == WIRE_VARINT ? 0 : length};
    if (value->length > (size_t)(end - *at)) {
        return false;
    }
    *at += value->length;
    return true;
}

#define COUNTED(field) ((field) << WIRE_TYPE_BITS | WIRE_COUNTED)

Status flight_read_data(GrpcCall *call, Arena *arena, FlightData *data, bool *ended, Error *error) {
    Str message;
    *data = (FlightData){STR_EMPTY, STR_EMPTY, STR_EMPTY, STR_EMPTY};
    TRY(grpc_read(call, arena, &message, error));
    *ended = !message.data;
    const uint8_t *at = (const uint8_t *)message.data;
    for (const uint8_t *end = at ? at + message.length : NULL; at != end;) {
        uint64_t key;
        Str value;
        if (!read_field(&at, end, &key, &value)) {
            return FAIL(error, STATUS_BAD_DATA, "a Flight message is malformed");
        }
        data->descriptor = key == COUNTED(DATA_DESCRIPTOR) ? value : data->descriptor;
        data->header = key == COUNTED(DATA_HEADER) ? value : data->header;
        data->app_metadata = key == COUNTED(DATA_APP_METADATA) ? value : data->app_metadata;
        data->body = key == COUNTED(DATA_BODY) ? value : data->body;
    }
    return STATUS_OK;
}

// Such a message reads like a FlightData that has only its first field.
Status proto_read_bytes(GrpcCall *call, Arena *arena, Str *bytes, bool *ended, Error *error) {
    FlightData data;
    TRY(flight_read_data(call, arena, &data, ended, error));
    *bytes = data.descriptor;
    return STATUS_OK;
}

// What goes before a field's bytes; nothing for an empty field.
static Str field_start(char *room, unsigned field, size_t length) {
    char *end = length ? varint_write(varint_write(room, COUNTED(field)), length) : room;
    return (Str){room, (size_t)(end - room)};
}

Status proto_write_bytes(GrpcCall *call, Str bytes, Error *error) {
    char room[2 * VARINT_MAX_BYTES];
    return grpc_write(call, (Str[]){field_start(room, 1, bytes.length), bytes}, 2, error);
}

Status flight_write_data(GrpcCall *call, Str header, Str app_metadata, const Str *body,
                         size_t piece_count, Arena *scratch, Error *error) {
    size_t body_length = 0;
    for (size_t i = 0; i < piece_count; i++) {
        body_length += body[i].length;
    }
    char room[3][2 * VARINT_MAX_BYTES];
    Str first[] = {field_start(room[0], DATA_HEADER, header.length), header,
                   field_start(room[1], DATA_APP_METADATA, app_metadata.length), app_metadata,
                   field_start(room[2], DATA_BODY, body_length)};
    Str *pieces;
    TRY_ALLOC(pieces = ARENA_ARRAY(scratch, Str, COUNT_OF(first) + piece_count));
    memcpy(pieces, first, sizeof first);
    for (size_t i = 0; i < piece_count; i++) {
        pieces[COUNT_OF(first) + i] = body[i];
    }
    return grpc_write(call, pieces, COUNT_OF(first) + piece_count, error);
}
