#include "base/memory.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/block_pool.h"

// Sanitizers see the bounds and lifetime of a block only if it comes from malloc.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || defined(ESQLAKE_FUZZING)
#define SMALLEST_POOLED SIZE_MAX
#else
#define SMALLEST_POOLED ((size_t)POOL_UNIT * 3 / 4)
#endif

#define LARGEST_BLOCK ((size_t)1 << 46)
#define NEARLY_IDLE ((size_t)2 << 20)

struct Budget {
    size_t limit;
    atomic_size_t used;
    atomic_size_t peak;
    atomic_bool exceeded;
    atomic_bool crowded;
    Budget *shared; // or NULL; then its pool is the one in use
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

Budget *budget_create_shared(size_t limit, size_t each) {
    Budget *budget = calloc(1, sizeof *budget);
    if (budget) {
        budget->limit = limit;
        budget->pool.slack = MIN(each / 8, (size_t)64 << 20);
        pthread_mutex_init(&budget->pool_lock, NULL);
    }
    return budget;
}

Budget *budget_create(size_t limit) {
    Budget *budget = budget_create_shared(limit, limit);
    if (budget) {
        budget->pool.starts_small = true;
    }
    return budget;
}

Budget *budget_create_within(Budget *shared, size_t limit) {
    Budget *budget = budget_create(limit);
    if (budget) {
        budget->shared = shared;
    }
    return budget;
}

static BlockPool *lock_pool(Budget *budget) {
    Budget *owner = budget->shared ? budget->shared : budget;
    pthread_mutex_lock(&owner->pool_lock);
    return &owner->pool;
}

static void unlock_pool(Budget *budget) {
    pthread_mutex_unlock(&(budget->shared ? budget->shared : budget)->pool_lock);
}

void budget_destroy(Budget *budget) {
    if (budget && budget->shared) {
        budget_refund(budget->shared, budget_used(budget));
        pool_trim(lock_pool(budget));
        unlock_pool(budget);
    }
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

bool budget_was_crowded(const Budget *budget) {
    return budget->crowded;
}

// When memory is short for all, those that hold much of it give way.
bool budget_is_tight(const Budget *budget) {
    const Budget *shared = budget->shared;
    return budget_used(budget) > budget->limit / 8 * 5 ||
           (shared && budget_is_tight(shared) && budget_used(budget) > shared->limit / 32);
}

bool budget_charge(Budget *budget, size_t bytes) {
    size_t used = budget_used(budget);
    do {
        if (bytes > budget->limit - used) {
            budget->exceeded = true;
            return false;
        }
    } while (!atomic_compare_exchange_weak(&budget->used, &used, used + bytes));
    if (budget->shared && !budget_charge(budget->shared, bytes)) {
        budget->used -= bytes;
        budget->crowded = true;
        return false;
    }

    size_t peak = budget->peak;
    while (used + bytes > peak &&
           !atomic_compare_exchange_weak(&budget->peak, &peak, used + bytes)) {
    }
    return true;
}

void budget_refund(Budget *budget, size_t bytes) {
    for (; budget; budget = budget->shared) {
        budget->used -= bytes;
    }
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
        start = pool_take(lock_pool(budget), footprint);
        unlock_pool(budget);
    } else if (size < LARGEST_BLOCK) {
        start = malloc(footprint);
    }
    if (!start) {
        budget_refund(budget, footprint);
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
    bool grown =
        pool_extend(lock_pool(budget), (char *)block - POOLED_OFFSET, header->footprint, footprint);
    unlock_pool(budget);
    if (grown) {
        header->footprint = footprint;
    } else {
        budget_refund(budget, extra);
    }
    return grown;
}

static void shrink_in_place(void *block, size_t footprint) {
    Header *header = header_of(block);
    Budget *budget = header->budget;
    size_t excess = header->footprint - footprint;
    pool_give(lock_pool(budget), (char *)block - POOLED_OFFSET + footprint, excess);
    unlock_pool(budget);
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
        pool_give(lock_pool(header.budget), start, header.footprint);
        unlock_pool(header.budget);
    } else {
        free(start);
    }
    // A query that has ended may be kept for long, for what it reports.
    size_t used = budget_used(header.budget);
    if (used >= NEARLY_IDLE && used - header.footprint < NEARLY_IDLE) {
        pool_trim(lock_pool(header.budget));
        unlock_pool(header.budget);
    }
    budget_refund(header.budget, header.footprint);
}
