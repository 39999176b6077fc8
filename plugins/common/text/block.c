// Lines: splitting at them, and counting them for messages.
#include "common/text/block.h"

#include <inttypes.h>

#include "common/text/byte_mask.h"

enum { COUNTING_READ = 4 << 20 };

size_t find_line(const Splitter *self, Str text, size_t least) {
    if (least > text.length) {
        return NO_BOUNDARY;
    }
    const char *end = memchr(text.data + least - 1, self->newline, text.length - least + 1);
    return end ? (size_t)(end - text.data) + 1 : NO_BOUNDARY;
}

static size_t guess_line(const Splitter *self, Str text) {
    return find_line(self, text, 1);
}

Splitter line_splitter(char newline, size_t longest_record) {
    return (Splitter){
        .find = find_line,
        .guess = guess_line,
        .guess_is_certain = true,
        .newline = newline,
        .longest_record = longest_record,
        .overlong_advice = "",
    };
}

void block_set_text(Block *block, size_t start, size_t end, char newline) {
    block->data = block->storage.data + start;
    block->length = end - start;
    if (block->is_last && block->length && block->data[block->length - 1] != newline) {
        block->data[block->length++] = newline;
    }
}

static ALWAYS_INLINE int64_t count_matches(Str text, char byte, bool avx2) {
    int64_t count = 0;
    for (size_t at = 0; at < text.length; at += CHUNK_BYTES) {
        count += count_bits(chunk_mask(text.data + at, byte, avx2) & low_bits(text.length - at));
    }
    return count;
}

SCANNER_AVX2 static int64_t count_matches_avx2(Str text, char byte) {
    return count_matches(text, byte, true);
}

int64_t count_byte(Str text, char byte) {
    return cpu_has_avx2() ? count_matches_avx2(text, byte) : count_matches(text, byte, false);
}

int64_t block_line(const Block *block, size_t position, char newline) {
    if (block->line == COUNT_UNKNOWN) {
        return COUNT_UNKNOWN;
    }
    return block->line + count_byte((Str){block->data, position}, newline);
}

Status text_input_line(const TextInput *input, int64_t offset, int64_t *line, Error *error) {
    char *bytes;
    TRY_ALLOC(bytes = memory_alloc(input->context->budget, MIN((size_t)offset, COUNTING_READ)));
    Status status = STATUS_OK;
    *line = input->first_line;
    for (int64_t at = 0; at < offset && !status; at += COUNTING_READ) {
        size_t size = MIN((size_t)(offset - at), COUNTING_READ);
        status = input->file->read_at(input->file, input->file_offset + at, size, bytes, error);
        *line += status ? 0 : count_byte((Str){bytes, size}, input->splitter->newline);
    }
    memory_free(bytes);
    return status;
}

Status fail_overlong_record(const Splitter *splitter, int64_t line, Error *error) {
    return FAIL(error, STATUS_BAD_DATA,
                "a record at or after line %" PRId64 " is longer than %zu MB%s", line,
                splitter->longest_record >> 20, splitter->overlong_advice);
}
