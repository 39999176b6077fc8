#include "types.h"

#include "base/calendar.h"
#include "base/number.h"
#include "common/decimal.h"
#include "common/uuid.h"
#include "data/convert.h"

enum { MAX_SCALE = 38, NANOS_PER_MICRO = 1000 };

static const struct {
    const char *name;
    Kind kind;
    Type type;
    ReadAs read_as;
} stored_types[] = {
    {"unknown", KIND_UNKNOWN, TYPE_NULL, READ_AS_STORED},
    {"boolean", KIND_BOOLEAN, TYPE_BOOLEAN, READ_AS_STORED},
    {"int", KIND_INT, TYPE_INTEGER, READ_AS_STORED},
    {"long", KIND_LONG, TYPE_LONG, READ_AS_STORED},
    {"float", KIND_FLOAT, TYPE_DOUBLE, READ_AS_STORED},
    {"double", KIND_DOUBLE, TYPE_DOUBLE, READ_AS_STORED},
    {"decimal", KIND_DECIMAL, TYPE_DOUBLE, READ_AS_STORED},
    {"date", KIND_DATE, TYPE_DATE, READ_AS_STORED},
    {"time", KIND_TIME, TYPE_TIME, READ_AS_TIME},
    {"timestamp", KIND_TIMESTAMP, TYPE_DATE_MICROS, READ_AS_MICROS},
    {"timestamptz", KIND_TIMESTAMP, TYPE_DATE_MICROS, READ_AS_MICROS},
    {"timestamp_ns", KIND_TIMESTAMP_NS, TYPE_DATE_NANOS, READ_AS_NANOS},
    {"timestamptz_ns", KIND_TIMESTAMP_NS, TYPE_DATE_NANOS, READ_AS_NANOS},
    {"string", KIND_STRING, TYPE_KEYWORD, READ_AS_TEXT},
    {"uuid", KIND_UUID, TYPE_KEYWORD, READ_AS_UUID},
    {"fixed", KIND_BINARY, TYPE_KEYWORD, READ_AS_BASE64},
    {"binary", KIND_BINARY, TYPE_KEYWORD, READ_AS_BASE64},
    {"map", KIND_JSON, TYPE_KEYWORD, READ_AS_STORED},
    {"variant", KIND_JSON, TYPE_KEYWORD, READ_AS_STORED},
};

// Of "decimal(9, 2)".
static bool parse_scale(Str name, int *scale) {
    Str before, digits;
    int64_t value;
    if (!str_split(&name, ',', &before) || !str_split(&name, ')', &digits) ||
        !parse_int64(str_trim(digits), &value) || value < -MAX_SCALE || value > MAX_SCALE) {
        return false;
    }
    *scale = (int)value;
    return true;
}

StoredType stored_type_named(Str name) {
    Str word = str_slice(name, 0, strcspn(name.data, "(["));
    for (size_t i = 0; i < COUNT_OF(stored_types); i++) {
        StoredType type = {.kind = stored_types[i].kind,
                           .name = name,
                           .type = stored_types[i].type,
                           .read_as = stored_types[i].read_as};
        if (str_is(word, stored_types[i].name) &&
            (type.kind != KIND_DECIMAL || parse_scale(name, &type.scale))) {
            return type;
        }
    }
    return (StoredType){.kind = KIND_UNSUPPORTED, .name = name, .type = TYPE_KEYWORD};
}

// ---- Binary

bool integer_from_bytes(Str bytes, int64_t *value) {
    *value = bytes.length == 4   ? (int32_t)load_u32(bytes.data)
             : bytes.length == 8 ? (int64_t)load_u64(bytes.data)
                                 : 0;
    return bytes.length == 4 || bytes.length == 8;
}

Str unscaled_shortest(Str bytes) {
    while (bytes.length > 1 && (int8_t)bytes.data[0] == ((int8_t)bytes.data[1] < 0 ? -1 : 0)) {
        bytes = str_slice(bytes, 1, bytes.length);
    }
    return bytes;
}

bool unscaled_from_bytes(Str bytes, __int128_t *unscaled) {
    __uint128_t bits = bytes.length && (int8_t)bytes.data[0] < 0 ? ~(__uint128_t)0 : 0;
    for (size_t i = 0; i < bytes.length; i++) {
        bits = bits << 8 | (uint8_t)bytes.data[i];
    }
    *unscaled = (__int128_t)bits;
    return bytes.length && bytes.length <= sizeof bits;
}

