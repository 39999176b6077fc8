// Decides how far ahead of the drivers remote splits are fetched, and which of their columns.
//
// Columns are loaded lazily, so a selective filter leaves most of them unread. A column is fetched
// ahead while at least half the splits so far have loaded it; otherwise when it is first wanted,
// and if that is for a few rows, then only for those.
#pragma once

#include "esqlake/plugin.h"

typedef struct {
    const ScanRequest *request;
    size_t field_count;
    bool loads_late;  // many columns are only for a later fetch
    bool expects_few; // the filter looks for a needle
    size_t window;
    atomic_size_t held;
    atomic_size_t retained; // all that was offered to read_ahead_retains()

    // By field.
    bool *is_certain; // to be loaded: by the filter, or as a top-N's key
    atomic_size_t *loads;
    atomic_size_t readings;
    uint32_t *likely; // scratch
} ReadAhead;

MUST_USE Status read_ahead_init(ReadAhead *ahead, const Context *context,
                                const ScanRequest *request, size_t field_count, bool loads_late,
                                Arena *arena);

// Sets the first guess by the statistics of a remote split, for a scan whose readers keep a
// Reading.
void read_ahead_survey(ReadAhead *ahead, const Statistics *statistics);

bool read_ahead_has_room(const ReadAhead *ahead);

// Calls Split.prepare on all of them at once.
MUST_USE Status read_ahead_prepare(Context *context, Split **splits, size_t count, Error *error);

// For the likely columns of the demand's rows. One thread at a time.
MUST_USE Status read_ahead_start(ReadAhead *ahead, Split *split, Demand demand, Prefetch **prefetch,
                                 Error *error);

// Whether to keep what has been read until the scan ends, since a later fetch reads it again.
bool read_ahead_retains(ReadAhead *ahead, const Prefetch *prefetch);

// Takes NULL too, and leaves it.
void read_ahead_release(ReadAhead *ahead, Prefetch **prefetch);

typedef enum {
    WANTED_NOT,
    WANTED_PICKS,
    WANTED_WHOLE,
} Wanted;

// One reader's pass over a remote split. It is reused for the next.
typedef struct {
    ReadAhead *ahead;
    Split *split;
    int64_t rows;
    int64_t first_row; // of the batch in hand
    Wanted *wanted;    // by field
    Prefetch **prefetches;
    bool has_picks;
    int64_t picks_first_row;
    Prefetch *picks;
} Reading;

MUST_USE Status reading_init(Reading *reading, ReadAhead *ahead, Arena *arena);
MUST_USE Status reading_will_load(Reading *reading, uint32_t column, Selection selection,
                                  Error *error);
void reading_end(Reading *reading);
