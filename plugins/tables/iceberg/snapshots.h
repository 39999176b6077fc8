// A table's snapshots as rows.
#pragma once

#include "table.h"

Schema snapshots_schema(void);

MUST_USE Status snapshots_scan(const Table *table, Scan **scan);
