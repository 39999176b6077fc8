// A dictionary, decoded once. A stream may add to it or replace it while earlier batches are still
// being read, so each of those keeps a reference, and a copy of `entries` as it was.
#pragma once

#include "batch.h"

typedef struct {
    atomic_size_t references;
    Arena arena;
    Vector entries; // as RecordBatch.dictionaries wants them
    size_t capacity;
} Dictionary;

// With no entry but null.
MUST_USE Status dictionary_create(Context *context, Type type, Dictionary **dictionary);
void dictionary_release(void *dictionary);

// Adds the entries of the present message, a dictionary batch. Earlier ones stay where they are.
MUST_USE Status dictionary_extend(Dictionary *dictionary, Context *context, Messages *messages,
                                  const IpcField *field, Error *error);
