#include "repl/completion.h"

#include <dirent.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "repl/dot_commands.h"
#include "repl/shown.h"
#include "repl/statement.h"

typedef struct {
    const Session *session;
    Arena *arena;
    Completion *completion;
} Search;

static bool begins_like(Str name, Str typed) {
    return name.length >= typed.length && strncasecmp(name.data, typed.data, typed.length) == 0;
}

static Status add(const Search *search, Str text, const char *ending) {
    if (!text.length || !is_printable(text)) {
        return STATUS_OK;
    }
    TRY(arena_copy_str(search->arena, text, &text));
    return LIST_PUSH(search->arena, &search->completion->candidates, (Candidate){text, ending});
}

static Status offer(const Search *search, Str text, const char *ending) {
    return begins_like(text, search->completion->typed) ? add(search, text, ending) : STATUS_OK;
}

static Status offer_each(const Search *search, const char *const *words, const char *ending) {
    for (; *words; words++) {
        TRY(offer(search, str_from(*words), ending));
    }
    return STATUS_OK;
}

static Status offer_names(const Search *search, EsqlakeNames kind, const char *ending) {
    char *names;
    if (esqlake_list_names(search->session->engine, kind, &names, NULL)) {
        return STATUS_OK;
    }
    TRY(arena_defer(search->arena, free, names));
    for (Str rest = str_from(names), name; str_split(&rest, '\n', &name);) {
        TRY(offer(search, name, ending));
    }
    return STATUS_OK;
}

// ---- Paths

static void close_folder(void *folder) {
    closedir(folder);
}

static Status offer_paths(const Search *search, const char *after_file) {
    Str typed = search->completion->typed;
    const char *slash = memrchr(typed.data, '/', typed.length);
    Str folder = str_slice(typed, 0, slash ? (size_t)(slash + 1 - typed.data) : 0);
    Str begun = str_slice(typed, folder.length, typed.length);
    search->completion->hidden = folder.length;
    const char *path;
    TRY_ALLOC(path = arena_printf(search->arena, "%.*s.", STR_ARGS(folder)));
    DIR *entries = opendir(path);
    if (!entries) {
        return STATUS_OK;
    }
    TRY(arena_defer(search->arena, close_folder, entries));
    for (const struct dirent *entry; (entry = readdir(entries));) {
        const char *name = entry->d_name;
        bool is_unwanted = (*name == '.' && !begun.length) || strpbrk(name, "\"\\");
        if (is_unwanted || !str_starts_with(str_from(name), begun)) {
            continue;
        }
        struct stat file;
        bool is_folder = fstatat(dirfd(entries), name, &file, 0) == 0 && S_ISDIR(file.st_mode);
        TRY_ALLOC(path = arena_printf(search->arena, "%.*s%s%s", STR_ARGS(folder), name,
                                      is_folder ? "/" : ""));
        TRY(add(search, str_from(path), is_folder ? "" : after_file));
    }
    return STATUS_OK;
}

// ---- Columns

static bool needs_backticks(Str name) {
    for (Str rest = name, part; str_split(&rest, '.', &part);) {
        Token token = lexer_token(part, 0);
        if (token.kind != TOKEN_WORD || token.text.length != part.length) {
            return true;
        }
    }
    return false;
}

static Status offer_column(const Search *search, Str name) {
    Str typed = search->completion->typed;
    bool is_in_backticks = str_starts_with(typed, STR("`"));
    if (!begins_like(name, str_slice(typed, is_in_backticks, typed.length))) {
        return STATUS_OK;
    }
    if (!is_in_backticks && !needs_backticks(name)) {
        return add(search, name, "");
    }
    char *quoted;
    TRY_ALLOC(quoted = arena_bytes(search->arena, 2 * name.length + 2));
    size_t length = 0;
    quoted[length++] = '`';
    for (size_t i = 0; i < name.length; i++) {
        quoted[length++] = name.data[i];
        if (name.data[i] == '`') {
            quoted[length++] = '`';
        }
    }
    quoted[length++] = '`';
    return add(search, (Str){quoted, length}, "");
}

static Status offer_columns(const Search *search, Str input) {
    struct ArrowSchema schema;
    EsqlakeError error;
    if (!input.length || session_describe(search->session, input, &schema, &error)) {
        return STATUS_OK;
    }
    Status status = STATUS_OK;
    for (int64_t i = 0; !status && i < schema.n_children; i++) {
        status = offer_column(search, str_from(schema.children[i]->name));
    }
    schema.release(&schema);
    return status;
}

// ---- Which of them belong at the cursor

static bool is_any(Token token, const char *const *words) {
    while (*words && !token_is(token, *words)) {
        words++;
    }
    return *words != NULL;
}

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool expects_source(Position position) {
    bool lists_sources = is_any(position.command, WORDS("from", "external"));
    return (lists_sources && is_any(position.last, WORDS("from", "external", ","))) ||
           (token_is(position.command, "lookup") && token_is(position.last, "join"));
}

