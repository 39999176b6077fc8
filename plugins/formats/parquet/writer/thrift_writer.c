#include "thrift_writer.h"

#include "encodings.h"

void thrift_put_written(ThriftWriter *writer, Str items) {
    if (!writer->status) {
        writer->status = buffer_append_str(writer->out, items);
    }
}

static void put_byte(ThriftWriter *writer, unsigned byte) {
    thrift_put_written(writer, (Str){&(char){(char)byte}, 1});
}

static void put_varint(ThriftWriter *writer, uint64_t value) {
    char bytes[VARINT_MAX_BYTES];
    thrift_put_written(writer, (Str){bytes, (size_t)(varint_write(bytes, value) - bytes)});
}

static void put_header(ThriftWriter *writer, int id, ThriftType type) {
    if (id == THRIFT_ITEM) {
        return;
    }
    int step = id - writer->last_ids[writer->depth];
    writer->last_ids[writer->depth] = id;
    put_byte(writer, (step < 16 ? (unsigned)step << 4 : 0) | type);
    if (step >= 16) {
        put_varint(writer, zigzag_encode(id));
    }
}

void thrift_put_bool(ThriftWriter *writer, int id, bool value) {
    put_header(writer, id, value ? THRIFT_TRUE : THRIFT_FALSE);
}

void thrift_put_byte(ThriftWriter *writer, int id, int8_t value) {
    put_header(writer, id, THRIFT_BYTE);
    put_byte(writer, (uint8_t)value);
}

void thrift_put_i32(ThriftWriter *writer, int id, int32_t value) {
    put_header(writer, id, THRIFT_I32);
    put_varint(writer, zigzag_encode(value));
}

void thrift_put_i64(ThriftWriter *writer, int id, int64_t value) {
    put_header(writer, id, THRIFT_I64);
    put_varint(writer, zigzag_encode(value));
}

void thrift_put_binary(ThriftWriter *writer, int id, Str bytes) {
    put_header(writer, id, THRIFT_BINARY);
    put_varint(writer, bytes.length);
    thrift_put_written(writer, bytes);
}

void thrift_put_list(ThriftWriter *writer, int id, ThriftType item_type, size_t count) {
    put_header(writer, id, THRIFT_LIST);
    put_byte(writer, (unsigned)MIN(count, 15) << 4 | item_type);
    if (count >= 15) {
        put_varint(writer, count);
    }
}

void thrift_begin_struct(ThriftWriter *writer, int id) {
    put_header(writer, id, THRIFT_STRUCT);
    writer->last_ids[++writer->depth] = 0;
}

void thrift_end_struct(ThriftWriter *writer) {
    put_byte(writer, THRIFT_STOP);
    writer->depth--;
}

void thrift_put_choice(ThriftWriter *writer, int id, int choice) {
    thrift_begin_struct(writer, id);
    thrift_begin_struct(writer, choice);
    thrift_end_struct(writer);
    thrift_end_struct(writer);
}
