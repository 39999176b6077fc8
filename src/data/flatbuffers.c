#include "data/flatbuffers.h"

static bool within(FlatInput *input, size_t at, size_t size) {
    bool inside = at <= input->bytes.length && size <= input->bytes.length - at;
    input->damaged |= !inside;
    return inside;
}

static uint64_t read_unsigned(FlatInput *input, size_t at, size_t size) {
    uint64_t value = 0;
    if (within(input, at, size)) {
        memcpy(&value, input->bytes.data + at, size);
    }
    return value;
}

static size_t follow(FlatInput *input, size_t reference) {
    size_t target = reference + read_unsigned(input, reference, 4);
    input->damaged |= target == reference;
    return target != reference && within(input, target, 4) ? target : 0;
}

// Zero when the field is absent.
static size_t find_field(FlatTable table, unsigned field) {
    if (!table.at) {
        return 0;
    }
    size_t vtable = table.at - (size_t)(int32_t)read_unsigned(table.input, table.at, 4);
    size_t entry = 4 + (size_t)2 * field;
    if (entry + 2 > read_unsigned(table.input, vtable, 2)) {
        return 0;
    }
    size_t offset = read_unsigned(table.input, vtable + entry, 2);
    return offset ? table.at + offset : 0;
}

FlatTable flat_root(FlatInput *input) {
    return (FlatTable){input, follow(input, 0)};
}

int64_t flat_integer(FlatTable table, unsigned field, size_t size, int64_t absent) {
    size_t at = find_field(table, field);
    size_t unused_bits = 64 - 8 * size;
    return at ? (int64_t)(read_unsigned(table.input, at, size) << unused_bits) >> unused_bits
              : absent;
}

FlatTable flat_table(FlatTable table, unsigned field) {
    size_t at = find_field(table, field);
    return (FlatTable){table.input, at ? follow(table.input, at) : 0};
}

FlatVector flat_vector(FlatTable table, unsigned field, size_t item_size) {
    size_t at = flat_table(table, field).at;
    size_t count = at ? read_unsigned(table.input, at, 4) : 0;
    bool whole = at && within(table.input, at + 4, count * item_size);
    return (FlatVector){table.input, whole ? at + 4 : 0, whole ? count : 0};
}

Str flat_string(FlatTable table, unsigned field) {
    FlatVector bytes = flat_vector(table, field, 1);
    return (Str){flat_items(bytes), bytes.count};
}

FlatTable flat_table_at(FlatVector vector, size_t index) {
    return (FlatTable){vector.input, follow(vector.input, vector.at + 4 * index)};
}

static Status append_zeros(Buffer *out, size_t size) {
    TRY(buffer_reserve(out, size));
    memset(out->data + out->length, 0, size);
    out->length += size;
    return STATUS_OK;
}

// Every object is a four-byte head and then contents, which this puts on an 8-byte boundary.
static Status start_object(Buffer *out, size_t reference, uint32_t head) {
    TRY(append_zeros(out, (12 - out->length % 8) % 8));
    uint32_t distance = (uint32_t)(out->length - reference);
    memcpy(out->data + reference, &distance, 4);
    return buffer_append(out, &head, 4);
}

Status flat_start(Buffer *out, size_t *root_reference) {
    *root_reference = out->length;
    return append_zeros(out, 4);
}

// Each field gets eight bytes. Being little-endian, they read the same at any narrower size.
Status flat_add_table(Buffer *out, size_t reference, const FlatField *fields, size_t count,
                      size_t *table) {
    TRY(append_zeros(out, out->length % 2));
    size_t vtable = out->length;
    uint16_t sizes[] = {(uint16_t)(4 + 2 * count), (uint16_t)flat_field_place(0, (unsigned)count)};
    TRY(buffer_append(out, sizes, sizeof sizes));
    for (unsigned i = 0; i < count; i++) {
        uint16_t offset = fields[i].present ? (uint16_t)flat_field_place(0, i) : 0;
        TRY(buffer_append(out, &offset, sizeof offset));
    }
    *table = round_up(out->length + 4, 8) - 4;
    TRY(start_object(out, reference, (uint32_t)(*table - vtable)));
    for (size_t i = 0; i < count; i++) {
        TRY(buffer_append(out, &fields[i].value, 8));
    }
    return STATUS_OK;
}

Status flat_add_vector(Buffer *out, size_t reference, const void *items, size_t count,
                       size_t item_size, size_t *first) {
    TRY(start_object(out, reference, (uint32_t)count));
    *first = out->length;
    return items ? buffer_append(out, items, count * item_size)
                 : append_zeros(out, count * item_size);
}

Status flat_add_string(Buffer *out, size_t reference, Str text) {
    size_t first;
    TRY(flat_add_vector(out, reference, text.data, text.length, 1, &first));
    return append_zeros(out, 1);
}
