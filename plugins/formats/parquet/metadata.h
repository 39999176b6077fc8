// The Thrift structs that describe columns and pages, cut down to what reading needs. Strings point
// into the parsed bytes. Each parser reports damage through `thrift->failed`.
#pragma once

#include "base/arena.h"
#include "data/predicate.h"
#include "format.h"
#include "thrift.h"

// A LogicalType with its parameters; an older ConvertedType is translated.
typedef struct {
    LogicalType type;
    TimeUnit unit;
    int scale;
    int bits;
    bool is_unsigned;
} Annotation;

typedef struct {
    Str name;
    bool is_group;
    PhysicalType physical;
    int32_t length; // of a fixed byte array
    Repetition repetition;
    int32_t child_count;
    int32_t id;
    Annotation annotation;
} SchemaElement;

void parse_schema_element(Thrift *thrift, SchemaElement *element);

// A stretch of the file. An absent one has offset 0.
typedef struct {
    int64_t offset;
    int64_t size;
} Extent;

typedef enum {
    EXACTNESS_UNSTATED,
    EXACTNESS_EXACT,
    EXACTNESS_LOOSE,
} Exactness;

// The statistics of a chunk or a page. An absent bound has NULL data.
typedef struct {
    Str min;
    Str max;
    bool legacy; // the bounds come from the fields that compare everything as signed
    Exactness exactness;
    int64_t null_count; // or COUNT_UNKNOWN
    int64_t nan_count;
} StoredStatistics;

typedef struct {
    Compression compression;
    int64_t value_count; // nulls included
    int64_t uncompressed_size;
    Extent pages;
    int64_t first_data_page;
    bool only_dictionary_codes; // no data page holds a value that the dictionary lacks
    bool encrypted;
    bool in_other_file;
    StoredStatistics statistics;
    Extent bloom_filter; // its size may be 0, for unknown
    Extent offset_index;
    Extent column_index;
} ColumnChunk;

void parse_column_chunk(Thrift *thrift, ColumnChunk *chunk);

typedef struct {
    PageType type;
    int32_t size;
    int32_t stored_size;
    bool has_checksum;
    uint32_t checksum;
    int32_t value_count; // nulls included
    Encoding encoding;
    Encoding definition_encoding;
    Encoding repetition_encoding;
    // Version 2 keeps its levels, uncompressed, before the values.
    int32_t definitions_size;
    int32_t repetitions_size;
    bool uncompressed;
} PageHeader;

void parse_page_header(Thrift *thrift, PageHeader *header);

static inline bool encoding_uses_dictionary(int64_t encoding) {
    return encoding == ENCODING_PLAIN_DICTIONARY || encoding == ENCODING_RLE_DICTIONARY;
}

typedef struct {
    Extent extent;
    int64_t first_row;
} PageLocation;

typedef struct {
    PageLocation *pages;
    size_t count;
} OffsetIndex;

MUST_USE Status parse_offset_index(Thrift *thrift, Arena *arena, OffsetIndex *index);

typedef struct {
    StoredStatistics statistics;
    bool all_null;
} PageSummary;

// Fills in as many pages as the offset index has.
void parse_column_index(Thrift *thrift, PageSummary *pages, size_t count);

// The size of the bit set that follows, or 0 for a kind of filter that we do not know.
int32_t parse_bloom_filter_header(Thrift *thrift);
