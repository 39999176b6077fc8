// The look-ahead buffer of an inflow, and the layer that reads the file.
#include "common/text/inflow.h"

enum {
    LEAST_LOCAL_READ = 16 << 10,
    LEAST_REMOTE_READ = 256 << 10,
    // More than a sample takes, so the file is being read through.
    REMOTE_STREAM_START = 2 << 20,
};

typedef struct {
    Inflow inflow;
    InputFile *file;
    int64_t offset;
    size_t least_read;
    Prefetch *ahead; // of a remote file
} FileInflow;

static void release_ahead(Inflow *inflow) {
    FileInflow *self = (FileInflow *)inflow;
    if (self->ahead) {
        self->ahead->release(self->ahead);
    }
}

// Keeps the next steps on their way. They are aligned, so that each is asked for once.
static Status read_ahead(FileInflow *self, Error *error) {
    int64_t end = (int64_t)round_up((size_t)self->offset, REMOTE_READ) + 2 * (int64_t)REMOTE_READ;
    ByteRange range = {self->offset, end - self->offset};
    Prefetch *ahead = NULL;
    TRY(self->file->prefetch(self->file, &range, 1, &ahead, error));
    release_ahead(&self->inflow);
    self->ahead = ahead;
    return STATUS_OK;
}

static Status read_file(Inflow *inflow, size_t wanted, Error *error) {
    FileInflow *self = (FileInflow *)inflow;
    InputFile *file = self->file;
    size_t size = MAX(wanted, self->least_read);
    if (file->read_at) {
        size = MIN(size, (size_t)(file->info.size - self->offset));
    }
    TRY(buffer_reserve(&inflow->buffer, size));
    char *bytes = inflow->buffer.data + inflow->buffer.length;
    if (!file->read_at) {
        TRY(file->read_next(file, size, bytes, &size, error));
    } else if (size) {
        TRY(file->read_at(file, self->offset, size, bytes, error));
    }
    inflow->buffer.length += size;
    self->offset += (int64_t)size;
    inflow->ended = size == 0 || (file->read_at && self->offset == file->info.size);
    if (!file->prefetch) {
        return STATUS_OK;
    }
    self->least_read = MIN(self->least_read * 2, (size_t)REMOTE_READ);
    return self->offset > REMOTE_STREAM_START ? read_ahead(self, error) : STATUS_OK;
}

Status inflow_open(InputFile *file, const char *encoding, Budget *budget, Inflow **inflow,
                   Error *error) {
    FileInflow *self;
    TRY_ALLOC(self = memory_alloc(budget, sizeof *self));
    *self = (FileInflow){
        .inflow = {.produce = read_file, .release = release_ahead, .buffer = {.budget = budget}},
        .file = file,
        .least_read = file->prefetch ? LEAST_REMOTE_READ : LEAST_LOCAL_READ,
    };
    *inflow = &self->inflow;
    Status status = inflow_decompress(inflow, error);
    if (!status) {
        status = inflow_transcode(inflow, encoding, error);
    }
    if (status) {
        inflow_close(*inflow);
        *inflow = NULL;
    }
    return status;
}

void inflow_close(Inflow *inflow) {
    while (inflow) {
        Inflow *below = inflow->below;
        if (inflow->release) {
            inflow->release(inflow);
        }
        buffer_free(&inflow->buffer);
        memory_free(inflow);
        inflow = below;
    }
}

Status inflow_push(Inflow **inflow, size_t size) {
    Budget *budget = (*inflow)->buffer.budget;
    Inflow *layer;
    TRY_ALLOC(layer = memory_zeroed(budget, size));
    layer->below = *inflow;
    layer->buffer.budget = budget;
    *inflow = layer;
    return STATUS_OK;
}

Status inflow_fill(Inflow *inflow, size_t size, Error *error) {
    Buffer *buffer = &inflow->buffer;
    if (inflow->ended || buffer->length - inflow->start >= size) {
        return STATUS_OK;
    }
    if (inflow->start) {
        buffer->length -= inflow->start;
        memmove(buffer->data, buffer->data + inflow->start, buffer->length);
        inflow->start = 0;
    }
    while (!inflow->ended && buffer->length < size) {
        TRY(inflow->produce(inflow, size - buffer->length, error));
    }
    return STATUS_OK;
}

// Copies whichever is shorter: what is taken, or what is left.
Status inflow_take(Inflow *inflow, size_t size, Buffer *storage, size_t *start) {
    Str available = inflow_available(inflow);
    if (size <= available.length - size) {
        TRY(buffer_append(storage, available.data, size));
        *start = 0;
        inflow_consume(inflow, size);
        return STATUS_OK;
    }
    if (!inflow->ended) {
        TRY(buffer_reserve(storage, size));
    }
    TRY(buffer_append_str(storage, str_slice(available, size, available.length)));
    Buffer rest = *storage;
    *storage = inflow->buffer;
    *start = inflow->start;
    inflow->buffer = rest;
    inflow->start = 0;
    return STATUS_OK;
}

int64_t inflow_file_offset(const Inflow *inflow) {
    const FileInflow *self = (const FileInflow *)inflow;
    if (inflow->below || !self->file->read_at) {
        return COUNT_UNKNOWN;
    }
    return self->offset - (int64_t)inflow_available(inflow).length;
}
