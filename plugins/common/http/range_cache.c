// The bytes of remote objects that are in memory, or on their way.
//
// A piece is one request. Reads and prefetches hold the pieces that cover their ranges, and add
// those that are missing. What was fetched on speculation, such as the rest of a small file, stays
// after its last holder has gone, up to a bound in bytes; what was prefetched goes at once.
#include <stdlib.h>

#include "common/http/remote.h"

enum {
    LARGEST_PIECE = 8 << 20,
    // Fewer bytes than this between two ranges are cheaper than another request.
    LARGEST_GAP = 128 << 10,
    LEAST_READ = 64 << 10,
    // Footers grow with their files.
    TAIL_SHARE = 1024,
    LARGEST_TAIL = 1 << 20,
    MOST_IDLE_BYTES = 256 << 20,
    PIECE_OVERHEAD = 16 << 10,
};

struct Piece {
    RemoteObject *object;
    ByteRange range;
    bool is_speculative;

    // Under the store's lock.
    TAILQ_ENTRY(Piece) in_object;
    TAILQ_ENTRY(Piece) in_idle;
    size_t holders;

    pthread_mutex_t lock; // held while the call is started or waited for
    HttpCall *call;
    Str bytes; // NULL until they have come and are checked
};

typedef struct {
    Prefetch prefetch;
    RemoteObject *object;
    bool speculates;
    Piece **pieces; // by offset
    size_t count;
} Hold;

static int64_t end_of(ByteRange range) {
    return range.offset + range.size;
}

// ---- Keeping and dropping; all under the store's lock

static void drop_piece(Piece *piece) {
    TAILQ_REMOVE(&piece->object->pieces, piece, in_object);
    http_release(piece->call);
    memory_free(piece);
}

static void leave_idle(RemoteStore *store, Piece *piece) {
    TAILQ_REMOVE(&store->idle, piece, in_idle);
    store->idle_bytes -= (size_t)piece->range.size + PIECE_OVERHEAD;
}

static void trim_idle(RemoteStore *store, size_t most) {
    while (store->idle_bytes > most) {
        Piece *oldest = TAILQ_FIRST(&store->idle);
        leave_idle(store, oldest); // NOLINT(clang-analyzer-unix.Malloc): the list's head moves on
        drop_piece(oldest);
    }
}

static void let_go(RemoteStore *store, Piece *piece) {
    if (--piece->holders) {
        return;
    }
    if (!piece->is_speculative) {
        drop_piece(piece);
        return;
    }
    TAILQ_INSERT_TAIL(&store->idle, piece, in_idle);
    store->idle_bytes += (size_t)piece->range.size + PIECE_OVERHEAD;
    trim_idle(store, MIN(budget_limit(store->context->budget) / 8, MOST_IDLE_BYTES));
}

static Piece *insert_piece(RemoteObject *object, ByteRange range, bool is_speculative,
                           Piece *next) {
    Piece *piece = memory_alloc(object->store->context->budget, sizeof *piece);
    if (piece) {
        *piece = (Piece){.object = object,
                         .range = range,
                         .is_speculative = is_speculative,
                         .holders = 1,
                         .lock = PTHREAD_MUTEX_INITIALIZER};
        if (next) {
            TAILQ_INSERT_BEFORE(next, piece, in_object);
        } else {
            TAILQ_INSERT_TAIL(&object->pieces, piece, in_object);
        }
    }
    return piece;
}

// Short reads that run on past a speculative piece get a longer one.
static int64_t sequel_end(const Hold *hold, const Piece *previous, int64_t offset) {
    if (!hold->speculates || !previous || !previous->is_speculative ||
        end_of(previous->range) != offset) {
        return offset;
    }
    return offset + MIN(MIN(previous->range.size * 4, LARGEST_PIECE), hold->object->size - offset);
}

// Holds pieces that cover `needed`. New ones may reach as far as `wanted`.
static Status cover(Hold *hold, ByteRange needed, ByteRange wanted) {
    RemoteObject *object = hold->object;
    RemoteStore *store = object->store;
    Piece *next = TAILQ_FIRST(&object->pieces), *previous = NULL;
    int64_t free_from = wanted.offset;
    for (; next && end_of(next->range) <= needed.offset; next = TAILQ_NEXT(next, in_object)) {
        free_from = MAX(free_from, end_of(next->range));
        previous = next;
    }
    for (int64_t at = needed.offset; at < end_of(needed); free_from = at) {
        Piece **pieces = (Piece **)memory_resize(store->context->budget, (void *)hold->pieces,
                                                 round_up(hold->count + 1, 16) * sizeof(Piece *));
        TRY_ALLOC(pieces);
        hold->pieces = pieces;
        Piece *piece = next;
        if (next && next->range.offset <= at) {
            if (!piece->holders++) {
                leave_idle(store, piece);
            }
            next = TAILQ_NEXT(next, in_object);
        } else {
            int64_t end = MAX(end_of(wanted), sequel_end(hold, previous, free_from));
            int64_t size = MIN(end, next ? next->range.offset : INT64_MAX) - free_from;
            int64_t parts = MAX((size + LARGEST_PIECE - 1) / LARGEST_PIECE, 1);
            ByteRange range = {free_from, (size + parts - 1) / parts};
            TRY_ALLOC(piece = insert_piece(object, range, hold->speculates, next));
        }
        hold->pieces[hold->count++] = previous = piece;
        at = end_of(piece->range);
    }
    return STATUS_OK;
}

// ---- Holds

