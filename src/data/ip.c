#include "data/ip.h"

#include <arpa/inet.h>

#include "base/cpu.h"
#include "base/number.h"

#if CPU_X86
#include <immintrin.h>
#endif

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

#if CPU_X86
// Without leading zeros, no branch need depend on the length of a number. Each gets a lane of four
// bytes: its hundreds, tens and ones.
TARGET_AVX2 static bool parse_plain_v4(Str text, uint8_t *octets) {
    if (text.length < 8 || text.length > 15) {
        return false;
    }
    uint64_t tail = load_u64(text.data + text.length - 8) >> 8 >> (15 - text.length) * 8;
    __m128i bytes = _mm_set_epi64x((int64_t)tail, (int64_t)load_u64(text.data));
    __m128i digits = _mm_sub_epi8(bytes, _mm_set1_epi8('0'));
    __m128i are_digits = _mm_cmpeq_epi8(_mm_min_epu8(digits, _mm_set1_epi8(9)), digits);
    uint32_t dots = (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('.')));
    if (_mm_popcnt_u32(dots) != 3 ||
        (dots | (uint32_t)_mm_movemask_epi8(are_digits)) != (1U << text.length) - 1) {
        return false;
    }
    uint32_t positions = _tzcnt_u32(dots) | _tzcnt_u32(_blsr_u32(dots)) << 8 |
                         (31 - _lzcnt_u32(dots)) << 16 | (uint32_t)text.length << 24;
    __m128i ends = _mm_cvtepu8_epi32(_mm_cvtsi32_si128((int)positions));
    __m128i starts = _mm_slli_si128(_mm_add_epi32(ends, _mm_set1_epi32(1)), 4);

    __m128i over_lane = _mm_set_epi32(0x0C0C0C0C, 0x08080808, 0x04040404, 0);
    __m128i places = _mm_sub_epi8(_mm_shuffle_epi8(ends, over_lane), _mm_set1_epi32(0x00010203));
    places |= _mm_cmpgt_epi8(_mm_shuffle_epi8(starts, over_lane), places); // these read as zero
    __m128i pairs = _mm_maddubs_epi16(_mm_shuffle_epi8(digits, places), _mm_set1_epi32(0x00010A64));
    __m128i values = _mm_madd_epi16(pairs, _mm_set1_epi16(1));

    __m128i fewer = _mm_add_epi32(_mm_cmpgt_epi32(_mm_set1_epi32(10), values),
                                  _mm_cmpgt_epi32(_mm_set1_epi32(100), values));
    __m128i is_plain =
        _mm_cmpeq_epi32(_mm_sub_epi32(ends, starts), _mm_add_epi32(_mm_set1_epi32(3), fewer)) &
        _mm_cmpgt_epi32(_mm_set1_epi32(UINT8_MAX + 1), values);
    int packed = _mm_cvtsi128_si32(_mm_shuffle_epi8(values, _mm_cvtsi32_si128(0x0C080400)));
    memcpy(octets, &packed, sizeof packed);
    return _mm_movemask_epi8(is_plain) == 0xFFFF;
}
#endif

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
#if CPU_X86
    if (cpu_has_avx2() && parse_plain_v4(text, address + 12)) {
        return true;
    }
#endif
    return parse_v4(text, zeros, address + 12) || (text.length && parse_v6(text, address));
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
