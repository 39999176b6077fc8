// Between nghttp2's callbacks and the calls.
#include "base/parallel.h"
#include "common/flight/connection.h"

enum {
    FRAME_HEADER_BYTES = 9,
    MAX_FRAME_BYTES = 1 << 20,
    MAX_HEADER_BYTES = 64 << 10,
    BYTES_PER_HEADER = 32, // as HTTP/2 counts them
};

static GrpcCall *find_call(const Connection *connection, int32_t stream) {
    GrpcCall *call = connection->calls;
    while (call && call->stream != stream) {
        call = call->next;
    }
    return call;
}

// ---- Receiving

static int begin_headers(UNUSED nghttp2_session *session, const nghttp2_frame *frame, void *user) {
    Connection *connection = user;
    if (!connection->role->is_server || frame->headers.cat != NGHTTP2_HCAT_REQUEST) {
        return 0;
    }
    return call_create(connection, frame->hd.stream_id) ? 0 : NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
}

static Status keep_header(GrpcCall *call, Str name, Str value) {
    Option header;
    TRY_ALLOC(header.key = arena_c_string(&call->arena, name));
    TRY_ALLOC(header.value = arena_c_string(&call->arena, value));
    return LIST_PUSH(&call->arena, &call->received, header);
}

static int take_header(UNUSED nghttp2_session *session, const nghttp2_frame *frame,
                       const uint8_t *name, size_t name_length, const uint8_t *value,
                       size_t value_length, UNUSED uint8_t flags, void *user) {
    Connection *connection = user;
    GrpcCall *call = find_call(connection, frame->hd.stream_id);
    // A client's trailers must not pass for headers that were screened.
    if (!call || call->failure || (connection->role->is_server && call->headers_came)) {
        return 0;
    }
    call->header_bytes += name_length + value_length + BYTES_PER_HEADER;
    if (call->header_bytes > MAX_HEADER_BYTES) {
        call_fail(call, STATUS_IO, GRPC_RESOURCE_EXHAUSTED, "the headers take over %d bytes",
                  MAX_HEADER_BYTES);
    } else if (keep_header(call, (Str){(const char *)name, name_length},
                           (Str){(const char *)value, value_length})) {
        call_fail(call, STATUS_NO_MEMORY, GRPC_RESOURCE_EXHAUSTED, "out of memory");
    }
    return 0;
}

// Only streams hold the peer back, so that a slow call does not stop its neighbours.
static int take_data(nghttp2_session *session, UNUSED uint8_t flags, int32_t stream,
                     const uint8_t *data, size_t length, void *user) {
    GrpcCall *call = find_call(user, stream);
    if (call) {
        call_take_bytes(call, (Str){(const char *)data, length});
    }
    return nghttp2_session_consume_connection(session, length) ? NGHTTP2_ERR_CALLBACK_FAILURE : 0;
}

