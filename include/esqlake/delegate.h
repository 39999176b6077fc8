// The part of the plugin interface for a source that is a query service itself, and can take over
// some of a plan. Unlike a pushed filter these are no hints: the plan relies on what is accepted.
// They are called while planning, on one thread, and may wait for the service.
#pragma once

#include "esqlake/plugin.h"

// ---- Searching

typedef enum {
    SEARCH_AND,
    SEARCH_OR,
    SEARCH_NOT,
    SEARCH_PRESENT,
    SEARCH_WORDS,     // MATCH
    SEARCH_PHRASE,    // MATCH_PHRASE
    SEARCH_LIKE,      // some value is LIKE the text
    SEARCH_WORD_LIKE, // some word of a value is
    SEARCH_RANGE,     // some value passes all the comparisons
} SearchKind;

// A condition that is never null, and that the source decides by its own idea of a word.
typedef struct Search Search;
struct Search {
    SearchKind kind;
    uint32_t column;
    Str text;
    Options options; // of the function
    Predicate comparisons[2];
    size_t comparison_count;
    Search *children;
    size_t child_count;
};

// ---- Summarizing

typedef struct {
    uint32_t column;
    int64_t step; // dates are rounded down to a multiple of it; or 0
} SummaryKey;

typedef enum {
    MEASURE_ROWS,
    MEASURE_COUNT, // of values
    MEASURE_SUM,   // of whole numbers, as a long
    MEASURE_MIN,
    MEASURE_MAX,
} MeasureKind;

typedef struct {
    MeasureKind kind;
    uint32_t column;
} Measure;

// The rows of which the filter is true, grouped as STATS does. Its own rows are partial states: a
// column for each key, then one for each measure. Without keys there is at least one.
typedef struct {
    const Predicate *filter; // or NULL
    LIST(SummaryKey) keys;
    LIST(Measure) measures;
} Summary;

// ---- The hooks. Each declines by leaving its result alone.

struct Delegate {
    // Adds a hidden boolean field to the end of the schema, which says whether a row is found. It
    // is null in the rows of a part that cannot tell, and then `*is_partial` is set.
    Status (*search)(Source *source, const Search *search, bool *accepted, bool *is_partial,
                     Error *error);

    // Whether scans may ask for this order.
    Status (*can_order)(Source *source, const ScanKey *keys, size_t count, bool *can, Error *error);

    // The result lasts as long as the source, and needs no closing.
    Status (*summarize)(Source *source, const Summary *summary, Source **result, Error *error);
};
