// The reader of Arrow IPC, for the `arrow` format and for what arrives over Flight.
#pragma once

#include "esqlake/plugin.h"

extern const FormatReader arrow_reader;
