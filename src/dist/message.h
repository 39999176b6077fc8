// What a node sends back: a stream of messages, each a header and a body. A parcel is such a stream
// too, of rows alone.
#pragma once

#include "base/context.h"
#include "base/wire.h"

typedef enum {
    MESSAGE_HEARTBEAT, // no body
    MESSAGE_ROWS,      // an Arrow IPC stream
    MESSAGE_END,       // a Report
} MessageKind;

// Little-endian.
typedef struct {
    uint32_t size; // of the body
    uint32_t kind;
    uint32_t channel;
    uint32_t partition;
} MessageHeader;

// How a fragment went.
typedef struct {
    Status status;
    Error error;
    uint64_t row_messages; // these two show that nothing went missing on the way
    uint64_t parcels;
    uint64_t counters[COUNTER_COUNT];
    bool is_partial;
    LIST(Str) warnings;
} Report;

void wire_report(Wire *wire, Report *report);

// Adds its counters and warnings to the query's.
void report_apply(const Report *report, Context *context);
