// The patterns that logs commonly need. Each is wrapped in a group where it is used.
#include "functions/patterns/grok_library.h"

#include <stddef.h>

const GrokPattern grok_library[] = {
    {"WORD", "\\b\\w+\\b"}, {"NOTSPACE", "\\S+"}, {"DATA", ".*?"},
    {"GREEDYDATA", ".*"},   {NULL, NULL},
};
