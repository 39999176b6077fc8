// The methods that take a descriptor or a ticket, which names a statement or a metadata listing.
#include "server/flight/batches.h"
#include "server/flight/bindings.h"
#include "server/flight/metadata.h"
#include "server/flight/methods.h"
#include "server/flight/parameters.h"
#include "server/flight/statements.h"

#define PREPARED_TYPE "CommandPreparedStatementQuery"

typedef struct {
    Sql__Statement statement;
    Listing listing; // instead, if it has a schema
    Str filter;      // of the listing
} Subject;

// ---- What is asked for

static Status refuse_command(Request *request, const char *type) {
    return request_refuse(request, GRPC_UNIMPLEMENTED,
                          "[%s] is not supported: the server only reads, by ES|QL or SQL", type);
}

static Status read_prepared(Request *request, Str command, Sql__Statement *statement) {
    Str handle;
    TRY(request_first_field(request, command, &handle));
    TRY(statement_unpack(request, handle, statement));
    if (statement->n_parameters || !statement->has_prepared_id) {
        return STATUS_OK;
    }
    TRY(bindings_recall(request->bindings, proto_str(statement->prepared_id), request->arena,
                        &handle));
    return statement_unpack(request, handle, statement);
}

// What is not a message of Flight SQL is the text of a query.
static Status read_command(Request *request, Str command, Subject *subject) {
    Str body;
    const char *type = request_unwrap(request, command, &body);
    *subject = (Subject){.statement = statement_of_text(command)};
    if (!type) {
        return STATUS_OK;
    }
    if (strcmp(type, TICKET_TYPE) == 0) {
        return statement_unpack(request, body, &subject->statement);
    }
    if (strcmp(type, PREPARED_TYPE) == 0) {
        return read_prepared(request, body, &subject->statement);
    }
    if (strcmp(type, "CommandStatementQuery") == 0) {
        TRY(request_first_field(request, body, &body));
        subject->statement = statement_of_text(body);
        return STATUS_OK;
    }
    subject->filter = body;
    TRY(metadata_find(request, type, body, &subject->listing));
    return subject->listing.schema ? STATUS_OK : refuse_command(request, type);
}

static Status read_path(Request *request, const Proto__Descriptor *descriptor, Subject *subject) {
    size_t length = 0;
    for (size_t i = 0; i < descriptor->n_path; i++) {
        length += descriptor->path[i].len + 1;
    }
    if (!length) {
        return FAIL(request->error, STATUS_BAD_QUERY, "the descriptor has no path and no command");
    }
    char *name, *end;
    TRY_ALLOC(name = end = arena_alloc(request->arena, length));
    for (size_t i = 0; i < descriptor->n_path; i++) {
        Str part = proto_str(descriptor->path[i]);
        end = mempcpy(end, part.data, part.length);
        *end++ = '/';
    }
    *subject = (Subject){0};
    return statement_of_name((Str){name, length - 1}, request->arena, &subject->statement);
}

static Status read_descriptor(Request *request, Proto__Descriptor **descriptor, Subject *subject) {
    TRY(proto_read(request->call, &proto__descriptor__descriptor, request->arena, descriptor,
                   request->error));
    return (*descriptor)->type == DESCRIPTOR_COMMAND
               ? read_command(request, proto_str((*descriptor)->command), subject)
               : read_path(request, *descriptor, subject);
}

// ---- Describing

// The one endpoint has no location, so the client comes back on the same connection.
static Status send_info(Request *request, Proto__Descriptor *descriptor, Str schema, Str ticket,
                        bool as_poll) {
    Proto__Endpoint endpoint = {PROTO_BASE(proto__endpoint), .ticket = &PROTO_BYTES(ticket)};
    Proto__Info info = {PROTO_BASE(proto__info),
                        .has_schema = true,
                        .schema = proto_bytes(schema),
                        .flight = descriptor,
                        .n_endpoints = 1,
                        .endpoints = (Proto__Endpoint *[]){&endpoint},
                        .has_total_records = true,
                        .total_records = COUNT_UNKNOWN,
                        .has_total_bytes = true,
                        .total_bytes = COUNT_UNKNOWN};
    Proto__PollInfo poll = {PROTO_BASE(proto__poll_info), .info = &info};
    return proto_write(request->call, as_poll ? &poll.base : &info.base, request->arena,
                       request->error);
}

static Status answer_with_info(Request *request, bool as_poll) {
    Proto__Descriptor *descriptor;
    Subject subject;
    TRY(read_descriptor(request, &descriptor, &subject));
    Str schema;
    Str ticket = proto_str(descriptor->command);
    TRY(subject.listing.schema ? schema_serialize(subject.listing.schema, request->arena, &schema)
                               : statement_start(request, subject.statement, &schema, &ticket));
    return send_info(request, descriptor, schema, ticket, as_poll);
}

