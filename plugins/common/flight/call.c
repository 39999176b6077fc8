// One call: its messages in both directions, and its failure.
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "base/thread.h"
#include "common/flight/connection.h"

enum { MESSAGE_END_ALIGNMENT = 16, WAIT_NANOS = 20 * NANOS_PER_MILLI };

GrpcCall *call_create(Connection *connection, int32_t stream) {
    GrpcCall *call = malloc(sizeof *call);
    if (call) {
        Budget *budget = connection->role->budget;
        *call = (GrpcCall){.connection = connection,
                           .next = connection->calls,
                           .stream = stream,
                           .changed = PTHREAD_COND_INITIALIZER,
                           .arena = {.budget = budget},
                           .inbox.max_message = UINT32_MAX,
                           .outbox.pieces = {.budget = budget}};
        connection->calls = call;
        connection->call_count++;
    }
    return call;
}

static void end_loan(GrpcCall *call) {
    if (call->outbox.lent && transport_stop_borrowing(&call->connection->transport)) {
        connection_kill(call->connection, STATUS_NO_MEMORY, "out of memory");
    }
    call->outbox.lent = false;
}

void call_destroy(GrpcCall *call, bool ends_well) {
    Connection *connection = call->connection;
    end_loan(call);
    if (!call->closed && !ends_well &&
        nghttp2_submit_rst_stream(connection->session, NGHTTP2_FLAG_NONE, call->stream,
                                  NGHTTP2_CANCEL)) {
        connection_kill(connection, STATUS_NO_MEMORY, "out of memory");
    }
    GrpcCall **link = &connection->calls;
    while (*link != call) {
        link = &(*link)->next;
    }
    *link = call->next;
    connection->call_count--;
    connection->idle_since = monotonic_nanos();
    pthread_cond_broadcast(&connection->emptied);

    for (Message *message = call->inbox.first, *next; message; message = next) {
        next = message->next;
        memory_free(message);
    }
    memory_free(call->inbox.partial);
    buffer_free(&call->outbox.pieces);
    arena_free(&call->arena);
    pthread_cond_destroy(&call->changed);
    free(call);
}

// ---- Failing

void call_fail(GrpcCall *call, Status status, GrpcCode code, const char *format, ...) {
    if (call->failure) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(call->error.message, sizeof call->error.message, format, arguments);
    va_end(arguments);
    call->failure = status;
    call->code = code;
    if (call->notify) {
        call->notify(call->notify_argument);
    }
    pthread_cond_signal(&call->changed);
}

static void lock(GrpcCall *call) {
    pthread_mutex_lock(&call->connection->lock);
}

static void unlock(GrpcCall *call) {
    pthread_mutex_unlock(&call->connection->lock);
}

void grpc_abort(GrpcCall *call, GrpcCode code, const char *message) {
    lock(call);
    call_fail(call, STATUS_IO, code, "%s", message);
    unlock(call);
}

static bool is_writing(const GrpcCall *call) {
    return call->outbox.unsent || call->outbox.lent;
}

void grpc_abort_write(GrpcCall *call, GrpcCode code, const char *message) {
    lock(call);
    if (is_writing(call)) {
        call_fail(call, STATUS_IO, code, "%s", message);
    }
    unlock(call);
}

void grpc_on_failure(GrpcCall *call, void (*notify)(void *), void *argument) {
    lock(call);
    call->notify = notify;
    call->notify_argument = argument;
    if (notify && call->failure) {
        notify(argument);
    }
    unlock(call);
}

GrpcCode grpc_code(GrpcCall *call) {
    lock(call);
    GrpcCode code = call->code;
    unlock(call);
    return code;
}

static Status report(const GrpcCall *call, Error *error) {
    if (call->failure) {
        *error = call->error;
    }
    return call->failure;
}

// Waits a moment for a change, and fails a call whose peer has not moved for `seconds`.
static void await_change(GrpcCall *call, unsigned seconds) {
    const Role *role = call->connection->role;
    uint64_t now = monotonic_nanos();
    if (*role->cancelled) {
        call_fail(call, STATUS_CANCELLED, GRPC_CANCELLED, "the call was cancelled");
    } else if (call->unwanted && *call->unwanted) {
        call_fail(call, STATUS_ENOUGH, GRPC_CANCELLED, "no more is wanted");
    } else if (seconds && now - call->last_moved > (uint64_t)seconds * NANOS_PER_SECOND) {
        call_fail(call, STATUS_IO, GRPC_DEADLINE_EXCEEDED, "the %s has been silent for %u s",
                  role->is_server ? "client" : "server", seconds);
    } else {
        now += role->is_server ? NANOS_PER_SECOND : WAIT_NANOS;
        condition_wait_until(&call->changed, &call->connection->lock, now);
    }
}

