#include "plain.h"

#include "base/cpu.h"
#include "base/padded.h"
#include "data/export.h"
#include "data/order.h"

static Status append_strings(Buffer *plain, const Str *strings, Selection values) {
    size_t size = values.count * sizeof(uint32_t);
    for (uint32_t i = 0; i < values.count; i++) {
        size += strings[selection_row(values, i)].length;
    }
    TRY(buffer_reserve(plain, size));
    char *to = plain->data + plain->length;
    for (uint32_t i = 0; i < values.count; i++) {
        Str text = strings[selection_row(values, i)];
        to = mempcpy(to, &(uint32_t){(uint32_t)text.length}, sizeof(uint32_t));
        padded_copy_short(to, text.data, text.length);
        to += text.length;
    }
    plain->length += size;
    return STATUS_OK;
}

Status plain_append(Buffer *plain, const Vector *owner, Selection values) {
    size_t width = type_width(owner->type);
    if (type_storage(owner->type) == STORAGE_STR) {
        return append_strings(plain, owner->values, values);
    }
    if (!values.rows) {
        return buffer_append(plain, owner->values, values.count * width);
    }
    TRY(buffer_reserve(plain, values.count * width));
    gather(plain->data + plain->length, owner->values, width, values.rows, values.count);
    plain->length += values.count * width;
    return STATUS_OK;
}

// Either bound may be where it already is.
static Status keep(Bounds *bounds, Str min, Str max) {
    bounds->known = true;
    if (min.data != bounds->min.data) {
        bounds->min.length = 0;
        TRY(buffer_append_str(&bounds->min, min));
    }
    if (max.data != bounds->max.data) {
        bounds->max.length = 0;
        TRY(buffer_append_str(&bounds->max, max));
    }
    return STATUS_OK;
}

// The first eight bytes settle most comparisons.
static Status widen_strings(Bounds *bounds, Str plain) {
    Str min = bounds->known ? buffer_str(&bounds->min) : plain_string_at(plain.data);
    Str max = bounds->known ? buffer_str(&bounds->max) : min;
    uint64_t min_word = order_string(min, 0);
    uint64_t max_word = order_string(max, 0);
    for (const char *at = plain.data; at < plain.data + plain.length;) {
        Str text = plain_string_at(at);
        uint64_t word = order_string(text, 0);
        if (word <= min_word && str_compare(text, min) < 0) {
            min = text;
            min_word = word;
        }
        if (word >= max_word && str_compare(text, max) > 0) {
            max = text;
            max_word = word;
        }
        at = text.data + text.length;
    }
    return keep(bounds, min, max);
}

// A NaN makes the bounds useless, so it does not matter what it leaves in them.
#define DEFINE_WIDEN(storage, suffix, T)                                                       \
    VECTORIZED(Status, widen_##suffix, (Bounds * bounds, Str plain), (bounds, plain)) {        \
        const T *values = (const T *)plain.data;                                               \
        T min = bounds->known ? *(const T *)bounds->min.data : values[0];                      \
        T max = bounds->known ? *(const T *)bounds->max.data : values[0];                      \
        for (size_t i = 0; i < plain.length / sizeof(T); i++) {                                \
            min = MIN(values[i], min);                                                         \
            max = MAX(values[i], max);                                                         \
        }                                                                                      \
        return keep(bounds, (Str){(char *)&min, sizeof min}, (Str){(char *)&max, sizeof max}); \
    }
FOR_EACH_SCALAR_STORAGE(DEFINE_WIDEN)

Status bounds_widen(Bounds *bounds, Storage storage, Str plain) {
#define WIDEN_ENTRY(storage, suffix, T) [storage] = widen_##suffix,
    static Status (*const widen[STORAGE_COUNT])(Bounds *, Str) = {
        [STORAGE_STR] = widen_strings, FOR_EACH_SCALAR_STORAGE(WIDEN_ENTRY)};
    return plain.length ? widen[storage](bounds, plain) : STATUS_OK;
}
