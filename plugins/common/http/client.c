#include "common/http/client.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "base/parallel.h"
#include "common/http/transfer.h"

enum {
    DEFAULT_CONNECTIONS = 128,
    // Transfers share the line, so with no bound the first would end no sooner than the last.
    BYTES_IN_FLIGHT_PER_THREAD = 48 << 20,
    // How often cancellation, stalls and back-offs are looked at.
    TICK_MILLIS = 25,
};

typedef enum {
    CALL_QUEUED,
    CALL_RUNNING, // also between attempts; only the client's thread touches the transfer
    CALL_DONE,
} CallState;

struct HttpCall {
    Transfer transfer;
    HttpClient *client;
    TAILQ_ENTRY(HttpCall) link;
    CallState state;
    bool is_awaited;
    atomic_bool is_abandoned;
    pthread_cond_t done;
};

typedef TAILQ_HEAD(CallList, HttpCall) CallList;

struct HttpClient {
    TransferRules rules;
    int64_t max_connections;
    CURLM *multi;
    pthread_t thread;
    bool has_thread;
    atomic_bool closing;

    pthread_mutex_t lock;
    CallList awaited; // both are queues
    CallList unawaited;

    // These belong to the client's thread.
    CallList running;
    int64_t running_count;
    size_t running_bytes;
};

static void free_call(HttpCall *call) {
    transfer_free(&call->transfer);
    pthread_cond_destroy(&call->done);
    memory_free(call);
}

static CallList *queue_of(HttpCall *call) {
    return call->is_awaited ? &call->client->awaited : &call->client->unawaited;
}

// ---- The client's thread

static void admit_calls(HttpClient *client) {
    size_t most_bytes = (size_t)client->rules.context->threads * BYTES_IN_FLIGHT_PER_THREAD;
    pthread_mutex_lock(&client->lock);
    while (client->running_count < client->max_connections) {
        HttpCall *call = TAILQ_FIRST(&client->awaited);
        if (!call && client->running_bytes < most_bytes) {
            call = TAILQ_FIRST(&client->unawaited);
        }
        if (!call) {
            break;
        }
        TAILQ_REMOVE(queue_of(call), call, link);
        TAILQ_INSERT_TAIL(&client->running, call, link);
        call->state = CALL_RUNNING;
        client->running_count++;
        client->running_bytes += call->transfer.request.body_limit;
    }
    pthread_mutex_unlock(&client->lock);
}

static void retire(HttpClient *client, HttpCall *call) {
    TAILQ_REMOVE(&client->running, call, link);
    client->running_count--;
    client->running_bytes -= call->transfer.request.body_limit;
    pthread_mutex_lock(&client->lock);
    bool is_abandoned = call->is_abandoned;
    call->state = CALL_DONE;
    pthread_cond_broadcast(&call->done);
    pthread_mutex_unlock(&client->lock);
    if (is_abandoned) {
        free_call(call);
    }
}

static void end_attempt(HttpClient *client, HttpCall *call, CURLcode result) {
    curl_multi_remove_handle(client->multi, call->transfer.easy);
    if (!transfer_end(&call->transfer, result)) {
        retire(client, call);
    }
}

static void begin_attempt(HttpClient *client, HttpCall *call) {
    Transfer *transfer = &call->transfer;
    transfer->status = transfer_begin(transfer);
    if (!transfer->status && (curl_easy_setopt(transfer->easy, CURLOPT_PRIVATE, call) ||
                              curl_multi_add_handle(client->multi, transfer->easy))) {
        transfer->status = STATUS_NO_MEMORY;
    }
    if (transfer->status) {
        retire(client, call);
    }
}

static void tend_calls(HttpClient *client) {
    uint64_t now = monotonic_nanos();
    for (HttpCall *call = TAILQ_FIRST(&client->running), *next; call; call = next) {
        next = TAILQ_NEXT(call, link);
        Transfer *transfer = &call->transfer;
        if (call->is_abandoned) {
            curl_multi_remove_handle(client->multi, transfer->easy);
            retire(client, call);
        } else if (!transfer->easy && now >= transfer->not_before) {
            begin_attempt(client, call);
        } else if (transfer->easy && transfer_is_stalled(transfer, now)) {
            end_attempt(client, call, CURLE_OPERATION_TIMEDOUT);
        }
    }
}

// Whether any attempt ended.
static bool move_bytes(HttpClient *client) {
    int count;
    bool any_ended = false;
    curl_multi_perform(client->multi, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(client->multi, &count));) {
        void *call;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &call);
        end_attempt(client, call, message->data.result);
        any_ended = true;
    }
    return any_ended;
}

static void *run_client(void *state) {
    HttpClient *client = state;
    // TLS may write to a closed socket, and the host's signals are not this thread's business.
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    while (!client->closing) {
        admit_calls(client);
        tend_calls(client);
        if (!move_bytes(client)) {
            curl_multi_poll(client->multi, NULL, 0, TICK_MILLIS, NULL);
        }
    }
    tend_calls(client);
    return NULL;
}

