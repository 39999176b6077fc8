// The server's counters, which any thread may add to.
#pragma once

#include <stdatomic.h>

#include "base/buffer.h"
#include "server/fault.h"

typedef enum { PROTOCOL_HTTP, PROTOCOL_FLIGHT, PROTOCOL_COUNT } Protocol;

enum { DURATION_BUCKETS = 8 };

typedef struct {
    // Each front end keeps these two.
    _Atomic uint64_t connections[PROTOCOL_COUNT];
    _Atomic uint64_t bytes_sent[PROTOCOL_COUNT];

    _Atomic uint64_t running;
    _Atomic uint64_t queued;
    _Atomic uint64_t stalled;
    _Atomic uint64_t outcomes[PROTOCOL_COUNT][FAULT_COUNT];
    _Atomic uint64_t durations[DURATION_BUCKETS];
    _Atomic uint64_t total_nanos;
    _Atomic uint64_t rows_read;
    _Atomic uint64_t bytes_read;
    _Atomic uint64_t rows_out;
    _Atomic uint64_t wrong_tokens;
    _Atomic uint64_t async_bytes;
} Metrics;

void metrics_count_query(Metrics *metrics, Protocol protocol, Fault outcome, uint64_t nanos,
                         EsqlakeProgress work);

// In Prometheus's text format.
MUST_USE Status metrics_append(const Metrics *metrics, Buffer *text);
