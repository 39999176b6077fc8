// Hands schemas and batches over through Arrow's C data interface. The receiver may release each
// child on its own, on any thread, at any later time.
#pragma once

#include <stdatomic.h>

#include "data/arrow_batch.h"
#include "esqlake/arrow_abi.h"

// Memory without a limit, which lasts until its creator and every array made of it are done.
typedef struct {
    atomic_size_t references;
    Budget *budget;
} ExportMemory;

// NULL when memory runs out.
MUST_USE ExportMemory *export_memory_create(void);
void export_memory_release(ExportMemory *memory);

// A struct with a child for each field. A field's metadata names its type where the Arrow type does
// not tell it, or else always.
MUST_USE Status arrow_export_schema(const Schema *schema, bool marks_all, struct ArrowSchema *out);

// Takes the buffers of a sealed batch, which must have come from `memory`.
MUST_USE Status arrow_export_batch(ArrowBatch *batch, size_t column_count, ExportMemory *memory,
                                   struct ArrowArray *out);
