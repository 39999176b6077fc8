#include "repl/dot_commands.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/column_type.h"
#include "common/complaints.h"
#include "repl/shown.h"
#include "repl/statement.h"

static Status help(UNUSED Session *session, const char *operand) {
    if (*operand) {
        print_function_help(operand);
        return STATUS_OK;
    }
    puts("A query ends with a semicolon or an empty line. One that starts with | goes on from the\n"
         "last. Tab completes, Ctrl-R searches the history, and Ctrl-C cancels.\n");
    for (const DotCommand *command = dot_commands; command->name; command++) {
        printf("  %-8s %-11s %s\n", command->name, command->operand, command->about);
    }
    return STATUS_OK;
}

static void print_columns(const struct ArrowSchema *schema) {
    enum { WIDEST_NAME = 60 };
    size_t widest = 0;
    for (int64_t i = 0; i < schema->n_children; i++) {
        widest = MAX(widest, MIN(shown_width(str_from(schema->children[i]->name)), WIDEST_NAME));
    }
    for (int64_t i = 0; i < schema->n_children; i++) {
        const struct ArrowSchema *column = schema->children[i];
        Str name = str_from(column->name);
        Str type = column_type(column);
        print_shown(name);
        printf("%*s  %.*s%s\n", (int)(widest - MIN(shown_width(name), widest)), "", STR_ARGS(type),
               column->n_children ? ", multivalued" : "");
    }
}

static bool starts_query(Str text) {
    static const char *const words[] = {"from", "external", "row", "show", "set"};
    Token first = lexer_token(text, 0);
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (token_is(first, words[i]) && text.data[token_end(first)] == ' ') {
            return true;
        }
    }
    return token_is(first, "|");
}

static Status schema(Session *session, const char *operand) {
    if (!*operand && !session->last_query.length) {
        complain(EXIT_WRONG_USAGE, "expected a source: .schema \"logs/*.parquet\"");
        return STATUS_OK;
    }
    Str typed = *operand ? str_from(operand) : buffer_str(&session->last_query);
    bool is_query = !*operand || starts_query(typed);
    bool is_bare_path = !is_query && !strpbrk(operand, "\"\\") &&
                        (strchr(operand, '/') || access(operand, F_OK) == 0);
    Buffer query = {.budget = session->budget};
    TRY(buffer_printf(&query,
                      is_query       ? "%.*s"
                      : is_bare_path ? "FROM \"%.*s\""
                                     : "FROM %.*s",
                      STR_ARGS(typed)));
    struct ArrowSchema columns;
    EsqlakeError error;
    if (!complain_if_failed(session_describe(session, buffer_str(&query), &columns, &error),
                            &error)) {
        print_columns(&columns);
        columns.release(&columns);
    }
    buffer_free(&query);
    return STATUS_OK;
}

static Status sources(Session *session, UNUSED const char *operand) {
    char *names;
    EsqlakeError error;
    EsqlakeStatus status =
        esqlake_list_names(session->engine, ESQLAKE_NAMES_OF_SOURCES, &names, &error);
    if (complain_if_failed(status, &error)) {
        return STATUS_OK;
    }
    if (!*names) {
        puts("There are none: start with --catalog FILE or --es URL, or query a \"path\".");
    }
    for (Str rest = str_from(names), name; str_split(&rest, '\n', &name) && name.length;) {
        print_shown(name);
        putchar('\n');
    }
    free(names);
    return STATUS_OK;
}

const char *const terminal_formats[] = {"table", "csv", "tsv", "json", "ndjson", NULL};

static Status format(Session *session, const char *operand) {
    for (const char *const *name = terminal_formats; *name; name++) {
        if (strcmp(operand, *name) == 0) {
            session->request.format = *name;
            session->request.format_options = (TextList){0};
            return STATUS_OK;
        }
    }
    complain(EXIT_WRONG_USAGE, "expected table, csv, tsv, json or ndjson");
    return STATUS_OK;
}

static Status save(Session *session, const char *operand) {
    if (!*operand || !session->last_query.length) {
        complain(EXIT_WRONG_USAGE, "run a query, and then .save FILE");
        return STATUS_OK;
    }
    Str typed = str_from(operand);
    bool is_quoted = typed.length > 2 && *operand == '"' && str_ends_with(typed, STR("\""));
    char *path;
    TRY_ALLOC(path = is_quoted ? strndup(operand + 1, typed.length - 2) : strdup(operand));
    Request request = {.output_file = path, .parameters = session->request.parameters};
    if (!request_choose_format(&request)) {
        request_run(&request, session->engine, session->last_query.data);
    }
    free(path);
    return STATUS_OK;
}

static Status quit(Session *session, UNUSED const char *operand) {
    session->has_ended = true;
    return STATUS_OK;
}

const DotCommand dot_commands[] = {
    {".schema", "[SOURCE]", "the columns of a source or a query; by default, of the last", schema},
    {".sources", "", "the catalog's datasets and the cluster's indices", sources},
    {".format", "NAME", "print results as table, csv, tsv, json or ndjson", format},
    {".save", "FILE", "run the last query into a file, such as out.parquet", save},
    {".help", "[FUNCTION]", "this text, or a function's; `.help functions` lists them all", help},
    {".quit", "", "or Ctrl-D", quit},
    {0},
};

static Str without_semicolon(Str line) {
    line = str_trim(line);
    return str_ends_with(line, STR(";")) ? str_slice(line, 0, line.length - 1) : line;
}

bool is_dot_command(Str line) {
    line = without_semicolon(line);
    return str_starts_with(line, STR(".")) || str_is(line, "help") || str_is(line, "quit") ||
           str_is(line, "exit");
}

Status dot_command_run(Session *session, Str line) {
    Str rest = without_semicolon(line);
    const char *space = memchr(rest.data, ' ', rest.length);
    size_t end = space ? (size_t)(space - rest.data) : rest.length;
    Str name = str_slice(rest, rest.data[0] == '.', end);
    name = str_is(name, "exit") ? STR("quit") : name;
    Str operand = str_trim(str_slice(rest, end, rest.length));
    for (const DotCommand *command = dot_commands; command->name; command++) {
        if (str_is(name, command->name + 1)) {
            char *text;
            TRY_ALLOC(text = strndup(operand.data, operand.length));
            Status status = command->run(session, text);
            free(text);
            return status;
        }
    }
    complain(EXIT_WRONG_USAGE, "unknown command; see .help");
    return STATUS_OK;
}
