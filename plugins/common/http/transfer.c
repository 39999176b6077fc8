#include "common/http/transfer.h"

#include <strings.h>

#include "base/back_off.h"
#include "base/calendar.h"
#include "base/number.h"
#include "base/parallel.h"

enum {
    DEFAULT_BODY_LIMIT = 256 << 20,
    ERROR_BODY_LIMIT = 64 << 10,
    HEADERS_LIMIT = 256 << 10,
    // Above this, malloc would map and unmap each buffer.
    LARGEST_SOCKET_BUFFER = 120 << 10,
    MAX_REDIRECTS = 10,
    TOO_MANY_REQUESTS = 429,
    FIRST_BACK_OFF_MILLIS = 100,
    LONGEST_BACK_OFF_MILLIS = 20000,
    LINK_LOCAL_CONNECT_MILLIS = 1000,
};

static Status copy_headers(HttpHeaders *headers, Arena *arena, Error *error) {
    HttpHeaders given = *headers;
    *headers = (HttpHeaders){0};
    for (size_t i = 0; i < given.count; i++) {
        const char *line = given.items[i];
        if (strpbrk(line, "\r\n")) {
            return FAIL(error, STATUS_BAD_QUERY, "the value for the header [%.*s] has a line break",
                        (int)strcspn(line, ":\r\n"), line);
        }
        TRY(HTTP_ADD(arena, headers, "%s", line));
    }
    return STATUS_OK;
}

Status transfer_init(Transfer *transfer, const TransferRules *rules, const HttpRequest *request,
                     Error *error) {
    Budget *budget = rules->context->budget;
    *transfer = (Transfer){.rules = rules,
                           .arena.budget = budget,
                           .request = *request,
                           .headers.budget = budget,
                           .body.budget = budget};
    HttpRequest *copy = &transfer->request;
    TRY_ALLOC(copy->url = arena_c_string(&transfer->arena, str_from(request->url)));
    if (request->body.data) {
        TRY(arena_copy_str(&transfer->arena, request->body, &copy->body));
    }
    TRY(copy_headers(&copy->headers, &transfer->arena, error));
    return copy_headers(&copy->credentials, &transfer->arena, error);
}

static void drop_attempt(Transfer *transfer) {
    curl_easy_cleanup(transfer->easy);
    curl_slist_free_all(transfer->lines);
    transfer->easy = NULL;
    transfer->lines = NULL;
}

void transfer_free(Transfer *transfer) {
    drop_attempt(transfer);
    buffer_free(&transfer->headers);
    buffer_free(&transfer->body);
    arena_free(&transfer->arena);
}

// ---- Receiving

static size_t take_header(char *bytes, UNUSED size_t one, size_t size, void *state) {
    Transfer *transfer = state;
    transfer->last_heard = monotonic_nanos();
    if (str_starts_with((Str){bytes, size}, STR("HTTP/"))) {
        transfer->headers.length = 0;
    }
    transfer->refusal = transfer->headers.length > HEADERS_LIMIT
                            ? FAIL(&transfer->error, STATUS_IO, "the reply has too many headers")
                            : buffer_append(&transfer->headers, bytes, size);
    return transfer->refusal ? 0 : size;
}

static void note_status(Transfer *transfer) {
    long status = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
    transfer->response.status = (int)status;
}

static Status keep_body(Transfer *transfer, Str bytes) {
    Buffer *body = &transfer->body;
    note_status(transfer);
    if (!http_succeeded(&transfer->response)) {
        return body->length > ERROR_BODY_LIMIT ? STATUS_ENOUGH : buffer_append_str(body, bytes);
    }
    if (transfer->request.sink) {
        uint64_t offset;
        return temp_file_append(transfer->request.sink, bytes.data, bytes.length, &offset,
                                &transfer->error);
    }
    curl_off_t announced = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &announced);
    size_t size = MAX(body->length + bytes.length, (size_t)MAX(announced, 0));
    size_t limit = transfer->request.body_limit;
    if (limit && size > limit) {
        transfer->response.is_cut = true;
        body->length = 0;
        return STATUS_ENOUGH;
    }
    if (!limit && size > DEFAULT_BODY_LIMIT) {
        return FAIL(&transfer->error, STATUS_IO, "the reply is larger than %d MB",
                    DEFAULT_BODY_LIMIT >> 20);
    }
    TRY(buffer_reserve(body, size - body->length));
    return buffer_append_str(body, bytes);
}

