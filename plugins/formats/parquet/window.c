// Reads what the window lacks, and keeps what it has.
#include "window.h"

Str window_peek(const Window *window, int64_t offset) {
    Str held = buffer_str(&window->bytes);
    uint64_t start = (uint64_t)offset - (uint64_t)window->offset;
    return start < held.length ? str_slice(held, start, held.length) : STR_EMPTY;
}

static Status refill(Window *window, int64_t offset, size_t size, Error *error) {
    Str kept = window_peek(window, offset);
    Buffer fresh = {.budget = window->bytes.budget};
    if (size < window->bytes.capacity) {
        memmove(window->bytes.data, kept.data, kept.length);
    } else {
        TRY(buffer_reserve(&fresh, size + size / 8)); // the next page may be a little larger
        memcpy(fresh.data, kept.data, kept.length);
        buffer_free(&window->bytes);
        window->bytes = fresh;
    }
    window->offset = offset;
    window->bytes.length = kept.length;
    InputFile *input = window->file->input;
    TRY(input->read_at(input, offset + (int64_t)kept.length, size - kept.length,
                       window->bytes.data + kept.length, error));
    window->bytes.length = size;
    return STATUS_OK;
}

Status window_fetch(Window *window, Extent extent, int64_t ahead, Str *bytes, Error *error) {
    if (!file_holds(window->file, extent)) {
        return FAIL(error, STATUS_BAD_DATA, "a page or index lies outside the file's data");
    }
    if (window_peek(window, extent.offset).length < (size_t)extent.size) {
        int64_t left = window->file->data_end - extent.offset - extent.size;
        TRY(refill(window, extent.offset, (size_t)(extent.size + MAX(0, MIN(ahead, left))), error));
    }
    *bytes = (Str){window_peek(window, extent.offset).data, (size_t)extent.size};
    return STATUS_OK;
}
