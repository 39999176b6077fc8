#include "base/memory.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/block_pool.h"

// Sanitizers see the bounds and lifetime of a block only if it comes from malloc.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SMALLEST_POOLED SIZE_MAX
#else
#define SMALLEST_POOLED ((size_t)POOL_UNIT * 3 / 4)
#endif

#define LARGEST_BLOCK ((size_t)1 << 46)

struct Budget {
    size_t limit;
    atomic_size_t used;
    atomic_size_t peak;
    atomic_bool exceeded;
    pthread_mutex_t pool_lock;
    BlockPool pool;
};

// Stands just before each block.
typedef struct {
    Budget *budget;
    size_t footprint;
} Header;

// A pooled block starts on a cache line.
enum { POOLED_OFFSET = 64 };
_Static_assert(POOLED_OFFSET + MEMORY_PADDING == MEMORY_OVERHEAD, "see memory.h");

Budget *budget_create(size_t limit) {
    Budget *budget = calloc(1, sizeof *budget);
    if (budget) {
        budget->limit = limit;
        budget->pool.slack = MIN(limit / 8, (size_t)64 << 20);
        pthread_mutex_init(&budget->pool_lock, NULL);
    }
    return budget;
}

void budget_destroy(Budget *budget) {
    if (budget) {
        pool_free(&budget->pool);
        pthread_mutex_destroy(&budget->pool_lock);
        free(budget);
    }
}

size_t budget_limit(const Budget *budget) {
    return budget->limit;
}

size_t budget_used(const Budget *budget) {
    return atomic_load_explicit(&budget->used, memory_order_relaxed);
}

size_t budget_peak(const Budget *budget) {
    return budget->peak;
}

bool budget_was_exceeded(const Budget *budget) {
    return budget->exceeded;
}

bool budget_is_tight(const Budget *budget) {
    return budget_used(budget) > budget->limit / 8 * 5;
}

bool budget_charge(Budget *budget, size_t bytes) {
    size_t used = budget_used(budget);
    do {
        if (bytes > budget->limit - used) {
            budget->exceeded = true;
            return false;
        }
    } while (!atomic_compare_exchange_weak(&budget->used, &used, used + bytes));

    size_t peak = budget->peak;
    while (used + bytes > peak &&
           !atomic_compare_exchange_weak(&budget->peak, &peak, used + bytes)) {
    }
    return true;
}

void budget_refund(Budget *budget, size_t bytes) {
    budget->used -= bytes;
}

static bool is_pooled(size_t footprint) {
    return footprint >= SMALLEST_POOLED;
}

static size_t offset_in(size_t footprint) {
    return is_pooled(footprint) ? POOLED_OFFSET : sizeof(Header);
}

static size_t footprint_of(size_t size) {
    size = MIN(size, LARGEST_BLOCK);
    size_t plain = sizeof(Header) + size + MEMORY_PADDING;
    return is_pooled(plain) ? round_up(size + MEMORY_OVERHEAD, POOL_UNIT) : plain;
}

static Header *header_of(void *block) {
    return (Header *)block - 1;
}

void *memory_alloc(Budget *budget, size_t size) {
    size_t footprint = footprint_of(size);
    if (!budget_charge(budget, footprint)) {
        return NULL;
    }
    char *start = NULL;
    if (size < LARGEST_BLOCK && is_pooled(footprint)) {
        pthread_mutex_lock(&budget->pool_lock);
        start = pool_take(&budget->pool, footprint);
        pthread_mutex_unlock(&budget->pool_lock);
    } else if (size < LARGEST_BLOCK) {
        start = malloc(footprint);
    }
    if (!start) {
        budget->used -= footprint;
        return NULL;
    }
    char *block = start + offset_in(footprint);
    *header_of(block) = (Header){budget, footprint};
    return block;
}

void *memory_zeroed(Budget *budget, size_t size) {
    void *block = memory_alloc(budget, size);
    return block ? memset(block, 0, size) : NULL;
}

static bool grow_in_place(void *block, size_t footprint) {
    Header *header = header_of(block);
    Budget *budget = header->budget;
    size_t extra = footprint - header->footprint;
    if (!is_pooled(header->footprint) || !budget_charge(budget, extra)) {
        return false;
    }
    pthread_mutex_lock(&budget->pool_lock);
    bool grown =
        pool_extend(&budget->pool, (char *)block - POOLED_OFFSET, header->footprint, footprint);
    pthread_mutex_unlock(&budget->pool_lock);
    if (grown) {
        header->footprint = footprint;
    } else {
        budget->used -= extra;
    }
    return grown;
}

static void shrink_in_place(void *block, size_t footprint) {
    Header *header = header_of(block);
    Budget *budget = header->budget;
    size_t excess = header->footprint - footprint;
    pthread_mutex_lock(&budget->pool_lock);
    pool_give(&budget->pool, (char *)block - POOLED_OFFSET + footprint, excess);
    pthread_mutex_unlock(&budget->pool_lock);
    header->footprint = footprint;
    budget_refund(budget, excess);
}

void *memory_resize(Budget *budget, void *block, size_t size) {
    if (!block) {
        return memory_alloc(budget, size);
    }
    size_t old_footprint = header_of(block)->footprint;
    size_t footprint = footprint_of(size);
    if (footprint == old_footprint ||
        (footprint > old_footprint && grow_in_place(block, footprint))) {
        return block;
    }
    if (footprint < old_footprint && is_pooled(footprint)) {
        shrink_in_place(block, footprint);
        return block;
    }
    void *moved = memory_alloc(budget, size);
    if (moved) {
        memcpy(moved, block, MIN(size, old_footprint - offset_in(old_footprint) - MEMORY_PADDING));
        memory_free(block);
    }
    return moved;
}

void memory_free(void *block) {
    if (!block) {
        return;
    }
    Header header = *header_of(block);
    char *start = (char *)block - offset_in(header.footprint);
    if (is_pooled(header.footprint)) {
        pthread_mutex_lock(&header.budget->pool_lock);
        pool_give(&header.budget->pool, start, header.footprint);
        pthread_mutex_unlock(&header.budget->pool_lock);
    } else {
        free(start);
    }
    header.budget->used -= header.footprint;
}
