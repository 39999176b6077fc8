// A writer that keeps all the rows, for the forms of a result that depend on every one of them.
#pragma once

#include "esqlake/plugin.h"

typedef struct HeldPage HeldPage;
struct HeldPage {
    Chunk base;
    Arena arena;
    HeldPage *next;
    uint32_t rows;
    const Vector **columns;
};

// All the rows, in the columns that the option drop_null_columns leaves.
typedef struct {
    WriterConfig config;
    const Schema *all_columns; // NULL unless that option is on
    const HeldPage *pages;
} HeldRows;

typedef Status (*WriterOpener)(const WriterConfig *config, Writer **writer, Error *error);
typedef Status (*HeldFinish)(const HeldRows *rows, WriterOpener open, Error *error);

// At the end of the result, calls `finish` with `open`.
MUST_USE Status held_open(const WriterConfig *config, HeldFinish finish, WriterOpener open,
                          Writer **writer, Error *error);

// Passes the rows through a writer, on this thread.
MUST_USE Status held_write(const HeldRows *rows, WriterOpener open, Error *error);

// Opens a writer, and adds the option drop_null_columns to it.
MUST_USE Status held_open_if_dropping(const WriterConfig *config, WriterOpener open,
                                      Writer **writer, Error *error);

// Encoder.flush for one that makes a chunk of every page.
MUST_USE Status encoder_flush_nothing(Encoder *self, Chunk **chunk, Error *error);