// ---- Reading

static void start_message(GrpcCall *call) {
    Inbox *inbox = &call->inbox;
    const Role *role = call->connection->role;
    size_t length = __builtin_bswap32(load_u32(inbox->prefix + 1));
    size_t room = round_up(sizeof(Message) + length, MESSAGE_END_ALIGNMENT);
    if (inbox->prefix[0]) {
        call_fail(call, STATUS_IO, GRPC_UNIMPLEMENTED, "gRPC compression is not supported");
    } else if (length > inbox->max_message) {
        call_fail(call, STATUS_IO, GRPC_RESOURCE_EXHAUSTED,
                  "a message of %zu bytes is over the limit of %zu", length, inbox->max_message);
    } else if (!(inbox->partial = memory_alloc(role->budget, room))) {
        call_fail(call, STATUS_NO_MEMORY, GRPC_RESOURCE_EXHAUSTED, "out of memory");
    } else {
        *inbox->partial = (Message){NULL, (char *)inbox->partial + room - length, length};
    }
}

static void end_message(GrpcCall *call) {
    Inbox *inbox = &call->inbox;
    *(inbox->first ? &inbox->last->next : &inbox->first) = inbox->partial;
    inbox->last = inbox->partial;
    inbox->queued += inbox->partial->length + MEMORY_OVERHEAD;
    inbox->partial = NULL;
    inbox->prefix_filled = inbox->partial_filled = 0;
    pthread_cond_signal(&call->changed);
}

// Lets the peer send more, unless the reader is a window behind.
static void acknowledge(GrpcCall *call) {
    Connection *connection = call->connection;
    if (call->inbox.queued < connection->role->window && !call->closed) {
        if (nghttp2_session_consume_stream(connection->session, call->stream,
                                           call->inbox.unacknowledged)) {
            call_fail(call, STATUS_NO_MEMORY, GRPC_RESOURCE_EXHAUSTED, "out of memory");
        }
        call->inbox.unacknowledged = 0;
    }
}

static bool fill(void *to, size_t capacity, size_t *filled, Str *bytes) {
    size_t step = MIN(capacity - *filled, bytes->length);
    memcpy((char *)to + *filled, bytes->data, step);
    *filled += step;
    *bytes = str_slice(*bytes, step, bytes->length);
    return *filled == capacity;
}

void call_take_bytes(GrpcCall *call, Str bytes) {
    Inbox *inbox = &call->inbox;
    if (!call->connection->role->is_server) { // a client cannot buy time by trickling
        call->last_moved = monotonic_nanos();
    }
    inbox->unacknowledged += bytes.length;
    while (bytes.length && !call->failure) {
        if (!inbox->partial &&
            fill(inbox->prefix, sizeof inbox->prefix, &inbox->prefix_filled, &bytes)) {
            start_message(call);
        }
        if (inbox->partial &&
            fill(inbox->partial->data, inbox->partial->length, &inbox->partial_filled, &bytes)) {
            end_message(call);
        }
    }
    acknowledge(call);
}

static bool is_readable(const GrpcCall *call) {
    return call->inbox.first || call->inbox.ended || call->failure;
}

bool grpc_poll(GrpcCall *call) {
    lock(call);
    if (!is_readable(call)) {
        await_change(call, 0);
    }
    bool readable = is_readable(call);
    unlock(call);
    return readable;
}

static Status await_message(GrpcCall *call, Error *error) {
    call->last_moved = monotonic_nanos();
    while (!is_readable(call)) {
        await_change(call, call->connection->role->silence_seconds);
    }
    return call->inbox.first ? STATUS_OK : report(call, error);
}

Status grpc_await_message(GrpcCall *call, Error *error) {
    lock(call);
    Status status = await_message(call, error);
    unlock(call);
    return status;
}

