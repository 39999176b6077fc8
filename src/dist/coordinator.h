// Decides what the nodes of a cluster do for a query, and puts exchanges in its plan.
#pragma once

#include "dist/dispatch.h"

// The setup outlives the arena.
MUST_USE Status coordinator_create(const ClusterSetup *setup, Registry *registry, Arena *arena,
                                   Distributor **distributor);
