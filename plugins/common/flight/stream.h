// The FlightData of a call as a pipe that holds an Arrow IPC stream, for the `arrow` format to
// read.
#pragma once

#include "common/flight/messages.h"
#include "esqlake/plugin.h"

// Start one with flight_stream_open(), and end it with `file.close`, which leaves the call alone.
// The pipe ends only if the peer finishes the call well.
typedef struct {
    InputFile file;
    GrpcCall *call;
    Context *context;

    // If set, gets the app_metadata of each message that has any, before its bytes are read.
    Status (*on_metadata)(void *user, Str app_metadata, Error *error);
    void *user;

    Arena *message;  // holds the present one; or NULL
    FlightData data; // of it
    uint32_t prefix[2];
    Str unread[3]; // its prefix, header and body
    bool ended;
} FlightStream;

// `name` is for messages.
void flight_stream_open(FlightStream *stream, GrpcCall *call, Context *context, const char *name);

// Moves to the next message, which may have no Arrow data, and shows it in `data`.
MUST_USE Status flight_stream_next(FlightStream *stream, Error *error);

// The same until there are bytes to read, or the end.
MUST_USE Status flight_stream_peek(FlightStream *stream, Error *error);
