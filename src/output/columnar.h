// JSON with an array for each column. Pages are spelt on all threads, and kept as text until the
// last has come.
#pragma once

#include "esqlake/plugin.h"

MUST_USE Status columnar_open(const WriterConfig *config, bool drops_nulls, Writer **writer);
