// The C++ library's exact conversions between doubles and digits, for base/number.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// The shortest digits that read back as a finite value, such as 1.5e+10. Returns the length.
size_t charconv_write_scientific(double value, char *text, size_t capacity);

// False when the value is too large or too small for a double.
bool charconv_read(const char *first, const char *last, double *value);
bool charconv_read_float(const char *first, const char *last, float *value);

#ifdef __cplusplus
}
#endif
