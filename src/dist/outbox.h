// Gathers what the partial phase of a STATS sends into messages, and divides it by its keys where
// several nodes will merge it.
#pragma once

#include "dist/sender.h"

// The first `key_count` columns of each channel are the keys. It is closed with the arena.
MUST_USE Status outbox_create(Sender *sender, const PageCodec *codec, size_t key_count,
                              uint32_t partitions, Arena *arena, Outbox **outbox);

// Once no thread sends any more.
MUST_USE Status outbox_flush(Outbox *outbox, Error *error);