static int end_frame(UNUSED nghttp2_session *session, const nghttp2_frame *frame, void *user) {
    Connection *connection = user;
    GrpcCall *call = find_call(connection, frame->hd.stream_id);
    if (call && frame->hd.type == NGHTTP2_HEADERS && !call->headers_came) {
        call->headers_came = true;
        call->last_moved = monotonic_nanos();
        connection->role->on_headers(call);
        call = find_call(connection, frame->hd.stream_id);
    }
    if (call && (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
        frame->hd.flags & NGHTTP2_FLAG_END_STREAM) {
        if (connection->role->on_end) {
            connection->role->on_end(call);
        }
        if (call->inbox.prefix_filled) {
            call_fail(call, STATUS_IO, GRPC_INTERNAL, "the stream ends in the middle of a message");
        }
        call->inbox.ended = true;
        pthread_cond_signal(&call->changed);
    }
    return 0;
}

static int close_stream(UNUSED nghttp2_session *session, int32_t stream, uint32_t reason,
                        void *user) {
    Connection *connection = user;
    GrpcCall *call = find_call(connection, stream);
    if (!call) {
        return 0;
    }
    call->closed = true;
    if (!connection->role->is_server) {
        if (!call->inbox.ended) {
            call_fail(call, STATUS_IO,
                      reason == NGHTTP2_REFUSED_STREAM ? GRPC_UNAVAILABLE : GRPC_INTERNAL,
                      "the server broke off the stream (%s)", nghttp2_http2_strerror(reason));
        }
    } else if (call->headers_came) {
        call_fail(call, STATUS_CANCELLED, GRPC_CANCELLED, "the client gave up");
    } else {
        call_destroy(call, true);
    }
    return 0;
}

// ---- Sending

static ssize_t choose_frame_size(UNUSED nghttp2_session *session, UNUSED uint8_t type,
                                 int32_t stream, UNUSED int32_t connection_window,
                                 UNUSED int32_t stream_window, UNUSED uint32_t peer_limit,
                                 void *user) {
    // The library lowers this to the windows and the peer's limit.
    const GrpcCall *call = find_call(user, stream);
    return call && call->outbox.unsent ? (ssize_t)MIN(call->outbox.unsent, MAX_FRAME_BYTES) : 1;
}

static ssize_t measure_frame(UNUSED nghttp2_session *session, int32_t stream,
                             UNUSED uint8_t *unused, size_t room, uint32_t *flags,
                             UNUSED nghttp2_data_source *source, void *user) {
    const GrpcCall *call = find_call(user, stream);
    if (!call || call->failure) {
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    *flags = NGHTTP2_DATA_FLAG_NO_COPY | (call->outbox.unsent <= room ? NGHTTP2_DATA_FLAG_EOF : 0);
    return (ssize_t)MIN(call->outbox.unsent, room);
}

const nghttp2_data_provider outbox_provider = {.read_callback = measure_frame};

static Status queue_payload(Transport *transport, Outbox *outbox, size_t length) {
    outbox->lent = true;
    outbox->unsent -= length;
    while (length) {
        Str *piece = (Str *)outbox->pieces.data + outbox->next_piece;
        size_t step = MIN(length, piece->length);
        TRY(transport_queue_borrowed(transport, str_slice(*piece, 0, step)));
        *piece = str_slice(*piece, step, piece->length);
        outbox->next_piece += !piece->length;
        length -= step;
    }
    return STATUS_OK;
}

static int queue_frame(UNUSED nghttp2_session *session, nghttp2_frame *frame, const uint8_t *header,
                       size_t length, UNUSED nghttp2_data_source *source, void *user) {
    Connection *connection = user;
    Transport *transport = &connection->transport;
    GrpcCall *call = find_call(connection, frame->hd.stream_id);
    if (!call) {
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    return transport_queue_copy(transport, (Str){(const char *)header, FRAME_HEADER_BYTES}) ||
                   queue_payload(transport, &call->outbox, length)
               ? NGHTTP2_ERR_CALLBACK_FAILURE
               : NGHTTP2_ERR_PAUSE;
}

// A server that has answered tells the client to send no more.
static int after_frame(nghttp2_session *session, const nghttp2_frame *frame, void *user) {
    int32_t stream = frame->hd.stream_id;
    if (((Connection *)user)->role->is_server && frame->hd.type == NGHTTP2_HEADERS &&
        frame->hd.flags & NGHTTP2_FLAG_END_STREAM &&
        !nghttp2_session_get_stream_remote_close(session, stream)) {
        nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, stream, NGHTTP2_NO_ERROR);
    }
    return 0;
}

nghttp2_nv *header_block(const Options *headers, Arena *arena) {
    nghttp2_nv *block = ARENA_ARRAY(arena, nghttp2_nv, headers->count);
    for (size_t i = 0; block && i < headers->count; i++) {
        Option header = headers->items[i];
        block[i] = (nghttp2_nv){(uint8_t *)header.key, (uint8_t *)header.value, strlen(header.key),
                                strlen(header.value), NGHTTP2_NV_FLAG_NONE};
    }
    return block;
}

// ---- The session

static Status new_session(Connection *connection, nghttp2_session_callbacks *callbacks,
                          nghttp2_option *option) {
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, take_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, take_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, end_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, close_stream);
    nghttp2_session_callbacks_set_data_source_read_length_callback(callbacks, choose_frame_size);
    nghttp2_session_callbacks_set_send_data_callback(callbacks, queue_frame);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, after_frame);
    nghttp2_option_set_no_auto_window_update(option, true);
    nghttp2_option_set_no_closed_streams(option, true);
    TRY_ALLOC(
        (connection->role->is_server ? nghttp2_session_server_new2 : nghttp2_session_client_new2)(
            &connection->session, callbacks, connection, option) == 0);
    return STATUS_OK;
}

Status session_open(Connection *connection) {
    nghttp2_session_callbacks *callbacks = NULL;
    nghttp2_option *option = NULL;
    Status status = nghttp2_session_callbacks_new(&callbacks) || nghttp2_option_new(&option)
                        ? STATUS_NO_MEMORY
                        : new_session(connection, callbacks, option);
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_option_del(option);
    TRY(status);
    nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_ENABLE_PUSH, false},
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MAX_CALLS_PER_CONNECTION},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, (uint32_t)connection->role->window},
        {NGHTTP2_SETTINGS_MAX_FRAME_SIZE, MAX_FRAME_BYTES},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, MAX_HEADER_BYTES},
    };
    return nghttp2_submit_settings(connection->session, NGHTTP2_FLAG_NONE, settings,
                                   COUNT_OF(settings)) ||
                   nghttp2_session_set_local_window_size(connection->session, NGHTTP2_FLAG_NONE, 0,
                                                         NGHTTP2_MAX_WINDOW_SIZE)
               ? STATUS_NO_MEMORY
               : STATUS_OK;
}