static size_t take_body(char *bytes, UNUSED size_t one, size_t size, void *state) {
    Transfer *transfer = state;
    transfer->last_heard = monotonic_nanos();
    context_count(transfer->rules->context, COUNTER_BYTES_READ, size);
    transfer->refusal = keep_body(transfer, (Str){bytes, size});
    return transfer->refusal ? 0 : size;
}

// ---- Sending

static Status add_lines(Transfer *transfer, const HttpHeaders *headers) {
    for (size_t i = 0; i < headers->count; i++) {
        struct curl_slist *lines;
        TRY_ALLOC(lines = curl_slist_append(transfer->lines, headers->items[i]));
        transfer->lines = lines;
    }
    return STATUS_OK;
}

// These options can fail only for lack of memory.
#define SET(option, value) TRY(curl_easy_setopt(easy, option, value) ? STATUS_NO_MEMORY : STATUS_OK)

static Status set_options(Transfer *transfer, CURL *easy) {
    const HttpRequest *request = &transfer->request;
    SET(CURLOPT_URL, request->url);
    SET(CURLOPT_PROTOCOLS_STR, "http,https");
    SET(CURLOPT_PATH_AS_IS, 1L);
    SET(CURLOPT_CUSTOMREQUEST, request->method);
    SET(CURLOPT_HTTPHEADER, transfer->lines);
    SET(CURLOPT_USERAGENT, "esqlake/" ESQLAKE_VERSION);
    // Several connections carry more than the streams of one.
    SET(CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    SET(CURLOPT_NOSIGNAL, 1L);
    SET(CURLOPT_QUICK_EXIT, 1L); // a slow name server does not hold up a cancellation
    SET(CURLOPT_BUFFERSIZE,
        request->is_bulky
            ? (long)LARGEST_SOCKET_BUFFER
            : (long)MIN(MAX(request->body_limit / 8, CURL_MAX_WRITE_SIZE), LARGEST_SOCKET_BUFFER));
    SET(CURLOPT_HEADERFUNCTION, take_header);
    SET(CURLOPT_HEADERDATA, transfer);
    SET(CURLOPT_WRITEFUNCTION, take_body);
    SET(CURLOPT_WRITEDATA, transfer);
    // With a folder of certificates, libcurl would parse the bundle anew for each connection.
    SET(CURLOPT_CAPATH, NULL);
    if (transfer->rules->ca_file) {
        SET(CURLOPT_CAINFO, transfer->rules->ca_file);
    }
    if (request->body.data) {
        SET(CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.length);
        SET(CURLOPT_POSTFIELDS, request->body.data);
    }
    if (request->is_link_local) {
        SET(CURLOPT_PROXY, "");
        SET(CURLOPT_CONNECTTIMEOUT_MS, (long)LINK_LOCAL_CONNECT_MILLIS);
    }
    return STATUS_OK;
}

Status transfer_begin(Transfer *transfer) {
    TempFile *sink = transfer->request.sink;
    if (sink) {
        temp_file_close(sink);
        temp_file_init(sink, transfer->rules->context);
    }
    transfer->headers.length = transfer->body.length = 0;
    transfer->response = (HttpResponse){0};
    transfer->refusal = STATUS_OK;
    transfer->last_heard = monotonic_nanos();
    context_count(transfer->rules->context, COUNTER_REQUESTS, 1);
    TRY(add_lines(transfer, &transfer->request.headers));
    TRY(add_lines(transfer, &transfer->request.credentials));
    TRY_ALLOC(transfer->easy = curl_easy_init());
    return set_options(transfer, transfer->easy);
}

bool transfer_is_stalled(const Transfer *transfer, uint64_t now) {
    int64_t seconds = transfer->request.is_link_local ? 2 : transfer->rules->timeout_seconds;
    return now > transfer->last_heard + (uint64_t)seconds * 1000 * NANOS_PER_MILLI;
}

// ---- What follows an attempt

// The scheme, user, host and port.
static Str origin_of(const char *url) {
    Str authority = url_authority(url);
    return (Str){url, (size_t)(authority.data - url) + authority.length};
}

static bool is_secure(const char *url) {
    return strncasecmp(url, "https:", strlen("https:")) == 0;
}

static Status follow(Transfer *transfer, const char *target) {
    HttpRequest *request = &transfer->request;
    if (++transfer->redirects > MAX_REDIRECTS) {
        return FAIL(&transfer->error, STATUS_IO, "more than %d redirects", MAX_REDIRECTS);
    }
    if (is_secure(request->url) && !is_secure(target)) {
        return FAIL(&transfer->error, STATUS_IO, "refused a redirect from https to plain http");
    }
    TRY(error_prefix(&transfer->error,
                     access_check(transfer->rules->context->access, target, &transfer->error),
                     "a redirect"));
    if (!str_equal(origin_of(request->url), origin_of(target))) {
        request->credentials.count = 0;
    }
    TRY_ALLOC(request->url = arena_c_string(&transfer->arena, str_from(target)));
    return STATUS_OK;
}

static bool may_pass(CURLcode result, int status) {
    switch (result) {
    case CURLE_OK:
        return status == 408 || status == TOO_MANY_REQUESTS ||
               (status >= 500 && status != 501 && status != 505);
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_SSL_CONNECT_ERROR:
        return true;
    default:
        return false;
    }
}

static void back_off(Transfer *transfer) {
    int64_t first =
        transfer->response.status == TOO_MANY_REQUESTS ? transfer->request.busy_millis : 0;
    int64_t millis = back_off_millis(MAX(first, FIRST_BACK_OFF_MILLIS), LONGEST_BACK_OFF_MILLIS,
                                     transfer->retries);
    int64_t asked;
    if (parse_int64(http_header(&transfer->response, "retry-after"), &asked) && asked > 0) {
        millis = MAX(millis, MIN(asked, LONGEST_BACK_OFF_MILLIS) * 1000);
    }
    transfer->not_before =
        monotonic_nanos() + (uint64_t)MIN(millis, LONGEST_BACK_OFF_MILLIS) * NANOS_PER_MILLI;
    transfer->retries++;
}

static Status judge(Transfer *transfer, CURLcode result, bool *again) {
    const HttpRequest *request = &transfer->request;
    if (transfer->refusal == STATUS_ENOUGH) {
        result = CURLE_OK;
    } else {
        TRY(transfer->refusal);
    }
    TRY_ALLOC(result != CURLE_OUT_OF_MEMORY);
    const char *target = NULL;
    curl_easy_getinfo(transfer->easy, CURLINFO_REDIRECT_URL, &target);
    if (!result && target && !request->keeps_redirects && !request->method && !request->body.data) {
        *again = true;
        return follow(transfer, target);
    }
    bool is_absent = request->is_link_local && result;
    *again = may_pass(result, transfer->response.status) && !is_absent &&
             transfer->retries < transfer->rules->max_retries;
    if (*again) {
        back_off(transfer);
    } else if (result) {
        return FAIL(&transfer->error, STATUS_IO, "%s (after %u attempt%s)",
                    curl_easy_strerror(result), transfer->retries + 1,
                    transfer->retries ? "s" : "");
    }
    return STATUS_OK;
}

bool transfer_end(Transfer *transfer, CURLcode result) {
    note_status(transfer);
    transfer->response.headers = buffer_str(&transfer->headers);
    transfer->response.body = buffer_str(&transfer->body);
    bool again = false;
    transfer->status = judge(transfer, result, &again);
    drop_attempt(transfer);
    return again && !transfer->status;
}
