#include "common/http/service.h"

#include <ctype.h>

ObjectName object_name(const char *location) {
    const char *bucket = url_authority(location).data;
    size_t length = strcspn(bucket, "/");
    return (ObjectName){{bucket, length}, str_from(bucket + length + (bucket[length] == '/'))};
}

Status endpoint_parse(const char **endpoint, Arena *arena, Error *error) {
    Str text = str_from(*endpoint);
    if ((!str_starts_with(text, STR("http://")) && !str_starts_with(text, STR("https://"))) ||
        strpbrk(*endpoint, "?#@ ")) {
        return FAIL(error, STATUS_BAD_QUERY,
                    "an endpoint starts with http:// or https://, and has no user or query");
    }
    text.length -= str_ends_with(text, STR("/"));
    TRY_ALLOC(*endpoint = arena_c_string(arena, text));
    return STATUS_OK;
}

Status name_check(Str name, const char *what, Error *error) {
    bool is_plain = name.length > 0;
    for (size_t i = 0; i < name.length; i++) {
        char each = name.data[i];
        is_plain &= isalnum((unsigned char)each) || each == '.' || each == '-' || each == '_';
    }
    return is_plain ? STATUS_OK
                    : FAIL(error, STATUS_BAD_QUERY,
                           "the name of %s consists of letters, digits, '.', '-' and '_'", what);
}
