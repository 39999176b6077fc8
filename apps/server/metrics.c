#include "server/metrics.h"

#include <inttypes.h>

static const char *const protocol_names[PROTOCOL_COUNT] = {"http", "flight"};

// The last bucket has no bound.
static const double bucket_seconds[DURATION_BUCKETS - 1] = {0.001, 0.01, 0.1, 1, 10, 60, 600};

void metrics_count_query(Metrics *metrics, Protocol protocol, Fault outcome, uint64_t nanos,
                         EsqlakeProgress work) {
    size_t bucket = 0;
    while (bucket < COUNT_OF(bucket_seconds) && (double)nanos > bucket_seconds[bucket] * 1e9) {
        bucket++;
    }
    metrics->outcomes[protocol][outcome]++;
    metrics->durations[bucket]++;
    metrics->total_nanos += nanos;
    metrics->rows_read += work.rows_read;
    metrics->bytes_read += work.bytes_read;
    metrics->rows_out += work.rows_out;
}

static Status declare(Buffer *text, const char *name, const char *type, const char *help) {
    return buffer_printf(text, "# HELP esqlake_%s %s\n# TYPE esqlake_%s %s\n", name, help, name,
                         type);
}

static Status append_plain(const Metrics *metrics, Buffer *text) {
    const struct {
        const char *name, *type, *help;
        const _Atomic uint64_t *value;
        bool by_protocol;
    } all[] = {
        {"connections", "gauge", "Open connections.", metrics->connections, true},
        {"sent_bytes_total", "counter", "Bytes of replies.", metrics->bytes_sent, true},
        {"queries_running", "gauge", "Queries that run.", &metrics->running, false},
        {"queries_queued", "gauge", "Queries that wait for their turn.", &metrics->queued, false},
        {"queries_stalled", "gauge", "Queries that wait for a reader.", &metrics->stalled, false},
        {"read_rows_total", "counter", "Rows read from sources.", &metrics->rows_read, false},
        {"read_bytes_total", "counter", "Bytes read from sources.", &metrics->bytes_read, false},
        {"result_rows_total", "counter", "Rows of results.", &metrics->rows_out, false},
        {"wrong_tokens_total", "counter", "Requests without the token.", &metrics->wrong_tokens,
         false},
        {"async_bytes", "gauge", "Bytes of stored results.", &metrics->async_bytes, false},
    };
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        TRY(declare(text, all[i].name, all[i].type, all[i].help));
        if (!all[i].by_protocol) {
            TRY(buffer_printf(text, "esqlake_%s %" PRIu64 "\n", all[i].name, *all[i].value));
        }
        for (Protocol protocol = 0; all[i].by_protocol && protocol < PROTOCOL_COUNT; protocol++) {
            TRY(buffer_printf(text, "esqlake_%s{protocol=\"%s\"} %" PRIu64 "\n", all[i].name,
                              protocol_names[protocol], all[i].value[protocol]));
        }
    }
    return STATUS_OK;
}

static Status append_outcomes(const Metrics *metrics, Buffer *text) {
    TRY(declare(text, "queries_total", "counter", "Queries that have ended."));
    for (Protocol protocol = 0; protocol < PROTOCOL_COUNT; protocol++) {
        for (Fault outcome = 0; outcome < FAULT_COUNT; outcome++) {
            TRY(buffer_printf(text,
                              "esqlake_queries_total{protocol=\"%s\",outcome=\"%s\"} %" PRIu64 "\n",
                              protocol_names[protocol], fault_name(outcome),
                              metrics->outcomes[protocol][outcome]));
        }
    }
    return STATUS_OK;
}

static Status append_durations(const Metrics *metrics, Buffer *text) {
    TRY(declare(text, "query_seconds", "histogram", "From a query's arrival to its end."));
    uint64_t count = 0;
    for (size_t i = 0; i < COUNT_OF(bucket_seconds); i++) {
        count += metrics->durations[i];
        TRY(buffer_printf(text, "esqlake_query_seconds_bucket{le=\"%g\"} %" PRIu64 "\n",
                          bucket_seconds[i], count));
    }
    count += metrics->durations[DURATION_BUCKETS - 1];
    return buffer_printf(text,
                         "esqlake_query_seconds_bucket{le=\"+Inf\"} %" PRIu64 "\n"
                         "esqlake_query_seconds_sum %.6f\n"
                         "esqlake_query_seconds_count %" PRIu64 "\n",
                         count, (double)metrics->total_nanos / 1e9, count);
}

Status metrics_append(const Metrics *metrics, Buffer *text) {
    TRY(append_plain(metrics, text));
    TRY(append_outcomes(metrics, text));
    return append_durations(metrics, text);
}
