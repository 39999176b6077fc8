// What every format's scanner does alike: checking UTF-8, and dropping rows.
#include "base/utf8.h"
#include "common/text/format.h"

static void validate_from(RowScanner *scanner, size_t position) {
    const Block *block = scanner->block;
    Str rest = {block->data + position, block->length - position};
    scanner->valid_until = position + utf8_valid_prefix(rest);
}

void row_scanner_start(RowScanner *scanner, const Block *block) {
    block->data[block->length] = '\0';
    scanner->block = block;
    scanner->position = 0;
    validate_from(scanner, 0);
}

void row_scanner_pass(RowScanner *scanner, size_t end) {
    if (scanner->valid_until < end) {
        validate_from(scanner, end);
    }
}

Status row_scanner_reject(RowScanner *scanner, size_t fault, size_t end, Error *error) {
    row_scanner_pass(scanner, end);
    return fault_report(scanner->goal->faults, FAULT_ROW_SKIPPED, scanner->block, fault, error);
}

Status row_scanner_reject_encoding(RowScanner *scanner, size_t end, Error *error) {
    error_set(error, "byte 0x%02X is not UTF-8; " ENCODING_ADVICE,
              (uint8_t)scanner->block->data[scanner->valid_until]);
    return row_scanner_reject(scanner, scanner->valid_until, end, error);
}
