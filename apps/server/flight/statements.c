#include "server/flight/statements.h"

#include <ctype.h>
#include <errno.h>

#include "base/hash.h"
#include "base/json_text.h"
#include "server/flight/batches.h"

Sql__Statement statement_of_text(Str text) {
    return (Sql__Statement){PROTO_BASE(sql__statement), .has_text = true,
                            .text = proto_bytes(text)};
}

static bool is_bare_name(Str name) {
    for (size_t i = 0; i < name.length; i++) {
        uint8_t byte = (uint8_t)name.data[i];
        if (byte < 0x80 && !isalnum(byte) && !(byte && strchr("-_.*+@", byte))) {
            return false;
        }
    }
    return true;
}

Status statement_of_name(Str name, Arena *arena, Sql__Statement *statement) {
    Buffer text = {.budget = arena->budget};
    Str copy = STR_EMPTY;
    Status status = buffer_append_str(&text, STR("FROM "));
    if (!status) {
        status = (is_bare_name(name) ? buffer_append_str : json_append_string)(&text, name);
    }
    status = status ? status : arena_copy_str(arena, buffer_str(&text), &copy);
    buffer_free(&text);
    *statement = statement_of_text(copy);
    return status;
}

Status statement_unpack(Request *request, Str handle, Sql__Statement *statement) {
    Sql__Statement *unpacked;
    if (proto_unpack(&sql__statement__descriptor, handle, request->arena, &unpacked,
                     request->error) ||
        !unpacked->has_text) {
        return FAIL(request->error, STATUS_BAD_QUERY, "the handle or ticket is not this server's");
    }
    *statement = *unpacked;
    return STATUS_OK;
}

// A call that has failed keeps its own reason.
static Fault fault_of_status(Request *request, Status status) {
    return !status ? FAULT_NONE
           : status == STATUS_NO_MEMORY
               ? REFUSE_NO_MEMORY(&request->problem)
               : REFUSE(&request->problem, FAULT_CANCELLED, "%s", request->error->message);
}

// ---- Planning

// JDBC's driver forces a value into the type that it is told. It cuts 1.5 down to a whole number,
// takes milliseconds for any unit, and gives the null type only null. A double loses nothing
// unseen: the field's metadata keeps its real type, by which parameters.c turns it back.
static const char *format_for_drivers(const char *format) {
    return strchr("ilL", *format)          ? "g"
           : strncmp(format, "ts", 2) == 0 ? "tsm:UTC"
           : strcmp(format, "n") == 0      ? "u"
                                           : format;
}

static Status serialize_parameters(struct ArrowSchema schema, Arena *arena, Str *message) {
    struct ArrowSchema *fields, **given = schema.children;
    size_t count = (size_t)schema.n_children;
    TRY_ALLOC(fields = ARENA_ARRAY(arena, struct ArrowSchema, count));
    TRY_ALLOC(schema.children = ARENA_ARRAY(arena, struct ArrowSchema *, count));
    for (size_t i = 0; i < count; i++) {
        fields[i] = *given[i];
        fields[i].format = format_for_drivers(fields[i].format);
        schema.children[i] = &fields[i];
    }
    return count ? schema_serialize(&schema, arena, message) : STATUS_OK;
}

static Fault describe(Request *request, Run *run, Str *schema, Str *parameters) {
    struct ArrowSchema unbound = {0};
    EsqlakeStatus status = esqlake_query_describe(run->job->query, &run->schema,
                                                  parameters ? &unbound : NULL, &request->problem);
    if (parameters && unbound.release) {
        Status serialized = serialize_parameters(unbound, request->arena, parameters);
        unbound.release(&unbound);
        TRY_FAULT(fault_of_status(request, serialized));
    }
    TRY_FAULT(fault_of(status, &request->problem));
    return fault_of_status(request, schema_serialize(&run->schema, request->arena, schema));
}

