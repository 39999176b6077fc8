#include "base/number_charconv.h"

#include <charconv>

size_t charconv_write_scientific(double value, char *text, size_t capacity) {
    return std::to_chars(text, text + capacity, value, std::chars_format::scientific).ptr - text;
}

bool charconv_read(const char *first, const char *last, double *value) {
    return std::from_chars(first, last, *value).ec == std::errc();
}

bool charconv_read_float(const char *first, const char *last, float *value) {
    return std::from_chars(first, last, *value).ec == std::errc();
}
