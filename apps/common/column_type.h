// The ES|QL type of a column of a result.
#pragma once

#include "esqlake/esqlake.h"

// Not ended by a NUL. It lives as long as the schema.
typedef struct {
    const char *data;
    int length;
} TypeName;

TypeName column_type(const struct ArrowSchema *column);
