// Substring search. The AVX2 path compares two rare bytes of the needle at 32 places at once, and
// looks at the rest only where both agree.
#include "base/search.h"

#include "base/cpu.h"
#include "base/utf8.h"

#if CPU_X86
#include <immintrin.h>
#endif

// Higher for bytes that are commoner in logs, paths and prose.
static size_t commonness(char byte) {
    static const char rare_to_common[] = "zqjxkvywbf=:_g9876543h-210upmdcl./rsnioate ";
    const char *found = memchr(rare_to_common, byte, sizeof rare_to_common - 1);
    return found ? (size_t)(found - rare_to_common) + 1 : 0;
}

Needle needle_from(Str text) {
    Needle needle = needle_unprepared(text);
    size_t *probes = needle.probes;
    for (size_t i = 1; i < text.length; i++) {
        if (commonness(text.data[i]) < commonness(text.data[probes[0]])) {
            probes[0] = i;
        }
    }
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < text.length; i++) {
        // A neighbour of the first probe, or its twin, tells less.
        bool related =
            i + 1 == probes[0] || i == probes[0] + 1 || text.data[i] == text.data[probes[0]];
        size_t score = commonness(text.data[i]) + (related ? 16 : 0);
        if (i != probes[0] && score < least) {
            least = score;
            probes[1] = i;
        }
    }
    return needle;
}

static NO_INLINE size_t find_portable(Str needle, Str text, size_t start) {
    const char *found = memmem(text.data + start, text.length - start, needle.data, needle.length);
    return found ? (size_t)(found - text.data) : SEARCH_NONE;
}

#if CPU_X86
TARGET_AVX2 static inline __m256i equal_bytes(const char *bytes, __m256i wanted) {
    return _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)bytes), wanted);
}

// Bit i tells whether both probes agree with a match at `at` + i.
TARGET_AVX2 static ALWAYS_INLINE uint64_t probe(Needle needle, const char *at) {
    __m256i first = _mm256_set1_epi8(needle.text.data[needle.probes[0]]);
    __m256i second = _mm256_set1_epi8(needle.text.data[needle.probes[1]]);
    const char *firsts = at + needle.probes[0];
    const char *seconds = at + needle.probes[1];
    __m256i low = equal_bytes(firsts, first) & equal_bytes(seconds, second);
    __m256i high = equal_bytes(firsts + 32, first) & equal_bytes(seconds + 32, second);
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}

TARGET_AVX2 static NO_INLINE size_t find_far(const Needle *needle, Str text, size_t start) {
    Needle copy = *needle;
    Str wanted = copy.text;
    size_t last = text.length - wanted.length;
    size_t compared = 0;
    for (size_t at = start; at <= last; at += 64) {
        for (uint64_t hits = probe(copy, text.data + at); hits; hits &= hits - 1) {
            size_t candidate = at + _tzcnt_u64(hits);
            if (candidate > last) {
                return SEARCH_NONE;
            }
            if (padded_equal(text.data + candidate, wanted.data, wanted.length)) {
                return candidate;
            }
            // Repetitive text would make this quadratic.
            compared += wanted.length;
            if (UNLIKELY(compared > 16 * (at - start) + 4096)) {
                return find_portable(wanted, text, candidate);
            }
        }
    }
    return SEARCH_NONE;
}

// Most searches end within 64 bytes, and this much needs no stack frame.
TARGET_AVX2 static size_t find_avx2(const Needle *needle, Str text, size_t start) {
    Str wanted = needle->text;
    if (wanted.length > 16) {
        return find_far(needle, text, start);
    }
    size_t places = text.length - wanted.length - start + 1;
    uint64_t hits = _bzhi_u64(probe(*needle, text.data + start), (unsigned)MIN(places, 64));
    for (; hits; hits &= hits - 1) {
        size_t candidate = start + _tzcnt_u64(hits);
        if (wanted.length <= 2 || padded_equal(text.data + candidate, wanted.data, wanted.length)) {
            return candidate;
        }
    }
    return places > 64 ? find_far(needle, text, start + 64) : SEARCH_NONE;
}

// A bit for each of 64 bytes.
TARGET_AVX2 static inline uint64_t high_bits(const char *text) {
    const __m256i *bytes = (const __m256i *)text;
    return (uint32_t)_mm256_movemask_epi8(_mm256_loadu_si256(bytes)) |
           (uint64_t)_mm256_movemask_epi8(_mm256_loadu_si256(bytes + 1)) << 32;
}

TARGET_AVX2 static size_t skip_ascii_avx2(Str text, size_t at) {
    for (; at < text.length; at += 64) {
        uint64_t high = high_bits(text.data + at);
        if (high) {
            return at + _tzcnt_u64(high);
        }
    }
    return at;
}

// Three blocks, which may overlap, cover most strings with no branch on their length.
TARGET_AVX2 static void search_each_avx2(const Str *strings, size_t count, uint8_t *marks) {
    for (size_t i = 0; i < count; i++) {
        Str text = strings[i];
        size_t last = MAX(text.length, 64) - 64;
        uint64_t high = high_bits(text.data) | high_bits(text.data + MIN(last, 64)) |
                        high_bits(text.data + last);
        marks[i] = _bzhi_u64(high, (unsigned)(text.length - last)) != 0;
        if (UNLIKELY(last > 128)) {
            marks[i] |= skip_ascii_avx2(text, 128) < text.length;
        }
    }
}
#endif

static size_t skip_ascii(Str text, size_t at) {
#if CPU_X86
    if (cpu_has_avx2()) {
        return skip_ascii_avx2(text, at);
    }
#endif
    for (; at < text.length; at += 8) {
        uint64_t high = load_u64(text.data + at) & UTF8_HIGH_BITS;
        if (high) {
            return at + (size_t)__builtin_ctzll(high) / 8;
        }
    }
    return at;
}

size_t search_non_ascii(Str text, size_t start) {
    size_t at = skip_ascii(text, start);
    return at < text.length ? at : SEARCH_NONE;
}

void search_each_non_ascii(const Str *strings, size_t count, uint8_t *marks) {
#if CPU_X86
    if (cpu_has_avx2()) {
        search_each_avx2(strings, count, marks);
        return;
    }
#endif
    for (size_t i = 0; i < count; i++) {
        marks[i] = search_non_ascii(strings[i], 0) != SEARCH_NONE;
    }
}

size_t needle_find(const Needle *needle, Str text, size_t start) {
    if (start + needle->text.length > text.length) {
        return SEARCH_NONE;
    }
    if (needle->text.length == 0) {
        return start;
    }
#if CPU_X86
    if (cpu_has_avx2()) {
        return find_avx2(needle, text, start);
    }
#endif
    return find_portable(needle->text, text, start);
}
