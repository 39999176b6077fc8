#include "base/text_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

static Status read_all(FILE *file, size_t most_bytes, char **text, Error *error) {
    size_t length = 0;
    do {
        size_t room = MAX(length, BUFSIZ);
        char *grown;
        TRY_ALLOC(grown = realloc(*text, length + room + 1));
        *text = grown;
        size_t size = fread(grown + length, 1, room, file);
        if (ferror(file) || size > most_bytes - length) {
            return FAIL(error, STATUS_IO, "%s", strerror(ferror(file) ? errno : EFBIG));
        }
        if (memchr(grown + length, '\0', size)) {
            return FAIL(error, STATUS_IO, "it holds a NUL byte: save it as UTF-8");
        }
        length += size;
    } while (!feof(file));
    Str rest = {*text, length};
    str_take_prefix(&rest, STR("\uFEFF"));
    memmove(*text, rest.data, rest.length);
    (*text)[rest.length] = '\0';
    return STATUS_OK;
}

Status text_file_read(const char *path, size_t most_bytes, char **text, Error *error) {
    *text = NULL;
    FILE *file = path ? fopen(path, "re") : stdin;
    if (!file) {
        TRY_ALLOC(errno != ENOMEM);
        return FAIL(error, STATUS_IO, "%m");
    }
    Status status = read_all(file, most_bytes, text, error);
    if (path) {
        (void)fclose(file);
    }
    return status;
}

Status text_file_read_trimmed(const char *path, Arena *arena, Str *text, Error *error) {
    char *whole;
    Status status = text_file_read(path, MAX_SETTINGS_BYTES, &whole, error);
    if (!status) {
        *text = str_trim(str_from(whole));
        text->data = arena_c_string(arena, *text);
    }
    free(whole);
    return status || text->data ? status : STATUS_NO_MEMORY;
}
