// Compresses pages, on one thread at a time.
#pragma once

#include "base/buffer.h"
#include "base/options.h"
#include "formats/parquet/format.h"

typedef struct {
    Compression codec;
    int level;
} CompressionChoice;

// Reads the options `compression` and `compression_level`.
MUST_USE Status compression_choose(const Options *options, CompressionChoice *choice, Error *error);

typedef struct {
    CompressionChoice choice;
    Buffer page; // for the caller to gather a page in
    Buffer output;
    void *workspace;
    void *library_state;
} Compressor;

void compressor_init(Compressor *compressor, CompressionChoice choice, Budget *budget);
void compressor_free(Compressor *compressor);

// `*compressed` lasts until the next call, or as long as `bytes`.
MUST_USE Status compressor_run(Compressor *compressor, Str bytes, bool is_text, Str *compressed);
