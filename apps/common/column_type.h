// The ES|QL type of a column of a result.
#pragma once

#include "base/str.h"
#include "esqlake/esqlake.h"

// It lives as long as the schema.
Str column_type(const struct ArrowSchema *column);
