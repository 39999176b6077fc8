// Arrow Flight's messages over a gRPC call, for both ends.
#pragma once

#include "base/buffer.h"
#include "common/flight/grpc.h"
#include "common/protobuf.h"
#include "flight.pb-c.h"

#define FLIGHT_SERVICE "/arrow.flight.protocol.FlightService/"

enum { DESCRIPTOR_PATH = 1, DESCRIPTOR_COMMAND = 2 };

// ---- Protocol buffers. What is packed or unpacked lives in the arena.

#define PROTO_BASE(name) .base = PROTOBUF_C_MESSAGE_INIT(&name##__descriptor)

// A message that holds nothing but bytes.
#define PROTO_BYTES(text) \
    ((Proto__Bytes){PROTO_BASE(proto__bytes), .has_bytes = true, .bytes = proto_bytes(text)})

// As proto_parse(), with a message.
MUST_USE Status proto_unpack(const ProtobufCMessageDescriptor *descriptor, Str bytes, Arena *arena,
                             void *message, Error *error);

// Flight SQL wraps its messages in a google.protobuf.Any, whose type starts like this.
#define FLIGHT_SQL_TYPE "type.googleapis.com/arrow.flight.protocol.sql."

MUST_USE Status flight_sql_wrap(const char *type, const ProtobufCMessage *message, Arena *arena,
                                Str *bytes);

// Reads and unpacks a message that must come.
MUST_USE Status proto_read(GrpcCall *call, const ProtobufCMessageDescriptor *descriptor,
                           Arena *arena, void *message, Error *error);
MUST_USE Status proto_write(GrpcCall *call, const ProtobufCMessage *message, Arena *arena,
                            Error *error);

// These are for a message that holds nothing but bytes, which they do not copy.
MUST_USE Status proto_read_bytes(GrpcCall *call, Arena *arena, Str *bytes, bool *ended,
                                 Error *error);
MUST_USE Status proto_write_bytes(GrpcCall *call, Str bytes, Error *error);

// ---- FlightData

// Starts each line of the app_metadata in which esqlake's server sends its warnings.
#define FLIGHT_WARNING "warning: "

// Any part may be empty.
typedef struct {
    Str descriptor;
    Str header; // an IPC message, without the length before it or the body after it
    Str app_metadata;
    Str body;
} FlightData;

// The parts last as long as the arena.
MUST_USE Status flight_read_data(GrpcCall *call, Arena *arena, FlightData *data, bool *ended,
                                 Error *error);

// The body is the pieces, one after another; they are not copied.
MUST_USE Status flight_write_data(GrpcCall *call, Str header, Str app_metadata, const Str *body,
                                  size_t piece_count, Arena *scratch, Error *error);
