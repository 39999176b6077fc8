// What stands around the values in Elasticsearch's JSON reply, in the order of writing.
#pragma once

#include "base/buffer.h"
#include "esqlake/plugin.h"

// `all_columns` is NULL unless null columns are dropped.
MUST_USE Status envelope_open(Buffer *text, const Schema *all_columns);
MUST_USE Status envelope_start_values(Buffer *text, const Schema *columns);
MUST_USE Status envelope_close(const WriterConfig *config, Buffer *text);
