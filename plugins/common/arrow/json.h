// Spells maps and unions, and whatever lies within them, as JSON text.
#pragma once

#include "slots.h"

// The slots have been entered. Gives a flat keyword for each.
MUST_USE Status json_decode(const Decoder *decoder, const IpcField *field, const Slots *slots,
                            const Vector **vector);
