// The interactive session that `esqlake` hands over to: reads lines, and runs what they complete.
#include <langinfo.h>
#include <locale.h>
#include <stdlib.h>

#include "common/complaints.h"
#include "common/signals.h"
#include "repl/dot_commands.h"
#include "repl/editor.h"
#include "repl/statement.h"

static Status remember(Editor *editor, Str entry, const char *ending) {
    Buffer text = {.budget = editor->session->budget};
    Status status = buffer_printf(&text, "%.*s%s%c", STR_ARGS(entry), ending, '\0');
    if (!status) {
        editor_remember(editor, text.data);
    }
    buffer_free(&text);
    return status;
}

static Status take_line(Session *session, Editor *editor, Str line) {
    Buffer *pending = &session->pending;
    if (!pending->length && is_dot_command(line)) {
        TRY(remember(editor, str_trim(line), ""));
        return dot_command_run(session, line);
    }
    TRY(buffer_append_str(pending, line));
    Str rest = buffer_str(pending);
    for (Str query; statement_take(&rest, !str_trim(line).length, &query);) {
        if (query.length) {
            TRY(remember(editor, query, ";"));
            TRY(session_run(session, query));
        }
    }
    pending->length = lexer_token(rest, 0).kind == TOKEN_END ? 0 : rest.length;
    memmove(pending->data, rest.data, pending->length);
    return STATUS_OK;
}

static Status converse(Session *session) {
    Editor editor;
    Status status = editor_open(&editor, session);
    (void)fprintf(stderr, "esqlake %s. End a query with a semicolon; .help says more.\n",
                  esqlake_version());
    while (!status && !session->has_ended) {
        Str line;
        ReadOutcome outcome = editor_read(&editor, &line);
        if (outcome == READ_LINE) {
            status = take_line(session, &editor, line);
        } else {
            session->pending.length = 0;
            session->has_ended = outcome == READ_END;
        }
    }
    editor_close(&editor);
    return status;
}

static int run_session(Session *session, const EsqlakeConfig *config) {
    EsqlakeError error;
    int exit_status = complain_if_failed(esqlake_open(config, &session->engine, &error), &error);
    if (exit_status) {
        return exit_status;
    }
    // Queries are UTF-8, and in the C locale the editor would drop all but ASCII.
    if (!setlocale(LC_CTYPE, "") || strcmp(nl_langinfo(CODESET), "UTF-8") != 0) {
        (void)setlocale(LC_CTYPE, "C.UTF-8");
    }
    signals_install(true);
    Budget *budget = budget_create(SIZE_MAX);
    session->budget = session->pending.budget = session->last_query.budget = budget;
    if (!budget || converse(session)) {
        exit_status = complain(EXIT_FAILURE, "out of memory");
    }
    if (budget) {
        buffer_free(&session->pending);
        buffer_free(&session->last_query);
        budget_destroy(budget);
    }
    esqlake_close(session->engine);
    return exit_status;
}

int main(int count, char **words) {
    Session session = {0};
    const Flag flags[] = {
        {"format", .text = &session.request.format},
        {"format-option", .list = &session.request.format_options},
        {"param", .list = &session.request.parameters},
        {0},
    };
    CommandLine line;
    int exit_status = command_line_parse(&line, flags, count, words);
    if (!exit_status && (line.operand_count || line.wants_help || line.wants_version)) {
        exit_status = complain(EXIT_WRONG_USAGE, "run esqlake, which starts this program itself");
    }
    if (!exit_status) {
        exit_status = request_check_parameters(&session.request);
    }
    if (!exit_status) {
        exit_status = run_session(&session, &line.config);
    }
    command_line_free(&line);
    return exit_status;
}
