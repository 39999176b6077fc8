// Writes Thrift's compact protocol. Running out of memory sticks, so a caller checks once, at its
// end. A struct's fields come in ascending order; the id of a list's item is THRIFT_ITEM.
#pragma once

#include "base/buffer.h"
#include "formats/parquet/thrift.h"

enum { THRIFT_ITEM = 0, THRIFT_MAX_WRITE_DEPTH = 8 };

// `(ThriftWriter){.out = buffer}` expects one item, such as a struct.
typedef struct {
    Buffer *out;
    Status status;
    size_t depth;
    int last_ids[THRIFT_MAX_WRITE_DEPTH];
} ThriftWriter;

void thrift_put_bool(ThriftWriter *writer, int id, bool value);
void thrift_put_byte(ThriftWriter *writer, int id, int8_t value);
void thrift_put_i32(ThriftWriter *writer, int id, int32_t value);
void thrift_put_i64(ThriftWriter *writer, int id, int64_t value);
void thrift_put_binary(ThriftWriter *writer, int id, Str bytes);

// The items follow.
void thrift_put_list(ThriftWriter *writer, int id, ThriftType item_type, size_t count);

// Items that another writer has made.
void thrift_put_written(ThriftWriter *writer, Str items);

void thrift_begin_struct(ThriftWriter *writer, int id);
void thrift_end_struct(ThriftWriter *writer);

// A union that holds an empty struct as its field `choice`.
void thrift_put_choice(ThriftWriter *writer, int id, int choice);
