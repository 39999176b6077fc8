#include "profile.h"

#include <ctype.h>
#include <unistd.h>

#include "common/http/credentials.h"

typedef struct {
    const char *variable;
    const char *in_home;
    bool marks_profiles; // sections are [profile NAME], and may be other things
} ProfileFile;

static bool heads_profile(Str line, const char *name, const ProfileFile *file) {
    Str rest = str_slice(line, 1, line.length), title;
    str_split(&rest, ']', &title);
    title = str_trim(title);
    if (file->marks_profiles && str_starts_with(title, STR("profile "))) {
        title = str_trim(str_slice(title, strlen("profile "), title.length));
    } else if (file->marks_profiles && !str_is(title, "default")) {
        return false;
    }
    return str_equal(title, str_from(name));
}

static Status add_setting(Str line, Arena *arena, Options *settings) {
    Str key;
    if (!str_split(&line, '=', &key) || !line.data) {
        return STATUS_OK;
    }
    char *name;
    const char *value;
    TRY_ALLOC(name = arena_c_string(arena, str_trim(key)));
    TRY_ALLOC(value = arena_c_string(arena, str_trim(line)));
    for (char *letter = name; *letter; letter++) {
        *letter = (char)tolower((unsigned char)*letter);
    }
    return LIST_PUSH(arena, settings, (Option){name, value});
}

static Status parse(Str text, const char *name, const ProfileFile *file, Arena *arena,
                    Options *settings, bool *exists) {
    bool is_wanted = false;
    // Lines that are indented further than the setting before them belong to it.
    size_t outer_indent = SIZE_MAX;
    for (Str raw; str_split(&text, '\n', &raw);) {
        Str line = str_trim(raw);
        size_t indent = (size_t)(line.data - raw.data);
        if (!line.length || *line.data == '#' || *line.data == ';') {
            continue;
        }
        if (*line.data == '[') {
            is_wanted = heads_profile(line, name, file);
            *exists |= is_wanted;
            outer_indent = SIZE_MAX;
        } else if (is_wanted && indent <= outer_indent) {
            outer_indent = indent;
            TRY(add_setting(line, arena, settings));
        }
    }
    return STATUS_OK;
}

Status profile_read(const char *name, Arena *arena, Options *settings, bool *exists, Error *error) {
    static const ProfileFile files[] = {
        {"AWS_CONFIG_FILE", "~/.aws/config", true},
        {"AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials", false},
    };
    *settings = (Options){0};
    *exists = false;
    const char *home = setting_find(NULL, NULL, "HOME");
    for (const ProfileFile *file = files; file < files + sizeof files / sizeof *files; file++) {
        const char *path = setting_find(NULL, NULL, file->variable);
        path = path ? path : file->in_home;
        if (home && str_starts_with(str_from(path), STR("~/"))) {
            TRY_ALLOC(path = arena_printf(arena, "%s%s", home, path + 1));
        }
        Str text;
        if (access(path, F_OK) == 0) {
            TRY(error_prefix(error, secret_file_read(path, arena, &text, error), "%s", path));
            TRY(parse(text, name, file, arena, settings, exists));
        }
    }
    return STATUS_OK;
}
