// The columns of a text, and what is known of each so far.
#pragma once

#include "base/arena.h"
#include "common/text/reading.h"

enum { MAX_TEXT_COLUMNS = 100000 };

#define NO_COLUMN UINT32_MAX
#define NEVER_SEEN INT64_MAX

// What the values of a column have shown.
typedef struct {
    Readings readings;
    bool has_value;
    bool has_blank;      // a cell that is null only if the column is not text
    bool may_count_days; // its first value could be a spreadsheet's date
    bool has_unit;       // its first values are numbers with a currency or percent sign
    bool multivalued;
    int64_t first_seen; // orders the columns
    char intruder[32];  // a text among what are mostly numbers or dates; or empty
} Evidence;

typedef struct {
    Str name;
    bool is_declared;
    Type declared;
    const DatePattern *format; // declared with it; or NULL
    Evidence evidence;

    // Decided from the above.
    bool is_listed; // in the schema
    Reading reading;
    const char *doubt; // a warning, if it may not be read as was meant; or NULL
    bool may_change;   // a value that does not fit is a schema change, rather than an error
} TextColumn;

// `(ColumnSet){.arena = arena, .possible = readings}` is an empty set.
typedef struct {
    Arena *arena;
    Readings possible;
    LIST(TextColumn) list;
    uint32_t *slots; // a hash table of positions in the list
    size_t slot_count;
} ColumnSet;

// The column's position, or NO_COLUMN.
uint32_t column_set_find(const ColumnSet *set, Str name);

// Adds a column without evidence, unless one has that name. The name is copied.
MUST_USE Status column_set_add(ColumnSet *set, Str name, uint32_t *column, Error *error);

// Adds what another set knows. An empty set becomes a copy of it.
MUST_USE Status column_set_merge(ColumnSet *set, const ColumnSet *other, Error *error);

// Sets `parents[i]` if column i is such as `a`, and there is a column such as `a.b`: any, or a
// declared one.
void column_set_find_parents(const ColumnSet *set, bool of_declared, bool *parents);
