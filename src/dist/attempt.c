#include "dist/attempt.h"

#include <inttypes.h>

#include "base/thread.h"

static uint64_t allowed_silence(const Attempt *attempt) {
    return attempt->timeout_millis * (attempt->has_answered ? 1 : attempt->first_patience);
}

static bool goes_on(Attempt *attempt, bool has_heard) {
    uint64_t now = monotonic_nanos();
    attempt->has_answered |= has_heard;
    attempt->last_heard = has_heard ? now : attempt->last_heard;
    attempt->has_stalled |= (now - attempt->last_heard) / 1000000 > allowed_silence(attempt);
    return !attempt->status && !attempt->has_stalled && !*attempt->is_stopped;
}

static bool receive(EsqlakeCall *call, const void *bytes, size_t size) {
    Attempt *attempt = (Attempt *)call;
    if (size && !attempt->status) {
        attempt->status = reply_add(attempt->reply, (Str){bytes, size}, &attempt->error);
    }
    return goes_on(attempt, size > 0);
}

static bool receive_parcel(EsqlakeCall *call, uint32_t partition, uint64_t parcel) {
    Attempt *attempt = (Attempt *)call;
    Reply *reply = attempt->reply;
    if (LIST_PUSH(&reply->arena, &reply->parcels, (Parcel){partition, parcel})) {
        attempt->cluster->drop_parcel(attempt->cluster->user, parcel);
        attempt->status = STATUS_NO_MEMORY;
    }
    return goes_on(attempt, true);
}

static Outcome judge_report(Attempt *attempt, const char *node) {
    const Report *report = &attempt->reply->report;
    attempt->status = report->status;
    attempt->error = report->error;
    switch (report->status) {
    case STATUS_OK:
        return OUTCOME_DONE;
    case STATUS_BAD_QUERY:
    case STATUS_BAD_DATA:
    case STATUS_SCHEMA_CHANGED:
        if (!*report->error.message) {
            error_set(&attempt->error, "%s: it has failed, and gives no reason", node);
        }
        return OUTCOME_FAILED;
    default:
        attempt->status = report->status == STATUS_DENIED ? STATUS_DENIED : STATUS_IO;
        error_set(&attempt->error, "%s: %s", node,
                  report->status == STATUS_NO_MEMORY   ? "out of memory"
                  : report->status == STATUS_CANCELLED ? "it has cancelled the fragment"
                                                       : report->error.message);
        return OUTCOME_REFUSED;
    }
}

Outcome attempt_run(Attempt *attempt) {
    EsqlakeCall *call = &attempt->call;
    const char *node = attempt->cluster->nodes[call->node];
    call->receive = receive;
    call->receive_parcel = receive_parcel;
    attempt->last_heard = monotonic_nanos();
    attempt->cluster->run(attempt->cluster->user, call);
    attempt->status = call->is_out_of_memory ? STATUS_NO_MEMORY : attempt->status;
    if (attempt->status && attempt->status != STATUS_BAD_DATA) {
        return OUTCOME_FATAL;
    }
    if (!attempt->status && attempt->reply->has_ended) {
        return judge_report(attempt, node);
    }
    call->failure[sizeof call->failure - 1] = '\0';
    if (attempt->has_stalled) {
        error_set(&attempt->error, "%s: silent for %" PRIu64 " ms", node, allowed_silence(attempt));
    } else {
        error_set(&attempt->error, "%s: %s", node,
                  attempt->status  ? "its reply is damaged"
                  : *call->failure ? call->failure
                                   : "its reply broke off");
    }
    attempt->status = STATUS_IO;
    return attempt->has_answered ? OUTCOME_BROKEN_OFF : OUTCOME_UNANSWERED;
}
