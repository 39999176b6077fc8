// The coordinator's end of a node's reply. Nothing in it counts until it has ended well, which is
// why a fragment can be run again at any moment. Its rows wait in memory while there is room, and
// else in a temporary file.
#pragma once

#include "base/temp_file.h"
#include "dist/message.h"
#include "esqlake/cluster.h"

// What the replies of one exchange hold together.
typedef struct {
    const EsqlakeCluster *cluster; // which keeps their parcels
    size_t most_in_memory;
    atomic_size_t in_memory;
    atomic_size_t in_all;
} ReplyRoom;

typedef struct {
    MessageHeader header;
    char *body; // or NULL, if it is in the file or has been taken
    uint64_t offset;
    bool is_taken;
} StoredRows;

typedef struct {
    uint32_t partition;
    uint64_t number;
} Parcel;

typedef struct {
    Context *context;
    ReplyRoom *room;
    Arena arena;
    TempFile file;
    LIST(StoredRows) rows;
    LIST(Parcel) parcels;
    bool has_ended;
    Report report;

    // The message that is coming in.
    MessageHeader header;
    char *body;
    size_t filled; // of the header, then of both
} Reply;

MUST_USE Status reply_create(Context *context, ReplyRoom *room, Reply **reply);
void reply_destroy(Reply *reply);

// STATUS_BAD_DATA, with no message, is the node's fault. Any other failure is this process's.
MUST_USE Status reply_add(Reply *reply, Str bytes, Error *error);

// Gives up the body of a message, as counted memory.
MUST_USE Status reply_take(Reply *reply, size_t index, char **body, Error *error);

// Appends a whole message, and keeps it.
MUST_USE Status reply_copy(Reply *reply, size_t index, Buffer *messages, Error *error);
