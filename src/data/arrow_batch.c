#include "data/arrow_batch.h"

#include "base/padded.h"
#include "data/export.h"

enum { WORTH_TRIMMING = 16 << 10 };

const ArrowType *arrow_type_of(Type type) {
    static const ArrowType types[TYPE_COUNT] = {
        [TYPE_NULL] = {.kind = ARROW_NULL, .format = "n"},
        [TYPE_BOOLEAN] = {.kind = ARROW_BOOL, .format = "b"},
        [TYPE_INTEGER] = {.kind = ARROW_INT, .format = "i", .parameters = {32, true}},
        [TYPE_LONG] = {.kind = ARROW_INT, .format = "l", .parameters = {64, true}},
        [TYPE_UNSIGNED_LONG] = {.kind = ARROW_INT, .format = "L", .parameters = {64, false}},
        [TYPE_DOUBLE] = {.kind = ARROW_FLOATING_POINT, .format = "g", .parameters = {ARROW_DOUBLE}},
        [TYPE_KEYWORD] = {.kind = ARROW_UTF8, .format = "u"},
        [TYPE_TEXT] = {.kind = ARROW_UTF8, .format = "u", .marked = true},
        [TYPE_IP] = {.kind = ARROW_UTF8, .format = "u", .marked = true},
        [TYPE_VERSION] = {.kind = ARROW_UTF8, .format = "u", .marked = true},
        [TYPE_DATE] = {.kind = ARROW_TIMESTAMP,
                       .format = "tsm:UTC",
                       .parameters = {ARROW_MILLISECOND}},
        [TYPE_DATE_MICROS] = {.kind = ARROW_TIMESTAMP,
                              .format = "tsu:UTC",
                              .parameters = {ARROW_MICROSECOND}},
        [TYPE_DATE_NANOS] = {.kind = ARROW_TIMESTAMP,
                             .format = "tsn:UTC",
                             .parameters = {ARROW_NANOSECOND}},
        [TYPE_TIME] = {.kind = ARROW_TIME, .format = "ttn", .parameters = {ARROW_NANOSECOND, 64}},
    };
    return &types[type];
}

static bool has_offsets(const ArrowPart *part) {
    return part->kind == ARROW_LIST || part->kind == ARROW_UTF8;
}

size_t arrow_part_buffers(const ArrowPart *part, Str buffers[3]) {
    size_t count = 0;
    if (part->kind != ARROW_NULL) {
        buffers[count++] = buffer_str(&part->validity);
    }
    if (has_offsets(part)) {
        buffers[count++] = buffer_str(&part->offsets);
    }
    if (part->kind != ARROW_NULL && part->kind != ARROW_LIST && part->kind != ARROW_STRUCT) {
        buffers[count++] = buffer_str(&part->data);
    }
    return count;
}

void arrow_part_free(ArrowPart *part) {
    buffer_free(&part->validity);
    buffer_free(&part->offsets);
    buffer_free(&part->data);
}

ArrowBatch *arrow_batch_new(const Schema *schema, Budget *budget) {
    ArrowBatch *batch = memory_alloc(budget, sizeof *batch + 2 * schema->count * sizeof(ArrowPart));
    if (!batch) {
        return NULL;
    }
    *batch = (ArrowBatch){0};
    Buffer empty = {.budget = budget};
    ArrowPart part = {.validity = empty, .offsets = empty, .data = empty};
    for (size_t i = 0; i < schema->count; i++) {
        if (schema->items[i].multivalued) {
            part.kind = ARROW_LIST;
            batch->parts[batch->part_count++] = part;
        }
        part.kind = arrow_type_of(schema->items[i].type)->kind;
        batch->parts[batch->part_count++] = part;
    }
    return batch;
}

void arrow_batch_free(ArrowBatch *batch) {
    for (size_t i = 0; batch && i < batch->part_count; i++) {
        arrow_part_free(&batch->parts[i]);
    }
    memory_free(batch);
}

Status arrow_batch_reserve(ArrowBatch *batch, size_t times) {
    for (size_t i = 0; i < batch->part_count; i++) {
        ArrowPart *part = &batch->parts[i];
        size_t leeway = part->kind == ARROW_UTF8 ? part->data.length / 8 : 0;
        TRY(buffer_reserve(&part->offsets, part->offsets.length * (times - 1)));
        TRY(buffer_reserve(&part->data, part->data.length * (times - 1) + leeway));
    }
    return STATUS_OK;
}

Status arrow_batch_trim(ArrowBatch *batch) {
    for (size_t i = 0; i < batch->part_count; i++) {
        ArrowPart *part = &batch->parts[i];
        Buffer *buffers[] = {&part->validity, &part->offsets, &part->data};
        for (size_t k = 0; k < COUNT_OF(buffers); k++) {
            bool has_waste = buffers[k]->capacity - buffers[k]->length > WORTH_TRIMMING;
            TRY(has_waste ? buffer_trim(buffers[k]) : STATUS_OK);
        }
    }
    return STATUS_OK;
}

