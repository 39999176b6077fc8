// Actions: prepared statements, cancellation, sessions, and the fragments of other nodes' queries.
#include <sys/random.h>

#include "esqlake/cluster.h"
#include "server/flight/bindings.h"
#include "server/flight/methods.h"
#include "server/flight/statements.h"

enum { CANCELLING = 2, NOT_CANCELLABLE = 3, SESSION_CLOSED = 1 };
enum { INVALID_NAME = 1, INVALID_VALUE = 2 };

#define NUMBER(value) \
    ((Sql__Number){PROTO_BASE(sql__number), .has_number = true, .number = (value)})

// The first field of a wrapped request.
static Status read_wrapped(Request *request, Str action, Str *field) {
    Str body;
    return request_unwrap(request, action, &body)
               ? request_first_field(request, body, field)
               : FAIL(request->error, STATUS_BAD_QUERY, "the action's body is malformed");
}

// ---- Prepared statements

// A statement may need its parameters to be planned, as for a LIMIT. Then its schema is unknown.
static Status create_prepared(Request *request, Str body) {
    Str text, handle, schema = STR_EMPTY, parameters = STR_EMPTY;
    TRY(read_wrapped(request, body, &text));
    Sql__Statement statement = statement_of_text(text);
    Fault fault = statement_describe(request, &statement, &schema, &parameters);
    TRY(request_check(request, fault == FAULT_BAD_QUERY && parameters.length ? FAULT_NONE : fault));
    char id[PREPARED_ID_BYTES];
    statement.has_prepared_id = parameters.length && getrandom(id, sizeof id, 0) == sizeof id;
    statement.prepared_id = proto_bytes((Str){id, sizeof id});
    TRY(proto_pack(&statement.base, request->arena, &handle));
    Sql__Prepared prepared = {PROTO_BASE(sql__prepared),
                              .has_handle = true,
                              .handle = proto_bytes(handle),
                              .has_dataset_schema = schema.length,
                              .dataset_schema = proto_bytes(schema),
                              .has_parameter_schema = parameters.length,
                              .parameter_schema = proto_bytes(parameters),
                              .has_is_update = true};
    return request_send_result(request, "ActionCreatePreparedStatementResult", &prepared.base);
}

static Status close_prepared(Request *request, Str body) {
    Sql__Statement statement;
    TRY(read_wrapped(request, body, &body));
    TRY(statement_unpack(request, body, &statement));
    bindings_forget(request->bindings, proto_str(statement.prepared_id));
    return STATUS_OK;
}

// ---- Cancelling

static Status cancel(Request *request, Str flight_info, const char *result_type) {
    Proto__Info *info;
    TRY(proto_unpack(&proto__info__descriptor, flight_info, request->arena, &info, request->error));
    const Proto__Bytes *ticket = info->n_endpoints ? info->endpoints[0]->ticket : NULL;
    Str body;
    const char *type = ticket ? request_unwrap(request, proto_str(ticket->bytes), &body) : NULL;
    Sql__Statement statement = {0};
    if (type && strcmp(type, TICKET_TYPE) == 0) {
        TRY(statement_unpack(request, body, &statement));
    }
    bool is_run = statement.run.len == RUN_ID_BYTES;
    if (is_run) {
        runs_cancel(request->runs, proto_str(statement.run));
    }
    return request_send_result(request, result_type,
                               &NUMBER(is_run ? CANCELLING : NOT_CANCELLABLE).base);
}

static Status cancel_flight_info(Request *request, Str body) {
    TRY(request_first_field(request, body, &body));
    return cancel(request, body, NULL);
}

static Status cancel_query(Request *request, Str body) {
    TRY(read_wrapped(request, body, &body));
    return cancel(request, body, "ActionCancelQueryResult");
}

// ---- Sessions. They hold nothing: the only catalog and schema are the nameless ones.

