// The rows of one endpoint, read through the Arrow reader as they arrive.
#pragma once

#include "common/flight/stream.h"
#include "tables/flight/service.h"

typedef struct {
    Arena arena;
    FlightStream stream;
    Source *source; // NULL if the stream is empty, even of a schema
} Feed;

// Starts the DoGet and reads its schema.
MUST_USE Status feed_open(const Service *service, const Proto__Endpoint *endpoint, Feed **feed,
                          Error *error);
void feed_close(Feed *feed);

typedef struct {
    const Service *service;
    const Schema *schema; // which the stream must have
    const ScanRequest *request;
    const Proto__Endpoint *endpoint;
    size_t number; // for messages
    Feed *feed;    // if it is open already; the split takes it over
} EndpointSpec;

MUST_USE Status endpoint_split(EndpointSpec spec, Split **split);

// In place of reading such a split: gives its record batches as splits, then NULL. They are closed
// before it is.
MUST_USE Status endpoint_next_batch(Split *endpoint, Split **batch, Error *error);
