// Bump allocation for things that die together: a plan, or the vectors of one page.
// One thread at a time. Like any block, what it returns can be read MEMORY_PADDING bytes past its
// end; but those bytes may belong to an earlier or later allocation, so do not write them.
#pragma once

#include "base/memory.h"
#include "base/status.h"
#include "base/str.h"

typedef struct ArenaBlock ArenaBlock;
typedef struct ArenaCleanup ArenaCleanup;

// `(Arena){.budget = budget}` is an empty arena.
typedef struct {
    Budget *budget;
    char *next;
    char *end;
    ArenaBlock *blocks;
    ArenaCleanup *cleanups;
    size_t size; // bytes held
} Arena;

// These return NULL on failure, never for a size of zero. The result is 16-byte aligned.
MUST_USE void *arena_alloc(Arena *arena, size_t size);
MUST_USE void *arena_zeroed(Arena *arena, size_t size);

// Gives the arena a block of just this size, for one of very many whose needs are known.
MUST_USE Status arena_reserve(Arena *arena, size_t size);

#define ARENA_NEW(arena, T) ((T *)arena_zeroed(arena, sizeof(T)))
#define ARENA_ARRAY(arena, T, count) ((T *)arena_alloc(arena, array_bytes(count, sizeof(T))))
#define ARENA_ZEROED(arena, T, count) ((T *)arena_zeroed(arena, array_bytes(count, sizeof(T))))

// Unaligned room for text, cheap enough to take once a row.
MUST_USE static inline char *arena_bytes(Arena *arena, size_t size) {
    if (UNLIKELY(size >= (size_t)(arena->end - arena->next))) {
        return arena_alloc(arena, size);
    }
    char *bytes = arena->next;
    arena->next += size;
    return bytes;
}

MUST_USE static inline Status arena_copy_str(Arena *arena, Str text, Str *copy) {
    char *bytes;
    TRY_ALLOC(bytes = arena_bytes(arena, text.length));
    memcpy(bytes, text.data, text.length);
    *copy = (Str){bytes, text.length};
    return STATUS_OK;
}

// NULL on failure. `bytes` may be NULL if `size` is zero.
MUST_USE void *arena_copy(Arena *arena, const void *bytes, size_t size);

// NUL-terminated text, or NULL on failure.
MUST_USE char *arena_c_string(Arena *arena, Str text);
MUST_USE char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2);

// Calls `release(object)` when the arena is reset or freed, latest first; at once on failure.
MUST_USE Status arena_defer(Arena *arena, void (*release)(void *), void *object);

// Has another arena freed when this one is reset or freed; at once on failure.
MUST_USE Status arena_adopt(Arena *arena, Arena *child);

// Forgets every allocation but keeps memory for the next round.
void arena_reset(Arena *arena);
void arena_free(Arena *arena);

// A growing array in an arena; all zeros is an empty one: `typedef LIST(Expr *) ExprList;`.
#define LIST(T)          \
    struct {             \
        T *items;        \
        size_t count;    \
        size_t capacity; \
    }

// Yields a Status.
#define LIST_PUSH(arena, list, ...)                                                   \
    (arena_grow_list(arena, &(list)->items, (list)->count, &(list)->capacity,         \
                     sizeof(__typeof__(*(list)->items)))                              \
         ? ((list)->items[(list)->count] = (__VA_ARGS__), (list)->count++, STATUS_OK) \
         : STATUS_NO_MEMORY)

// Pushes all the items of another list.
#define LIST_APPEND(arena, list, more)                                                      \
    __extension__({                                                                         \
        Status append_status = STATUS_OK;                                                   \
        for (size_t appended = 0; !append_status && appended < (more)->count; appended++) { \
            append_status = LIST_PUSH(arena, list, (more)->items[appended]);                \
        }                                                                                   \
        append_status;                                                                      \
    })

MUST_USE bool arena_grow_list(Arena *arena, void *items, size_t count, size_t *capacity,
                              size_t item_size);
