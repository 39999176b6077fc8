#include "dist/reply.h"

enum { LARGEST_REPORT = 1 << 20 };

Status reply_create(Context *context, ReplyRoom *room, Reply **reply) {
    TRY_ALLOC(*reply = memory_alloc(context->budget, sizeof **reply));
    **reply = (Reply){.context = context, .room = room, .arena.budget = context->budget};
    temp_file_init(&(*reply)->file, context);
    return STATUS_OK;
}

// Returns the body, if it was in memory.
static char *release(Reply *reply, StoredRows *rows) {
    char *body = rows->body;
    reply->room->in_memory -= body ? rows->header.size : 0;
    reply->room->in_all -= rows->is_taken ? 0 : rows->header.size;
    rows->body = NULL;
    rows->is_taken = true;
    return body;
}

void reply_destroy(Reply *reply) {
    if (!reply) {
        return;
    }
    for (size_t i = 0; i < reply->rows.count; i++) {
        memory_free(release(reply, &reply->rows.items[i]));
    }
    const EsqlakeCluster *cluster = reply->room->cluster;
    for (size_t i = 0; i < reply->parcels.count; i++) {
        cluster->drop_parcel(cluster->user, reply->parcels.items[i].number);
    }
    memory_free(reply->body);
    temp_file_close(&reply->file);
    arena_free(&reply->arena);
    memory_free(reply);
}

// ---- Receiving

static Status store_rows(Reply *reply, Error *error) {
    ReplyRoom *room = reply->room;
    StoredRows rows = {.header = reply->header};
    size_t size = rows.header.size;
    bool fits = room->in_memory + size <= room->most_in_memory;
    TRY(fits ? STATUS_OK : temp_file_append(&reply->file, reply->body, size, &rows.offset, error));
    rows.body = fits ? reply->body : NULL;
    TRY(LIST_PUSH(&reply->arena, &reply->rows, rows));
    reply->body = fits ? NULL : reply->body;
    room->in_memory += fits ? size : 0;
    room->in_all += size;
    return STATUS_OK;
}

static Status read_report(Reply *reply) {
    Report *report = &reply->report;
    Wire wire = {.arena = &reply->arena};
    TRY(arena_copy_str(&reply->arena, (Str){reply->body, reply->header.size}, &wire.in));
    wire_report(&wire, report);
    Span place = report->error.place;
    wire_expect(&wire, place.offset + place.length <= reply->context->query.length);
    wire_expect(&wire, report->status || (report->row_messages == reply->rows.count &&
                                          report->parcels == reply->parcels.count));
    TRY(wire_finish(&wire));
    reply->has_ended = true;
    return STATUS_OK;
}

static Status start_body(Reply *reply) {
    static const uint32_t largest[] = {
        [MESSAGE_HEARTBEAT] = 0, [MESSAGE_ROWS] = INT32_MAX, [MESSAGE_END] = LARGEST_REPORT};
    MessageHeader header = reply->header;
    if (reply->has_ended || header.kind >= COUNT_OF(largest) ||
        header.size > largest[header.kind]) {
        return STATUS_BAD_DATA;
    }
    TRY_ALLOC(reply->body = memory_alloc(reply->context->budget, header.size));
    return STATUS_OK;
}

static Status end_message(Reply *reply, Error *error) {
    Status status = reply->header.kind == MESSAGE_ROWS  ? store_rows(reply, error)
                    : reply->header.kind == MESSAGE_END ? read_report(reply)
                                                        : STATUS_OK;
    memory_free(reply->body);
    reply->body = NULL;
    reply->filled = 0;
    return status;
}

Status reply_add(Reply *reply, Str bytes, Error *error) {
    const size_t header_size = sizeof reply->header;
    while (bytes.length) {
        char *to = reply->body ? reply->body + (reply->filled - header_size)
                               : (char *)&reply->header + reply->filled;
        size_t wanted = header_size + (reply->body ? reply->header.size : 0) - reply->filled;
        size_t size = MIN(wanted, bytes.length);
        memcpy(to, bytes.data, size);
        bytes = str_slice(bytes, size, bytes.length);
        reply->filled += size;
        TRY(!reply->body && reply->filled == header_size ? start_body(reply) : STATUS_OK);
        if (reply->body && reply->filled == header_size + reply->header.size) {
            TRY(end_message(reply, error));
        }
    }
    return STATUS_OK;
}

// ---- Handing on

Status reply_take(Reply *reply, size_t index, char **body, Error *error) {
    StoredRows *rows = &reply->rows.items[index];
    *body = release(reply, rows);
    if (*body) {
        return STATUS_OK;
    }
    TRY_ALLOC(*body = memory_alloc(reply->context->budget, rows->header.size));
    Status status = temp_file_read(&reply->file, rows->offset, rows->header.size, *body, error);
    if (status) {
        memory_free(*body);
    }
    return status;
}

Status reply_copy(Reply *reply, size_t index, Buffer *messages, Error *error) {
    const StoredRows *rows = &reply->rows.items[index];
    size_t size = rows->header.size;
    TRY(buffer_append(messages, &rows->header, sizeof rows->header));
    if (rows->body) {
        return buffer_append(messages, rows->body, size);
    }
    TRY(buffer_reserve(messages, size));
    messages->length += size;
    return temp_file_read(&reply->file, rows->offset, size,
                          messages->data + messages->length - size, error);
}
