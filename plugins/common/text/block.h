// A text is read in blocks of whole records, each small enough to stay in a core's cache from the
// read to the last conversion.
#pragma once

#include "common/text/inflow.h"

#define NO_BOUNDARY SIZE_MAX

// Finds where records begin. Every text that it is given can be read MEMORY_PADDING bytes past.
typedef struct Splitter Splitter;
struct Splitter {
    // The first record at or after `least`, which is not 0, in a text that begins with a record.
    size_t (*find)(const Splitter *self, Str text, size_t least);

    // The likely first record after the first byte of a text that begins anywhere. Or NULL.
    size_t (*guess)(const Splitter *self, Str text);
    bool guess_is_certain;

    char newline;
    size_t longest_record;
    const char *overlong_advice;
};

// For records that are lines.
Splitter line_splitter(char newline, size_t longest_record);
size_t find_line(const Splitter *self, Str text, size_t least);

typedef struct {
    Buffer storage;
    char *data; // ends in a newline if it ends the text; the byte after it may be written
    size_t length;
    int64_t offset; // in the decoded text
    int64_t line;   // of the first byte, from 1; or COUNT_UNKNOWN
    bool is_last;
    bool precedes_blanks; // it is not the last, but only a few blank lines follow
} Block;

// A file's records, past any header.
typedef struct {
    Context *context;
    InputFile *file;
    const char *encoding;
    const Splitter *splitter;
    size_t block_size;

    size_t header_size;
    int64_t first_line;
    int64_t file_offset; // of the first record, if blocks can be read in place; or COUNT_UNKNOWN
    Inflow *pipe;        // what is left of an input that cannot be opened again
} TextInput;

// Sets a block's text, for which its storage must have room, and a byte more.
void block_set_text(Block *block, size_t start, size_t end, char newline);

int64_t count_byte(Str text, char byte);

// The line of a byte of a block, or COUNT_UNKNOWN if only text_input_line() can tell.
int64_t block_line(const Block *block, size_t position, char newline);

// The line of an offset of an input that is read in place. It reads all that comes before.
MUST_USE Status text_input_line(const TextInput *input, int64_t offset, int64_t *line,
                                Error *error);

// Fails for a record that runs on for longer than the splitter allows, near `line`.
MUST_USE Status fail_overlong_record(const Splitter *splitter, int64_t line, Error *error);
