#include "values.h"

#include "common/decimal.h"
#include "common/half.h"
#include "common/uuid.h"

enum { VIEW_INLINE_BYTES = 12 };

typedef struct {
    uint32_t length;
    char prefix[4]; // a short string goes on from here
    uint32_t buffer;
    uint32_t offset;
} StringView;

static Status decode_integers(const Decoder *decoder, const IpcField *field, const Slots *slots,
                              Vector *vector) {
    int64_t *wide;
    TRY(slots_read_integers(decoder, field, 1, field->width, field->is_signed, slots, &wide));
    vector->values = wide;
    if (field->type == TYPE_INTEGER) {
        int32_t *narrow;
        TRY_ALLOC(vector->values = narrow = ARENA_ARRAY(decoder->arena, int32_t, slots->count));
        for (uint32_t i = 0; i < slots->count; i++) {
            narrow[i] = (int32_t)wide[i];
        }
    }
    for (uint32_t i = 0; field->factor != 1 && i < slots->count; i++) {
        if (__builtin_mul_overflow(wide[i], field->factor, &wide[i]) && !slots_is_null(slots, i)) {
            return FAIL(decoder->error, STATUS_BAD_DATA, "a %s is out of range",
                        type_name(field->type));
        }
    }
    return STATUS_OK;
}

static double decode_decimal(const char *item, size_t width, int scale) {
    if (width <= sizeof(__int128_t)) {
        __uint128_t bits = item[width - 1] & 0x80 ? ~(__uint128_t)0 : 0;
        memcpy(&bits, item, width);
        return decimal_to_double((__int128_t)bits, scale);
    }
    char reversed[32];
    for (size_t i = 0; i < sizeof reversed; i++) {
        reversed[i] = item[sizeof reversed - 1 - i];
    }
    double value;
    return decimal_from_bytes((Str){reversed, sizeof reversed}, scale, &value) ? value : 0;
}

static Status decode_doubles(const Decoder *decoder, const IpcField *field, const Slots *slots,
                             Vector *vector) {
    const char *items;
    double *values;
    TRY(slots_read(decoder, field, 1, field->width, slots, &items));
    TRY_ALLOC(vector->values = values = ARENA_ARRAY(decoder->arena, double, slots->count));
    for (uint32_t i = 0; i < slots->count; i++) {
        const char *item = items + slots_index(slots, i) * field->width;
        values[i] = field->kind == ARROW_DECIMAL ? decode_decimal(item, field->width, field->scale)
                    : field->width == 2          ? half_to_double(*(const uint16_t *)item)
                    : field->width == 4          ? *(const float *)item
                                                 : *(const double *)item;
    }
    return STATUS_OK;
}

static Status decode_numbers(const Decoder *decoder, const IpcField *field, const Slots *slots,
                             Vector *vector) {
    if (!slots->positions && field->kind != ARROW_DECIMAL && field->factor == 1 &&
        field->width == type_width(field->type)) {
        const char *items = NULL;
        Status status = slots_read(decoder, field, 1, field->width, slots, &items);
        vector->values = items;
        return status;
    }
    return field->type == TYPE_DOUBLE ? decode_doubles(decoder, field, slots, vector)
                                      : decode_integers(decoder, field, slots, vector);
}

static Status locate_strings(const Decoder *decoder, const IpcField *field, const Slots *slots,
                             Str *strings, bool *contiguous) {
    Extents extents;
    TRY(slots_read_extents(decoder, field, slots, &extents));
    Slots span = {.first = INT64_MAX};
    bool ascending = true;
    for (uint32_t i = 0; i < slots->count; i++) {
        if (extents.ends[i]) {
            ascending &= extents.starts[i] >= span.end;
            span.first = MIN(span.first, extents.starts[i]);
            span.end = MAX(span.end, extents.ends[i]);
        }
    }
    span.first = MIN(span.first, span.end);
    const char *bytes;
    TRY(slots_read(decoder, field, field->kind == ARROW_BINARY ? 2 : 1, 1, &span, &bytes));
    Str last = {bytes, 0};
    for (uint32_t i = 0; i < slots->count; i++) {
        const char *start =
            extents.ends[i] ? bytes + (extents.starts[i] - span.first) : last.data + last.length;
        strings[i] = last = (Str){start, (size_t)(extents.ends[i] - extents.starts[i])};
    }
    *contiguous = ascending && !slots->positions;
    return STATUS_OK;
}

