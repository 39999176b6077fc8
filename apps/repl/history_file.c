#include "repl/history_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lang/secrets.h"

History *history_create(void) {
    History *entries = history_init();
    HistEvent event;
    if (entries) {
        history(entries, &event, H_SETSIZE, HISTORY_ENTRIES);
        history(entries, &event, H_SETUNIQUE, 1);
    }
    return entries;
}

// False if there is to be no file. Saving sets its mode, which must not happen to /dev/null.
static bool find_file(char path[PATH_MAX]) {
    const char *chosen = getenv("ESQLAKE_HISTORY");
    const char *home = getenv("HOME");
    if (!chosen && !home) {
        return false;
    }
    int length = chosen ? snprintf(path, PATH_MAX, "%s", chosen)
                        : snprintf(path, PATH_MAX, "%s/.esqlake_history", home);
    struct stat file;
    return length > 0 && length < PATH_MAX && (stat(path, &file) || S_ISREG(file.st_mode));
}

void history_file_load(History *entries) {
    char path[PATH_MAX];
    if (find_file(path)) {
        history(entries, &(HistEvent){0}, H_LOAD, path);
    }
}

// Without these, few queries that have options could be run again from the file.
static bool is_plain_option(Str before_value) {
    static const char *const keys[] = {"\"format\"", "\"delimiter\"", "\"schema_resolution\""};
    if (!str_ends_with(before_value, STR("\""))) {
        return false;
    }
    Str before_quote = str_trim(str_slice(before_value, 0, before_value.length - 1));
    if (!str_ends_with(before_quote, STR(":"))) {
        return false;
    }
    Str before_colon = str_trim(str_slice(before_quote, 0, before_quote.length - 1));
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (str_ends_with(before_colon, str_from(keys[i]))) {
            return true;
        }
    }
    return false;
}

typedef struct {
    Str entry;
    char *copy;
} Masking;

static void hide(void *state, SecretKind kind, size_t start, size_t end) {
    const Masking *masking = state;
    if (start < end &&
        (kind == SECRET_IN_URL || !is_plain_option(str_slice(masking->entry, 0, start)))) {
        memset(masking->copy + start, '*', end - start);
    }
}

static bool append_to_file(const char *path, const char *entry) {
    int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0) {
        return false;
    }
    flock(lock, LOCK_EX);
    History *entries = history_create();
    HistEvent event;
    bool is_saved = entries && fchmod(lock, 0600) == 0;
    if (is_saved) {
        history(entries, &event, H_LOAD, path);
        is_saved = history(entries, &event, H_ENTER, entry) >= 0 &&
                   history(entries, &event, H_SAVE, path) >= 0;
    }
    if (entries) {
        history_end(entries);
    }
    close(lock);
    return is_saved;
}

void history_file_add(const char *entry) {
    static bool has_failed;
    char path[PATH_MAX];
    if (has_failed || !find_file(path)) {
        return;
    }
    Masking masking = {str_from(entry), strdup(entry)};
    if (masking.copy) {
        secrets_find(masking.entry, hide, &masking);
    }
    has_failed = !masking.copy || !append_to_file(path, masking.copy);
    if (has_failed) {
        (void)fprintf(stderr, "warning: cannot keep the history in [%s]: %s\n", path,
                      strerror(errno));
    }
    free(masking.copy);
}