Status grpc_read(GrpcCall *call, Arena *arena, Str *bytes, Error *error) {
    Inbox *inbox = &call->inbox;
    lock(call);
    Status status = await_message(call, error);
    Message *message = inbox->first;
    if (message) {
        inbox->first = message->next;
        inbox->queued -= message->length + MEMORY_OVERHEAD;
    }
    if (inbox->unacknowledged) {
        acknowledge(call);
        connection_flush(call->connection);
    }
    unlock(call);
    *bytes = message ? (Str){message->data, message->length} : (Str){0};
    return message ? arena_defer(arena, memory_free, message) : status;
}

const char *grpc_header(GrpcCall *call, const char *name) {
    lock(call);
    const char *value = options_get(&call->received, name);
    unlock(call);
    return value;
}

// ---- Writing

char *grpc_escape(Str text, Arena *arena) {
    char *escaped = arena_zeroed(arena, 3 * text.length + 1);
    for (size_t i = 0, length = 0; escaped && i < text.length; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        bool at_edge = i == 0 || i == text.length - 1; // where HTTP forbids a space
        if (byte < ' ' || byte > '~' || byte == '%' || (byte == ' ' && at_edge)) {
            length += (size_t)snprintf(escaped + length, sizeof "%00", "%%%02X", byte);
        } else {
            escaped[length++] = (char)byte;
        }
    }
    return escaped;
}

Status grpc_add_header(GrpcCall *call, const char *name, Str value) {
    lock(call);
    Option header = {name, arena_c_string(&call->arena, value)};
    Status status =
        header.value ? LIST_PUSH(&call->arena, &call->to_send, header) : STATUS_NO_MEMORY;
    unlock(call);
    return status;
}

Status call_send_headers(GrpcCall *call, bool ends_stream) {
    Options headers = {0};
    if (!call->headers_left) {
        TRY(LIST_PUSH(&call->arena, &headers, (Option){":status", "200"}));
        TRY(LIST_PUSH(&call->arena, &headers, (Option){"content-type", "application/grpc"}));
    }
    TRY(LIST_APPEND(&call->arena, &headers, &call->to_send));
    nghttp2_nv *block;
    TRY_ALLOC(block = header_block(&headers, &call->arena));
    TRY_ALLOC(nghttp2_submit_headers(call->connection->session,
                                     ends_stream ? NGHTTP2_FLAG_END_STREAM : NGHTTP2_FLAG_NONE,
                                     call->stream, NULL, block, headers.count, NULL) == 0);
    call->to_send.count = 0;
    call->headers_left = true;
    return STATUS_OK;
}

Status call_load_outbox(GrpcCall *call, const Str *pieces, size_t count) {
    Outbox *outbox = &call->outbox;
    Str prefix = {(const char *)outbox->prefix, sizeof outbox->prefix};
    outbox->pieces.length = outbox->next_piece = 0;
    TRY(buffer_append(&outbox->pieces, &prefix, sizeof prefix));
    size_t length = 0;
    for (size_t i = 0; i < count; i++) {
        TRY(pieces[i].length ? buffer_append(&outbox->pieces, &pieces[i], sizeof(Str)) : STATUS_OK);
        length += pieces[i].length;
    }
    TRY_ALLOC(length <= UINT32_MAX);
    memcpy(outbox->prefix + 1, &(uint32_t){__builtin_bswap32((uint32_t)length)}, sizeof(uint32_t));
    outbox->unsent = sizeof outbox->prefix + length;
    return STATUS_OK;
}

static Status start_writing(GrpcCall *call, const Str *pieces, size_t count) {
    TRY(call->headers_left ? STATUS_OK : call_send_headers(call, false));
    TRY(call_load_outbox(call, pieces, count));
    TRY_ALLOC(nghttp2_submit_data(call->connection->session, NGHTTP2_FLAG_NONE, call->stream,
                                  &outbox_provider) == 0);
    *call->connection->role->bytes_sent += call->outbox.unsent;
    call->last_moved = monotonic_nanos();
    connection_flush(call->connection);
    return STATUS_OK;
}

Status grpc_write(GrpcCall *call, const Str *pieces, size_t count, Error *error) {
    lock(call);
    if (!call->failure && start_writing(call, pieces, count)) {
        call_fail(call, STATUS_NO_MEMORY, GRPC_RESOURCE_EXHAUSTED, "out of memory");
    }
    while (is_writing(call) && !call->failure) {
        await_change(call, call->connection->role->silence_seconds);
    }
    end_loan(call);
    Status status = report(call, error);
    unlock(call);
    return status;
}