Fault statement_describe(Request *request, const Sql__Statement *statement, Str *schema,
                         Str *parameters) {
    Run *run;
    Fault fault = run_begin(request, statement, &run);
    return run_end(request, run, fault ? fault : describe(request, run, schema, parameters));
}

// ---- Running

static Fault fault_of_stream(Request *request, Run *run, int number) {
    Fault fault = number == ENOMEM      ? FAULT_NO_MEMORY
                  : number == ECANCELED ? FAULT_CANCELLED
                  : number == EACCES    ? FAULT_DENIED
                  : number == EFBIG     ? FAULT_RESULT_TOO_LARGE
                  : number == EINVAL    ? FAULT_BAD_DATA
                                        : FAULT_IO;
    return number ? REFUSE(&request->problem, fault, "%s", run->stream.get_last_error(&run->stream))
                  : FAULT_NONE;
}

static Fault open_stream(Request *request, const Sql__Statement *statement, Run **opened) {
    EsqlakeError *problem = &request->problem;
    TRY_FAULT(run_begin(request, statement, opened));
    Run *run = *opened;
    TRY_FAULT(fault_of(esqlake_query_stream(run->job->query, &run->stream, problem), problem));
    return fault_of_stream(request, run, run->stream.get_schema(&run->stream, &run->schema));
}

static Status issue_ticket(Request *request, const Run *run, Sql__Statement statement, Str *schema,
                           Str *ticket) {
    TRY(schema_serialize(&run->schema, request->arena, schema));
    statement.has_run = statement.has_schema_hash = true;
    statement.run = proto_bytes((Str){run->id, sizeof run->id});
    statement.schema_hash = hash_str(*schema);
    return flight_sql_wrap(TICKET_TYPE, &statement.base, request->arena, ticket);
}

Status statement_start(Request *request, Sql__Statement statement, Str *schema, Str *ticket) {
    Run *run;
    statement.run.len = 0;
    Fault fault = open_stream(request, &statement, &run);
    if (!fault) {
        fault = fault_of_status(request, issue_ticket(request, run, statement, schema, ticket));
    }
    if (fault) {
        return request_check(request, run_end(request, run, fault));
    }
    run_park(request, run);
    return STATUS_OK;
}

static Status send_warnings(Request *request, const Run *run) {
    const char *note = "";
    const char *warning;
    for (size_t i = 0; (warning = esqlake_query_warning(run->job->query, i)); i++) {
        TRY_ALLOC(note = arena_printf(request->arena, "%s" FLIGHT_WARNING "%s\n", note, warning));
        TRY(request_warn(request, warning));
    }
    return *note ? batches_send_note(request, &run->schema, str_from(note)) : STATUS_OK;
}

static Fault send_rows(Request *request, const Sql__Statement *statement, Run *run) {
    Str schema;
    TRY_FAULT(fault_of_status(request, schema_serialize(&run->schema, request->arena, &schema)));
    if (statement->has_schema_hash && statement->schema_hash != hash_str(schema)) {
        return REFUSE(&request->problem, FAULT_BAD_REQUEST,
                      "the result's columns have changed since the ticket was issued");
    }
    Status status = batches_send_schema(request, schema);
    while (!status) {
        struct ArrowArray batch;
        TRY_FAULT(fault_of_stream(request, run, run->stream.get_next(&run->stream, &batch)));
        if (!batch.release) {
            return fault_of_status(request, send_warnings(request, run));
        }
        run->job->awaits_reader = true;
        status = batches_send(request, &run->schema, &batch);
        run->job->awaits_reader = false;
        batch.release(&batch);
    }
    return fault_of_status(request, status);
}

Status statement_stream(Request *request, const Sql__Statement *statement) {
    Run *run;
    Fault fault = run_claim(request, proto_str(statement->run), &run);
    fault = fault || run ? fault : open_stream(request, statement, &run);
    fault = fault ? fault : send_rows(request, statement, run);
    return request_check(request, run_end(request, run, fault));
}
