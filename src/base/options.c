#include "base/options.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"

const char *options_get(const Options *options, const char *key) {
    for (size_t i = options->count; i-- > 0;) {
        if (strcmp(options->items[i].key, key) == 0) {
            return options->items[i].value;
        }
    }
    return NULL;
}

Status options_bool(const Options *options, const char *key, bool *value, Error *error) {
    static const char *const choices[] = {"false", "true", NULL};
    int choice = *value;
    TRY(options_choice(options, key, choices, &choice, error));
    *value = choice;
    return STATUS_OK;
}

Status options_integer(const Options *options, const char *key, int64_t least, int64_t most,
                       int64_t *value, Error *error) {
    const char *text = options_get(options, key);
    if (text && (!parse_int64(str_from(text), value) || *value < least || *value > most)) {
        return FAIL(error, STATUS_BAD_QUERY,
                    "option [%s] must be a whole number from %" PRId64 " to %" PRId64 ", not [%s]",
                    key, least, most, text);
    }
    return STATUS_OK;
}

static bool parse_size(Str text, size_t *size) {
    static const char *const units[][3] = {
        {"", "b", "bytes"}, {"k", "kb", "kib"}, {"m", "mb", "mib"},
        {"g", "gb", "gib"}, {"t", "tb", "tib"},
    };
    size_t digits = strspn(text.data, "0123456789.");
    Str unit = str_trim(str_slice(text, digits, text.length));
    double number;
    if (!parse_double(str_slice(text, 0, digits), &number)) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (str_is(unit, units[i][0]) || str_is(unit, units[i][1]) || str_is(unit, units[i][2])) {
            *size = number < 0x1p62 ? (size_t)number : 0;
            return number < 0x1p62;
        }
        number *= 1024;
    }
    return false;
}

Status options_size(const Options *options, const char *key, size_t *value, Error *error) {
    const char *text = options_get(options, key);
    if (text && !parse_size(str_from(text), value)) {
        return FAIL(error, STATUS_BAD_QUERY, "option [%s] must be a size such as 512MB, not [%s]",
                    key, text);
    }
    return STATUS_OK;
}

Status options_choice(const Options *options, const char *key, const char *const *choices,
                      int *value, Error *error) {
    const char *text = options_get(options, key);
    if (!text) {
        return STATUS_OK;
    }
    char listed[256] = "";
    for (int i = 0; choices[i]; i++) {
        if (str_is(str_from(text), choices[i])) {
            *value = i;
            return STATUS_OK;
        }
        size_t length = strlen(listed);
        snprintf(listed + length, sizeof listed - length, "%s%s", i ? ", " : "", choices[i]);
    }
    return FAIL(error, STATUS_BAD_QUERY, "option [%s] must be one of [%s], not [%s]", key, listed,
                text);
}

Status options_check_known(const Options *options, const char *const *const *lists,
                           size_t list_count, Error *error) {
    for (size_t i = 0; i < options->count; i++) {
        const char *key = options->items[i].key;
        Suggestion suggestion = {.typed = str_from(key)};
        bool known = false;
        for (size_t list = 0; list < list_count; list++) {
            for (const char *const *name = lists[list]; name && *name && !known; name++) {
                known = strcmp(key, *name) == 0;
                suggestion_offer(&suggestion, str_from(*name));
            }
        }
        if (!known && suggestion.best.data) {
            return FAIL(error, STATUS_BAD_QUERY, "unknown option [%s], did you mean [%.*s]?", key,
                        STR_ARGS(suggestion.best));
        }
        if (!known) {
            return FAIL(error, STATUS_BAD_QUERY, "unknown option [%s]", key);
        }
    }
    return STATUS_OK;
}
