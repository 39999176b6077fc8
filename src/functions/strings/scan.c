// Searches over whole vectors of strings.
#include "functions/strings/scan.h"

enum {
    SAMPLE_SIZE = 16,
    // Between longer ones, a file's lengths often have a byte that would stop a search of the
    // block.
    LONG_STRING = 64,
};

// Nulls and empty strings may point anywhere.
static inline bool is_in_block(const Vector *strings, uint32_t index) {
    return ((const Str *)strings->values)[index].length &&
           !(strings->nulls && strings->nulls[index]);
}

Str strings_block(const Vector *strings) {
    const Str *values = strings->values;
    uint32_t first = 0;
    uint32_t end = vector_value_count(strings);
    while (first < end && !is_in_block(strings, first)) {
        first++;
    }
    while (first < end && !is_in_block(strings, end - 1)) {
        end--;
    }
    if (first == end) {
        return STR_EMPTY;
    }
    Str last = values[end - 1];
    return (Str){values[first].data, (size_t)(last.data - values[first].data) + last.length};
}

// Without a needle, these look for a byte outside ASCII.
static ALWAYS_INLINE size_t find(const Needle *needle, Str text, size_t start) {
    return needle ? needle_find(needle, text, start) : search_non_ascii(text, start);
}

static ALWAYS_INLINE void mark_hits(const Vector *strings, const Needle *needle, uint8_t *marks) {
    const Str *values = strings->values;
    size_t width = needle ? needle->text.length : 1;
    if (!strings->contiguous || width == 0) {
        for (uint32_t i = 0, count = vector_value_count(strings); i < count; i++) {
            marks[i] = marks[i] || find(needle, values[i], 0) != SEARCH_NONE;
        }
        return;
    }
    Str block = strings_block(strings);
    uint32_t index = 0;
    for (size_t at = find(needle, block, 0); at != SEARCH_NONE;) {
        // Only the first string that ends after the hit can hold it.
        const char *hit = block.data + at;
        while (values[index].data + values[index].length < hit + width ||
               !is_in_block(strings, index)) {
            index++;
        }
        const char *resume = values[index].data;
        if (resume <= hit) {
            marks[index] = 1;
            resume += values[index].length;
        }
        at = find(needle, block, (size_t)(resume - block.data));
    }
}

void strings_mark_containing(const Vector *strings, const Needle *needle, uint8_t *marks) {
    mark_hits(strings, needle, marks);
}

const uint8_t *strings_non_ascii(const Vector *strings, Arena *arena) {
    uint32_t count = vector_value_count(strings);
    uint8_t *marks = arena_zeroed(arena, count);
    if (marks && strings->contiguous && strings_block(strings).length / LONG_STRING < count) {
        mark_hits(strings, NULL, marks);
    } else if (marks) {
        search_each_non_ascii(strings->values, count, marks);
    }
    return marks;
}

// Judges by a few of the strings.
static bool seems_common(const Vector *strings, const Needle *needle) {
    uint32_t count = vector_value_count(strings);
    uint32_t hits = 0;
    for (uint32_t i = 0; i < SAMPLE_SIZE && count; i++) {
        Str text = ((const Str *)strings->values)[(uint64_t)count * i / SAMPLE_SIZE];
        hits += needle_find(needle, text, 0) != SEARCH_NONE;
    }
    return hits > SAMPLE_SIZE / 2;
}

const uint8_t *strings_may_contain(const Vector *strings, const Needle *needle, Arena *arena) {
    uint8_t *marks = arena_alloc(arena, vector_value_count(strings));
    bool pays = !seems_common(strings, needle);
    if (marks) {
        memset(marks, !pays, vector_value_count(strings));
    }
    if (marks && pays) {
        strings_mark_containing(strings, needle, marks);
    }
    return marks;
}
