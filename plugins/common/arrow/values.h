// Decodes the values of an array that has no children.
#pragma once

#include "slots.h"

// The slots have been entered. Gives a row for each, of the field's type: flat, or for a
// dictionary-coded field, a dictionary.
MUST_USE Status values_decode(const Decoder *decoder, const IpcField *field, const Slots *slots,
                              const Vector **vector);
