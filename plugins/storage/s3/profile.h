// The profiles in the AWS tools' config and credentials files.
#pragma once

#include "base/options.h"

// The settings of one profile: none if it is in neither file. The credentials file wins.
MUST_USE Status profile_read(const char *name, Arena *arena, Options *settings, bool *exists,
                             Error *error);
