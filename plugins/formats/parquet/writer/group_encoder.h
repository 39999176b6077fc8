// Turns one thread's pages into RowGroups. A long run of rows comes out as finished groups. A short
// one, from a small split or a selective filter, comes out as kept rows for the writer to gather.
#pragma once

#include "row_group.h"

MUST_USE Status group_encoder_open(const WriterSettings *settings, Encoder **encoder);
