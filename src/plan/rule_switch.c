#include "plan/rule_switch.h"

bool rule_enabled(const Context *context, const char *name) {
    const char *disabled = options_get(&context->pragmas, "disable");
    if (!disabled) {
        return true;
    }
    Str rest = str_from(disabled);
    for (Str item; str_split(&rest, ',', &item);) {
        if (str_is(str_trim(item), name) || str_is(str_trim(item), "all")) {
            return false;
        }
    }
    return true;
}
