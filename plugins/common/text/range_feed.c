// Reads a file in place, on all threads at once.
//
// The file is divided into equal ranges, and a block is the records that begin in one. Where a
// newline can be inside a record, only the range before can say where the first of them is. So a
// thread guesses, finds the end of its block from there, and then compares the guess with the end
// that its predecessor has found meanwhile. A wrong guess costs time, never correctness.
#include "common/text/feed.h"

enum { FIRST_LOOK_AHEAD = 4 << 10 };

typedef struct {
    int64_t start;    // of its first record, once known
    unsigned workers; // threads that are about to find its end
} Range;

typedef struct {
    Feed feed;
    const TextInput *input;
    int64_t size;
    int64_t claimed; // bytes

    pthread_mutex_t lock;
    pthread_cond_t changed;
    Range *ranges; // NULL when guesses are certain
    size_t known_starts;
} RangeFeed;

// The bytes of the text from `offset` on that a block has read so far.
typedef struct {
    Buffer *bytes;
    int64_t offset;
} Window;

static int64_t window_end(Window window) {
    return window.offset + (int64_t)window.bytes->length;
}

static Status window_extend(const RangeFeed *self, Window window, int64_t end, Error *error) {
    const TextInput *input = self->input;
    int64_t from = window_end(window);
    size_t size = (size_t)(MIN(end, self->size) - from);
    TRY(buffer_reserve(window.bytes, size));
    char *bytes = window.bytes->data + window.bytes->length;
    TRY(input->file->read_at(input->file, input->file_offset + from, size, bytes, error));
    window.bytes->length += size;
    return STATUS_OK;
}

// The first record at or after `limit`, if the window shows it; else COUNT_UNKNOWN.
static int64_t find_in_window(const RangeFeed *self, Window window, int64_t start, int64_t limit) {
    if (start >= limit || limit == self->size) {
        return MAX(start, limit);
    }
    const Splitter *splitter = self->input->splitter;
    Str text = buffer_str(window.bytes);
    text = str_slice(text, (size_t)(start - window.offset), text.length);
    size_t length = splitter->find(splitter, text, (size_t)(limit - start));
    if (length != NO_BOUNDARY) {
        return start + (int64_t)length;
    }
    return window_end(window) == self->size ? self->size : COUNT_UNKNOWN;
}

static Status find_further(const RangeFeed *self, Window window, int64_t start, int64_t limit,
                           int64_t *end, Error *error) {
    const Splitter *splitter = self->input->splitter;
    int64_t longest = (int64_t)splitter->longest_record;
    while (*end == COUNT_UNKNOWN) {
        int64_t ahead = window_end(window) - limit;
        if (ahead >= longest) {
            int64_t line;
            TRY(text_input_line(self->input, start, &line, error));
            return fail_overlong_record(splitter, line, error);
        }
        TRY(window_extend(self, window, limit + MIN(ahead * 4, longest), error));
        *end = find_in_window(self, window, start, limit);
    }
    return STATUS_OK;
}

static size_t range_index(const RangeFeed *self, int64_t offset) {
    return (size_t)offset / self->input->block_size;
}

static Block range_block(const RangeFeed *self, int64_t offset) {
    return (Block){.storage = {.budget = self->input->context->budget},
                   .offset = offset,
                   .line = COUNT_UNKNOWN};
}

// A range that nobody is reading may never be read, so a thread that needs its end finds it.
static Status await_start(RangeFeed *self, size_t index, int64_t *start, Error *error) {
    Status status = STATUS_OK;
    pthread_mutex_lock(&self->lock);
    while (self->known_starts <= index && !status) {
        size_t unfinished = self->known_starts - 1;
        if (self->ranges[unfinished].workers) {
            pthread_cond_wait(&self->changed, &self->lock);
            continue;
        }
        pthread_mutex_unlock(&self->lock);
        Block block = range_block(self, (int64_t)(unfinished * self->input->block_size));
        status = self->feed.fetch(&self->feed, &block, error);
        buffer_free(&block.storage);
        pthread_mutex_lock(&self->lock);
    }
    *start = self->ranges[index].start;
    pthread_mutex_unlock(&self->lock);
    return status;
}

