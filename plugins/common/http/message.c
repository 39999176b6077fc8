#include "common/http/message.h"

#include <ctype.h>
#include <curl/curl.h>
#include <stdio.h>

#include "base/base64.h"
#include "base/calendar.h"

enum { LONGEST_ERROR_CODE = 60 };

Status http_add_line(Arena *arena, HttpHeaders *headers, const char *line) {
    TRY_ALLOC(line);
    return LIST_PUSH(arena, headers, line);
}

Str http_header(const HttpResponse *response, const char *name) {
    size_t length = strlen(name);
    Str rest = response->headers;
    for (Str line; str_split(&rest, '\n', &line);) {
        if (line.length > length && line.data[length] == ':' &&
            str_is(str_slice(line, 0, length), name)) {
            return str_trim(str_slice(line, length + 1, line.length));
        }
    }
    return STR_EMPTY;
}

// The single word that follows a marker, or nothing.
static Str word_after(Str body, const char *marker) {
    const char *found = memmem(body.data, body.length, marker, strlen(marker));
    if (!found) {
        return STR_EMPTY;
    }
    const char *start = found + strlen(marker), *limit = body.data + body.length;
    while (start < limit && (*start == ' ' || *start == '"')) {
        start++;
    }
    const char *end = start;
    while (end < limit && (isalpha((unsigned char)*end) || *end == '_')) {
        end++;
    }
    bool is_whole = end < limit && (*end == '<' || *end == '"') && end - start < LONGEST_ERROR_CODE;
    return is_whole ? (Str){start, (size_t)(end - start)} : STR_EMPTY;
}

Status http_fail(const HttpResponse *response, Error *error) {
    static const char *const markers[] = {"<Code>", "\"reason\":", "\"type\":", "\"error\":", NULL};
    for (const char *const *marker = markers; *marker; marker++) {
        Str code = word_after(response->body, *marker);
        if (code.length) {
            return FAIL(error, STATUS_IO, "the server answered HTTP %d (%.*s)", response->status,
                        STR_ARGS(code));
        }
    }
    return FAIL(error, STATUS_IO, "the server answered HTTP %d", response->status);
}

Status json_parse_object(Str text, Arena *arena, json_t **object, Error *error) {
    Status status = json_tree_parse(text, arena, object, error);
    bool is_other = status == STATUS_BAD_DATA || (!status && !json_is_object(*object));
    return is_other ? FAIL(error, STATUS_IO, "expected a JSON object") : status;
}

Status http_json(const HttpResponse *response, Arena *arena, json_t **object, Error *error) {
    if (!http_succeeded(response)) {
        http_fail(response, error);
        return STATUS_IO;
    }
    return json_parse_object(response->body, arena, object, error);
}

static char *encode(Str text, const char *kept, Arena *arena) {
    char *encoded = arena_bytes(arena, array_bytes(text.length + 1, 3));
    if (!encoded) {
        return NULL;
    }
    char *end = encoded;
    for (size_t i = 0; i < text.length; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (byte && byte < 0x80 && (isalnum(byte) || strchr(kept, byte))) {
            *end++ = (char)byte;
        } else {
            end += sprintf(end, "%%%02X", byte);
        }
    }
    *end = '\0';
    return encoded;
}

char *url_encode(Str text, Arena *arena) {
    return encode(text, "-._~", arena);
}

char *url_encode_path(Str text, Arena *arena) {
    return encode(text, "-._~/", arena);
}

Status url_decode(Str text, Arena *arena, Str *decoded) {
    char *bytes;
    TRY_ALLOC(bytes = arena_bytes(arena, text.length + 1));
    size_t length = percent_decode(text, ' ', bytes);
    bytes[length] = '\0';
    *decoded = (Str){bytes, length};
    return STATUS_OK;
}

Status url_add_parameter(const char **query, const char *name, const char *value, Arena *arena) {
    if (value) {
        TRY_ALLOC(value = url_encode(str_from(value), arena));
        TRY_ALLOC(*query =
                      arena_printf(arena, "%s%s%s=%s", *query, **query ? "&" : "", name, value));
    }
    return STATUS_OK;
}

Str url_authority(const char *url) {
    const char *start = strstr(url, "://");
    start = start ? start + strlen("://") : url;
    return (Str){start, strcspn(start, "/?#")};
}

int64_t http_parse_time(Str text) {
    IsoTimestamp timestamp;
    int64_t millis;
    if (parse_iso_timestamp(text, &timestamp)) {
        return instant_to_ticks(timestamp.instant, 1000, &millis) ? millis : 0;
    }
    char date[64];
    snprintf(date, sizeof date, "%.*s", STR_ARGS(text));
    return MAX((int64_t)curl_getdate(date, NULL), 0) * 1000;
}
