// Which bytes of a remote file a split will read.
#pragma once

#include "batch.h"

// For some rows of a batch.
MUST_USE Status batch_prefetch(const RecordBatch *batch, const IpcSchema *schema, RowRange rows,
                               Demand demand, Prefetch **prefetch, Error *error);