// The word that the text ends in. Besides letters and digits it may hold the bytes of `others`.
static Str last_word(Str text, const char *others) {
    size_t start = text.length;
    while (start > 0 &&
           (lexer_token(str_slice(text, start - 1, start), 0).kind == TOKEN_WORD ||
            strchr("0123456789", text.data[start - 1]) || strchr(others, text.data[start - 1]))) {
        start--;
    }
    return str_slice(text, start, text.length);
}

static Position position_before(Str text, Str word) {
    return statement_position(str_slice(text, 0, text.length - word.length));
}

static Status offer_in_command(const Search *search, Str text, Position position) {
    if (position.command.kind == TOKEN_END) {
        return offer_names(search, ESQLAKE_NAMES_OF_COMMANDS, " ");
    }
    if (is_any(position.command, WORDS("from", "external"))) {
        return offer_each(search, WORDS("METADATA", "WITH", "WHERE"), " ");
    }
    if (token_is(position.last, "lookup") || token_is(position.last, "inline")) {
        return offer(search, token_is(position.last, "lookup") ? STR("JOIN") : STR("STATS"), " ");
    }
    if (position.input_end) {
        TRY(offer_columns(search, str_slice(text, position.input_start, position.input_end)));
    }
    bool takes_only_names = is_any(position.command, WORDS("keep", "drop", "rename", "mv_expand"));
    // With nothing typed, some two hundred functions would bury the columns.
    if (takes_only_names || !search->completion->typed.length) {
        return STATUS_OK;
    }
    TRY(offer_names(search, ESQLAKE_NAMES_OF_FUNCTIONS, "("));
    bool is_sort = token_is(position.command, "sort");
    return is_sort ? offer_each(search, WORDS("ASC", "DESC", "NULLS"), " ") : STATUS_OK;
}

static Status offer_in_query(const Search *search, Str text) {
    Completion *completion = search->completion;
    Token last = statement_position(text).last;
    bool is_open = last.kind == TOKEN_UNCLOSED && token_end(last) == text.length;
    if (is_open && last.text.data[0] == '"') {
        completion->typed = str_slice(last.text, 1, last.text.length);
        return expects_source(position_before(text, last.text)) ? offer_paths(search, "\"")
                                                                : STATUS_OK;
    }
    completion->typed = last_word(text, "-.:@");
    if (!is_open && expects_source(position_before(text, completion->typed))) {
        return offer_names(search, ESQLAKE_NAMES_OF_SOURCES, "");
    }
    completion->typed = is_open ? last.text : last_word(text, ".@");
    return offer_in_command(search, text, position_before(text, completion->typed));
}

static Status offer_in_dot_command(const Search *search, Str line) {
    Completion *completion = search->completion;
    Str operand = line;
    Str name;
    str_split(&operand, ' ', &name);
    if (name.length == line.length) {
        completion->typed = line;
        for (const DotCommand *command = dot_commands; command->name; command++) {
            TRY(offer(search, str_from(command->name), *command->operand ? " " : ""));
        }
        return STATUS_OK;
    }
    bool is_quoted = str_starts_with(operand, STR("\""));
    completion->typed = str_slice(operand, is_quoted, operand.length);
    if (str_is(name, ".help")) {
        return offer_names(search, ESQLAKE_NAMES_OF_FUNCTIONS, "");
    }
    if (str_is(name, ".format")) {
        return offer_each(search, terminal_formats, "");
    }
    if (str_is(name, ".schema") && !is_quoted) {
        TRY(offer_names(search, ESQLAKE_NAMES_OF_SOURCES, ""));
    }
    return offer_paths(search, is_quoted ? "\"" : "");
}

static int compare_candidates(const void *left, const void *right) {
    return str_compare(((const Candidate *)left)->text, ((const Candidate *)right)->text);
}

static void sort_candidates(Completion *completion) {
    Candidate *items = completion->candidates.items;
    qsort(items, completion->candidates.count, sizeof *items, compare_candidates);
    size_t kept = 1;
    for (size_t i = 1; i < completion->candidates.count; i++) {
        if (!str_equal(items[i].text, items[kept - 1].text)) {
            items[kept++] = items[i];
        }
    }
    completion->candidates.count = kept;
}

// The query that the cursor is in, as the engine would get it.
static Status current_query(const Session *session, Str line, Arena *arena, Str *query) {
    const char *lines;
    TRY_ALLOC(lines = arena_printf(arena, "%.*s%.*s", STR_ARGS(buffer_str(&session->pending)),
                                   STR_ARGS(line)));
    Str rest = str_from(lines);
    for (Str ended; statement_take(&rest, false, &ended);) {
    }
    Buffer text = {.budget = session->budget};
    Status status = session_spell_out(session, rest, &text);
    if (!status) {
        status = arena_copy_str(arena, buffer_str(&text), query);
    }
    buffer_free(&text);
    return status;
}

Status completion_find(const Session *session, Str line, Arena *arena, Completion *completion) {
    *completion = (Completion){0};
    Search search = {session, arena, completion};
    if (!session->pending.length && str_starts_with(line, STR("."))) {
        TRY(offer_in_dot_command(&search, line));
    } else {
        Str query;
        TRY(current_query(session, line, arena, &query));
        TRY(offer_in_query(&search, query));
    }
    if (completion->candidates.count) {
        sort_candidates(completion);
    }
    return STATUS_OK;
}
