// What a text format provides, and the source that is made from it.
//
//     inflow --feed--> blocks --RowScanner--> batches of rows --> cells --convert--> vectors
//
// A format finds the records in a text, and the texts of each column in them. Everything else is
// shared: decoding, threads, types and error modes.
#pragma once

#include "common/text/cells.h"
#include "common/text/faults.h"

// For the start of a FormatReader's list.
#define TEXT_OPTIONS                                                              \
    "datetime_format", "encoding", "error_mode", "max_error_ratio", "max_errors", \
        "schema_sample_size", "target_split_size"

// Ends the message about a surprise in an input that cannot be settled.
#define PIPE_ADVICE "a pipe is read once, so raise \"schema_sample_size\" or read a file"
#define ENCODING_ADVICE \
    "name the character set with the option \"encoding\", such as \"windows-1252\""

typedef enum {
    NEW_COLUMNS_IGNORED,
    NEW_COLUMNS_REPORTED, // `next` returns STATUS_SCHEMA_CHANGED and a reason, with `position`
                          // there
    NEW_COLUMNS_ADDED,
} NewColumns;

// It outlives the scanner.
typedef struct {
    ColumnSet *columns;
    const uint32_t *wanted;
    size_t wanted_count;
    // In a survey every column is wanted, and the scanner notes in `columns` where each is first
    // seen and whether it is multivalued.
    bool is_survey;
    NewColumns new_columns;
    FaultLog *faults;
} ScanGoal;

// Splits blocks into rows, on one thread at a time.
typedef struct RowScanner RowScanner;
struct RowScanner {
    // Scans a batch from `position` on, and moves that. All its rows may have been skipped.
    Status (*next)(RowScanner *self, uint32_t *rows, Error *error);

    // The texts of some rows of the batch, in a wanted column.
    Status (*cells)(RowScanner *self, uint32_t column, Selection selection, Arena *arena,
                    Cells *cells);

    // All the texts of a column, with no regard to their rows.
    Status (*texts)(RowScanner *self, uint32_t column, Arena *arena, Cells *cells);

    // Where a row of the batch begins in the block.
    size_t (*locate)(const RowScanner *self, uint32_t row);

    void (*close)(RowScanner *self);

    const ScanGoal *goal;
    const Block *block; // a NUL follows its text
    size_t position;
    size_t valid_until; // the next byte that is not UTF-8, or the block's end
    RowScanner *next_idle;
};

void row_scanner_start(RowScanner *scanner, const Block *block);

// Leaves the text before `end` behind, whether it is UTF-8 or not.
void row_scanner_pass(RowScanner *scanner, size_t end);

// Reports a row as malformed, for the reason in `error`, and goes on at `end` if that is allowed.
MUST_USE Status row_scanner_reject(RowScanner *scanner, size_t fault, size_t end, Error *error);

// The same, for a row that ends past `valid_until`.
MUST_USE Status row_scanner_reject_encoding(RowScanner *scanner, size_t end, Error *error);

// The beginning of a text, and what a format makes of it.
typedef struct {
    Str text;
    bool is_whole;
    ColumnSet *columns; // a format with a header adds them

    bool needs_more; // to be called again with a longer text
    size_t header_size;
    const char *doubt; // a warning for each scan, in the arena of the columns; or NULL
} Head;

typedef struct TextFormat TextFormat;
struct TextFormat {
    // Learns the dialect, and sets the fields below.
    Status (*read_head)(TextFormat *self, Head *head, Error *error);

    Status (*open_scanner)(const TextFormat *self, const ScanGoal *goal, Budget *budget,
                           RowScanner **scanner);

    const Splitter *splitter;
    ValueRules rules;
    bool records_name_columns;
    bool has_multivalues;
};

// Sets up a format from the user's options, in an arena that lives as long as the source.
typedef Status (*TextFormatFactory)(const SourceConfig *config, Arena *arena, TextFormat **format,
                                    Error *error);

MUST_USE Status text_source_open(const SourceConfig *config, InputFile *file,
                                 TextFormatFactory factory, Source **source, Error *error);
