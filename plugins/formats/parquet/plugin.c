// What the Parquet plugin offers.
#include "source.h"
#include "writer/writer.h"

ESQLAKE_PLUGIN = {
    .abi = ESQLAKE_PLUGIN_ABI,
    .formats = (const FormatReader *const[]){&parquet_reader, NULL},
    .writers = (const FormatWriter *const[]){&parquet_writer, NULL},
};
