#include "repl/session.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/complaints.h"
#include "common/progress.h"
#include "common/signals.h"
#include "repl/statement.h"

Status session_spell_out(const Session *session, Str query, Buffer *text) {
    Str last = buffer_str(&session->last_query);
    if (last.length && token_is(lexer_token(query, 0), "|")) {
        TRY(buffer_printf(text, "%.*s\n", STR_ARGS(last)));
    }
    TRY(buffer_append_str(text, query));
    TRY(buffer_reserve(text, 1));
    text->data[text->length] = '\0';
    return STATUS_OK;
}

Status session_run(Session *session, Str query) {
    Buffer text = {.budget = session->budget};
    Status status = session_spell_out(session, query, &text);
    double started = clock_seconds();
    int exit_status =
        status ? EXIT_FAILURE : request_run(&session->request, session->engine, text.data);
    if (exit_status != EXIT_SUCCESS && exit_status != EXIT_PARTIAL_RESULT) {
        buffer_free(&text);
        return status;
    }
    double seconds = clock_seconds() - started;
    (void)fprintf(stderr, seconds < 1 ? "%.1f ms\n" : "%.2f s\n",
                  seconds < 1 ? seconds * 1e3 : seconds);
    buffer_free(&session->last_query);
    session->last_query = text;
    return STATUS_OK;
}

EsqlakeStatus session_describe(const Session *session, Str query, struct ArrowSchema *schema,
                               EsqlakeError *error) {
    Buffer text = {.budget = session->budget};
    EsqlakeQuery *planned = NULL;
    EsqlakeStatus status = ESQLAKE_NO_MEMORY;
    *error = (EsqlakeError){.message = "cannot create the query"};
    if (!session_spell_out(session, query, &text) &&
        !request_create_query(&session->request, session->engine, text.data, &planned)) {
        signals_begin_query(planned);
        status = esqlake_query_describe(planned, schema, NULL, error);
        signals_end_query();
    }
    esqlake_query_free(planned);
    buffer_free(&text);
    return status;
}