static int64_t guess_start(const RangeFeed *self, Window window) {
    const Splitter *splitter = self->input->splitter;
    size_t guess =
        splitter->guess ? splitter->guess(splitter, buffer_str(window.bytes)) : NO_BOUNDARY;
    return guess == NO_BOUNDARY ? self->size : window.offset + (int64_t)guess;
}

// How far past its range a block is read at first.
static int64_t look_ahead(const TextInput *input) {
    return (int64_t)MAX((size_t)FIRST_LOOK_AHEAD, input->block_size / 64);
}

static Status read_block(RangeFeed *self, Block *block, int64_t *end, Error *error) {
    const TextInput *input = self->input;
    int64_t first = block->offset;
    int64_t limit = MIN(first + (int64_t)input->block_size, self->size);
    // The byte before the range tells whether a record begins right at it.
    Window window = {&block->storage, MAX(first - 1, 0)};
    TRY(window_extend(self, window, limit + look_ahead(input), error));

    int64_t guess = first ? guess_start(self, window) : 0;
    *end = find_in_window(self, window, guess, limit);
    int64_t start = guess;
    if (self->ranges) {
        TRY(await_start(self, range_index(self, first), &start, error));
    }
    if (start != guess) {
        *end = find_in_window(self, window, start, limit);
    }
    TRY(find_further(self, window, start, limit, end, error));
    if (start < *end) {
        block->offset = start;
        block->is_last = *end == self->size;
        Str text = buffer_str(window.bytes);
        Str rest = str_slice(text, (size_t)(*end - window.offset), text.length);
        block->precedes_blanks =
            rest.length && window_end(window) == self->size && !str_trim(rest).length;
        block_set_text(block, (size_t)(start - window.offset), (size_t)(*end - window.offset),
                       input->splitter->newline);
    }
    return STATUS_OK;
}

static Status fetch(Feed *feed, Block *block, Error *error) {
    RangeFeed *self = (RangeFeed *)feed;
    int64_t end = 0;
    if (!self->ranges) {
        return read_block(self, block, &end, error);
    }
    size_t index = range_index(self, block->offset);
    pthread_mutex_lock(&self->lock);
    self->ranges[index].workers++;
    pthread_mutex_unlock(&self->lock);

    Status status = read_block(self, block, &end, error);

    pthread_mutex_lock(&self->lock);
    self->ranges[index].workers--;
    if (!status && self->known_starts == index + 1) {
        self->ranges[self->known_starts++].start = end;
    }
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return status;
}

static Status prefetch_block(Feed *feed, const Block *block, Prefetch **prefetch, Error *error) {
    const TextInput *input = ((RangeFeed *)feed)->input;
    ByteRange range = {input->file_offset + MAX(block->offset - 1, 0),
                       1 + (int64_t)input->block_size + look_ahead(input)};
    return input->file->prefetch(input->file, &range, 1, prefetch, error);
}

static Status claim(Feed *feed, Block *block, bool *found, UNUSED Error *error) {
    RangeFeed *self = (RangeFeed *)feed;
    *block = range_block(self, self->claimed);
    *found = self->claimed < self->size;
    self->claimed += (int64_t)self->input->block_size;
    return STATUS_OK;
}

static void close_feed(Feed *feed) {
    RangeFeed *self = (RangeFeed *)feed;
    pthread_mutex_destroy(&self->lock);
    pthread_cond_destroy(&self->changed);
    memory_free(self->ranges);
    memory_free(self);
}

Status range_feed_open(const TextInput *input, Feed **feed) {
    Budget *budget = input->context->budget;
    RangeFeed *self;
    TRY_ALLOC(self = memory_alloc(budget, sizeof *self));
    *self = (RangeFeed){
        .feed = {.claim = claim,
                 .fetch = fetch,
                 .prefetch = input->file->prefetch ? prefetch_block : NULL,
                 .close = close_feed},
        .input = input,
        .size = input->file->info.size - input->file_offset,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .known_starts = 1,
    };
    if (!input->splitter->guess_is_certain) {
        size_t count = range_index(self, self->size) + 2;
        self->ranges = memory_zeroed(budget, array_bytes(count, sizeof(Range)));
        if (!self->ranges) {
            close_feed(&self->feed);
            return STATUS_NO_MEMORY;
        }
    }
    *feed = &self->feed;
    return STATUS_OK;
}
