// Cuts pieces off bytes whose lengths come from a file.
#pragma once

#include "base/status.h"
#include "base/str.h"

// STATUS_BAD_DATA, with no message, if `rest` is too short.
MUST_USE static inline Status take_piece(Str *rest, size_t size, Str *piece) {
    if (size > rest->length) {
        return STATUS_BAD_DATA;
    }
    *piece = str_slice(*rest, 0, size);
    *rest = str_slice(*rest, size, rest->length);
    return STATUS_OK;
}
