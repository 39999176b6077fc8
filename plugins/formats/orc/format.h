// The numbers that the ORC specification assigns.
#pragma once

typedef enum {
    KIND_BOOLEAN,
    KIND_BYTE,
    KIND_SHORT,
    KIND_INT,
    KIND_LONG,
    KIND_FLOAT,
    KIND_DOUBLE,
    KIND_STRING,
    KIND_BINARY,
    KIND_TIMESTAMP, // the writer's wall clock
    KIND_LIST,
    KIND_MAP,
    KIND_STRUCT,
    KIND_UNION,
    KIND_DECIMAL,
    KIND_DATE,
    KIND_VARCHAR,
    KIND_CHAR,
    KIND_INSTANT,
    KIND_GEOMETRY,
    KIND_GEOGRAPHY,
    KIND_COUNT,
} Kind;

typedef enum {
    STREAM_PRESENT,
    STREAM_DATA,
    STREAM_LENGTH,
    STREAM_DICTIONARY,
    STREAM_SECONDARY = 5,
    STREAM_ROW_INDEX,
    STREAM_BLOOM_FILTER,
    STREAM_BLOOM_FILTER_UTF8,
    STREAM_KIND_COUNT,
} StreamKind;

// The two bits of a column's encoding.
enum {
    ENCODING_DICTIONARY = 1,
    ENCODING_RLE_V2 = 2,
    ENCODING_COUNT = 4,
};

enum {
    WRITER_JAVA,
    WRITER_CPP,
    WRITER_PRESTO,
    WRITER_TRINO = 4,
};

// Versions of the Java writer, by what they put right. Other writers start at 6.
enum {
    VERSION_SOUND_BOUNDS = 1,
    VERSION_UTC_TIMESTAMP_BOUNDS = 6,
    VERSION_SOUND_DECIMAL_BOUNDS = 7,
};

enum {
    CALENDAR_UNSTATED,
    CALENDAR_HYBRID,
    CALENDAR_GREGORIAN,
};

enum { MAX_UNION_MEMBERS = 256 };
