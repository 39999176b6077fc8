#include "data/ip.h"

#include <arpa/inet.h>

#include "base/number.h"

static NO_INLINE bool parse_v4(Str text, LeadingZeros zeros, uint8_t *octets) {
    const char *next = text.data;
    const char *end = next + text.length;
    for (int i = 0; i < 4; i++) {
        if ((i > 0 && (next == end || *next++ != '.')) || next == end || !is_digit(*next)) {
            return false;
        }
        bool padded = *next == '0' && next + 1 < end && is_digit(next[1]);
        if (padded && zeros == LEADING_ZEROS_REJECT) {
            return false;
        }
        unsigned base = padded && zeros == LEADING_ZEROS_OCTAL ? 8 : 10;
        unsigned octet = 0;
        for (; next < end && (unsigned)(*next - '0') < base && octet <= UINT8_MAX; next++) {
            octet = octet * base + (unsigned)(*next - '0');
        }
        if (octet > UINT8_MAX) {
            return false;
        }
        octets[i] = (uint8_t)octet;
    }
    return next == end;
}

// A bit for each of eight bytes that is no digit.
static inline uint32_t find_separators(const char *bytes) {
    return (uint32_t)(flag_non_digits(load_u64(bytes)) * 0x0002040810204081 >> 56);
}

// `bytes` end with a number of `count` digits, 1 to 3, and then what should be a dot.
static inline bool read_octet(uint32_t bytes, size_t count, uint8_t *octet) {
    static const struct {
        uint32_t mask;
        uint32_t least;
    } forms[] = {{0xFFFF0000, 0}, {0xFFFFFF00, 10}, {0xFFFFFFFF, 100}};
    uint32_t digits = (bytes ^ load_u32("000.")) & forms[count - 1].mask;
    uint32_t value = ((digits * 10 + (digits >> 8)) & 0xFF) * 10 + (digits >> 16);
    *octet = (uint8_t)value;
    return value >= forms[count - 1].least && value <= UINT8_MAX;
}

// Without leading zeros, no branch need depend on the length of a number.
static bool parse_plain_v4(Str text, uint8_t *octets) {
    if (text.length < 8 || text.length > 15) {
        return false;
    }
    size_t tail = text.length - 8;
    uint32_t separators = find_separators(text.data) | find_separators(text.data + tail) << tail;
    separators |= UINT32_MAX << text.length;
    size_t ends[4];
    size_t counts[4];
    for (int i = 0; i < 4; i++, separators &= separators - 1) {
        ends[i] = (size_t)__builtin_ctz(separators);
        counts[i] = ends[i] - (i ? ends[i - 1] + 1 : 0);
        if (counts[i] < 1 || counts[i] > 3) {
            return false;
        }
    }
    uint32_t last = load_u32(text.data + text.length - 4) >> 8 | (uint32_t)'.' << 24;
    return ends[3] == text.length &&
           read_octet(load_u32(text.data) << (3 - counts[0]) * 8, counts[0], &octets[0]) &&
           read_octet(load_u32(text.data + ends[1] - 3), counts[1], &octets[1]) &&
           read_octet(load_u32(text.data + ends[2] - 3), counts[2], &octets[2]) &&
           read_octet(last, counts[3], &octets[3]);
}

static NO_INLINE bool parse_v6(Str text, uint8_t *address) {
    // A zone, as in fe80::1%eth0, is no part of the address.
    const char *zone = memchr(text.data, '%', text.length);
    size_t length = zone ? (size_t)(zone - text.data) : text.length;
    char terminated[INET6_ADDRSTRLEN];
    if (length >= sizeof terminated || memchr(text.data, '\0', length)) {
        return false;
    }
    memcpy(terminated, text.data, length);
    terminated[length] = '\0';
    return inet_pton(AF_INET6, terminated, address) == 1;
}

bool ip_parse(Str text, LeadingZeros zeros, uint8_t address[IP_BYTES]) {
    memset(address, 0, 10);
    memset(address + 10, 0xFF, 2);
    return parse_plain_v4(text, address + 12) || parse_v4(text, zeros, address + 12) ||
           (text.length && parse_v6(text, address));
}

// Each octet is three digits and a dot in one word, less its leading zeros.
static size_t format_v4(const uint8_t *octets, char *text) {
    size_t length = 0;
    for (int i = 0; i < 4; i++) {
        uint32_t octet = octets[i], tens = octet / 10, hundreds = octet / 100;
        uint32_t digits = hundreds | (tens - hundreds * 10) << 8 | (octet - tens * 10) << 16;
        uint32_t zeros = (uint32_t)(octet < 100) + (octet < 10);
        uint32_t word = (digits | load_u32("000.")) >> zeros * 8;
        memcpy(text + length, &word, sizeof word);
        length += sizeof word - zeros;
    }
    return length - 1;
}

size_t ip_format(const uint8_t address[IP_BYTES], char *text) {
    if (ip_is_v4(address)) {
        return format_v4(address + 12, text);
    }
    unsigned groups[8];
    size_t gap_end = 0;
    size_t gap_length = 1; // a lone zero is not shortened
    for (size_t i = 0, run = 0; i < 8; i++) {
        groups[i] = (unsigned)address[i * 2] << 8 | address[i * 2 + 1];
        run = groups[i] ? 0 : run + 1;
        if (run > gap_length) {
            gap_length = run;
            gap_end = i + 1;
        }
    }
    char *next = text;
    for (size_t i = 0; i < 8; i++) {
        if (i + gap_length == gap_end) {
            *next++ = ':';
            *next++ = ':';
            i = gap_end - 1;
            continue;
        }
        if (i != 0 && i != gap_end) {
            *next++ = ':';
        }
        for (int shift = (31 - __builtin_clz(groups[i] | 1)) & ~3; shift >= 0; shift -= 4) {
            *next++ = "0123456789abcdef"[groups[i] >> shift & 15];
        }
    }
    return (size_t)(next - text);
}
