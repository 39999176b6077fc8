// What the file source shares with table plugins: connections, formats, and its way of showing one
// file under another schema.
#pragma once

#include "source/dataset.h"

// The host, and every store that it connects to, is closed with the dataset's arena.
MUST_USE Status host_create(Dataset *dataset, Host **host);