// Counts the rows in, last of all.
static Status add_validity(ArrowPart *part, const uint8_t *nulls, uint32_t rows) {
    size_t before = (size_t)part->length;
    part->length += rows;
    if (part->kind == ARROW_NULL) {
        part->null_count += rows;
        return STATUS_OK;
    }
    uint32_t null_count = 0;
    for (uint32_t row = 0; nulls && row < rows; row++) {
        null_count += nulls[row];
    }
    part->null_count += null_count;
    if (!part->null_count) {
        return STATUS_OK;
    }
    Buffer *valid = &part->validity;
    size_t extra = before + rows - valid->length;
    TRY(buffer_reserve(valid, extra));
    memset(valid->data + valid->length, 1, extra);
    valid->length += extra;
    char *added = valid->data + before;
    for (uint32_t row = 0; null_count && row < rows; row++) {
        added[row] = (char)!nulls[row];
    }
    return STATUS_OK;
}

// Room for the offsets at which `rows` more rows end; the one before them is where they start.
static Status extend_offsets(ArrowPart *part, uint32_t rows, size_t last, int32_t **ends,
                             Error *error) {
    if (last > INT32_MAX) {
        return FAIL(error, STATUS_BAD_DATA,
                    "%u rows in a row hold over 2 GB in one column, which an Arrow array cannot",
                    rows);
    }
    if (!part->offsets.length) {
        TRY(buffer_append(&part->offsets, &(int32_t){0}, sizeof(int32_t)));
    }
    TRY(buffer_reserve(&part->offsets, rows * sizeof(int32_t)));
    *ends = (int32_t *)(part->offsets.data + part->offsets.length);
    part->offsets.length += rows * sizeof(int32_t);
    return STATUS_OK;
}

static Status add_strings(ArrowPart *part, const Vector *flat, Error *error) {
    const Str *strings = flat->values;
    const uint8_t *nulls = flat->nulls;
    uint32_t rows = flat->rows;
    size_t size = 0;
    for (uint32_t row = 0; row < rows; row++) {
        size += nulls && nulls[row] ? 0 : strings[row].length;
    }
    size_t end = part->data.length;
    int32_t *ends;
    TRY(extend_offsets(part, rows, end + size, &ends, error));
    TRY(buffer_reserve(&part->data, size));
    char *data = part->data.data;
    for (uint32_t row = 0; row < rows; row++) {
        size_t length = nulls && nulls[row] ? 0 : strings[row].length;
        padded_copy_short(data + end, strings[row].data, length);
        end += length;
        ends[row] = (int32_t)end;
    }
    part->data.length = end;
    return STATUS_OK;
}

static Status add_scalars(ArrowPart *part, const Vector *flat, Error *error) {
    if (part->kind == ARROW_UTF8) {
        TRY(add_strings(part, flat, error));
    } else if (part->kind != ARROW_NULL) {
        TRY(buffer_append(&part->data, flat->values, flat->rows * type_width(flat->type)));
    }
    return add_validity(part, flat->nulls, flat->rows);
}

static Status add_lists(ArrowPart *list, const Vector *flat, Arena *scratch, Error *error) {
    ArrowPart *items = list + 1;
    const Vector *values;
    Selection sources;
    uint8_t *nulls;
    int32_t *ends;
    TRY_ALLOC(values = vector_expand(flat, false, scratch, &sources));
    TRY_ALLOC(nulls = ARENA_ARRAY(scratch, uint8_t, flat->rows));
    TRY(extend_offsets(list, flat->rows, (size_t)items->length + values->rows, &ends, error));
    int32_t end = (int32_t)items->length;
    for (uint32_t row = 0; row < flat->rows; row++) {
        uint32_t count = vector_cell(flat, row).count;
        nulls[row] = count == 0;
        end += (int32_t)count;
        ends[row] = end;
    }
    TRY(add_scalars(items, values, error));
    return add_validity(list, nulls, flat->rows);
}

Status arrow_batch_add(ArrowBatch *batch, const Vector *const *columns, uint32_t rows,
                       Arena *scratch, Error *error) {
    for (size_t i = 0; i < batch->part_count; i++, columns++) {
        ArrowPart *part = &batch->parts[i];
        bool list = part->kind == ARROW_LIST;
        const Vector *flat;
        TRY_ALLOC(flat = vector_flatten(*columns, scratch));
        TRY(vector_for_export(flat, list, scratch, &flat, error));
        TRY(list ? add_lists(part, flat, scratch, error) : add_scalars(part, flat, error));
        i += list;
    }
    batch->rows += rows;
    return STATUS_OK;
}

// From a byte for each row to a bit.
static void pack_bits(Buffer *buffer) {
    if (!buffer->length) {
        return;
    }
    memset(buffer->data + buffer->length, 0, 7);
    buffer->length = (buffer->length + 7) / 8;
    for (size_t i = 0; i < buffer->length; i++) {
        buffer->data[i] = (char)(load_u64(buffer->data + 8 * i) * 0x0102040810204080 >> 56);
    }
}

void arrow_batch_seal(ArrowBatch *batch) {
    for (size_t i = 0; i < batch->part_count; i++) {
        pack_bits(&batch->parts[i].validity);
        if (batch->parts[i].kind == ARROW_BOOL) {
            pack_bits(&batch->parts[i].data);
        }
    }
}

size_t arrow_batch_size(const ArrowBatch *batch) {
    size_t size = 0;
    for (size_t i = 0; i < batch->part_count; i++) {
        const ArrowPart *part = &batch->parts[i];
        size += sizeof *part + part->validity.length + part->offsets.length + part->data.length;
    }
    return size;
}