static Status locate_views(const Decoder *decoder, const IpcField *field, const Slots *slots,
                           Str *strings) {
    const BatchArray *array = &decoder->batch->arrays[field->node];
    const char *items;
    TRY(slots_read(decoder, field, 1, sizeof(StringView), slots, &items));
    for (uint32_t i = 0; i < slots->count; i++) {
        const StringView *view = (const StringView *)items + slots_index(slots, i);
        strings[i] = (Str){(const char *)view + offsetof(StringView, prefix),
                           slots_is_null(slots, i) ? 0 : view->length};
        if (strings[i].length <= VIEW_INLINE_BYTES) {
            continue;
        }
        if (view->buffer >= array->buffer_count - 2) {
            return FAIL_DAMAGED(decoder->error, "a string points to no buffer");
        }
        BodyBuffer *buffer = &array->buffers[2 + (size_t)view->buffer];
        int64_t end = (int64_t)view->offset + view->length;
        if (LIKELY((size_t)end <= buffer->whole.length)) {
            strings[i].data = buffer->whole.data + view->offset;
        } else {
            TRY(batch_read(decoder->batch, buffer, view->offset, end, 1, NULL, &strings[i].data,
                           decoder->error));
        }
    }
    return STATUS_OK;
}

static Status decode_strings(const Decoder *decoder, const IpcField *field, const Slots *slots,
                             Vector *vector) {
    Str *strings;
    TRY_ALLOC(vector->values = strings = ARENA_ARRAY(decoder->arena, Str, slots->count));
    TRY(field->kind == ARROW_BINARY_VIEW
            ? locate_views(decoder, field, slots, strings)
            : locate_strings(decoder, field, slots, strings, &vector->contiguous));
    if (!field->is_uuid && !field->as_base64) {
        return STATUS_OK;
    }
    vector->contiguous = false;
    for (uint32_t i = 0; i < slots->count; i++) {
        Str bytes = strings[i];
        bool uuid = field->is_uuid && bytes.length;
        char *text;
        TRY_ALLOC(text = arena_bytes(decoder->arena,
                                     uuid ? UUID_TEXT_SIZE : base64_encoded_length(bytes.length)));
        strings[i] = (Str){text, uuid ? uuid_format(bytes, text) : base64_encode(bytes, text)};
    }
    return STATUS_OK;
}

static Status decode_codes(const Decoder *decoder, const IpcField *field, const Slots *slots,
                           const Vector **vector) {
    const Vector *entries = &decoder->batch->dictionaries[field->dictionary];
    int64_t *indices;
    uint32_t *codes;
    TRY(slots_read_integers(decoder, field, 1, field->width, field->is_signed, slots, &indices));
    TRY_ALLOC(codes = ARENA_ARRAY(decoder->arena, uint32_t, slots->count));
    bool outside = false;
    for (uint32_t i = 0; i < slots->count; i++) {
        bool null = slots_is_null(slots, i);
        outside |= !null && (uint64_t)indices[i] >= entries->rows - 1;
        codes[i] = null ? 0 : (uint32_t)indices[i] + 1;
    }
    if (outside) {
        return FAIL_DAMAGED(decoder->error, "an index lies outside its dictionary");
    }
    TRY_ALLOC(*vector = vector_dictionary(entries, codes, slots->count, decoder->arena));
    return STATUS_OK;
}

Status values_decode(const Decoder *decoder, const IpcField *field, const Slots *slots,
                     const Vector **decoded) {
    if (!field_is_scalar(field->entries ? field->entries : field)) {
        return FAIL(decoder->error, STATUS_BAD_DATA,
                    "Arrow intervals and dictionaries of nested values are not supported: DROP it");
    }
    if (field->entries) {
        return decode_codes(decoder, field, slots, decoded);
    }
    if (field->kind == ARROW_NULL) {
        TRY_ALLOC(*decoded = vector_constant(TYPE_NULL, NULL, slots->count, decoder->arena));
        TRY_ALLOC(*decoded = vector_flatten(*decoded, decoder->arena));
        return STATUS_OK;
    }
    Vector *vector;
    TRY_ALLOC(*decoded = vector = ARENA_NEW(decoder->arena, Vector));
    *vector = (Vector){.type = field->type, .rows = slots->count, .nulls = slots->nulls};
    if (field->kind == ARROW_BOOL) {
        uint8_t *values;
        TRY(slots_read_bits(decoder, field, 1, false, slots, &values));
        vector->values = values;
        return STATUS_OK;
    }
    return field->type == TYPE_KEYWORD ? decode_strings(decoder, field, slots, vector)
                                       : decode_numbers(decoder, field, slots, vector);
}
