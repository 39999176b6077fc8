// Blocks of numbers that are written once and read a few times. They stay in memory while the query
// uses little, and go to a temporary file after that. Thread-safe.
#pragma once

#include "base/context.h"

enum { BLOCK_NUMBERS = 1024 };

typedef struct BlockStore BlockStore;

// It lives as long as the arena.
MUST_USE Status block_store_create(Context *context, Arena *arena, BlockStore **store);

MUST_USE Status block_store_put(BlockStore *store, const int64_t *numbers, uint64_t *handle,
                                Error *error);

// Points to the block, after reading it into `room` if need be.
MUST_USE Status block_store_get(BlockStore *store, uint64_t handle, int64_t *room,
                                const int64_t **numbers, Error *error);
