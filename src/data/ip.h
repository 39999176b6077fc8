// IP addresses to and from text.
#pragma once

#include "base/str.h"

enum { IP_BYTES = 16, IP_TEXT_MAX = 48 };

// What 010 means in an IPv4 address.
typedef enum {
    LEADING_ZEROS_REJECT,
    LEADING_ZEROS_OCTAL,
    LEADING_ZEROS_DECIMAL,
} LeadingZeros;

// IPv4 is mapped into IPv6.
bool ip_parse(Str text, LeadingZeros zeros, uint8_t address[IP_BYTES]);

// The canonical text of RFC 5952; dotted for IPv4. Returns the length.
size_t ip_format(const uint8_t address[IP_BYTES], char *text);

static inline bool ip_is_v4(const uint8_t address[IP_BYTES]) {
    return memcmp(address, "\0\0\0\0\0\0\0\0\0\0\xff\xff", 12) == 0;
}