static void release_pieces(Hold *hold) {
    RemoteStore *store = hold->object->store;
    pthread_mutex_lock(&store->lock);
    for (size_t i = 0; i < hold->count; i++) {
        let_go(store, hold->pieces[i]);
    }
    pthread_mutex_unlock(&store->lock);
    memory_free((void *)hold->pieces);
}

static Status hold_range(Hold *hold, ByteRange needed, ByteRange wanted, Error *error) {
    RemoteStore *store = hold->object->store;
    size_t first = hold->count;
    pthread_mutex_lock(&store->lock);
    Status status = cover(hold, needed, wanted);
    pthread_mutex_unlock(&store->lock);
    for (size_t i = first; i < hold->count && !status; i++) {
        Piece *piece = hold->pieces[i];
        // Whoever has the lock sees to the call.
        if (pthread_mutex_trylock(&piece->lock) == 0) {
            if (!piece->call) {
                status = object_start(piece->object, piece->range, &piece->call, error);
            }
            pthread_mutex_unlock(&piece->lock);
        }
    }
    return status;
}

// ---- Reading

// A small read is seldom the last one near it.
static ByteRange widen(const RemoteObject *object, ByteRange range) {
    int64_t size = object->size;
    if (size <= SMALL_OBJECT) {
        return (ByteRange){0, size};
    }
    int64_t tail = size - MIN(MAX(size / TAIL_SHARE, LEAST_READ), LARGEST_TAIL);
    if (range.offset >= tail) {
        return (ByteRange){tail, size - tail};
    }
    return (ByteRange){range.offset, MIN(MAX(range.size, LEAST_READ), size - range.offset)};
}

static Status copy_from(Piece *piece, ByteRange range, char *bytes, Error *error) {
    Status status = STATUS_OK;
    pthread_mutex_lock(&piece->lock);
    if (!piece->bytes.data) {
        status = object_finish(piece->object, piece->range, &piece->call, &piece->bytes, error);
    }
    pthread_mutex_unlock(&piece->lock);
    TRY(status);
    int64_t first = MAX(range.offset, piece->range.offset);
    int64_t end = MIN(end_of(range), end_of(piece->range));
    memcpy(bytes + (first - range.offset), piece->bytes.data + (first - piece->range.offset),
           (size_t)(end - first));
    return STATUS_OK;
}

Status cache_read(RemoteObject *object, ByteRange range, void *bytes, Error *error) {
    // Short reads are of schemas, samples and indexes, which a scan comes back to.
    Hold hold = {.object = object, .speculates = range.size <= SMALL_OBJECT};
    Status status = hold_range(&hold, range, widen(object, range), error);
    for (size_t i = 0; i < hold.count && !status; i++) {
        status = copy_from(hold.pieces[i], range, bytes, error);
    }
    release_pieces(&hold);
    return status;
}

// ---- Prefetching

static void release_prefetch(Prefetch *prefetch) {
    release_pieces((Hold *)prefetch);
    memory_free(prefetch);
}

static int compare_offsets(const void *a, const void *b) {
    return COMPARE(((const ByteRange *)a)->offset, ((const ByteRange *)b)->offset);
}

// Drops what lies outside the object, and joins what lies close. Returns how many are left.
static size_t coalesce(ByteRange *ranges, size_t count, int64_t object_size) {
    qsort(ranges, count, sizeof *ranges, compare_offsets);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        ByteRange range = ranges[i];
        if (range.offset < 0 || range.offset >= object_size || range.size <= 0) {
            continue;
        }
        range.size = MIN(range.size, object_size - range.offset);
        ByteRange *last = kept ? &ranges[kept - 1] : NULL;
        if (last && range.offset - end_of(*last) <= LARGEST_GAP) {
            last->size = MAX(last->size, end_of(range) - last->offset);
        } else {
            ranges[kept++] = range;
        }
    }
    return kept;
}

Status cache_prefetch(RemoteObject *object, ByteRange *ranges, size_t count, Prefetch **prefetch,
                      Error *error) {
    Budget *budget = object->store->context->budget;
    Hold *hold;
    TRY_ALLOC(hold = memory_alloc(budget, sizeof *hold));
    *hold = (Hold){.prefetch.release = release_prefetch, .object = object};
    // What does not fit is fetched as it is read.
    size_t most = budget_limit(budget) / 8 / object->store->context->threads;
    count = count ? coalesce(ranges, count, object->size) : 0;
    for (size_t i = 0; i < count && hold->prefetch.size < most; i++) {
        ranges[i].size = (int64_t)MIN((size_t)ranges[i].size, most - hold->prefetch.size);
        hold->prefetch.size += (size_t)ranges[i].size;
        Status status = hold_range(hold, ranges[i], ranges[i], error);
        if (status) {
            release_prefetch(&hold->prefetch);
            return status;
        }
    }
    hold->prefetch.size += (hold->count + 1) * PIECE_OVERHEAD;
    *prefetch = &hold->prefetch;
    return STATUS_OK;
}

Status cache_adopt(RemoteObject *object, int64_t offset, Str bytes, HttpCall *call) {
    RemoteStore *store = object->store;
    pthread_mutex_lock(&store->lock);
    Piece *piece = insert_piece(object, (ByteRange){offset, (int64_t)bytes.length}, true, NULL);
    Status status = piece ? STATUS_OK : STATUS_NO_MEMORY;
    if (piece) {
        piece->call = call;
        piece->bytes = bytes;
        let_go(store, piece);
    } else {
        http_release(call);
    }
    pthread_mutex_unlock(&store->lock);
    return status;
}

void cache_clear(RemoteStore *store) {
    trim_idle(store, 0);
}
