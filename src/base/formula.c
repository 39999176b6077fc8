#include "base/formula.h"

#include "base/number.h"

static bool is_part_of_name(char byte) {
    return (uint8_t)byte >= 0x80 || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

bool formula_needs_guard(Str text) {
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

Str formula_unguard(Str text) {
    return text.length && *text.data == '\'' && formula_needs_guard(text)
               ? str_slice(text, 1, text.length)
               : text;
}
