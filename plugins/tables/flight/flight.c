// An Arrow Flight as a source. A split is one of its endpoints; but a lone endpoint is cut into its
// record batches, so that all threads have work.
#include "common/arrow/reader.h"
#include "tables/flight/endpoint.h"

typedef struct {
    Source base;
    Arena arena;
    Service service;
    Proto__Info *info;
    bool is_share; // of another node's flight, whose endpoints are fixed
    bool is_spent; // a server need not honour a ticket twice
    Feed *first;   // where the schema had to come from the first endpoint
} FlightSource;

typedef struct {
    Scan base;
    FlightSource *source;
    const ScanRequest *request;
    const Proto__Info *info;
    size_t next;
    Split *lone;
} FlightScan;

// ---- Scanning

static Status next_endpoint(Scan *self, Split **split, UNUSED Error *error) {
    FlightScan *scan = (FlightScan *)self;
    FlightSource *source = scan->source;
    *split = NULL;
    if (scan->next == scan->info->n_endpoints) {
        return STATUS_OK;
    }
    EndpointSpec spec = {.service = &source->service,
                         .schema = &source->base.schema,
                         .request = scan->request,
                         .endpoint = scan->info->endpoints[scan->next],
                         .number = scan->next + 1,
                         .feed = source->first};
    source->first = NULL;
    scan->next++;
    return endpoint_split(spec, split);
}

static Status next_batch(Scan *self, Split **split, Error *error) {
    FlightScan *scan = (FlightScan *)self;
    TRY(scan->lone ? STATUS_OK : next_endpoint(self, &scan->lone, error));
    return endpoint_next_batch(scan->lone, split, error);
}

static void close_scan(Scan *self) {
    Split *lone = ((FlightScan *)self)->lone;
    if (lone) {
        lone->close(lone);
    }
    memory_free(self);
}

static Status take_tickets(FlightSource *source, Error *error) {
    if (source->is_spent && !source->is_share) {
        feed_close(source->first);
        source->first = NULL;
        TRY(service_get_info(&source->service, &source->arena, &source->info, error));
    }
    source->is_spent = true;
    return STATUS_OK;
}

static Status start_scan(Source *self, const ScanRequest *request, Scan **started, Error *error) {
    FlightSource *source = (FlightSource *)self;
    TRY(take_tickets(source, error));
    FlightScan *scan;
    TRY_ALLOC(scan = memory_alloc(source->arena.budget, sizeof *scan));
    *scan = (FlightScan){
        .base = {.next_split = source->info->n_endpoints == 1 ? next_batch : next_endpoint,
                 .close = close_scan},
        .source = source,
        .request = request,
        .info = source->info};
    *started = &scan->base;
    return STATUS_OK;
}

static Status divide(Source *self, UNUSED const ScanRequest *request, Arena *arena,
                     Division *division, Error *error) {
    FlightSource *source = (FlightSource *)self;
    if (!source->info->schema.len) {
        return STATUS_OK;
    }
    TRY(take_tickets(source, error));
    division->view = proto_str(source->info->schema);
    for (size_t i = 0; i < source->info->n_endpoints; i++) {
        Portion portion = {.size = COUNT_UNKNOWN};
        TRY(proto_pack(&source->info->endpoints[i]->base, arena, &portion.token));
        TRY(LIST_PUSH(arena, &division->portions, portion));
    }
    return STATUS_OK;
}

// ---- The schema

typedef struct {
    InputFile file;
    Str bytes;
} MemoryFile;

static Status read_memory(InputFile *self, int64_t offset, size_t size, void *bytes,
                          UNUSED Error *error) {
    memcpy(bytes, ((MemoryFile *)self)->bytes.data + offset, size);
    return STATUS_OK;
}

static Status copy_columns(FlightSource *source, const Source *arrow) {
    for (size_t i = 0; i < arrow->schema.count; i++) {
        Field field = arrow->schema.items[i];
        TRY(arena_copy_str(&source->arena, field.name, &field.name));
        TRY(LIST_PUSH(&source->arena, &source->base.schema, field));
    }
    return STATUS_OK;
}

static Status parse_schema(FlightSource *source, Str message, Error *error) {
    MemoryFile memory = {{.info.size = (int64_t)message.length, .read_at = read_memory}, message};
    Source *arrow;
    TRY(error_prefix(error, arrow_reader.open(source->service.config, &memory.file, &arrow, error),
                     "the flight's schema"));
    Status status = copy_columns(source, arrow);
    arrow->close(arrow);
    return status;
}

// A server that does not know the schema yet leaves it out, or gives one without fields.
static Status ask_for_flight(FlightSource *source, Error *error) {
    TRY(service_get_info(&source->service, &source->arena, &source->info, error));
    Proto__Info *info = source->info;
    TRY(info->schema.len ? parse_schema(source, proto_str(info->schema), error) : STATUS_OK);
    while (!source->base.schema.count && info->n_endpoints) {
        info->schema.len = 0;
        Feed *feed;
        TRY(feed_open(&source->service, info->endpoints[0], &feed, error));
        if (feed->source) {
            source->first = feed;
            return copy_columns(source, feed->source);
        }
        feed_close(feed);
        info->endpoints++;
        info->n_endpoints--;
    }
    return STATUS_OK;
}

static Status adopt_share(FlightSource *source, const Division *division, Error *error) {
    Proto__Info *info;
    TRY_ALLOC(source->info = info = ARENA_NEW(&source->arena, Proto__Info));
    TRY_ALLOC(info->endpoints =
                  ARENA_ARRAY(&source->arena, Proto__Endpoint *, division->portions.count));
    for (; info->n_endpoints < division->portions.count; info->n_endpoints++) {
        TRY(proto_unpack(&proto__endpoint__descriptor,
                         division->portions.items[info->n_endpoints].token, &source->arena,
                         &info->endpoints[info->n_endpoints], error));
    }
    source->is_share = true;
    return parse_schema(source, division->view, error);
}

// ---- Opening

static void close_source(Source *self) {
    FlightSource *source = (FlightSource *)self;
    feed_close(source->first);
    arena_free(&source->arena);
    memory_free(source);
}

// `division` is NULL except on a data node.
static Status open_share(const SourceConfig *config, const char *location, const Division *division,
                         Source **opened, Error *error) {
    Budget *budget = config->context->budget;
    FlightSource *source;
    TRY_ALLOC(source = memory_alloc(budget, sizeof *source));
    *source = (FlightSource){.base = {.scan = start_scan, .divide = divide, .close = close_source},
                             .arena = {.budget = budget}};
    Status status = service_open(&source->service, config, location, &source->arena, error);
    if (!status) {
        status = division ? adopt_share(source, division, error) : ask_for_flight(source, error);
    }
    if (status) {
        close_source(&source->base);
    } else {
        *opened = &source->base;
    }
    return status;
}

static Status open_flight(const SourceConfig *config, const char *location, Source **source,
                          Error *error) {
    return open_share(config, location, NULL, source, error);
}

static const SourceFactory flight = {
    .schemes = (const char *const[]){"grpc", "grpc+tcp", "grpc+tls", NULL},
    .options = (const char *const[]){SERVICE_OPTIONS, "binary_as_string", NULL},
    .harmless_options = (const char *const[]){"binary_as_string", NULL},
    .open = open_flight,
    .reopen = open_share,
};

ESQLAKE_PLUGIN = {.abi = ESQLAKE_PLUGIN_ABI,
                  .sources = (const SourceFactory *const[]){&flight, NULL}};
