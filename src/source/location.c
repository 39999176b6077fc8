#include "source/location.h"

#include <ctype.h>

Str location_scheme(Str location) {
    size_t length = 0;
    while (length < location.length &&
           (isalnum((unsigned char)location.data[length]) || location.data[length] == '+')) {
        length++;
    }
    bool is_url = str_starts_with(str_slice(location, length, location.length), STR("://"));
    return str_slice(location, 0, is_url ? length : 0);
}

Str location_name(Str location) {
    const char *slash = memrchr(location.data, '/', location.length);
    return str_slice(location, slash ? (size_t)(slash - location.data) + 1 : 0, location.length);
}

Str location_folder(Str location) {
    size_t length = location.length - location_name(location).length;
    return str_slice(location, 0, length > 1 ? length - 1 : length);
}

char *location_join(Str folder, Str name, Arena *arena) {
    char *joined = arena_bytes(arena, folder.length + name.length + 2);
    if (joined) {
        char *end = mempcpy(joined, folder.data, folder.length);
        if (folder.length && end[-1] != '/') {
            *end++ = '/';
        }
        *(char *)mempcpy(end, name.data, name.length) = '\0';
    }
    return joined;
}

const char *location_shown(const char *location, Arena *arena) {
    Str scheme = location_scheme(str_from(location));
    if (!scheme.length) {
        return location;
    }
    const char *host = location + scheme.length + strlen("://");
    const char *at = memrchr(host, '@', strcspn(host, "/?"));
    host = at ? at + 1 : host;
    size_t length = str_starts_with(scheme, STR("http")) ? strcspn(host, "?#") : strlen(host);
    return arena_printf(arena, "%.*s://%.*s", STR_ARGS(scheme), (int)length, host);
}
