// The keys that a JSON scanner has met, as a tree that predicts which comes next.
//
// A key is known by its parent and its lead: all the bytes from the end of the previous value to
// the start of its own, such as `, "id": `. Records from one writer repeat their leads, so one
// comparison usually stands for parsing a key, checking its syntax and looking up its column.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

typedef struct JsonColumn JsonColumn;
typedef struct JsonKey JsonKey;

// The last two keys that came at some point. Neither is NULL.
typedef struct {
    JsonKey *latest;
    JsonKey *earlier;
} JsonForecast;

struct JsonKey {
    uint32_t lead_mask; // a bit for each of the lead's first 32 bytes
    uint32_t lead_length;
    JsonColumn *column; // where its values go, or NULL
    JsonForecast next;
    JsonForecast first_child;
    JsonKey *parent;
    JsonKey *same_hash;
    Str name;
    char lead[];
};

typedef struct {
    Arena arena;
    JsonKey *root;    // stands for a whole record
    JsonKey *nothing; // a forecast that never comes true
    JsonKey **buckets;
    size_t bucket_count;
    size_t count;
    Buffer path;
} JsonKeys;

MUST_USE Status json_keys_init(JsonKeys *keys, Budget *budget);
void json_keys_free(JsonKeys *keys);

// Starts afresh once the tree is large, as it becomes where keys are data. Call between records.
MUST_USE Status json_keys_prune(JsonKeys *keys);

JsonKey *json_keys_find(const JsonKeys *keys, const JsonKey *parent, Str lead);

// `name` is the part of the lead between the quotes, with valid escapes.
MUST_USE Status json_keys_add(JsonKeys *keys, JsonKey *parent, Str lead, Str name, JsonKey **key);

// The length of the key's dotted name.
size_t json_key_path_length(const JsonKey *key);

// The key's dotted name, valid until the next call.
MUST_USE Status json_keys_path(JsonKeys *keys, const JsonKey *key, Str *path);
