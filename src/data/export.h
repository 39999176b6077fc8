// What the writers of every format need of vectors.
#pragma once

#include "data/vector.h"

// The vector as typed formats store it: ips and versions become their text. It has offsets only if
// `multivalued`, which is what the column's field says.
MUST_USE Status vector_for_export(const Vector *vector, bool multivalued, Arena *arena,
                                  const Vector **exported, Error *error);
