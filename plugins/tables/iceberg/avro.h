// Avro container files, decoded in place. The caller walks each record by the writer's schema,
// reading the fields that it wants and skipping the rest.
#pragma once

#include "base/arena.h"
#include "base/varint.h"
#include "inflate.h"

typedef enum {
    AVRO_NULL,
    AVRO_INT,
    AVRO_LONG,
    AVRO_BYTES, // or a string
    AVRO_FIXED,
    AVRO_BOOLEAN, // these three have a fixed size too
    AVRO_FLOAT,
    AVRO_DOUBLE,
    AVRO_RECORD,
    AVRO_ARRAY,
    AVRO_MAP,
    AVRO_UNION,
} AvroKind;

typedef struct AvroType AvroType;
struct AvroType {
    AvroKind kind;
    int32_t id; // Iceberg's, of the record field that has this type; else -1
    bool is_decimal;
    size_t size;
    AvroType *children; // a record's fields, a union's branches, or the one type of the items
    size_t child_count;
};

// After a failure every read gives zero or nothing, so one check at the end of a record will do.
typedef struct {
    const uint8_t *at;
    const uint8_t *end;
    bool failed;
} Avro;

typedef struct {
    AvroType schema; // a record
    Str spec_id;     // the header's "partition-spec-id"
    Avro record;     // valid until the next

    Avro rest;
    Codec codec;
    Str sync_marker;
    Buffer *block;
    int64_t records_in_block;
} AvroFile;

// The file lives as long as the arena and the bytes.
MUST_USE Status avro_open(AvroFile *file, Str bytes, Arena *arena, Error *error);

// Moves to the next record. Fails if the last one was not read well.
MUST_USE Status avro_next(AvroFile *file, bool *found, Error *error);

static inline void avro_fail(Avro *avro) {
    avro->at = avro->end;
    avro->failed = true;
}

static inline int64_t avro_long(Avro *avro) {
    uint64_t zigzag = 0;
    if (UNLIKELY(!varint_read(&avro->at, avro->end, &zigzag))) {
        avro_fail(avro);
    }
    return zigzag_decode(zigzag);
}

// Takes the branch of a union. NULL for a null.
static inline const AvroType *avro_resolve(Avro *avro, const AvroType *type) {
    if (type->kind == AVRO_UNION) {
        uint64_t branch = (uint64_t)avro_long(avro);
        if (branch >= type->child_count) {
            avro_fail(avro);
            return NULL;
        }
        type = &type->children[branch];
    }
    return type->kind == AVRO_NULL ? NULL : type;
}

// The same, but fails on any other kind.
const AvroType *avro_expect(Avro *avro, const AvroType *type, AvroKind kind);

// An int, a long or a boolean.
int64_t avro_integer(Avro *avro, const AvroType *type, int64_t if_null);

// A string, bytes, or anything of a fixed size. The data of a null is NULL.
Str avro_bytes(Avro *avro, const AvroType *type);

// Steps through an array or map: `for (int64_t left = 0; avro_next_item(avro, &left);)`.
bool avro_next_item(Avro *avro, int64_t *left);

void avro_skip(Avro *avro, const AvroType *type);
