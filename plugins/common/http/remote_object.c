// Requests for the bytes of one version of one object.
#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"
#include "common/http/remote.h"

enum { RANGE_TEXT_SIZE = 48 };

Status remote_fail(const RemoteStore *store, const HttpResponse *response, Error *error) {
    Error plain;
    http_fail(response, &plain);
    const char *advice = store->service->advice;
    bool advises = advice && (response->status == 401 || response->status == 403);
    return FAIL(error, STATUS_IO, "%s%s%s", plain.message, advises ? "; " : "",
                advises ? advice : "");
}

bool remote_recover(const RemoteStore *store, const HttpResponse *response) {
    Service *service = store->service;
    return !http_succeeded(response) && service->recover && service->recover(service, response);
}

// A listing may give a tag without the quotes that it has in a header.
static Str bare_version(Str tag) {
    tag = str_slice(tag, str_starts_with(tag, STR("W/")) ? 2 : 0, tag.length);
    bool quoted = tag.length >= 2 && tag.data[0] == '"' && tag.data[tag.length - 1] == '"';
    return quoted ? str_slice(tag, 1, tag.length - 1) : tag;
}

Status object_create(RemoteStore *store, const ObjectInfo *info, Str version,
                     RemoteObject **created) {
    pthread_mutex_lock(&store->lock);
    RemoteObject *object = ARENA_NEW(&store->arena, RemoteObject);
    const char *location = arena_c_string(&store->arena, str_from(info->location));
    Status status =
        version.length ? arena_copy_str(&store->arena, bare_version(version), &version) : STATUS_OK;
    pthread_mutex_unlock(&store->lock);
    TRY_ALLOC(object && location && !status);
    *object = (RemoteObject){.store = store,
                             .location = location,
                             .size = info->size,
                             .modified = info->modified,
                             .version = version};
    TAILQ_INIT(&object->pieces);
    *created = object;
    return STATUS_OK;
}

// ---- Requests

// Without a range, the body goes to the object's copy.
static Status start(RemoteObject *object, const char *range, size_t body_limit, HttpCall **call,
                    Error *error) {
    RemoteStore *store = object->store;
    Arena arena = {.budget = store->context->budget};
    HttpRequest request = {.body_limit = body_limit, .sink = range ? NULL : object->copy};
    Service *service;
    TRY(remote_service(store, &service, error));
    Status status =
        service->request_object(service, object->location, range, &arena, &request, error);
    status = status ? status : http_start(store->client, &request, call, error);
    arena_free(&arena);
    return status;
}

// Starts the call, too, if there is none.
static Status await(RemoteObject *object, const char *range, size_t body_limit, HttpCall **call,
                    HttpResponse *response, Error *error) {
    for (int recoveries = 0;; recoveries++) {
        TRY(*call ? STATUS_OK : start(object, range, body_limit, call, error));
        TRY(http_wait(*call, response, error));
        if (recoveries == MAX_RECOVERIES || !remote_recover(object->store, response)) {
            return STATUS_OK;
        }
        http_release(*call);
        *call = NULL;
    }
}

static Status changed(Error *error) {
    return FAIL(error, STATUS_IO, "the file changed while it was being read");
}

static Status pin_version(RemoteObject *object, const HttpResponse *response, Error *error) {
    RemoteStore *store = object->store;
    Str version = bare_version(http_header(response, store->service->version_header));
    if (!version.length && !store->service->request_page) {
        version = http_header(response, "last-modified");
    }
    Status status = STATUS_OK;
    pthread_mutex_lock(&store->lock);
    if (!object->version.length) {
        status = arena_copy_str(&store->arena, version, &object->version);
    } else if (version.length && !str_equal(version, object->version)) {
        status = changed(error);
    }
    pthread_mutex_unlock(&store->lock);
    return status;
}

// Which part of how many bytes the body is. False if the reply contradicts itself.
static bool locate_body(const HttpResponse *response, int64_t *offset, int64_t *total) {
    int64_t size = (int64_t)response->body.length, last;
    if (response->status != 206) {
        *offset = 0;
        *total = size;
        return !response->is_cut;
    }
    Str rest = http_header(response, "content-range"), unit, first_text, last_text;
    return !response->is_cut && str_split(&rest, ' ', &unit) &&
           str_split(&rest, '-', &first_text) && str_split(&rest, '/', &last_text) &&
           parse_int64(first_text, offset) && parse_int64(last_text, &last) && rest.data &&
           parse_int64(rest, total) && *offset <= last && last < *total &&
           last - *offset == size - 1;
}

static void spell_range(ByteRange range, char *text) {
    snprintf(text, RANGE_TEXT_SIZE, "bytes=%" PRId64 "-%" PRId64, range.offset,
             range.offset + range.size - 1);
}

Status object_start(RemoteObject *object, ByteRange range, HttpCall **call, Error *error) {
    char text[RANGE_TEXT_SIZE];
    spell_range(range, text);
    return start(object, text, (size_t)range.size, call, error);
}

