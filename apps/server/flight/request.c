#include "server/flight/request.h"

#include <stdarg.h>
#include <stdio.h>

// Clients refuse trailers that take 8 KiB in all.
enum { MAX_WARNING_BYTES = 4096, BYTES_PER_HEADER = 64 };

GrpcCode code_of_fault(Fault fault) {
    static const GrpcCode codes[FAULT_COUNT] = {
        [FAULT_BAD_REQUEST] = GRPC_INVALID_ARGUMENT,
        [FAULT_SYNTAX] = GRPC_INVALID_ARGUMENT,
        [FAULT_BAD_QUERY] = GRPC_INVALID_ARGUMENT,
        [FAULT_BAD_DATA] = GRPC_INTERNAL,
        [FAULT_IO] = GRPC_INTERNAL,
        [FAULT_NO_MEMORY] = GRPC_RESOURCE_EXHAUSTED,
        [FAULT_UNAUTHENTICATED] = GRPC_UNAUTHENTICATED,
        [FAULT_DENIED] = GRPC_PERMISSION_DENIED,
        [FAULT_NOT_FOUND] = GRPC_NOT_FOUND,
        [FAULT_REQUEST_TOO_LARGE] = GRPC_RESOURCE_EXHAUSTED,
        [FAULT_RESULT_TOO_LARGE] = GRPC_RESOURCE_EXHAUSTED,
        [FAULT_BUSY] = GRPC_UNAVAILABLE,
        [FAULT_TIMED_OUT] = GRPC_DEADLINE_EXCEEDED,
        [FAULT_CANCELLED] = GRPC_CANCELLED,
        [FAULT_SHUTTING_DOWN] = GRPC_UNAVAILABLE,
    };
    return fault && !codes[fault] ? GRPC_UNKNOWN : codes[fault];
}

Status request_check(Request *request, Fault fault) {
    return fault ? request_refuse(request, code_of_fault(fault), "%s", request->problem.message)
                 : STATUS_OK;
}

Status request_refuse(Request *request, GrpcCode code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(request->error->message, sizeof request->error->message, format, arguments);
    va_end(arguments);
    grpc_abort(request->call, code, request->error->message);
    return STATUS_IO;
}

Status request_warn(Request *request, const char *warning) {
    const char *escaped;
    TRY_ALLOC(escaped = grpc_escape(str_from(warning), request->arena));
    request->warning_bytes += strlen(escaped) + BYTES_PER_HEADER;
    return request->warning_bytes > MAX_WARNING_BYTES
               ? STATUS_OK
               : grpc_add_header(request->call, "esqlake-warning", str_from(escaped));
}

const char *request_unwrap(Request *request, Str bytes, Str *body) {
    Proto__Typed *any;
    if (proto_unpack(&proto__typed__descriptor, bytes, request->arena, &any, &(Error){0}) ||
        !any->type || !str_starts_with(str_from(any->type), STR(FLIGHT_SQL_TYPE))) {
        return NULL;
    }
    *body = proto_str(any->body);
    return any->type + strlen(FLIGHT_SQL_TYPE);
}

Status request_first_field(Request *request, Str message, Str *field) {
    Proto__Bytes *first;
    TRY(proto_unpack(&proto__bytes__descriptor, message, request->arena, &first, request->error));
    *field = proto_str(first->bytes);
    return STATUS_OK;
}

Status request_send_result(Request *request, const char *type, const ProtobufCMessage *message) {
    Str bytes;
    TRY(type ? flight_sql_wrap(type, message, request->arena, &bytes)
             : proto_pack(message, request->arena, &bytes));
    return proto_write_bytes(request->call, bytes, request->error);
}
