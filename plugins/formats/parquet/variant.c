#include "variant.h"

#include "base/base64.h"
#include "base/json_text.h"
#include "common/decimal.h"
#include "common/json_value.h"
#include "common/take.h"
#include "common/uuid.h"

enum { MAX_DEPTH = 256, METADATA_VERSION = 1, MAX_SCALE = 38 };

typedef enum { BASIC_PRIMITIVE, BASIC_SHORT_STRING, BASIC_OBJECT, BASIC_ARRAY } BasicType;

typedef enum {
    PRIMITIVE_NULL,
    PRIMITIVE_TRUE,
    PRIMITIVE_FALSE,
    PRIMITIVE_INT8,
    PRIMITIVE_INT16,
    PRIMITIVE_INT32,
    PRIMITIVE_INT64,
    PRIMITIVE_DOUBLE,
    PRIMITIVE_DECIMAL4,
    PRIMITIVE_DECIMAL8,
    PRIMITIVE_DECIMAL16,
    PRIMITIVE_DATE,
    PRIMITIVE_MICROS,
    PRIMITIVE_LOCAL_MICROS,
    PRIMITIVE_FLOAT,
    PRIMITIVE_BINARY,
    PRIMITIVE_STRING,
    PRIMITIVE_TIME,
    PRIMITIVE_NANOS,
    PRIMITIVE_LOCAL_NANOS,
    PRIMITIVE_UUID,
    PRIMITIVE_COUNT,
} Primitive;

typedef struct {
    Buffer *json;
    size_t key_width; // of each offset
    Str key_offsets;
    Str keys;
    size_t unread; // values that overlap could otherwise spell text without end
    unsigned depth;
} Decoder;

static Status append_value(Decoder *decoder, Str rest);

static Status consume(Decoder *decoder, Str *rest, size_t size, Str *bytes) {
    if (size > decoder->unread) {
        return STATUS_BAD_DATA;
    }
    decoder->unread -= size;
    return take_piece(rest, size, bytes);
}

static size_t item_of(Str items, size_t width, size_t index) {
    uint32_t item = 0;
    memcpy(&item, items.data + index * width, width);
    return item;
}

static __int128_t signed_of(Str bytes) {
    __int128_t number = bytes.length && bytes.data[bytes.length - 1] & 0x80 ? -1 : 0;
    memcpy(&number, bytes.data, bytes.length);
    return number;
}

// ---- Primitives

static Status append_typed(Buffer *json, Type type, Value value) {
    Vector one = {.type = type, .rows = 1, .values = &value};
    return json_append_cell(json, vector_cell(&one, 0));
}

static Status append_decimal(Buffer *json, Str bytes) {
    uint8_t scale = (uint8_t)bytes.data[0];
    if (scale > MAX_SCALE) {
        return STATUS_BAD_DATA;
    }
    double real = decimal_to_double(signed_of(str_slice(bytes, 1, bytes.length)), scale);
    return append_typed(json, TYPE_DOUBLE, (Value){.real = real});
}

static Status append_base64(Buffer *json, Str bytes) {
    TRY(buffer_append_str(json, STR("\"")));
    TRY(buffer_reserve(json, base64_encoded_length(bytes.length)));
    json->length += base64_encode(bytes, json->data + json->length);
    return buffer_append_str(json, STR("\""));
}

static Status append_primitive(Decoder *decoder, Primitive primitive, Str rest) {
    static const struct {
        uint8_t size;
        Type type;
    } layouts[PRIMITIVE_COUNT] = {
        [PRIMITIVE_INT8] = {1, TYPE_LONG},
        [PRIMITIVE_INT16] = {2, TYPE_LONG},
        [PRIMITIVE_INT32] = {4, TYPE_LONG},
        [PRIMITIVE_INT64] = {8, TYPE_LONG},
        [PRIMITIVE_DOUBLE] = {8, TYPE_DOUBLE},
        [PRIMITIVE_DECIMAL4] = {.size = 5},
        [PRIMITIVE_DECIMAL8] = {.size = 9},
        [PRIMITIVE_DECIMAL16] = {.size = 17},
        [PRIMITIVE_DATE] = {.size = 4},
        [PRIMITIVE_MICROS] = {8, TYPE_DATE_MICROS},
        [PRIMITIVE_LOCAL_MICROS] = {8, TYPE_DATE_MICROS},
        [PRIMITIVE_FLOAT] = {.size = 4},
        [PRIMITIVE_BINARY] = {.size = 4},
        [PRIMITIVE_STRING] = {.size = 4},
        [PRIMITIVE_TIME] = {.size = 8},
        [PRIMITIVE_NANOS] = {8, TYPE_DATE_NANOS},
        [PRIMITIVE_LOCAL_NANOS] = {8, TYPE_DATE_NANOS},
        [PRIMITIVE_UUID] = {.size = 16},
    };
    const int64_t millis_per_day = 86400000;
    Buffer *json = decoder->json;
    Str bytes;
    TRY(primitive < PRIMITIVE_COUNT ? consume(decoder, &rest, layouts[primitive].size, &bytes)
                                    : STATUS_BAD_DATA);
    int64_t number = bytes.length <= sizeof number ? (int64_t)signed_of(bytes) : 0;
    switch (primitive) {
    case PRIMITIVE_NULL:
        return buffer_append_str(json, STR("null"));
    case PRIMITIVE_TRUE:
    case PRIMITIVE_FALSE:
        return append_typed(json, TYPE_BOOLEAN, (Value){.boolean = primitive == PRIMITIVE_TRUE});
    case PRIMITIVE_DECIMAL4:
    case PRIMITIVE_DECIMAL8:
    case PRIMITIVE_DECIMAL16:
        return append_decimal(json, bytes);
    case PRIMITIVE_DATE:
        return append_typed(json, TYPE_DATE, (Value){.int64 = number * millis_per_day});
    case PRIMITIVE_TIME:
        return number < 0 || number > millis_per_day * 1000
                   ? STATUS_BAD_DATA
                   : append_typed(json, TYPE_TIME, (Value){.int64 = number * 1000});
    case PRIMITIVE_FLOAT: {
        float real;
        memcpy(&real, bytes.data, sizeof real);
        return append_typed(json, TYPE_DOUBLE, (Value){.real = real});
    }
    case PRIMITIVE_BINARY:
    case PRIMITIVE_STRING:
        TRY(consume(decoder, &rest, (uint32_t)number, &bytes));
        return (primitive == PRIMITIVE_STRING ? json_append_string : append_base64)(json, bytes);
    case PRIMITIVE_UUID: {
        char text[UUID_TEXT_SIZE + MEMORY_PADDING] = {0};
        return json_append_string(json, (Str){text, uuid_format(bytes, text)});
    }
    default:
        return append_typed(json, layouts[primitive].type, (Value){.int64 = number});
    }
}

