// Counted memory. Every allocation of a query is charged to its Budget, and fails past the limit.
// Large blocks come from huge pages and are reused, so freeing and allocating again is cheap.
// All functions are thread-safe.
#pragma once

#include "base/compiler.h"

// Every block is followed by this many readable and writable bytes of unspecified content, so that
// vector loops and short copies may run past the end.
enum { MEMORY_PADDING = 64 };

// A block that is this much short of a power of two wastes nothing.
enum { MEMORY_OVERHEAD = 128 };

typedef struct Budget Budget;

// Returns NULL when the machine has no memory. Destroy it once all its blocks are freed.
MUST_USE Budget *budget_create(size_t limit);

// A budget for others to lie within, each with the limit `each`. They count against it too, and
// take their large blocks from it, which the ones before have left warm. It outlives them.
MUST_USE Budget *budget_create_shared(size_t limit, size_t each);
MUST_USE Budget *budget_create_within(Budget *shared, size_t limit);
void budget_destroy(Budget *budget);

size_t budget_limit(const Budget *budget);
size_t budget_used(const Budget *budget);
size_t budget_peak(const Budget *budget);

// Whether an allocation failed for the limit's sake, rather than the machine's.
bool budget_was_exceeded(const Budget *budget);

// The same, for the limit of the budget that it lies within.
bool budget_was_crowded(const Budget *budget);

// Whether so much is in use that operators which can spill should do so now.
bool budget_is_tight(const Budget *budget);

// Counts memory that comes from elsewhere, such as a library's. False past the limit.
MUST_USE bool budget_charge(Budget *budget, size_t bytes);
void budget_refund(Budget *budget, size_t bytes);

// These return NULL on failure, never for a size of zero. Blocks are 16-byte aligned.
MUST_USE void *memory_alloc(Budget *budget, size_t size);
MUST_USE void *memory_zeroed(Budget *budget, size_t size);

// Keeps the contents. `block` may be NULL, and stays valid on failure.
MUST_USE void *memory_resize(Budget *budget, void *block, size_t size);
void memory_free(void *block);

// A product that saturates, so that an allocation of an overflowing size fails.
static inline size_t array_bytes(size_t count, size_t item_size) {
    size_t bytes;
    return __builtin_mul_overflow(count, item_size, &bytes) ? SIZE_MAX : bytes;
}
