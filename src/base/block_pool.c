#include "base/block_pool.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    UNITS_PER_PAGE = 64,
    HUGE_PAGE = POOL_UNIT * UNITS_PER_PAGE,
    TRACKED_RUNS = 16,
    SMALLEST_REGION = 128 << 20, // of address space
};

typedef struct {
    uint64_t taken; // a bit for each unit
    bool resident;
} HugePage;

struct PoolRegion {
    PoolRegion *next;
    void *mapping;
    char *start; // the mapping's first huge page boundary
    size_t units;
    // No run of 1, 2, ... free units starts below these, so a search passes small holes only once.
    size_t first_run[TRACKED_RUNS];
    HugePage pages[];
};

static size_t mapping_size(size_t units) {
    return units * POOL_UNIT + HUGE_PAGE;
}

static PoolRegion *region_create(size_t size, bool starts_small) {
    size_t page_count = round_up(size, HUGE_PAGE) / HUGE_PAGE;
    PoolRegion *region = calloc(1, sizeof *region + page_count * sizeof(HugePage));
    if (!region) {
        return NULL;
    }
    region->units = page_count * UNITS_PER_PAGE;
    region->mapping = mmap(NULL, mapping_size(region->units), PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (region->mapping == MAP_FAILED) {
        free(region);
        return NULL;
    }
    region->start = (char *)region->mapping + (-(uintptr_t)region->mapping & (HUGE_PAGE - 1));
    size_t small = starts_small ? HUGE_PAGE : 0;
    madvise(region->start, small, MADV_NOHUGEPAGE);
    madvise(region->start + small, region->units * POOL_UNIT - small, MADV_HUGEPAGE);
    return region;
}

// The first unit in [from, end) that is taken, or free; else `end`.
static size_t find_unit(const PoolRegion *region, size_t from, size_t end, bool taken) {
    while (from < end) {
        uint64_t bits = region->pages[from / UNITS_PER_PAGE].taken;
        bits = (taken ? bits : ~bits) >> from % UNITS_PER_PAGE;
        if (bits) {
            return MIN(from + (size_t)__builtin_ctzll(bits), end);
        }
        from = round_up(from + 1, UNITS_PER_PAGE);
    }
    return end;
}

// The first run of free units from `start` on; else the region's end.
static size_t find_run_from(const PoolRegion *region, size_t start, size_t units) {
    while (units <= region->units - start) {
        size_t obstacle = find_unit(region, start, start + units, true);
        if (obstacle == start + units) {
            return start;
        }
        start = find_unit(region, obstacle, region->units, false);
    }
    return region->units;
}

static bool find_run(PoolRegion *region, size_t units, size_t *first) {
    size_t tracked = MIN(units, TRACKED_RUNS);
    size_t *bound = &region->first_run[tracked - 1];
    *bound = find_run_from(region, *bound, tracked);
    *first = find_run_from(region, *bound, units);
    return *first < region->units;
}

// The units just freed join those around them.
static void note_run(PoolRegion *region, size_t first) {
    size_t lowest = first - MIN(first, TRACKED_RUNS);
    while (first > lowest && find_unit(region, first - 1, first, false) < first) {
        first--;
    }
    size_t end = find_unit(region, first, MIN(first + TRACKED_RUNS, region->units), true);
    for (size_t i = 0; i < end - first; i++) {
        region->first_run[i] = MIN(region->first_run[i], first);
    }
}

static void flip_units(PoolRegion *region, size_t first, size_t end) {
    while (first < end) {
        size_t shift = first % UNITS_PER_PAGE;
        size_t count = MIN(UNITS_PER_PAGE - shift, end - first);
        region->pages[first / UNITS_PER_PAGE].taken ^= UINT64_MAX >> (UNITS_PER_PAGE - count)
                                                                         << shift;
        first += count;
    }
}

// Keeps the lowest free pages, which are used first, up to `spared` bytes.
static void release_free_pages(BlockPool *pool, size_t spared) {
    for (PoolRegion *region = pool->regions; region; region = region->next) {
        for (size_t i = 0; i < region->units / UNITS_PER_PAGE; i++) {
            bool is_idle = region->pages[i].resident && !region->pages[i].taken;
            if (is_idle && spared >= HUGE_PAGE) {
                spared -= HUGE_PAGE;
            } else if (is_idle) {
                madvise(region->start + i * HUGE_PAGE, HUGE_PAGE, MADV_DONTNEED);
                region->pages[i].resident = false;
                pool->resident -= HUGE_PAGE;
            }
        }
    }
}

static void take_units(BlockPool *pool, PoolRegion *region, size_t first, size_t end) {
    flip_units(region, first, end);
    pool->used += (end - first) * POOL_UNIT;
    size_t was_resident = pool->resident;
    for (size_t i = first / UNITS_PER_PAGE; i * UNITS_PER_PAGE < end; i++) {
        pool->resident += region->pages[i].resident ? 0 : HUGE_PAGE;
        region->pages[i].resident = true;
    }
    if (pool->resident > was_resident && pool->resident - pool->used > pool->slack) {
        release_free_pages(pool, 0);
    }
}

void pool_trim(BlockPool *pool) {
    if (pool->resident - pool->used > pool->slack) {
        release_free_pages(pool, pool->slack);
    }
}

void *pool_take(BlockPool *pool, size_t size) {
    size_t units = size / POOL_UNIT;
    size_t first = 0;
    PoolRegion **link = &pool->regions;
    while (*link && !find_run(*link, units, &first)) {
        link = &(*link)->next;
    }
    if (!*link) {
        first = 0;
        *link = region_create(MAX(MAX(size, pool->used), SMALLEST_REGION),
                              pool->starts_small && !pool->regions);
        if (!*link) {
            return NULL;
        }
    }
    take_units(pool, *link, first, first + units);
    return (*link)->start + first * POOL_UNIT;
}

static PoolRegion *locate(const BlockPool *pool, const void *block, size_t *unit) {
    PoolRegion *region = pool->regions;
    while ((*unit = ((uintptr_t)block - (uintptr_t)region->start) / POOL_UNIT) >= region->units) {
        region = region->next;
    }
    return region;
}

void pool_give(BlockPool *pool, void *block, size_t size) {
    size_t first;
    PoolRegion *region = locate(pool, block, &first);
    flip_units(region, first, first + size / POOL_UNIT);
    note_run(region, first);
    pool->used -= size;
}

bool pool_extend(BlockPool *pool, void *block, size_t size, size_t new_size) {
    size_t first;
    PoolRegion *region = locate(pool, block, &first);
    size_t old_end = first + size / POOL_UNIT;
    size_t new_end = first + new_size / POOL_UNIT;
    if (new_end > region->units || find_unit(region, old_end, new_end, true) < new_end) {
        return false;
    }
    take_units(pool, region, old_end, new_end);
    return true;
}

void pool_free(BlockPool *pool) {
    while (pool->regions) {
        PoolRegion *region = pool->regions;
        pool->regions = region->next;
        munmap(region->mapping, mapping_size(region->units));
        free(region);
    }
}