static bool real_from_bytes(Str bytes, double *value) {
    float narrow;
    if (bytes.length == sizeof narrow) {
        memcpy(&narrow, bytes.data, sizeof narrow);
        *value = narrow;
    } else if (bytes.length == sizeof *value) {
        memcpy(value, bytes.data, sizeof *value);
    }
    return bytes.length == sizeof narrow || bytes.length == sizeof *value;
}

static bool number_from_bytes(const StoredType *type, Str bytes, Value *value) {
    int64_t number;
    bool is_integer = integer_from_bytes(bytes, &number);
    switch (type->kind) {
    case KIND_BOOLEAN:
        value->boolean = bytes.length && bytes.data[0];
        return bytes.length == 1;
    case KIND_INT:
        value->int32 = (int32_t)number;
        return is_integer && value->int32 == number;
    case KIND_LONG:
        value->int64 = number;
        return is_integer;
    case KIND_FLOAT:
    case KIND_DOUBLE:
        return real_from_bytes(bytes, &value->real);
    case KIND_DECIMAL:
        return bytes.length && decimal_from_bytes(bytes, type->scale, &value->real);
    case KIND_TIME:
        return is_integer && !__builtin_mul_overflow(number, NANOS_PER_MICRO, &value->int64);
    case KIND_DATE:
    case KIND_TIMESTAMP:
    case KIND_TIMESTAMP_NS: {
        bool is_days = type->kind == KIND_DATE || bytes.length == 4;
        int64_t ticks = is_days ? SECONDS_PER_DAY * type_ticks_per_second(type->type) : 1;
        return is_integer && !__builtin_mul_overflow(number, ticks, &value->int64);
    }
    default:
        return false;
    }
}

Status value_from_bytes(const StoredType *type, Str bytes, Arena *arena, Value *value) {
    char *text;
    // Some writers give a UUID partition as text.
    if (type->kind == KIND_STRING || (type->kind == KIND_UUID && bytes.length == UUID_TEXT_SIZE)) {
        value->str = bytes;
    } else if (type->kind == KIND_UUID && bytes.length == UUID_SIZE) {
        TRY_ALLOC(text = arena_bytes(arena, UUID_TEXT_SIZE));
        value->str = (Str){text, uuid_format(bytes, text)};
    } else if (type->kind == KIND_BINARY) {
        TRY_ALLOC(text = arena_bytes(arena, base64_encoded_length(bytes.length)));
        value->str = (Str){text, base64_encode(bytes, text)};
    } else if (!number_from_bytes(type, bytes, value)) {
        return STATUS_BAD_DATA;
    }
    return STATUS_OK;
}

// ---- Text

// Passes over the dashes of a UUID.
static Status bytes_from_hex(Str text, Arena *arena, Str *bytes) {
    char *out;
    TRY_ALLOC(out = arena_bytes(arena, text.length));
    *bytes = (Str){out, 0};
    for (size_t i = 0; i < text.length; i += 2) {
        i += text.data[i] == '-';
        int32_t byte = i + 2 <= text.length ? hex_value(str_slice(text, i, i + 2)) : -1;
        if (byte < 0) {
            return STATUS_BAD_DATA;
        }
        out[bytes->length++] = (char)byte;
    }
    return STATUS_OK;
}

Status bytes_from_text(Kind kind, Str text, Arena *arena, Str *bytes) {
    if (kind == KIND_UUID) {
        return bytes_from_hex(text, arena, bytes);
    }
    char *out;
    TRY_ALLOC(bytes->data = out = arena_bytes(arena, text.length));
    return base64_decode(text, out, &bytes->length) ? STATUS_OK : STATUS_BAD_DATA;
}

Status value_from_json(const StoredType *type, const json_t *json, Arena *arena, Value *value) {
    Kind kind = type->kind;
    if (kind == KIND_BOOLEAN && json_is_boolean(json)) {
        value->boolean = json_is_true(json);
        return STATUS_OK;
    }
    if (type->type == TYPE_DOUBLE && json_is_number(json)) {
        value->real = kind == KIND_FLOAT ? (float)json_number_value(json) : json_number_value(json);
        return STATUS_OK;
    }
    if ((kind == KIND_INT || kind == KIND_LONG) && json_is_integer(json)) {
        int64_t number = json_integer_value(json);
        return value_from_bytes(type, (Str){(const char *)&number, sizeof number}, arena, value);
    }
    if (!json_is_string(json)) {
        return STATUS_BAD_DATA;
    }
    if (kind == KIND_BINARY || kind == KIND_UUID) {
        Str bytes;
        TRY(bytes_from_hex(json_str(json), arena, &bytes));
        return value_from_bytes(type, bytes, arena, value);
    }
    return value_parse(type->type, json_str(json), NULL, arena, value);
}
