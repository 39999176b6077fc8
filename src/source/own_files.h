// What a catalog dataset stands for. Under access rules it may read that, with its credentials.
#pragma once

#include "source/dataset.h"

// Sets the dataset's access: the query's, and the folders and files of its resource.
MUST_USE Status own_files_permit(Dataset *dataset, Error *error);

// Whether listing the dataset's resource could give every one of the locations. It needs only the
// dataset's registry and definition, and touches no store.
MUST_USE Status own_files_include(const Dataset *dataset, const StrList *locations, Arena *arena,
                                  bool *includes, Error *error);
