#include "common/flight/stream.h"

#include "data/arrow_format.h"
#include "data/flatbuffers.h"

enum { PART_PREFIX, PART_HEADER, PART_BODY };

static void free_message(void *arena) {
    if (arena) {
        arena_free(arena);
        memory_free(arena);
    }
}

// A reader goes by the header, so bytes that it does not account for must not reach the pipe.
static Status frame_message(FlightStream *stream, Error *error) {
    FlightData data = stream->data;
    FlatInput header = {.bytes = data.header};
    int64_t length = flat_integer(flat_root(&header), MESSAGE_BODY_LENGTH, 8, 0);
    if (header.damaged || length < 0 || (size_t)length > data.body.length) {
        return FAIL(error, STATUS_BAD_DATA, "damaged Arrow data: a message %s",
                    header.damaged ? "is malformed" : "is shorter than its header says");
    }
    stream->prefix[0] = IPC_CONTINUATION;
    stream->prefix[1] = (uint32_t)data.header.length;
    stream->unread[PART_PREFIX] = (Str){(const char *)stream->prefix, sizeof stream->prefix};
    stream->unread[PART_HEADER] = data.header;
    stream->unread[PART_BODY] = str_slice(data.body, 0, (size_t)length);
    return STATUS_OK;
}

Status flight_stream_next(FlightStream *stream, Error *error) {
    Budget *budget = stream->context->budget;
    FlightData *data = &stream->data;
    free_message(stream->message);
    TRY_ALLOC(stream->message = memory_alloc(budget, sizeof(Arena)));
    *stream->message = (Arena){.budget = budget};
    TRY(flight_read_data(stream->call, stream->message, data, &stream->ended, error));
    context_count(stream->context, COUNTER_BYTES_READ, data->header.length + data->body.length);
    if (data->app_metadata.length && stream->on_metadata) {
        TRY(stream->on_metadata(stream->user, data->app_metadata, error));
    }
    return data->header.length ? frame_message(stream, error) : STATUS_OK;
}

Status flight_stream_peek(FlightStream *stream, Error *error) {
    while (!stream->ended && !stream->unread[PART_HEADER].length &&
           !stream->unread[PART_BODY].length) {
        TRY(context_check(stream->context));
        TRY(flight_stream_next(stream, error));
    }
    return STATUS_OK;
}

static Status read_next(InputFile *self, size_t capacity, void *bytes, size_t *size, Error *error) {
    FlightStream *stream = (FlightStream *)self;
    *size = 0;
    TRY(flight_stream_peek(stream, error));
    for (Str *part = stream->unread; !*size && part <= &stream->unread[PART_BODY]; part++) {
        if (part->length) {
            *size = MIN(capacity, part->length);
            memcpy(bytes, part->data, *size);
            *part = str_slice(*part, *size, part->length);
        }
    }
    return STATUS_OK;
}

static Status take_next(InputFile *self, size_t size, Arena *arena, const char **bytes) {
    FlightStream *stream = (FlightStream *)self;
    Str body = stream->unread[PART_BODY];
    *bytes = NULL;
    if (!size || stream->unread[PART_HEADER].length || size != body.length ||
        (uintptr_t)body.data % IPC_ALIGNMENT) {
        return STATUS_OK;
    }
    Arena *message = stream->message;
    stream->message = NULL;
    stream->unread[PART_BODY].length = 0;
    *bytes = body.data;
    return arena_defer(arena, free_message, message);
}

static void close_stream(InputFile *self) {
    free_message(((FlightStream *)self)->message);
    ((FlightStream *)self)->message = NULL;
}

void flight_stream_open(FlightStream *stream, GrpcCall *call, Context *context, const char *name) {
    *stream = (FlightStream){.file = {.info = {.location = name, .size = COUNT_UNKNOWN},
                                      .read_next = read_next,
                                      .take_next = take_next,
                                      .close = close_stream},
                             .call = call,
                             .context = context};
}
