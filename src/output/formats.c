#include "output/formats.h"

const FormatWriter *const built_in_formats[] = {
    &table_format, &json_format,         &ndjson_format,     &csv_format,
    &tsv_format,   &arrow_stream_format, &arrow_file_format, NULL,
};
