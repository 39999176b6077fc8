// Cuts blocks off a text that can only be read in order.
#include "common/text/feed.h"

enum { FIRST_LOOK_AHEAD = 4 << 10 };

typedef struct {
    Feed feed;
    const TextInput *input;
    Inflow *inflow;
    int64_t offset;
    int64_t line;
} StreamFeed;

Status measure_records(Inflow *inflow, const Splitter *splitter, size_t least, int64_t line,
                       size_t *length, Error *error) {
    for (size_t ahead = FIRST_LOOK_AHEAD;; ahead *= 4) {
        ahead = MIN(ahead, splitter->longest_record);
        TRY(inflow_fill(inflow, least + ahead, error));
        Str text = inflow_available(inflow);
        *length = text.length > least ? splitter->find(splitter, text, least) : NO_BOUNDARY;
        // Only with a byte in hand past the block is it known that this is not the last.
        if (*length < text.length) {
            return STATUS_OK;
        }
        if (inflow->ended) {
            *length = text.length;
            return STATUS_OK;
        }
        if (ahead == splitter->longest_record) {
            return fail_overlong_record(splitter, line, error);
        }
    }
}

static Status claim(Feed *feed, Block *block, bool *found, Error *error) {
    StreamFeed *self = (StreamFeed *)feed;
    const TextInput *input = self->input;
    char newline = input->splitter->newline;
    *block = (Block){
        .storage = {.budget = input->context->budget}, .offset = self->offset, .line = self->line};
    size_t length;
    TRY(measure_records(self->inflow, input->splitter, input->block_size, self->line, &length,
                        error));
    *found = length > 0;
    if (!*found) {
        return STATUS_OK;
    }
    Str text = inflow_available(self->inflow);
    Str rest = str_slice(text, length, text.length);
    block->is_last = !rest.length;
    block->precedes_blanks = rest.length && self->inflow->ended && !str_trim(rest).length;
    size_t start;
    TRY(inflow_take(self->inflow, length, &block->storage, &start));
    block_set_text(block, start, start + length, newline);
    self->offset += (int64_t)length;
    self->line = block_line(block, length, newline);
    return STATUS_OK;
}

static Status fetch(UNUSED Feed *feed, UNUSED Block *block, UNUSED Error *error) {
    return STATUS_OK;
}

static void close_feed(Feed *feed) {
    inflow_close(((StreamFeed *)feed)->inflow);
    memory_free(feed);
}

static Status open_records(StreamFeed *self, TextInput *input, Error *error) {
    Budget *budget = input->context->budget;
    if (input->file->read_at) {
        TRY(inflow_open(input->file, input->encoding, budget, &self->inflow, error));
        TRY(inflow_fill(self->inflow, input->header_size, error));
        inflow_consume(self->inflow,
                       MIN(input->header_size, inflow_available(self->inflow).length));
        return STATUS_OK;
    }
    if (!input->pipe) {
        return FAIL(error, STATUS_BAD_QUERY,
                    "this query reads its input twice, which a pipe does not allow; "
                    "save it to a file");
    }
    if (!input->pipe->ended) {
        self->inflow = input->pipe;
        input->pipe = NULL;
        return STATUS_OK;
    }
    // A short pipe is all in memory, so each scan can have a copy.
    TRY_ALLOC(self->inflow = memory_alloc(budget, sizeof(Inflow)));
    *self->inflow = (Inflow){.buffer = {.budget = budget}, .ended = true};
    return buffer_append_str(&self->inflow->buffer, inflow_available(input->pipe));
}

Status stream_feed_open(TextInput *input, Feed **feed, Error *error) {
    StreamFeed *self;
    TRY_ALLOC(self = memory_alloc(input->context->budget, sizeof *self));
    *self = (StreamFeed){
        .feed = {.claim = claim, .fetch = fetch, .close = close_feed},
        .input = input,
        .line = input->first_line,
    };
    Status status = open_records(self, input, error);
    if (status) {
        close_feed(&self->feed);
        return status;
    }
    *feed = &self->feed;
    return STATUS_OK;
}
