// What the Parquet plugin offers.
#include "source.h"

ESQLAKE_PLUGIN = {
    .abi = ESQLAKE_PLUGIN_ABI,
    .formats = (const FormatReader *const[]){&parquet_reader, NULL},
};
