// Word boundaries. The classes of characters are derived from their general categories.
#include "functions/full_text/words.h"

#include <utf8proc.h>

#include "base/table.h"
#include "base/utf8.h"

typedef enum {
    CLASS_OTHER = 0,
    CLASS_LETTER = 1 << 0,
    CLASS_DIGIT = 1 << 1,
    CLASS_KATAKANA = 1 << 2,
    CLASS_CONNECTOR = 1 << 3, // such as _
    CLASS_ALONE = 1 << 4,     // a word in itself
    CLASS_MARK = 1 << 5,      // belongs to the character before it
    CLASS_JOINS_LETTERS = 1 << 6,
    CLASS_JOINS_DIGITS = 1 << 7,
    CLASSES_ALPHANUMERIC = CLASS_LETTER | CLASS_DIGIT,
    CLASSES_IN_WORD = CLASSES_ALPHANUMERIC | CLASS_KATAKANA | CLASS_CONNECTOR,
} CharacterClass;

static bool within(uint32_t code, uint32_t low, uint32_t high) {
    return code >= low && code <= high;
}

static unsigned classify_wide(uint32_t code) {
    const utf8proc_property_t *property = utf8proc_get_property((int32_t)code);
    int category = property->category;
    if (within(code, 0x2018, 0x2019) || code == 0xB7) {
        return CLASS_JOINS_LETTERS | (code == 0xB7 ? 0 : CLASS_JOINS_DIGITS);
    }
    if (property->boundclass == UTF8PROC_BOUNDCLASS_EXTEND || category == UTF8PROC_CATEGORY_MC ||
        (category == UTF8PROC_CATEGORY_CF && code != 0x200B)) {
        return CLASS_MARK;
    }
    if (property->boundclass == UTF8PROC_BOUNDCLASS_EXTENDED_PICTOGRAPHIC) {
        return CLASS_ALONE;
    }
    if ((category < UTF8PROC_CATEGORY_LU || category > UTF8PROC_CATEGORY_LO) &&
        category != UTF8PROC_CATEGORY_NL) {
        return category == UTF8PROC_CATEGORY_ND   ? CLASS_DIGIT
               : category == UTF8PROC_CATEGORY_PC ? CLASS_CONNECTOR
                                                  : CLASS_OTHER;
    }
    if (within(code, 0x30A0, 0x30FF) || within(code, 0x31F0, 0x31FF) ||
        within(code, 0xFF66, 0xFF9D)) {
        return CLASS_KATAKANA;
    }
    bool han_or_hiragana = within(code, 0x3005, 0x309F) || within(code, 0x3400, 0x9FFF) ||
                           within(code, 0xF900, 0xFAFF) || within(code, 0x20000, 0x3FFFF);
    return han_or_hiragana ? CLASS_ALONE : CLASS_LETTER;
}

#define ASCII_CLASS(c)                                                                     \
    (((c) | 0x20) >= 'a' && ((c) | 0x20) <= 'z' ? CLASS_LETTER                             \
     : (c) >= '0' && (c) <= '9'                 ? CLASS_DIGIT                              \
     : (c) == '_'                               ? CLASS_CONNECTOR                          \
     : (c) == '.' || (c) == '\''                ? CLASS_JOINS_LETTERS | CLASS_JOINS_DIGITS \
     : (c) == ':'                               ? CLASS_JOINS_LETTERS                      \
     : (c) == ',' || (c) == ';'                 ? CLASS_JOINS_DIGITS                       \
                                                : CLASS_OTHER)

static const uint8_t ascii_classes[128] = {TABLE_OF_128(ASCII_CLASS, 0)};

// Reads a character and moves past it.
static inline unsigned next_class(Str text, size_t *offset) {
    if (*offset == text.length) {
        return CLASS_OTHER;
    }
    uint32_t code = utf8_next(text, offset);
    return code < 0x80 ? ascii_classes[code] : classify_wide(code);
}

static inline bool continues(unsigned last, unsigned next) {
    unsigned both = last | next;
    return (last & CLASSES_IN_WORD) && (next & CLASSES_IN_WORD) &&
           !((both & CLASS_KATAKANA) && (both & CLASSES_ALPHANUMERIC));
}

// Moves to the end of a word whose first character has class `last`. Returns the classes in it.
static inline unsigned skip_word(Str text, size_t *offset, unsigned last) {
    for (unsigned seen = last;; seen |= last) {
        size_t ahead = *offset;
        unsigned next = next_class(text, &ahead);
        unsigned joiner = last == CLASS_LETTER  ? CLASS_JOINS_LETTERS
                          : last == CLASS_DIGIT ? CLASS_JOINS_DIGITS
                                                : 0;
        if (continues(last, next)) {
            last = next;
        } else if (next != CLASS_MARK && !((next & joiner) && next_class(text, &ahead) == last)) {
            return seen;
        }
        *offset = ahead;
    }
}

bool words_next(Str text, size_t *offset, Str *word) {
    size_t at = *offset;
    while (at < text.length) {
        size_t start = at;
        unsigned first = next_class(text, &at);
        if ((first & (CLASSES_IN_WORD | CLASS_ALONE)) &&
            skip_word(text, &at, first) != CLASS_CONNECTOR) {
            *word = str_slice(text, start, at);
            *offset = at;
            return true;
        }
    }
    return false;
}

// Whether the byte is surely in no word.
static inline bool separates(char byte) {
    return (uint8_t)byte < 0x80 && ascii_classes[(uint8_t)byte] == CLASS_OTHER;
}

bool words_find(Str text, size_t *offset, const Needle *word) {
    for (size_t hit; (hit = needle_find(word, text, *offset)) != SEARCH_NONE;) {
        size_t start = hit;
        size_t end = hit + word->text.length;
        while (start > *offset && !separates(text.data[start - 1])) {
            start--;
        }
        if (start == hit && (end == text.length || separates(text.data[end]))) {
            *offset = end;
            return true;
        }
        for (*offset = start; *offset <= hit;) {
            Str found;
            if (!words_next(text, offset, &found)) {
                return false;
            }
            if (str_equal(found, word->text)) {
                return true;
            }
        }
    }
    return false;
}
