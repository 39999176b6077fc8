// A handle is a block's address, or its offset in the file with the lowest bit set.
#include "functions/aggregates/block_store.h"

#include "base/temp_file.h"

enum {
    BLOCK_SIZE = BLOCK_NUMBERS * sizeof(int64_t),
    ON_DISK = 1,
    // Blocks cannot leave memory later, so they stop well short of making it tight.
    LIMIT_SHARE = 4
};

struct BlockStore {
    pthread_mutex_t lock;
    Arena memory;
    TempFile file;
};

static void release_store(void *object) {
    BlockStore *store = object;
    arena_free(&store->memory);
    temp_file_close(&store->file);
}

Status block_store_create(Context *context, Arena *arena, BlockStore **store) {
    TRY_ALLOC(*store = ARENA_NEW(arena, BlockStore));
    **store =
        (BlockStore){.lock = PTHREAD_MUTEX_INITIALIZER, .memory = {.budget = context->budget}};
    temp_file_init(&(*store)->file, context);
    return arena_defer(arena, release_store, *store);
}

Status block_store_put(BlockStore *store, const int64_t *numbers, uint64_t *handle, Error *error) {
    const Budget *budget = store->memory.budget;
    if (budget_used(budget) > budget_limit(budget) / LIMIT_SHARE) {
        TRY(temp_file_append(&store->file, numbers, BLOCK_SIZE, handle, error));
        *handle |= ON_DISK;
        return STATUS_OK;
    }
    pthread_mutex_lock(&store->lock);
    void *block = arena_alloc(&store->memory, BLOCK_SIZE);
    pthread_mutex_unlock(&store->lock);
    TRY_ALLOC(block);
    *handle = (uintptr_t)memcpy(block, numbers, BLOCK_SIZE);
    return STATUS_OK;
}

Status block_store_get(BlockStore *store, uint64_t handle, int64_t *room, const int64_t **numbers,
                       Error *error) {
    if (handle & ON_DISK) {
        *numbers = room;
        TRY(context_check(store->file.context));
        return temp_file_read(&store->file, handle - ON_DISK, BLOCK_SIZE, room, error);
    }
    *numbers = (const int64_t *)(uintptr_t)handle; // NOLINT(performance-no-int-to-ptr)
    return STATUS_OK;
}
