// Where pages leave for another process, and arrive from one. How they travel is up to src/dist.
//
// Plain rows go on channel 0. A STATS that is cut in two has several: see aggregate_layout.h.
#pragma once

#include "data/schema.h"
#include "data/vector.h"

// The columns of each channel.
typedef LIST(Schema) Channels;

// Up to a page of rows on one channel.
typedef struct {
    uint32_t channel;
    uint32_t rows;
    size_t width;
    const Vector **columns;
} ChannelRows;

typedef struct Outbox Outbox;
struct Outbox {
    // Threads may call at once, each with its own number below the context's count.
    Status (*send)(Outbox *self, unsigned thread, ChannelRows rows, Arena *scratch, Error *error);
};

// Some pages of one channel, for one thread.
typedef struct Delivery Delivery;
struct Delivery {
    // Gives no rows at the end. The vectors last until the next call.
    Status (*read)(Delivery *self, Arena *arena, ChannelRows *rows, Error *error);
    void (*close)(Delivery *self);
};

typedef struct Inbox Inbox;
struct Inbox {
    // Gives deliveries in row order, to one thread at a time. It waits only briefly, so there may
    // be none although it has not ended.
    Status (*next)(Inbox *self, Delivery **delivery, bool *has_ended, Error *error);

    // No more is wanted. It comes after every delivery is closed.
    void (*stop)(Inbox *self);
};
