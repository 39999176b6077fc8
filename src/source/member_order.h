// The order in which a dataset's members are read.
#pragma once

#include "source/dataset.h"

typedef enum {
    SORT_BY_LIST,
    SORT_BY_NAME,
    SORT_BY_MTIME,
} SortBy;

typedef struct {
    SortBy by;
    bool descending;
} MemberOrder;

// From the options file_sort_by and file_order.
MUST_USE Status member_order_read(const Options *options, MemberOrder *order, Error *error);

// Also drops the repeats of a file.
MUST_USE Status members_arrange(Dataset *dataset, MemberOrder order);
