#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>

enum { ALIGNMENT = 16 };

#ifdef ESQLAKE_FUZZING
// A block for each allocation, so that the sanitizer sees its bounds and a test can make it fail.
enum { FIRST_BLOCK = MEMORY_OVERHEAD + ALIGNMENT, LARGEST_STEP = 0, LARGEST_KEPT = 0 };
#else
enum { FIRST_BLOCK = 4 << 10, LARGEST_STEP = 1 << 20, LARGEST_KEPT = 4 << 20 };
#endif

struct ArenaBlock {
    ArenaBlock *previous;
    size_t size;
    char bytes[];
};

struct ArenaCleanup {
    ArenaCleanup *previous;
    void (*release)(void *);
    void *object;
};

static void use_block(Arena *arena, ArenaBlock *block) {
    arena->blocks = block;
    arena->next = block->bytes;
    arena->end = block->bytes + block->size;
}

static ArenaBlock *new_block(Arena *arena, size_t size) {
    ArenaBlock *block = memory_alloc(arena->budget, sizeof *block + size);
    if (block) {
        block->size = size;
        arena->size += size;
    }
    return block;
}

Status arena_reserve(Arena *arena, size_t size) {
    if (size > (size_t)(arena->end - arena->next) && size <= LARGEST_STEP) {
        ArenaBlock *block;
        TRY_ALLOC(block = new_block(arena, size));
        block->previous = arena->blocks;
        use_block(arena, block);
    }
    return STATUS_OK;
}

static NO_INLINE void *alloc_in_new_block(Arena *arena, size_t size) {
    if (size > SIZE_MAX / 2) {
        return NULL;
    }
    size_t step = FIRST_BLOCK;
    while (step < LARGEST_STEP && (step <= arena->size || step < size * 2)) {
        step *= 2;
    }
    size_t usual = step - MEMORY_OVERHEAD - sizeof(ArenaBlock);
    size_t block_size = size > LARGEST_STEP / 2 ? round_up(size, ALIGNMENT) : MAX(usual, size);
    ArenaBlock *block = new_block(arena, block_size);
    if (!block) {
        return NULL;
    }
    if (size > LARGEST_STEP / 2 && arena->blocks) {
        // It fills its block, so the present one stays in use.
        block->previous = arena->blocks->previous;
        arena->blocks->previous = block;
    } else {
        block->previous = arena->blocks;
        use_block(arena, block);
        arena->next += size;
    }
    return block->bytes;
}

void *arena_alloc(Arena *arena, size_t size) {
    size_t gap = -(uintptr_t)arena->next & (ALIGNMENT - 1);
    size_t room = (size_t)(arena->end - arena->next);
    if (UNLIKELY(gap >= room || size > room - gap)) {
        return alloc_in_new_block(arena, size);
    }
    char *bytes = arena->next + gap;
    arena->next = bytes + size;
    return bytes;
}

void *arena_zeroed(Arena *arena, size_t size) {
    void *bytes = arena_alloc(arena, size);
    return bytes ? memset(bytes, 0, size) : NULL;
}

void *arena_copy(Arena *arena, const void *bytes, size_t size) {
    void *copy = arena_alloc(arena, size);
    return copy && size ? memcpy(copy, bytes, size) : copy;
}

char *arena_c_string(Arena *arena, Str text) {
    char *copy = arena_bytes(arena, text.length + 1);
    if (copy) {
        if (text.length) {
            memcpy(copy, text.data, text.length);
        }
        copy[text.length] = '\0';
    }
    return copy;
}

char *arena_printf(Arena *arena, const char *format, ...) {
    va_list args;
    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *text = length < 0 ? NULL : arena_bytes(arena, (size_t)length + 1);
    if (text) {
        va_start(args, format);
        vsnprintf(text, (size_t)length + 1, format, args);
        va_end(args);
    }
    return text;
}

Status arena_defer(Arena *arena, void (*release)(void *), void *object) {
    ArenaCleanup *cleanup = ARENA_NEW(arena, ArenaCleanup);
    if (!cleanup) {
        release(object);
        return STATUS_NO_MEMORY;
    }
    *cleanup = (ArenaCleanup){arena->cleanups, release, object};
    arena->cleanups = cleanup;
    return STATUS_OK;
}

static void free_child(void *child) {
    arena_free(child);
}

Status arena_adopt(Arena *arena, Arena *child) {
    return arena_defer(arena, free_child, child);
}

static void run_cleanups(Arena *arena) {
    for (; arena->cleanups; arena->cleanups = arena->cleanups->previous) {
        arena->cleanups->release(arena->cleanups->object);
    }
}

static void free_blocks(ArenaBlock *block) {
    while (block) {
        ArenaBlock *previous = block->previous;
        memory_free(block);
        block = previous;
    }
}

void arena_reset(Arena *arena) {
    ArenaBlock *kept = arena->blocks;
    if (!kept || kept->size > LARGEST_KEPT) {
        arena_free(arena);
        return;
    }
    run_cleanups(arena);
    free_blocks(kept->previous);
    kept->previous = NULL;
    arena->size = kept->size;
    use_block(arena, kept);
}

void arena_free(Arena *arena) {
    run_cleanups(arena);
    // The arena may itself lie in one of its blocks.
    ArenaBlock *blocks = arena->blocks;
    *arena = (Arena){.budget = arena->budget};
    free_blocks(blocks);
}

bool arena_grow_list(Arena *arena, void *items, size_t count, size_t *capacity, size_t item_size) {
    if (count < *capacity) {
        return true;
    }
    size_t larger = MAX(count * 2, 4);
    void *moved = arena_alloc(arena, array_bytes(larger, item_size));
    if (!moved) {
        return false;
    }
    if (count) {
        void *old;
        memcpy(&old, items, sizeof old);
        memcpy(moved, old, count * item_size);
    }
    memcpy(items, &moved, sizeof moved);
    *capacity = larger;
    return true;
}
