// The named patterns of GROK.
#pragma once

typedef struct {
    const char *name;
    const char *definition; // may use other names
} GrokPattern;

// Ends with a NULL name.
extern const GrokPattern grok_library[];
