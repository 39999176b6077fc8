#include "dist/sender.h"

#include <errno.h>

#include "base/thread.h"

enum {
    LARGEST_PIECE = 1 << 20,
    // States below this pass through the coordinator, which is faster than a parcel for each part.
    LEAST_FOR_PARCELS = 1 << 20,
    MOST_WAITING = 64 << 20,
    SHORTEST_HEARTBEAT_MILLIS = 10,
    LONGEST_HEARTBEAT_MILLIS = 1000,
};

void sender_init(Sender *sender, Context *context, const EsqlakeReply *reply) {
    *sender = (Sender){.context = context,
                       .reply = reply,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .ended = PTHREAD_COND_INITIALIZER};
}

// These three are called under the lock.

static Status note_sent(Sender *sender, bool was_sent) {
    if (!was_sent) {
        sender->is_cut_off = true;
        sender->context->cancelled = true;
    }
    return was_sent ? STATUS_OK : STATUS_CANCELLED;
}

static Status send_bytes(Sender *sender, Str bytes) {
    const EsqlakeReply *reply = sender->reply;
    for (size_t at = 0; at < bytes.length; at += LARGEST_PIECE) {
        size_t size = MIN(bytes.length - at, LARGEST_PIECE);
        TRY(note_sent(sender,
                      !sender->is_cut_off && reply->send(reply->user, bytes.data + at, size)));
    }
    return STATUS_OK;
}

static Status send_waiting(Sender *sender, bool as_parcels) {
    const EsqlakeReply *reply = sender->reply;
    for (uint32_t i = 0; i < sender->partition_count; i++) {
        Str messages = buffer_str(&sender->partitions[i]);
        if (as_parcels && messages.length) {
            TRY(note_sent(sender,
                          reply->send_parcel(reply->user, i, messages.data, messages.length)));
            sender->report.parcels++;
        }
        TRY(as_parcels ? STATUS_OK : send_bytes(sender, messages));
        sender->partitions[i].length = 0;
    }
    sender->report.row_messages += as_parcels ? 0 : sender->waiting_messages;
    sender->waiting_bytes = sender->waiting_messages = 0;
    return STATUS_OK;
}

static void *beat(void *state) {
    static const MessageHeader heartbeat = {.kind = MESSAGE_HEARTBEAT};
    Sender *sender = state;
    pthread_mutex_lock(&sender->lock);
    while (!sender->has_ended &&
           !send_bytes(sender, (Str){(const char *)&heartbeat, sizeof heartbeat})) {
        condition_wait_millis(&sender->ended, &sender->lock, sender->heartbeat_millis);
    }
    pthread_mutex_unlock(&sender->lock);
    return NULL;
}

Status sender_start(Sender *sender, unsigned heartbeat_millis, size_t partitions, Error *error) {
    Budget *budget = sender->context->budget;
    if (partitions > 1 && sender->reply->send_parcel) {
        TRY_ALLOC(sender->partitions = memory_zeroed(budget, partitions * sizeof(Buffer)));
        for (; sender->partition_count < partitions; sender->partition_count++) {
            sender->partitions[sender->partition_count].budget = budget;
        }
    }
    sender->heartbeat_millis =
        MIN(MAX(heartbeat_millis, SHORTEST_HEARTBEAT_MILLIS), LONGEST_HEARTBEAT_MILLIS);
    errno = thread_spawn(&sender->heart, beat, sender);
    sender->is_beating = !errno;
    return sender->is_beating ? STATUS_OK : FAIL(error, STATUS_IO, "cannot start a thread: %m");
}

static Status pass_on(Sender *sender, uint32_t partition, Str message) {
    if (!sender->partition_count) {
        sender->report.row_messages++;
        return send_bytes(sender, message);
    }
    TRY(buffer_append_str(&sender->partitions[partition], message));
    sender->waiting_messages++;
    sender->waiting_bytes += message.length;
    size_t most = MIN(MOST_WAITING, budget_limit(sender->context->budget) / 16);
    return sender->waiting_bytes > most ? send_waiting(sender, true) : STATUS_OK;
}

Status sender_send(Sender *sender, const PageCodec *codec, uint32_t channel, uint32_t partition,
                   Chunk *chunk, Error *error) {
    Buffer message = {.budget = sender->context->budget};
    Status status = pages_append_message(codec, channel, partition, chunk, &message, error);
    if (!status) {
        pthread_mutex_lock(&sender->lock);
        status = pass_on(sender, partition, buffer_str(&message));
        pthread_mutex_unlock(&sender->lock);
    }
    buffer_free(&message);
    return status;
}

// The query's own budget may be what has run out.
static Status send_report(Sender *sender) {
    const Context *context = sender->context;
    Report *report = &sender->report;
    Str warnings[MAX_WARNINGS];
    report->warnings.items = warnings;
    for (size_t i = 0; i < context->warning_count; i++) {
        warnings[report->warnings.count++] = str_from(context->warnings[i].message);
    }
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++) {
        report->counters[counter] = context->counters[counter];
    }
    report->is_partial = context->is_partial;
    Buffer message = {0};
    MessageHeader header = {.kind = MESSAGE_END};
    TRY_ALLOC(message.budget = budget_create(SIZE_MAX));
    Wire wire = {.out = &message, .status = buffer_append(&message, &header, sizeof header)};
    wire_report(&wire, report);
    report->warnings.items = NULL;
    if (!wire.status) {
        header.size = (uint32_t)(message.length - sizeof header);
        memcpy(message.data, &header, sizeof header);
        wire.status = send_bytes(sender, buffer_str(&message));
    }
    Budget *budget = message.budget;
    buffer_free(&message);
    budget_destroy(budget);
    return wire.status;
}

Status sender_finish(Sender *sender, Status status, const Error *error) {
    pthread_mutex_lock(&sender->lock);
    sender->has_ended = true;
    pthread_cond_signal(&sender->ended);
    if (!status) {
        status = send_waiting(sender,
                              sender->report.parcels || sender->waiting_bytes > LEAST_FOR_PARCELS);
    }
    sender->report.status = status;
    sender->report.error = status ? *error : (Error){0};
    Status sent = send_report(sender);
    pthread_mutex_unlock(&sender->lock);
    if (sender->is_beating) {
        pthread_join(sender->heart, NULL);
    }
    for (size_t i = 0; i < sender->partition_count; i++) {
        buffer_free(&sender->partitions[i]);
    }
    memory_free(sender->partitions);
    return status ? status : sent;
}
