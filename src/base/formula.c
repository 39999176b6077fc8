#include "base/formula.h"

#include "base/number.h"

static bool is_part_of_name(char byte) {
    return (uint8_t)byte >= 0x80 || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

static bool could_run(Str text) {
    const char *at = text.data;
    const char *end = at + text.length;
    while (at < end && (*at == '\'' || *at == '\t' || *at == '\r')) {
        at++;
    }
    if (at == end || !(*at == '=' || *at == '+' || *at == '-' || *at == '@')) {
        return false;
    }
    bool awaits_operand = *at == '=';
    bool has_name = false;
    for (; at < end; at++) {
        bool is_name = is_part_of_name(*at);
        if ((awaits_operand && (is_name || is_digit(*at))) || (has_name && *at == '(')) {
            return true;
        }
        has_name |= is_name;
        awaits_operand |= *at == '|' || *at == '!'; // a link to a program or a sheet
    }
    return false;
}

static size_t leading_apostrophes(Str text) {
    size_t count = 0;
    while (count < text.length && text.data[count] == '\'') {
        count++;
    }
    return count;
}

// Other programs' files hold text such as '-alert(1)-', whose first apostrophe has a partner and is
// no guard. So where a later one is unpaired, a guard is two.
size_t formula_guard_length(Str text) {
    if (!could_run(text)) {
        return 0;
    }
    size_t leading = leading_apostrophes(text);
    bool has_unpaired = false;
    for (size_t i = leading; i < text.length; i++) {
        has_unpaired ^= text.data[i] == '\'';
    }
    return !has_unpaired ? 1 : leading % 2 ? 0 : 2;
}

Str formula_unguard(Str text) {
    size_t leading = leading_apostrophes(text);
    size_t guard = leading ? formula_guard_length(text) : 0;
    return str_slice(text, guard, text.length);
}
