#include "tables/flight/endpoint.h"

#include "common/arrow/reader.h"

// A split is read once, so it is its own reader.
typedef struct {
    Split base;
    Reader reader;
    EndpointSpec spec;
    Scan *scan;
    Split *batch; // the record batch in hand, and its reader
    Reader *pages;
    int64_t rows_read;
} EndpointSplit;

// ---- The stream

static Status pass_on_warnings(void *context, Str metadata, UNUSED Error *error) {
    for (Str line;
         str_split(&metadata, '\n', &line) && str_starts_with(line, STR(FLIGHT_WARNING));) {
        context_warn(context, "the Flight server warns: %.*s",
                     STR_ARGS(str_slice(line, strlen(FLIGHT_WARNING), line.length)));
    }
    return STATUS_OK;
}

static Status start_feed(Feed *feed, const Service *service, const Proto__Endpoint *endpoint,
                         Error *error) {
    Context *context = service->config->context;
    GrpcCall *call;
    TRY(service_get_rows(service, endpoint, &feed->arena, &call, error));
    flight_stream_open(&feed->stream, call, context, "flight");
    feed->stream.on_metadata = pass_on_warnings;
    feed->stream.user = context;
    TRY(flight_stream_peek(&feed->stream, error));
    return feed->stream.ended
               ? STATUS_OK
               : arrow_reader.open(service->config, &feed->stream.file, &feed->source, error);
}

Status feed_open(const Service *service, const Proto__Endpoint *endpoint, Feed **opened,
                 Error *error) {
    Budget *budget = service->config->context->budget;
    Feed *feed;
    TRY_ALLOC(feed = memory_alloc(budget, sizeof *feed));
    *feed = (Feed){.arena = {.budget = budget}};
    Status status = start_feed(feed, service, endpoint, error);
    if (status) {
        feed_close(feed);
    } else {
        *opened = feed;
    }
    return status;
}

void feed_close(Feed *feed) {
    if (!feed) {
        return;
    }
    if (feed->source) {
        feed->source->close(feed->source);
    }
    if (feed->stream.call) {
        feed->stream.file.close(&feed->stream.file);
    }
    arena_free(&feed->arena);
    memory_free(feed);
}

// ---- Reading

static EndpointSplit *split_of(Reader *reader) {
    return (EndpointSplit *)((char *)reader - offsetof(EndpointSplit, reader));
}

static Status blame(const EndpointSplit *split, Status status, Error *error) {
    return status ? error_prefix(error, status, "endpoint %zu", split->spec.number) : STATUS_OK;
}

static void drop_batch(EndpointSplit *split) {
    if (split->pages) {
        split->pages->close(split->pages);
    }
    if (split->batch) {
        split->batch->close(split->batch);
    }
    split->pages = NULL;
    split->batch = NULL;
}

static Status find_page(EndpointSplit *split, Batch *page, Error *error) {
    *page = (Batch){0};
    TRY(split->pages ? split->pages->next(split->pages, page, error) : STATUS_OK);
    while (!page->rows && split->scan) {
        drop_batch(split);
        TRY(split->scan->next_split(split->scan, &split->batch, error));
        if (!split->batch) {
            break;
        }
        TRY(split->batch->read(split->batch, ALL_ROWS, &split->pages, error));
        TRY(split->pages->next(split->pages, page, error));
    }
    page->first_row = split->rows_read;
    split->rows_read += page->rows;
    return STATUS_OK;
}

static Status next_page(Reader *self, Batch *page, Error *error) {
    return blame(split_of(self), find_page(split_of(self), page, error), error);
}

static Status load_column(Reader *self, uint32_t column, Selection selection, Arena *arena,
                          const Vector **vector, Error *error) {
    Reader *pages = split_of(self)->pages;
    return blame(split_of(self), pages->load(pages, column, selection, arena, vector, error),
                 error);
}

// Ends the call, so that the server stops at once.
static void close_reader(Reader *self) {
    EndpointSplit *split = split_of(self);
    drop_batch(split);
    if (split->scan) {
        split->scan->close(split->scan);
    }
    feed_close(split->spec.feed);
    split->scan = NULL;
    split->spec.feed = NULL;
}

static Status check_columns(const Schema *promised, const Schema *sent, Error *error) {
    if (sent->count != promised->count) {
        return FAIL(error, STATUS_BAD_DATA, "it has %zu columns, where the flight has %zu",
                    sent->count, promised->count);
    }
    for (size_t i = 0; i < sent->count; i++) {
        Field want = promised->items[i], got = sent->items[i];
        if (!str_equal(got.name, want.name) || got.type != want.type ||
            got.multivalued > want.multivalued) {
            return FAIL(error, STATUS_BAD_DATA,
                        "its column %zu is [%.*s], %s%s, where the flight's is [%.*s], %s", i + 1,
                        STR_ARGS(got.name), got.multivalued ? "a list of " : "",
                        type_name(got.type), STR_ARGS(want.name), type_name(want.type));
        }
    }
    return STATUS_OK;
}

static Status start_reading(EndpointSplit *split, Error *error) {
    EndpointSpec *spec = &split->spec;
    Service service = *spec->service;
    service.client.unwanted = spec->request->unwanted;
    TRY(spec->feed ? STATUS_OK : feed_open(&service, spec->endpoint, &spec->feed, error));
    grpc_call_wait_unless(spec->feed->stream.call, service.client.unwanted);
    Source *source = spec->feed->source;
    if (!source) {
        return STATUS_OK;
    }
    TRY(check_columns(spec->schema, &source->schema, error));
    return source->scan(source, spec->request, &split->scan, error);
}

static Status read_split(Split *self, UNUSED RowRange range, Reader **reader, Error *error) {
    EndpointSplit *split = (EndpointSplit *)self;
    TRY(blame(split, start_reading(split, error), error));
    *reader = &split->reader;
    return STATUS_OK;
}

Status endpoint_next_batch(Split *endpoint, Split **batch, Error *error) {
    EndpointSplit *split = (EndpointSplit *)endpoint;
    *batch = NULL;
    Status status = split->scan ? STATUS_OK : start_reading(split, error);
    if (!status && split->scan) {
        status = split->scan->next_split(split->scan, batch, error);
    }
    return status == STATUS_ENOUGH ? STATUS_OK : blame(split, status, error);
}

static void close_split(Split *self) {
    close_reader(&((EndpointSplit *)self)->reader);
    memory_free(self);
}

Status endpoint_split(EndpointSpec spec, Split **made) {
    EndpointSplit *split = memory_alloc(spec.service->config->context->budget, sizeof *split);
    if (!split) {
        feed_close(spec.feed);
        return STATUS_NO_MEMORY;
    }
    *split = (EndpointSplit){
        .base = {.statistics.rows = COUNT_UNKNOWN, .read = read_split, .close = close_split},
        .reader = {.next = next_page, .load = load_column, .close = close_reader},
        .spec = spec};
    *made = &split->base;
    return STATUS_OK;
}