static Status set_session_options(Request *request, Str body) {
    Sql__SessionOptions *options;
    TRY(proto_unpack(&sql__session_options__descriptor, body, request->arena, &options,
                     request->error));
    Sql__SessionErrors errors = SQL__SESSION_ERRORS__INIT;
    Sql__SessionErrors__Entry *entries;
    TRY_ALLOC(entries = ARENA_ARRAY(request->arena, Sql__SessionErrors__Entry, options->n_entries));
    TRY_ALLOC(errors.entries =
                  ARENA_ARRAY(request->arena, Sql__SessionErrors__Entry *, options->n_entries));
    Sql__Number bad_name = NUMBER(INVALID_NAME), bad_value = NUMBER(INVALID_VALUE);
    for (size_t i = 0; i < options->n_entries; i++) {
        const Sql__SessionOptions__Entry *option = options->entries[i];
        Str name = proto_str(option->name);
        bool known = str_is(name, "catalog") || str_is(name, "schema");
        if (!known || (option->value && option->value->text.len)) {
            entries[i] = (Sql__SessionErrors__Entry){PROTO_BASE(sql__session_errors__entry),
                                                     .has_name = true, .name = option->name,
                                                     .error = known ? &bad_value : &bad_name};
            errors.entries[errors.n_entries++] = &entries[i];
        }
    }
    return request_send_result(request, NULL, &errors.base);
}

static Status get_session_options(Request *request, UNUSED Str body) {
    return proto_write_bytes(request->call, STR_EMPTY, request->error);
}

static Status close_session(Request *request, UNUSED Str body) {
    return request_send_result(request, NULL, &NUMBER(SESSION_CLOSED).base);
}

// ---- Fragments

typedef struct {
    Request *request;
    Run *run;
    Fault refusal;
    EsqlakeError reason;
} FragmentCall;

static bool send_reply(void *user, const void *bytes, size_t size) {
    const Request *request = ((FragmentCall *)user)->request;
    return proto_write_bytes(request->call, (Str){bytes, size}, request->error) == STATUS_OK;
}

static const char *await_turn(void *user) {
    FragmentCall *call = user;
    call->refusal = job_admit(call->run->job, &call->reason);
    return call->refusal ? call->reason.message : NULL;
}

// Once a fragment is taken, its failure travels in its reply.
static Status run_fragment(Request *request, Str body) {
    Sql__Statement nothing = statement_of_text(STR_EMPTY);
    FragmentCall call = {.request = request};
    Fault fault = run_create(request, &nothing, &call.run);
    if (fault) {
        return request_check(request, run_end(request, call.run, fault));
    }
    EsqlakeReply reply = {.send = send_reply, .user = &call, .await_turn = await_turn};
    EsqlakeStatus status =
        esqlake_query_run_fragment(call.run->job->query, (EsqlakeBytes){body.data, body.length},
                                   NULL, 0, &reply, &request->problem);
    run_end(request, call.run, call.refusal ? call.refusal : fault_of(status, &request->problem));
    return STATUS_OK;
}

// ---- The list

static const struct {
    const char *name;
    const char *description;
    Status (*run)(Request *request, Str body);
} actions[] = {
    {"CreatePreparedStatement", "Checks a statement, and gives a handle for it.", create_prepared},
    {"ClosePreparedStatement", "Forgets the values that were bound.", close_prepared},
    {"CancelFlightInfo", "Stops the query behind a FlightInfo.", cancel_flight_info},
    {"CancelQuery", "The older form of CancelFlightInfo.", cancel_query},
    {"SetSessionOptions", "Accepts an empty catalog and schema.", set_session_options},
    {"GetSessionOptions", "Gives no options.", get_session_options},
    {"CloseSession", "Does nothing, since a session holds nothing.", close_session},
    {"esqlake.fragment", "Runs a part of another node's query.", run_fragment},
};

Status do_action(Request *request) {
    Proto__Typed *action;
    TRY(proto_read(request->call, &proto__typed__descriptor, request->arena, &action,
                   request->error));
    const char *name = action->type ? action->type : "";
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (strcmp(name, actions[i].name) != 0) {
            continue;
        }
        if (action->body.len > request->server->limits.body_bytes &&
            actions[i].run != run_fragment) {
            return request_refuse(request, GRPC_RESOURCE_EXHAUSTED,
                                  "the action is over the limit of --max-body");
        }
        return actions[i].run(request, proto_str(action->body));
    }
    return request_refuse(request, GRPC_UNIMPLEMENTED, "the action [%s] is not supported", name);
}

Status list_actions(Request *request) {
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        Proto__Typed action = {PROTO_BASE(proto__typed), .type = (char *)actions[i].name,
                               .has_body = true,
                               .body = proto_bytes(str_from(actions[i].description))};
        TRY(proto_write(request->call, &action.base, request->arena, request->error));
    }
    return STATUS_OK;
}
