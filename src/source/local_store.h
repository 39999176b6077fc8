// The built-in storage: paths, file:// URLs, named pipes, and `-` for standard input.
#pragma once

#include "esqlake/plugin.h"

extern const StorageProvider local_storage;
