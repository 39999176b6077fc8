// Iceberg's types, and its two spellings of a single value: binary in manifests, JSON in schemas.
#pragma once

#include "common/json_tree.h"
#include "esqlake/plugin.h"

typedef enum {
    KIND_UNSUPPORTED,
    KIND_UNKNOWN, // always null
    KIND_BOOLEAN,
    KIND_INT,
    KIND_LONG,
    KIND_FLOAT,
    KIND_DOUBLE,
    KIND_DECIMAL,
    KIND_DATE,
    KIND_TIME,
    KIND_TIMESTAMP,
    KIND_TIMESTAMP_NS,
    KIND_STRING,
    KIND_UUID,
    KIND_BINARY,
    KIND_JSON, // a map or a variant
} Kind;

typedef struct {
    Kind kind;
    Str name; // as the schema spells it
    Type type;
    ReadAs read_as;
    int scale; // of a decimal
} StoredType;

// Below this many units of its last place, no two decimals have the same double.
#define DECIMAL_DISTINCT_LIMIT 1e15

StoredType stored_type_named(Str name);

// Little-endian, in 4 or 8 bytes.
bool integer_from_bytes(Str bytes, int64_t *value);

// Big-endian two's complement, in up to 16 bytes.
bool unscaled_from_bytes(Str bytes, __int128_t *unscaled);

// Without the leading bytes that only repeat the sign.
Str unscaled_shortest(Str bytes);

// These two return STATUS_BAD_DATA, with no message, for what is not of the type. Bytes may be of a
// type that it was promoted from. A string is not copied.
MUST_USE Status value_from_bytes(const StoredType *type, Str bytes, Arena *arena, Value *value);
MUST_USE Status value_from_json(const StoredType *type, const json_t *json, Arena *arena,
                                Value *value);

// The bytes behind the text of a UUID or binary column. STATUS_BAD_DATA if there are none.
MUST_USE Status bytes_from_text(Kind kind, Str text, Arena *arena, Str *bytes);
