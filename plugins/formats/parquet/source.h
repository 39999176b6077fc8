// The Parquet format reader.
#pragma once

#include "esqlake/plugin.h"

extern const FormatReader parquet_reader;
