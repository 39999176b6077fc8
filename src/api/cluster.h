// The nodes that an engine or a query is given.
#pragma once

#include "dist/dispatch.h"

// Leaves the setup without nodes if the config names none.
MUST_USE Status cluster_from_config(const EsqlakeConfig *config, Arena *arena, ClusterSetup *setup,
                                    Error *error);