Status object_finish(RemoteObject *object, ByteRange range, HttpCall **call, Str *bytes,
                     Error *error) {
    char text[RANGE_TEXT_SIZE];
    spell_range(range, text);
    HttpResponse response;
    TRY(await(object, text, (size_t)range.size, call, &response, error));
    if (response.status == 416) {
        return changed(error);
    }
    if (!http_succeeded(&response)) {
        remote_fail(object->store, &response, error);
        return STATUS_IO;
    }
    TRY(pin_version(object, &response, error));
    int64_t offset, total;
    bool is_sound = locate_body(&response, &offset, &total);
    if (is_sound && total != object->size) {
        return FAIL(error, STATUS_IO,
                    "the file changed: it has %" PRId64 " bytes, where %" PRId64 " were expected",
                    total, object->size);
    }
    if (!is_sound || offset != range.offset || (int64_t)response.body.length != range.size) {
        return FAIL(error, STATUS_IO, "the server sent other bytes than those asked for (%s)",
                    text);
    }
    *bytes = response.body;
    return STATUS_OK;
}

// ---- The first request

static void close_copy(void *copy) {
    temp_file_close(copy);
}

static Status make_copy(RemoteObject *object) {
    RemoteStore *store = object->store;
    pthread_mutex_lock(&store->lock);
    Status status = STATUS_NO_MEMORY;
    if ((object->copy = ARENA_NEW(&store->copies, TempFile))) {
        temp_file_init(object->copy, store->context);
        status = arena_defer(&store->copies, close_copy, object->copy);
    }
    pthread_mutex_unlock(&store->lock);
    return status;
}

// Leaves no call where the server cannot serve such a range.
static Status try_range(RemoteObject *object, const char *range, HttpCall **call,
                        HttpResponse *response, Error *error) {
    TRY(await(object, range, SMALL_OBJECT, call, response, error));
    int status = response->status;
    int64_t offset, total;
    if (status == 400 || status == 416 || status == 501 ||
        (http_succeeded(response) && !locate_body(response, &offset, &total))) {
        http_release(*call);
        *call = NULL;
    }
    return STATUS_OK;
}

// Other files are read from their footers. A wrong guess costs a request.
static bool is_read_from_start(const char *location) {
    static const char *const endings[] = {".csv", ".tsv",  ".txt", ".json", ".jsonl", ".ndjson",
                                          ".log", ".avro", ".gz",  ".zst",  ".bz2"};
    Str path = {location, strcspn(location, "?")};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        if (str_ends_with(path, str_from(endings[i]))) {
            return true;
        }
    }
    return false;
}

// A GET tells as much as a HEAD, which servers and signed URLs often refuse, and brings the footer
// or all of a small file with it. Failing that it asks for the start, and then for no range.
static Status first_reply(RemoteObject *object, HttpCall **call, HttpResponse *response,
                          Error *error) {
    char range[RANGE_TEXT_SIZE];
    if (object->store->service->has_suffix_ranges && !is_read_from_start(object->location)) {
        snprintf(range, sizeof range, "bytes=-%d", SMALL_OBJECT);
        TRY(try_range(object, range, call, response, error));
    }
    if (!*call) {
        spell_range((ByteRange){0, SMALL_OBJECT}, range);
        TRY(try_range(object, range, call, response, error));
    }
    if (!*call) {
        TRY(make_copy(object));
        TRY(await(object, NULL, 0, call, response, error));
    }
    return STATUS_OK;
}

// Such as a sign-in page, which would otherwise be read as rows of text.
static Status refuse_web_page(RemoteObject *object, const HttpResponse *response, Error *error) {
    if (object->store->service->request_page ||
        !str_starts_with(http_header(response, "content-type"), STR("text/html"))) {
        return STATUS_OK;
    }
    char start[256];
    Str text = response->body;
    if (object->copy && object->copy->size) {
        text = (Str){start, MIN(object->copy->size, sizeof start)};
        TRY(temp_file_read(object->copy, 0, text.length, start, error));
    }
    text = str_trim(text);
    return str_starts_with(text, STR("<")) || str_ends_with(text, STR("</html>"))
               ? FAIL(error, STATUS_IO, "the server sent a web page instead of the file")
               : STATUS_OK;
}

static Status probe(RemoteObject *object, HttpCall **call, bool *exists, Error *error) {
    HttpResponse response = {0};
    TRY(first_reply(object, call, &response, error));
    const Service *service = object->store->service;
    *exists = response.status != 404 && response.status != 410 &&
              !(service->marks_folder && service->marks_folder(&response));
    if (!*exists) {
        return STATUS_OK;
    }
    if (response.status != 200 && (response.status != 206 || object->copy)) {
        object->is_denied = response.status == 403;
        return remote_fail(object->store, &response, error);
    }
    TRY(refuse_web_page(object, &response, error));
    TRY(pin_version(object, &response, error));
    object->modified = http_parse_time(http_header(&response, "last-modified"));
    if (object->copy) {
        object->size = (int64_t)object->copy->size;
        return STATUS_OK;
    }
    int64_t offset = 0;
    locate_body(&response, &offset, &object->size);
    HttpCall *finished = *call;
    *call = NULL;
    return cache_adopt(object, offset, response.body, finished);
}

Status object_probe(RemoteObject *object, bool *exists, Error *error) {
    HttpCall *call = NULL;
    Status status = probe(object, &call, exists, error);
    http_release(call);
    return status;
}
