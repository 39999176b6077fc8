// An Arrow schema as a tree of fields, and the flat columns that it gives.
#pragma once

#include "data/arrow_format.h"
#include "data/flatbuffers.h"
#include "data/schema.h"

enum { MAX_FIELD_DEPTH = 100, UNION_CODES = 128 };

typedef struct IpcField IpcField;
struct IpcField {
    Str name;
    ArrowKind kind;
    size_t node; // its position among the arrays of a batch
    IpcField *children;
    size_t child_count;

    size_t width; // bytes of a value or an offset; items of a fixed-size list
    bool is_signed;
    bool is_dense;                 // of a union
    const uint8_t *child_for_code; // of a union; `child_count` where there is none

    // How values are decoded.
    Type type;
    int scale;      // of a decimal
    int64_t factor; // from a date or time's unit to that of `type`
    bool is_uuid;
    bool as_base64;

    // A dictionary-coded field is an integer, and this is the root of its dictionary's batches.
    const IpcField *entries;
    size_t dictionary; // its position among the schema's
};

typedef struct {
    int64_t id;
    const IpcField *entries;
} DictionarySpec;

// The fields from the top down to a leaf, a map or a union.
typedef struct {
    const IpcField **fields;
    size_t depth;
} ColumnPath;

typedef struct {
    IpcField root; // a struct with no array of its own
    size_t node_count;
    LIST(DictionarySpec) dictionaries;
    Schema columns;
    LIST(ColumnPath) paths; // one for each column
} IpcSchema;

MUST_USE Status ipc_schema_parse(FlatTable table, bool binary_as_string, Arena *arena,
                                 IpcSchema *schema, Error *error);

static inline bool field_is_list(const IpcField *field) {
    return field->kind == ARROW_LIST || field->kind == ARROW_FIXED_SIZE_LIST ||
           field->kind == ARROW_LIST_VIEW;
}

// Whether values_decode() takes it.
static inline bool field_is_scalar(const IpcField *field) {
    return !field->child_count && field->kind != ARROW_STRUCT && field->kind != ARROW_UNION &&
           field->kind != ARROW_INTERVAL;
}

#define FAIL_DAMAGED(error, what) FAIL(error, STATUS_BAD_DATA, "damaged Arrow data: " what)

// The ES|QL type that the metadata of a field names, or TYPE_NULL.
Type ipc_field_named_type(FlatTable field);
