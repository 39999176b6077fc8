// One request as libcurl sees it, through its redirects and retries. Private to the client.
#pragma once

#include <curl/curl.h>

#include "base/buffer.h"
#include "common/http/message.h"

typedef struct {
    Context *context;
    int64_t timeout_seconds;
    int64_t max_retries;
    const char *ca_file; // or NULL
} TransferRules;

typedef struct {
    const TransferRules *rules;
    Arena arena;
    HttpRequest request;
    unsigned retries;
    unsigned redirects;
    uint64_t not_before; // by monotonic_nanos()

    // Of the present attempt.
    CURL *easy;
    struct curl_slist *lines;
    uint64_t last_heard;
    Status refusal; // why a callback ended it
    Buffer headers;
    Buffer body;
    HttpResponse response;

    Status status; // once it is over
    Error error;
} Transfer;

// Call transfer_free() even after a failure.
MUST_USE Status transfer_init(Transfer *transfer, const TransferRules *rules,
                              const HttpRequest *request, Error *error);
void transfer_free(Transfer *transfer);

// Makes `easy`, for the next attempt.
MUST_USE Status transfer_begin(Transfer *transfer);

bool transfer_is_stalled(const Transfer *transfer, uint64_t now);

// Ends the attempt. True if another is due at `not_before`; otherwise `status` is final.
bool transfer_end(Transfer *transfer, CURLcode result);