Status get_flight_info(Request *request) {
    return answer_with_info(request, false);
}

Status poll_flight_info(Request *request) {
    return answer_with_info(request, true);
}

Status get_schema(Request *request) {
    Proto__Descriptor *descriptor;
    Subject subject;
    Str schema;
    TRY(read_descriptor(request, &descriptor, &subject));
    TRY(subject.listing.schema
            ? schema_serialize(subject.listing.schema, request->arena, &schema)
            : request_check(request,
                            statement_describe(request, &subject.statement, &schema, NULL)));
    return proto_write_bytes(request->call, schema, request->error);
}

Status list_flights(Request *request) {
    Names names;
    TRY(metadata_table_names(request, &names));
    for (size_t i = 0; i < names.count; i++) {
        Proto__Descriptor descriptor = {
            PROTO_BASE(proto__descriptor), .has_type = true, .type = DESCRIPTOR_PATH, .n_path = 1,
            .path = (ProtobufCBinaryData[]){proto_bytes(names.items[i])}};
        Sql__Statement statement;
        Str schema;
        TRY(statement_of_name(names.items[i], request->arena, &statement));
        TRY(metadata_table_schema(request, names.items[i], &schema));
        TRY(send_info(request, &descriptor, schema, proto_str(statement.text), false));
    }
    return STATUS_OK;
}

// ---- Rows out and parameters in

static Status send_listing(Request *request, const Subject *subject) {
    const Listing *listing = &subject->listing;
    Column table;
    Str schema;
    TRY(column_start(&table, listing->schema, request->arena));
    TRY(listing->fill ? listing->fill(request, subject->filter, table.children) : STATUS_OK);
    TRY(schema_serialize(listing->schema, request->arena, &schema));
    TRY(batches_send_schema(request, schema));
    return table_send(request, &table);
}

Status do_get(Request *request) {
    Proto__Bytes *ticket;
    Subject subject;
    TRY(proto_read(request->call, &proto__bytes__descriptor, request->arena, &ticket,
                   request->error));
    TRY(read_command(request, proto_str(ticket->bytes), &subject));
    return subject.listing.schema ? send_listing(request, &subject)
                                  : statement_stream(request, &subject.statement);
}

// The reply is a new handle, which holds the parameters.
static Status bind_parameters(Request *request, FlightStream *stream) {
    Proto__Descriptor *descriptor;
    Sql__Statement statement;
    Str body;
    TRY(flight_stream_next(stream, request->error));
    TRY(proto_unpack(&proto__descriptor__descriptor, stream->data.descriptor, request->arena,
                     &descriptor, request->error));
    const char *type = request_unwrap(request, proto_str(descriptor->command), &body);
    if (!type || strcmp(type, PREPARED_TYPE) != 0) {
        return refuse_command(request, type ? type : "DoPut");
    }
    TRY(read_prepared(request, body, &statement));
    TRY(flight_stream_peek(stream, request->error));
    TRY(error_prefix(request->error, parameters_read(request, stream, &statement),
                     "the parameters"));
    Str handle;
    TRY(proto_pack(&statement.base, request->arena, &handle));
    TRY(bindings_keep(request->bindings, proto_str(statement.prepared_id), handle));
    return request_send_result(request, NULL, &PROTO_BYTES(handle).base);
}

// A few bytes of Arrow can stand for a vast list, so one call may not have the memory of all.
Status do_put(Request *request) {
    enum { MOST_GROWTH = 16, LEAST_ROOM = 16 << 20 };
    Arena *shared = request->arena;
    size_t room = MAX(array_bytes(request->server->limits.body_bytes, MOST_GROWTH), LEAST_ROOM);
    Arena arena = {0};
    TRY_ALLOC(arena.budget = budget_create_within(shared->budget, room));
    Context context = {.budget = arena.budget, .threads = 1};
    FlightStream stream;
    request->arena = &arena;
    flight_stream_open(&stream, request->call, &context, "parameters");
    Status status = bind_parameters(request, &stream);
    if (status == STATUS_NO_MEMORY && budget_was_exceeded(arena.budget)) {
        status = FAIL(request->error, STATUS_BAD_QUERY, "the parameters unpack to over %zu MB",
                      room >> 20);
    }
    stream.file.close(&stream.file);
    request->arena = shared;
    arena_free(&arena);
    budget_destroy(arena.budget);
    return status;
}
