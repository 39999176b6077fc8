#include "repl/editor.h"

#include <ctype.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/utf8.h"
#include "repl/completion.h"
#include "repl/history_file.h"
#include "repl/shown.h"

enum { MOST_LISTED = 300 };

static const Session *session_of(EditLine *line) {
    Editor *editor;
    el_get(line, EL_CLIENTDATA, &editor);
    return editor->session;
}

static const char *prompt(EditLine *line) {
    return session_of(line)->pending.length ? "     ... " : "esqlake> ";
}

static void list_candidates(const Completion *completion) {
    size_t count = MIN(completion->candidates.count, MOST_LISTED);
    Str names[MOST_LISTED];
    size_t width = 1;
    for (size_t i = 0; i < count; i++) {
        Str text = completion->candidates.items[i].text;
        names[i] = str_slice(text, MIN(completion->hidden, text.length), text.length);
        width = MAX(width, shown_width(names[i]) + 2);
    }
    struct winsize size = {0};
    ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
    size_t per_line = MAX((size.ws_col ? size.ws_col : 80) / width, 1);
    for (size_t i = 0; i < count; i++) {
        int padding = (i + 1) % per_line ? (int)(width - shown_width(names[i])) : 0;
        (void)fprintf(stderr, "%s%.*s%*s", i % per_line ? "" : "\n", STR_ARGS(names[i]), padding,
                      "");
    }
    if (count < completion->candidates.count) {
        (void)fprintf(stderr, "\nand %zu more", completion->candidates.count - count);
    }
    (void)fputc('\n', stderr);
}

// What all the candidates start with, whatever its letter case.
static Str shared_start(const Completion *completion) {
    Str first = completion->candidates.items[0].text;
    size_t length = first.length;
    for (size_t i = 1; i < completion->candidates.count; i++) {
        Str other = completion->candidates.items[i].text;
        size_t same = 0;
        while (same < MIN(length, other.length) && tolower((unsigned char)first.data[same]) ==
                                                       tolower((unsigned char)other.data[same])) {
            same++;
        }
        length = same;
    }
    while (length && length < first.length && utf8_is_continuation(first.data[length])) {
        length--;
    }
    return str_slice(first, 0, length);
}

static unsigned char apply(EditLine *line, const Completion *completion, Arena *arena) {
    Str shared = shared_start(completion);
    bool is_only = completion->candidates.count == 1;
    if (!is_only && shared.length <= completion->typed.length) {
        list_candidates(completion);
        return CC_REDISPLAY;
    }
    const char *text = arena_printf(arena, "%.*s%s", STR_ARGS(shared),
                                    is_only ? completion->candidates.items[0].ending : "");
    if (!text) {
        return CC_ERROR;
    }
    el_deletestr(line, (int)utf8_count(completion->typed));
    return el_insertstr(line, text) ? CC_ERROR : CC_REFRESH;
}

static unsigned char complete(EditLine *line, UNUSED int key) {
    const LineInfo *info = el_line(line);
    Str typed = {info->buffer, (size_t)(info->cursor - info->buffer)};
    int waiting = 0;
    ioctl(STDIN_FILENO, FIONREAD, &waiting);
    const Session *session = session_of(line);
    if (session->pending.length && waiting && !str_trim(typed).length) { // pasted indentation
        return el_insertstr(line, "    ") ? CC_ERROR : CC_REFRESH;
    }
    Arena arena = {.budget = session->budget};
    Completion completion;
    bool found = !arena_copy_str(&arena, typed, &typed) &&
                 !completion_find(session, typed, &arena, &completion) &&
                 completion.candidates.count;
    unsigned char outcome = found ? apply(line, &completion, &arena) : CC_ERROR;
    arena_free(&arena);
    return outcome;
}

Status editor_open(Editor *editor, const Session *session) {
    *editor = (Editor){.session = session};
    TRY_ALLOC(editor->history = history_create());
    history_file_load(editor->history);
    // Prompts go to standard error, so that results alone can be sent to a file.
    EditLine *line;
    TRY_ALLOC(line = editor->line = el_init("esqlake", stdin, stderr, stderr));
    el_set(line, EL_CLIENTDATA, editor);
    el_set(line, EL_PROMPT, prompt);
    el_set(line, EL_EDITOR, "emacs");
    el_set(line, EL_SIGNAL, 1);
    el_set(line, EL_HIST, history, editor->history);
    el_wset(line, EL_ADDFN, L"esqlake-complete", L"Complete the word at the cursor", complete);
    static const char *const keys[][2] = {
        {"^I", "esqlake-complete"},    {"^R", "em-inc-search-prev"},
        {"^W", "ed-delete-prev-word"}, {"\\e[3~", "ed-delete-next-char"},
        {"\\e[1~", "ed-move-to-beg"},  {"\\e[4~", "ed-move-to-end"},
        {"\\e[1;5D", "ed-prev-word"},  {"\\e[1;5C", "em-next-word"},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        el_set(line, EL_BIND, keys[i][0], keys[i][1], NULL);
    }
    el_source(line, NULL);
    return STATUS_OK;
}

void editor_close(Editor *editor) {
    if (editor->line) {
        el_end(editor->line);
    }
    if (editor->history) {
        history_end(editor->history);
    }
}

ReadOutcome editor_read(Editor *editor, Str *line) {
    (void)fflush(stdout);
    el_resize(editor->line);
    int count;
    const char *text = el_gets(editor->line, &count);
    if (text && count > 0) {
        *line = str_from(text);
        return READ_LINE;
    }
    bool is_interrupt = count < 0 && errno == EINTR;
    (void)fputc('\n', stderr);
    return is_interrupt ? READ_INTERRUPT : READ_END;
}

void editor_remember(Editor *editor, const char *entry) {
    history(editor->history, &(HistEvent){0}, H_ENTER, entry);
    history_file_add(entry);
}
