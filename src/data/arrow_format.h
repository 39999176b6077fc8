// The numbers that Arrow's IPC format fixes: its enums, and the positions of its tables' fields.
#pragma once

#include <stdint.h>

#define IPC_FILE_MAGIC "ARROW1"
#define IPC_CONTINUATION UINT32_MAX

// Field metadata of ours, which names the type of a column of strings that is not a keyword.
#define ARROW_TYPE_KEY "esqlake.type"

enum { IPC_ALIGNMENT = 8, IPC_VERSION_4 = 3, IPC_VERSION_5 = 4 };

typedef enum {
    ARROW_NULL = 1,
    ARROW_INT,
    ARROW_FLOATING_POINT,
    ARROW_BINARY,
    ARROW_UTF8,
    ARROW_BOOL,
    ARROW_DECIMAL,
    ARROW_DATE,
    ARROW_TIME,
    ARROW_TIMESTAMP,
    ARROW_INTERVAL,
    ARROW_LIST,
    ARROW_STRUCT,
    ARROW_UNION,
    ARROW_FIXED_SIZE_BINARY,
    ARROW_FIXED_SIZE_LIST,
    ARROW_MAP,
    ARROW_DURATION,
    ARROW_LARGE_BINARY,
    ARROW_LARGE_UTF8,
    ARROW_LARGE_LIST,
    ARROW_RUN_END_ENCODED,
    ARROW_BINARY_VIEW,
    ARROW_UTF8_VIEW,
    ARROW_LIST_VIEW,
    ARROW_LARGE_LIST_VIEW,
} ArrowKind;

enum { ARROW_SECOND, ARROW_MILLISECOND, ARROW_MICROSECOND, ARROW_NANOSECOND };
enum { ARROW_HALF, ARROW_SINGLE, ARROW_DOUBLE };
enum { IPC_SCHEMA = 1, IPC_DICTIONARY_BATCH, IPC_RECORD_BATCH };
enum { IPC_LZ4_FRAME, IPC_ZSTD };

enum { MESSAGE_VERSION, MESSAGE_HEADER_KIND, MESSAGE_HEADER, MESSAGE_BODY_LENGTH };
enum { FOOTER_VERSION, FOOTER_SCHEMA, FOOTER_DICTIONARIES, FOOTER_BATCHES };
enum { SCHEMA_ENDIANNESS, SCHEMA_FIELDS };
enum {
    FIELD_NAME,
    FIELD_NULLABLE,
    FIELD_KIND,
    FIELD_TYPE,
    FIELD_DICTIONARY,
    FIELD_CHILDREN,
    FIELD_METADATA
};
enum { PAIR_KEY, PAIR_VALUE };
enum { ENCODING_ID, ENCODING_INDEX_TYPE };
enum { BATCH_LENGTH, BATCH_NODES, BATCH_BUFFERS, BATCH_COMPRESSION, BATCH_VARIADIC_COUNTS };
enum { DICTIONARY_ID, DICTIONARY_DATA, DICTIONARY_IS_DELTA };

typedef struct {
    int64_t length;
    int64_t null_count;
} IpcNode;

// A stretch of a message's body.
typedef struct {
    int64_t offset;
    int64_t length;
} IpcBuffer;

// Where a message lies in a file.
typedef struct {
    int64_t offset;
    int32_t metadata_length;
    int32_t padding;
    int64_t body_length;
} IpcBlock;
