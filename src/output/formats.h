// The output formats that need no plugin.
#pragma once

#include "esqlake/plugin.h"

extern const FormatWriter table_format, json_format, ndjson_format, csv_format, tsv_format,
    arrow_stream_format, arrow_file_format;

// Ends with NULL.
extern const FormatWriter *const built_in_formats[];
