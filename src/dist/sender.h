// A node's end of the reply: its rows, a heartbeat while there are none, and its report.
#pragma once

#include "dist/pages.h"
#include "esqlake/cluster.h"

typedef struct {
    Context *context;
    const EsqlakeReply *reply;
    pthread_mutex_t lock; // for the reply, and all below
    pthread_cond_t ended;
    bool has_ended;
    bool is_cut_off;
    bool is_beating;
    pthread_t heart;
    unsigned heartbeat_millis;

    // Partitioned messages wait here, until it is clear whether they are worth parcels.
    Buffer *partitions;
    size_t partition_count;
    size_t waiting_bytes;
    uint64_t waiting_messages;

    Report report;
} Sender;

void sender_init(Sender *sender, Context *context, const EsqlakeReply *reply);
MUST_USE Status sender_start(Sender *sender, unsigned heartbeat_millis, size_t partitions,
                             Error *error);

// Owns the chunk. Thread-safe.
MUST_USE Status sender_send(Sender *sender, const PageCodec *codec, uint32_t channel,
                            uint32_t partition, Chunk *chunk, Error *error);

// Sends what is left, and the report on a run that came to `status`. It returns that status, unless
// it fails itself.
MUST_USE Status sender_finish(Sender *sender, Status status, const Error *error);
