// Large blocks, carved from huge pages. A page fault costs more than filling the page, so freed
// memory is kept, and the lowest free address is always used first. Not thread-safe.
#pragma once

#include "base/compiler.h"

enum { POOL_UNIT = 32 << 10 };

typedef struct PoolRegion PoolRegion;

typedef struct {
    PoolRegion *regions;
    size_t used;       // bytes handed out
    size_t resident;   // bytes touched and not given back
    size_t slack;      // how far `resident` may pass `used` before free pages go back to the system
    bool starts_small; // its first 2 MB are ordinary pages, so holding little costs little
} BlockPool;

// Sizes are multiples of POOL_UNIT. NULL when the system refuses.
void *pool_take(BlockPool *pool, size_t size);
void pool_give(BlockPool *pool, void *block, size_t size);

// Grows a block where it lies, if the space after it is free.
bool pool_extend(BlockPool *pool, void *block, size_t size, size_t new_size);

// Gives free pages back to the system, past the slack.
void pool_trim(BlockPool *pool);

void pool_free(BlockPool *pool);
