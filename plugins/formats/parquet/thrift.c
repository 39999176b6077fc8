// The values of Thrift's compact protocol.
#include "thrift.h"

#include "base/varint.h"
#include "common/uuid.h"

enum {
    MAX_DEPTH = 32,
    LONG_LIST = 15, // the count follows the header
};

static inline uint64_t read_varint(Thrift *thrift) {
    uint64_t value = 0;
    if (!varint_read(&thrift->at, thrift->end, &value)) {
        thrift_fail(thrift);
    }
    return value;
}

static inline Str read_bytes(Thrift *thrift, uint64_t size) {
    if (size > (size_t)(thrift->end - thrift->at)) {
        thrift_fail(thrift);
        return STR_EMPTY;
    }
    thrift->at += size;
    return (Str){(const char *)thrift->at - size, size};
}

static uint8_t read_byte(Thrift *thrift) {
    return (uint8_t)read_bytes(thrift, 1).data[0];
}

// In a collection a boolean takes a byte of its own.
static ThriftType element_type(unsigned bits) {
    return bits == THRIFT_TRUE || bits == THRIFT_FALSE ? THRIFT_BYTE : bits;
}

static size_t checked_count(Thrift *thrift, uint64_t count) {
    if (count > (size_t)(thrift->end - thrift->at)) {
        thrift_fail(thrift);
        return 0;
    }
    return count;
}

static ThriftList read_list_header(Thrift *thrift) {
    uint8_t header = read_byte(thrift);
    uint64_t count = header >> 4 == LONG_LIST ? read_varint(thrift) : header >> 4;
    return (ThriftList){checked_count(thrift, count), element_type(header & 15)};
}

static void skip_nested(Thrift *thrift, ThriftType type, unsigned depth);

static ALWAYS_INLINE void skip_value(Thrift *thrift, ThriftType type, unsigned depth) {
    if (type >= THRIFT_I16 && type <= THRIFT_I64) {
        read_varint(thrift);
    } else if (type == THRIFT_BINARY) {
        read_bytes(thrift, read_varint(thrift));
    } else if (type != THRIFT_TRUE && type != THRIFT_FALSE) {
        skip_nested(thrift, type, depth + 1);
    }
}

static void skip_map(Thrift *thrift, unsigned depth) {
    size_t count = checked_count(thrift, read_varint(thrift));
    uint8_t types = count ? read_byte(thrift) : 0;
    for (size_t i = 0; i < count && !thrift->failed; i++) {
        skip_value(thrift, element_type(types >> 4), depth);
        skip_value(thrift, element_type(types & 15), depth);
    }
}

static void skip_nested(Thrift *thrift, ThriftType type, unsigned depth) {
    switch (depth < MAX_DEPTH ? type : THRIFT_STOP) {
    case THRIFT_STRUCT:
        for (ThriftField field = {0}; thrift_next_field(thrift, &field);) {
            skip_value(thrift, field.type, depth);
        }
        break;
    case THRIFT_LIST:
    case THRIFT_SET:
        for (ThriftList list = read_list_header(thrift); list.count && !thrift->failed;
             list.count--) {
            skip_value(thrift, list.type, depth);
        }
        break;
    case THRIFT_MAP:
        skip_map(thrift, depth);
        break;
    case THRIFT_BYTE:
        read_bytes(thrift, 1);
        break;
    case THRIFT_DOUBLE:
        read_bytes(thrift, sizeof(double));
        break;
    case THRIFT_UUID:
        read_bytes(thrift, UUID_SIZE);
        break;
    default:
        thrift_fail(thrift);
    }
}

void thrift_skip(Thrift *thrift, ThriftType type) {
    skip_value(thrift, type, 0);
}

int64_t thrift_integer(Thrift *thrift, ThriftType type) {
    if (type >= THRIFT_I16 && type <= THRIFT_I64) {
        return zigzag_decode(read_varint(thrift));
    }
    if (type == THRIFT_BYTE) {
        return (int8_t)read_byte(thrift);
    }
    thrift_skip(thrift, type);
    return type == THRIFT_TRUE;
}

Str thrift_binary(Thrift *thrift, ThriftType type) {
    if (type == THRIFT_BINARY) {
        return read_bytes(thrift, read_varint(thrift));
    }
    thrift_skip(thrift, type);
    return STR_EMPTY;
}

ThriftList thrift_list(Thrift *thrift, ThriftType type) {
    if (type == THRIFT_LIST) {
        return read_list_header(thrift);
    }
    thrift_skip(thrift, type);
    return (ThriftList){0};
}

bool thrift_enter(Thrift *thrift, ThriftType type) {
    if (type != THRIFT_STRUCT) {
        thrift_skip(thrift, type);
    }
    return type == THRIFT_STRUCT;
}

int thrift_union_choice(Thrift *thrift, ThriftType type) {
    ThriftField field = {0};
    if (thrift_enter(thrift, type)) {
        while (thrift_next_field(thrift, &field)) {
            thrift_skip(thrift, field.type);
        }
    }
    return field.id;
}
