// The Arrow IPC format as a source. A split is a record batch, or a part of a long one where parts
// can be read alone: uncompressed, in a file.
#include "reader.h"

#include "columns.h"
#include "dictionary.h"
#include "prefetch.h"

enum { SPLIT_ROWS = 128 << 10 };

typedef struct {
    Source base;
    Context *context;
    Arena arena;
    Container container;
    IpcSchema schema;
    bool scanned;
} ArrowSource;

typedef struct {
    Scan base;
    const ArrowSource *source;
    Messages messages;
    int64_t next_row;           // of the present batch; zero once it is all handed out
    Dictionary *dictionaries[]; // NULL where no wanted column uses one
} ArrowScan;

// A split is read once, so it is its own reader.
typedef struct {
    Split base;
    Reader reader;
    const ArrowSource *source;
    Arena arena;
    RecordBatch batch;
    int64_t first_row; // in the batch
    Batch page;
} ArrowSplit;

// ---- Reading

static ArrowSplit *split_of(Reader *reader) {
    return (ArrowSplit *)((char *)reader - offsetof(ArrowSplit, reader));
}

static Status next_page(Reader *self, Batch *page, UNUSED Error *error) {
    ArrowSplit *split = split_of(self);
    split->page.first_row += split->page.rows;
    split->page.rows =
        (uint32_t)MIN(split->base.statistics.rows - split->page.first_row, PAGE_ROWS);
    *page = split->page;
    return STATUS_OK;
}

static Status load_column(Reader *self, uint32_t column, Selection selection, Arena *arena,
                          const Vector **vector, Error *error) {
    ArrowSplit *split = split_of(self);
    const IpcSchema *schema = &split->source->schema;
    const Field *field = &schema->columns.items[column];
    Decoder decoder = {.batch = &split->batch, .arena = arena, .error = error};
    Status status = column_decode(&decoder, schema->paths.items[column], field->type,
                                  split->first_row + split->page.first_row, selection, vector);
    return status ? error_prefix(error, status, "column [%.*s]", STR_ARGS(field->name)) : STATUS_OK;
}

static void close_reader(UNUSED Reader *self) {
}

static Status read_split(Split *self, UNUSED RowRange range, Reader **reader, UNUSED Error *error) {
    *reader = &((ArrowSplit *)self)->reader;
    return STATUS_OK;
}

static Status prefetch_split(Split *self, Demand demand, Prefetch **prefetch, Error *error) {
    const ArrowSplit *split = (const ArrowSplit *)self;
    RowRange rows = {split->first_row, split->first_row + self->statistics.rows};
    return batch_prefetch(&split->batch, &split->source->schema, rows, demand, prefetch, error);
}

static void close_split(Split *self) {
    arena_free(&((ArrowSplit *)self)->arena);
    memory_free(self);
}

// ---- Scanning

static Status share_dictionaries(const ArrowScan *scan, ArrowSplit *split) {
    size_t count = scan->source->schema.dictionaries.count;
    Vector *entries;
    TRY_ALLOC(split->batch.dictionaries = entries = ARENA_ZEROED(&split->arena, Vector, count));
    for (size_t i = 0; i < count; i++) {
        if (scan->dictionaries[i]) {
            scan->dictionaries[i]->references++;
            TRY(arena_defer(&split->arena, dictionary_release, scan->dictionaries[i]));
            entries[i] = scan->dictionaries[i]->entries;
        }
    }
    return STATUS_OK;
}

static Status fill_split(ArrowScan *scan, ArrowSplit *split, Error *error) {
    const IpcField *root = &scan->source->schema.root;
    RecordBatch *batch = &split->batch;
    TRY(batch_parse(batch, &scan->messages, scan->messages.header, root->children,
                    root->child_count, &split->arena, error));
    int64_t rows_left = batch->rows - scan->next_row;
    int64_t rows =
        batch->body || batch->codec != CODEC_NONE ? rows_left : MIN(rows_left, SPLIT_ROWS);
    split->base.statistics.rows = rows;
    split->first_row = scan->next_row;
    scan->next_row = rows < rows_left ? scan->next_row + rows : 0;
    return share_dictionaries(scan, split);
}

static Status take_dictionary(ArrowScan *scan, Error *error) {
    const ArrowSource *source = scan->source;
    Messages *messages = &scan->messages;
    int64_t id = flat_integer(messages->header, DICTIONARY_ID, 8, 0);
    for (size_t i = 0; i < source->schema.dictionaries.count; i++) {
        const DictionarySpec *spec = &source->schema.dictionaries.items[i];
        Dictionary **dictionary = &scan->dictionaries[i];
        if (spec->id != id || !*dictionary) {
            continue;
        }
        if (!flat_integer(messages->header, DICTIONARY_IS_DELTA, 1, false)) {
            dictionary_release(*dictionary);
            *dictionary = NULL;
            TRY(dictionary_create(source->context, spec->entries->type, dictionary));
        }
        return dictionary_extend(*dictionary, source->context, messages, spec->entries, error);
    }
    Arena unwanted = {.budget = source->context->budget};
    const char *body;
    Status status = source->container.file->read_at
                        ? STATUS_OK
                        : messages_read_body(messages, &unwanted, &body, error);
    arena_free(&unwanted);
    return status;
}

