// A number is a varint. A string is its length, then its bytes.
#include "base/wire.h"

#include "base/varint.h"

bool wire_expect(Wire *wire, bool condition) {
    if (!wire->status && !condition) {
        wire->status = STATUS_BAD_DATA;
    }
    return !wire->status;
}

static void append(Wire *wire, const void *bytes, size_t size) {
    wire->status = wire->status ? wire->status : buffer_append(wire->out, bytes, size);
}

static bool check_allocation(Wire *wire, const void *memory) {
    if (!wire->status && !memory) {
        wire->status = STATUS_NO_MEMORY;
    }
    return !wire->status;
}

static uint64_t read_number(Wire *wire) {
    const uint8_t *start = (const uint8_t *)wire->in.data, *at = start;
    uint64_t value = 0;
    if (!wire_expect(wire, wire->in.length && varint_read(&at, start + wire->in.length, &value))) {
        return 0;
    }
    wire->in = str_slice(wire->in, (size_t)(at - start), wire->in.length);
    return value;
}

uint64_t wire_number(Wire *wire, uint64_t value, uint64_t most) {
    if (wire_is_reading(wire)) {
        value = read_number(wire);
        return wire_expect(wire, value <= most) ? value : 0;
    }
    char bytes[VARINT_MAX_BYTES];
    append(wire, bytes, (size_t)(varint_write(bytes, value) - bytes));
    return value;
}

// Small negative numbers stay short.
int64_t wire_signed(Wire *wire, int64_t value) {
    return zigzag_decode(wire_number(wire, zigzag_encode(value), UINT64_MAX));
}

void wire_text(Wire *wire, Str *text) {
    size_t length = wire_number(wire, text->length, SIZE_MAX);
    if (!wire_is_reading(wire)) {
        append(wire, text->data, length);
    } else if (wire_expect(wire, length <= wire->in.length)) {
        *text = str_slice(wire->in, 0, length);
        wire->in = str_slice(wire->in, length, wire->in.length);
    } else {
        *text = STR_EMPTY;
    }
}

void wire_c_string(Wire *wire, const char **text) {
    Str bytes = wire_is_reading(wire) || !*text ? STR_EMPTY : str_from(*text);
    wire_text(wire, &bytes);
    if (wire_is_reading(wire)) {
        const char *copy = bytes.length ? arena_c_string(wire->arena, bytes) : "";
        bool is_sound = check_allocation(wire, copy) &&
                        wire_expect(wire, !memchr(bytes.data, '\0', bytes.length));
        *text = is_sound ? copy : "";
    }
}

void wire_list(Wire *wire, void *items, size_t *count, size_t item_size) {
    size_t length = wire_number(wire, *count, wire->in.length);
    if (wire_is_reading(wire)) {
        void *room = arena_zeroed(wire->arena, array_bytes(length, item_size));
        memcpy(items, (const void *)&room, sizeof room);
        *count = check_allocation(wire, room) ? length : 0;
    }
}

Status wire_finish(Wire *wire) {
    wire_expect(wire, !wire->in.length);
    return wire->status;
}
