// Message digests, from a module that the first query that hashes loads.
#pragma once

#include "functions/function.h"

// HASH takes its algorithm from the first argument; the others are named for theirs.
MUST_USE Status digest_bind(Binding *binding, Error *error);
MUST_USE Status digest(Call *call);
