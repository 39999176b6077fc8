// Passes what a plan delegates to a table on to the members that are query services.
#pragma once

#include "esqlake/delegate.h"
#include "source/merge.h"

typedef struct {
    Source source;
    Arena arena;
    Merged merged;
} MergedSource;

// For the `source` of a MergedSource.
extern const Delegate table_delegate;
