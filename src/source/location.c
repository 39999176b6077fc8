#include "source/location.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/utf8.h"

Str location_scheme(Str location) {
    size_t length = 0;
    while (length < location.length &&
           (isalnum((unsigned char)location.data[length]) || location.data[length] == '+')) {
        length++;
    }
    bool is_url = str_starts_with(str_slice(location, length, location.length), STR("://"));
    return str_slice(location, 0, is_url ? length : 0);
}

bool location_is_local(Str location, Str *path) {
    Str scheme = location_scheme(location);
    bool is_local = !scheme.length || str_is(scheme, "file");
    if (is_local) {
        *path = str_slice(location, scheme.length ? strlen("file://") : 0, location.length);
    }
    return is_local;
}

// A service may put its name before the scheme, as in es+https.
static bool is_web_address(Str location) {
    Str scheme = location_scheme(location);
    const char *plus = memrchr(scheme.data, '+', scheme.length);
    scheme = str_slice(scheme, plus ? (size_t)(plus - scheme.data) + 1 : 0, scheme.length);
    return str_is(scheme, "http") || str_is(scheme, "https");
}

Str location_without_query(Str location) {
    size_t length = is_web_address(location) ? 0 : location.length;
    while (length < location.length && !strchr("?#", location.data[length])) {
        length++;
    }
    return str_slice(location, 0, length);
}

bool location_ends_outside_path(Str location) {
    size_t host = location_scheme(location).length + strlen("://");
    return is_web_address(location) && (location_without_query(location).length < location.length ||
                                        !memchr(location.data + host, '/', location.length - host));
}

Str location_name(Str location) {
    const char *slash = memrchr(location.data, '/', location.length);
    return str_slice(location, slash ? (size_t)(slash - location.data) + 1 : 0, location.length);
}

Str location_folder(Str location) {
    size_t length = location.length - location_name(location).length;
    return str_slice(location, 0, length > 1 ? length - 1 : length);
}

Str location_take_base(Str *location, Str base) {
    const char *home = str_starts_with(*location, STR("~/")) ? getenv("HOME") : NULL;
    if (home) {
        *location = str_slice(*location, 2, location->length);
        return str_from(home);
    }
    bool is_relative = !location_scheme(*location).length &&
                       !str_starts_with(*location, STR("/")) && !str_is(*location, "-");
    return is_relative ? base : STR_EMPTY;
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

Status location_make_utf8(Str *text, Arena *arena) {
    Str rest = *text;
    if (utf8_valid_prefix(rest) == rest.length) {
        return STATUS_OK;
    }
    char *start, *end;
    TRY_ALLOC(start = end = arena_bytes(arena, rest.length * 3 + 1));
    while (rest.length) {
        size_t taken = utf8_valid_prefix(rest);
        end = mempcpy(end, rest.data, taken);
        if (taken < rest.length) {
            end += sprintf(end, "%%%02X", (unsigned char)rest.data[taken++]);
        }
        rest = str_slice(rest, taken, rest.length);
    }
    *end = '\0';
    *text = (Str){start, (size_t)(end - start)};
    return STATUS_OK;
}

const char *location_shown(const char *location, Arena *arena) {
    Str text = str_from(location);
    if (location_make_utf8(&text, arena)) {
        return NULL;
    }
    location = text.data;
    Str scheme = location_scheme(text);
    if (!scheme.length) {
        return location;
    }
    const char *host = location + scheme.length + strlen("://");
    const char *at = memrchr(host, '@', strcspn(host, "/?"));
    // In Azure's addresses, what stands there is the container.
    bool is_login = at && (is_web_address(text) || memchr(host, ':', (size_t)(at - host)));
    const char *shown =
        arena_printf(arena, "%.*s://%s", STR_ARGS(scheme), is_login ? at + 1 : host);
    return shown ? arena_c_string(arena, location_without_query(str_from(shown))) : NULL;
}