static Status move_to_batch(ArrowScan *scan, Error *error) {
    for (;;) {
        TRY(context_check(scan->source->context));
        TRY(messages_next(&scan->messages, error));
        int kind = scan->messages.kind;
        if (kind == 0 || kind == IPC_RECORD_BATCH) {
            return STATUS_OK;
        }
        TRY(kind == IPC_DICTIONARY_BATCH ? take_dictionary(scan, error)
                                         : FAIL_DAMAGED(error, "a message is not a batch"));
    }
}

static Status next_split(Scan *self, Split **next, Error *error) {
    ArrowScan *scan = (ArrowScan *)self;
    Budget *budget = scan->source->context->budget;
    bool ended = scan->messages.messages_read && !scan->messages.kind;
    *next = NULL;
    TRY(scan->next_row || ended ? STATUS_OK : move_to_batch(scan, error));
    if (!scan->messages.kind) {
        return STATUS_OK;
    }
    ArrowSplit *split;
    TRY_ALLOC(split = memory_alloc(budget, sizeof *split));
    *split = (ArrowSplit){
        .base = {.read = read_split,
                 .prefetch = scan->source->container.file->prefetch ? prefetch_split : NULL,
                 .close = close_split},
        .reader = {next_page, load_column, close_reader},
        .source = scan->source,
        .arena = {.budget = budget}};
    Status status = fill_split(scan, split, error);
    if (status) {
        close_split(&split->base);
    } else {
        *next = &split->base;
    }
    return status;
}

static void close_scan(Scan *self) {
    ArrowScan *scan = (ArrowScan *)self;
    for (size_t i = 0; i < scan->source->schema.dictionaries.count; i++) {
        dictionary_release(scan->dictionaries[i]);
    }
    messages_close(&scan->messages);
    memory_free(scan);
}

static Status want_dictionaries(ArrowScan *scan, const IpcField *field) {
    if (field->entries && field_is_scalar(field->entries) &&
        !scan->dictionaries[field->dictionary]) {
        TRY(dictionary_create(scan->source->context, field->type,
                              &scan->dictionaries[field->dictionary]));
    }
    for (size_t i = 0; i < field->child_count; i++) {
        TRY(want_dictionaries(scan, &field->children[i]));
    }
    return STATUS_OK;
}

static Status start_scan(Source *self, const ScanRequest *request, Scan **started, Error *error) {
    ArrowSource *source = (ArrowSource *)self;
    if (!source->container.file->read_at) {
        if (source->scanned) {
            return FAIL(error, STATUS_BAD_QUERY, "a pipe cannot be read twice: save it to a file");
        }
        source->scanned = true;
    }
    Budget *budget = source->context->budget;
    ArrowScan *scan;
    TRY_ALLOC(scan = memory_zeroed(budget, sizeof *scan + source->schema.dictionaries.count *
                                                              sizeof(Dictionary *)));
    scan->base = (Scan){.next_split = next_split, .close = close_scan};
    scan->source = source;
    scan->messages = (Messages){.container = &source->container, .buffer = {.budget = budget}};
    for (size_t i = 0; i < request->column_count; i++) {
        ColumnPath path = source->schema.paths.items[request->columns[i]];
        Status status = want_dictionaries(scan, path.fields[path.depth - 1]);
        if (status) {
            close_scan(&scan->base);
            return status;
        }
    }
    *started = &scan->base;
    return STATUS_OK;
}

// ---- Opening

static void close_source(Source *self) {
    arena_free(&((ArrowSource *)self)->arena);
    memory_free(self);
}

static Status read_schema(ArrowSource *source, const SourceConfig *config, InputFile *file,
                          Error *error) {
    bool binary_as_string = false;
    TRY(options_bool(&config->options, "binary_as_string", &binary_as_string, error));
    TRY(container_open(&source->container, file, &source->arena, error));
    TRY(ipc_schema_parse(source->container.schema, binary_as_string, &source->arena,
                         &source->schema, error));
    source->base.schema = source->schema.columns;
    return STATUS_OK;
}

static Status open_source(const SourceConfig *config, InputFile *file, Source **opened,
                          Error *error) {
    ArrowSource *source;
    TRY_ALLOC(source = memory_alloc(config->context->budget, sizeof *source));
    *source = (ArrowSource){.base = {.scan = start_scan, .close = close_source},
                            .context = config->context,
                            .arena = {.budget = config->context->budget}};
    Status status = read_schema(source, config, file, error);
    if (status) {
        close_source(&source->base);
    } else {
        *opened = &source->base;
    }
    return status;
}

static const char *const arrow_options[] = {"binary_as_string", NULL};
const FormatReader arrow_reader = {.name = "arrow", .options = arrow_options, .open = open_source};
