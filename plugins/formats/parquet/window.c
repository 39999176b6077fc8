// Reads what the window lacks, and keeps what it has.
#include "window.h"

enum { ALIGNMENT = 64 };

Str window_peek(const Window *window, int64_t offset) {
    Str held = window->held;
    uint64_t start = (uint64_t)offset - (uint64_t)window->offset;
    return start < held.length ? str_slice(held, start, held.length) : STR_EMPTY;
}

static Status refill(Window *window, int64_t offset, size_t size, Error *error) {
    Str kept = window_peek(window, offset);
    Buffer outgrown = {0};
    window->held = STR_EMPTY;
    if (size + ALIGNMENT > window->room.capacity) {
        Buffer larger = {.budget = window->room.budget};
        // The next page may be a little longer.
        TRY(buffer_reserve(&larger, size + size / 8 + ALIGNMENT));
        outgrown = window->room;
        window->room = larger;
    }
    char *bytes = window->room.data;
    bytes += ((uint64_t)(offset - window->aligned) - (uintptr_t)bytes) % ALIGNMENT;
    memmove(bytes, kept.data, kept.length);
    buffer_free(&outgrown);
    InputFile *input = window->file->input;
    TRY(input->read_at(input, offset + (int64_t)kept.length, size - kept.length,
                       bytes + kept.length, error));
    window->offset = offset;
    window->held = (Str){bytes, size};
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
