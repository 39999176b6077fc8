// Finds a dataset's members and their partitions, without opening any.
#pragma once

#include "source/dataset.h"

// The options that it reads. Ends with NULL.
extern const char *const discovery_options[];

// `hint` may be NULL. The option lists of the storage that it uses are added to `known`.
MUST_USE Status discover_members(Dataset *dataset, const ListingHint *hint, OptionLists *known,
                                 Error *error);