// ---- Calls

Status http_start(HttpClient *client, const HttpRequest *request, HttpCall **started,
                  Error *error) {
    HttpCall *call;
    TRY_ALLOC(call = memory_alloc(client->rules.context->budget, sizeof *call));
    *call = (HttpCall){.client = client, .done = PTHREAD_COND_INITIALIZER};
    Status status = transfer_init(&call->transfer, &client->rules, request, error);
    if (status) {
        free_call(call);
        return status;
    }
    pthread_mutex_lock(&client->lock);
    TAILQ_INSERT_TAIL(&client->unawaited, call, link);
    pthread_mutex_unlock(&client->lock);
    curl_multi_wakeup(client->multi);
    *started = call;
    return STATUS_OK;
}

Status http_wait(HttpCall *call, HttpResponse *response, Error *error) {
    HttpClient *client = call->client;
    Status status = STATUS_OK;
    pthread_mutex_lock(&client->lock);
    if (call->state == CALL_QUEUED && !call->is_awaited) {
        TAILQ_REMOVE(&client->unawaited, call, link);
        TAILQ_INSERT_TAIL(&client->awaited, call, link);
        call->is_awaited = true;
    }
    while (call->state != CALL_DONE && !(status = context_check(client->rules.context))) {
        condition_wait_millis(&call->done, &client->lock, 2 * TICK_MILLIS);
    }
    pthread_mutex_unlock(&client->lock);
    TRY(status);
    if (call->transfer.status) {
        return FAIL(error, call->transfer.status, "%s", call->transfer.error.message);
    }
    *response = call->transfer.response;
    return STATUS_OK;
}

void http_release(HttpCall *call) {
    if (!call) {
        return;
    }
    HttpClient *client = call->client;
    pthread_mutex_lock(&client->lock);
    CallState state = call->state;
    if (state == CALL_QUEUED) {
        TAILQ_REMOVE(queue_of(call), call, link);
    }
    call->is_abandoned = true;
    pthread_mutex_unlock(&client->lock);
    if (state != CALL_RUNNING) {
        free_call(call);
    }
}

Status http_fetch(HttpClient *client, const HttpRequest *request, Arena *arena,
                  HttpResponse *response, Error *error) {
    HttpCall *call;
    TRY(http_start(client, request, &call, error));
    Status status = http_wait(call, response, error);
    status = status ? status : arena_copy_str(arena, response->headers, &response->headers);
    status = status ? status : arena_copy_str(arena, response->body, &response->body);
    http_release(call);
    return status;
}

// ---- The client

static void close_client(void *state) {
    HttpClient *client = state;
    if (client->has_thread) {
        client->closing = true;
        curl_multi_wakeup(client->multi);
        pthread_join(client->thread, NULL);
    }
    curl_multi_cleanup(client->multi);
}

static Status read_options(HttpClient *client, const Options *options, Arena *arena, Error *error) {
    TransferRules *rules = &client->rules;
    TRY(options_integer(options, "request_timeout", 1, 3600, &rules->timeout_seconds, error));
    TRY(options_integer(options, "max_retries", 0, 20, &rules->max_retries, error));
    TRY(options_integer(options, "max_connections", 1, 512, &client->max_connections, error));
    const char *ca_file = options_get(options, "ca_file");
    ca_file = ca_file ? ca_file : getenv("SSL_CERT_FILE");
    if (ca_file && *ca_file) {
        TRY_ALLOC(rules->ca_file = arena_c_string(arena, str_from(ca_file)));
    }
    return STATUS_OK;
}

static void start_libcurl(void) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

Status http_client_open(Context *context, const Options *options, Arena *arena, HttpClient **opened,
                        Error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libcurl);
    HttpClient *client;
    TRY_ALLOC(client = ARENA_NEW(arena, HttpClient));
    *client = (HttpClient){.rules = {.context = context, .timeout_seconds = 30, .max_retries = 5},
                           .max_connections = DEFAULT_CONNECTIONS,
                           .lock = PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&client->awaited);
    TAILQ_INIT(&client->unawaited);
    TAILQ_INIT(&client->running);
    TRY(read_options(client, options, arena, error));
    TRY_ALLOC(client->multi = curl_multi_init());
    TRY(arena_defer(arena, close_client, client));
    curl_multi_setopt(client->multi, CURLMOPT_MAXCONNECTS, (long)client->max_connections);
    client->has_thread = thread_spawn(&client->thread, run_client, client) == 0;
    *opened = client;
    return client->has_thread ? STATUS_OK : FAIL(error, STATUS_IO, "cannot start a thread");
}

Context *http_client_context(const HttpClient *client) {
    return client->rules.context;
}

unsigned http_client_connections(const HttpClient *client) {
    return (unsigned)client->max_connections;
}
