// Arrow IPC files and streams.
#include "common/arrow/reader.h"

ESQLAKE_PLUGIN = {.abi = ESQLAKE_PLUGIN_ABI,
                  .formats = (const FormatReader *const[]){&arrow_reader, NULL}};
