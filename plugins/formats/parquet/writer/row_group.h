// A row group in the making. It either encodes rows as they come, or keeps copies of them until it
// is clear that they are enough for a row group of their own.
#pragma once

#include "column_writer.h"
#include "esqlake/plugin.h"

typedef struct {
    const WriterConfig *config;
    CompressionChoice compression;
    int64_t group_rows; // a group is full at whichever of these two it reaches first
    size_t group_bytes;
} WriterSettings;

typedef struct {
    Chunk base;
    const WriterSettings *settings;
    int64_t rows;

    Arena arena;
    LIST(const Vector **) kept; // pages, each with a vector for every column
    size_t adopted_bytes;

    ColumnWriter *columns; // NULL while rows are being kept
} RowGroup;

// What a thread encodes with.
typedef struct {
    Compressor compressor;
    Arena scratch;
} Workshop;

void workshop_init(Workshop *workshop, const WriterSettings *settings);
void workshop_free(Workshop *workshop);

// NULL when memory runs out.
MUST_USE RowGroup *row_group_new(const WriterSettings *settings);

// Takes NULL too.
void row_group_free(void *group);

size_t row_group_size(const RowGroup *group);

// 1 or more when it is full.
double row_group_fullness(const RowGroup *group);

MUST_USE Status row_group_keep(RowGroup *group, const Vector *const *columns, uint32_t rows);

// Takes the kept rows of `other`, and frees it now or later, even on failure.
MUST_USE Status row_group_adopt(RowGroup *group, RowGroup *other);

// Gives the group its columns. Then each is to catch up with the kept rows, on any thread.
MUST_USE Status row_group_start_encoding(RowGroup *group);
MUST_USE Status row_group_catch_up(RowGroup *group, size_t column, Workshop *workshop,
                                   Error *error);
void row_group_drop_kept(RowGroup *group);
