// Parquet output.
#pragma once

#include "esqlake/plugin.h"

extern const FormatWriter parquet_writer;