// ---- Objects and arrays

static Status append_key(const Decoder *decoder, size_t id) {
    if (id + 1 >= decoder->key_offsets.length / decoder->key_width) {
        return STATUS_BAD_DATA;
    }
    size_t start = item_of(decoder->key_offsets, decoder->key_width, id);
    size_t end = item_of(decoder->key_offsets, decoder->key_width, id + 1);
    if (start > end || end > decoder->keys.length) {
        return STATUS_BAD_DATA;
    }
    TRY(json_append_string(decoder->json, str_slice(decoder->keys, start, end)));
    return buffer_append_str(decoder->json, STR(":"));
}

static Status append_members(Decoder *decoder, BasicType basic, unsigned header, Str rest) {
    bool is_object = basic == BASIC_OBJECT;
    size_t offset_width = (header & 3) + 1;
    size_t id_width = is_object ? (header >> 2 & 3) + 1 : 0;
    size_t count_width = header >> (is_object ? 4 : 2) & 1 ? 4 : 1;
    Str count_bytes, ids, offsets;
    TRY(consume(decoder, &rest, count_width, &count_bytes));
    size_t count = item_of(count_bytes, count_width, 0);
    TRY(consume(decoder, &rest, count * id_width, &ids));
    TRY(consume(decoder, &rest, (count + 1) * offset_width, &offsets));
    for (size_t i = 0; i < count; i++) {
        Str passed, member = rest;
        TRY(take_piece(&member, item_of(offsets, offset_width, i), &passed));
        TRY(json_separate(decoder->json));
        TRY(is_object ? append_key(decoder, item_of(ids, id_width, i)) : STATUS_OK);
        TRY(append_value(decoder, member));
    }
    return STATUS_OK;
}

static Status append_value(Decoder *decoder, Str rest) {
    Str bytes;
    TRY(consume(decoder, &rest, 1, &bytes));
    BasicType basic = bytes.data[0] & 3;
    unsigned header = (uint8_t)bytes.data[0] >> 2;
    if (basic == BASIC_PRIMITIVE) {
        return append_primitive(decoder, (Primitive)header, rest);
    }
    if (basic == BASIC_SHORT_STRING) {
        TRY(consume(decoder, &rest, header, &bytes));
        return json_append_string(decoder->json, bytes);
    }
    TRY(++decoder->depth > MAX_DEPTH ? STATUS_BAD_DATA : STATUS_OK);
    TRY(buffer_append_str(decoder->json, basic == BASIC_OBJECT ? STR("{") : STR("[")));
    TRY(append_members(decoder, basic, header, rest));
    decoder->depth--;
    return buffer_append_str(decoder->json, basic == BASIC_OBJECT ? STR("}") : STR("]"));
}

static Status read_metadata(Decoder *decoder, Str rest) {
    Str header, count;
    TRY(take_piece(&rest, 1, &header));
    if ((header.data[0] & 15) != METADATA_VERSION) {
        return STATUS_BAD_DATA;
    }
    size_t width = decoder->key_width = ((uint8_t)header.data[0] >> 6) + 1U;
    TRY(take_piece(&rest, width, &count));
    // An empty dictionary may lack its one offset.
    size_t keys = item_of(count, width, 0);
    TRY(take_piece(&rest, keys ? (keys + 1) * width : 0, &decoder->key_offsets));
    decoder->keys = rest;
    return STATUS_OK;
}

Status variant_append(Buffer *json, Str metadata, Str value) {
    Decoder decoder = {.json = json, .unread = value.length};
    TRY(read_metadata(&decoder, metadata));
    return append_value(&decoder, value);
}

Status variant_append_fields(Buffer *json, Str metadata, Str object) {
    Decoder decoder = {.json = json, .unread = object.length};
    Str first;
    TRY(read_metadata(&decoder, metadata));
    TRY(consume(&decoder, &object, 1, &first));
    return (first.data[0] & 3) == BASIC_OBJECT
               ? append_members(&decoder, BASIC_OBJECT, (uint8_t)first.data[0] >> 2, object)
               : STATUS_BAD_DATA;
}
