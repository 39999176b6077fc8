// The built-in storage: paths, file:// URLs, named pipes, and `-` for standard input.
#pragma once

#include "esqlake/plugin.h"

extern const StorageProvider local_storage;

// Has the store check each file once it is open.
void local_store_restrict(Store *store, const Access *access);
