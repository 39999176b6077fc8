// An example plugin: the format `lines`, which has a row for each line of a text file.
//
//     cc -shared -O2 lines.c -o lines.so $(pkg-config --cflags --libs esqlake-plugin)
//
// To stay short it reads a file whole, as one split. More splits would use more threads.
#include <esqlake/plugin.h>

#include "base/utf8.h"

enum { COLUMN_NUMBER, COLUMN_LINE };

typedef struct {
    Source base;
    Field fields[2];
    Budget *budget;
    InputFile *file;
} LinesSource;

typedef struct {
    Split base;
    const LinesSource *source;
} LinesSplit;

typedef struct {
    Scan base;
    const LinesSource *source; // NULL once its split is handed out
} LinesScan;

typedef struct {
    Reader base;
    char *text;
    Str rest;
    Batch batch;
    Str lines[PAGE_ROWS];
} LinesReader;

// ---- Reading a split

static Status next_batch(Reader *self, Batch *batch, Error *error) {
    LinesReader *reader = (LinesReader *)self;
    *batch = (Batch){.first_row = reader->batch.first_row + reader->batch.rows};
    for (Str line;
         batch->rows < PAGE_ROWS && reader->rest.length && str_split(&reader->rest, '\n', &line);) {
        line.length -= str_ends_with(line, STR("\r"));
        reader->lines[batch->rows++] = line;
        if (!utf8_is_valid(line)) {
            return FAIL(error, STATUS_BAD_DATA, "line %lld is not UTF-8",
                        (long long)(batch->first_row + batch->rows));
        }
    }
    reader->batch = *batch;
    return STATUS_OK;
}

// The engine asks only for the columns that it needs, of the rows that its filters have kept.
static Status load_column(Reader *self, uint32_t column, Selection selection, Arena *arena,
                          const Vector **vector, UNUSED Error *error) {
    const LinesReader *reader = (LinesReader *)self;
    if (column == COLUMN_NUMBER) {
        int64_t *numbers;
        TRY_ALLOC(*vector = vector_new(TYPE_LONG, selection.count, arena, (void *)&numbers));
        for (uint32_t i = 0; i < selection.count; i++) {
            numbers[i] = reader->batch.first_row + selection_row(selection, i) + 1;
        }
    } else {
        Str *lines;
        TRY_ALLOC(*vector = vector_new(TYPE_KEYWORD, selection.count, arena, (void *)&lines));
        for (uint32_t i = 0; i < selection.count; i++) {
            lines[i] = reader->lines[selection_row(selection, i)];
        }
    }
    return STATUS_OK;
}

static void close_reader(Reader *self) {
    memory_free(((LinesReader *)self)->text);
    memory_free(self);
}

static Status read_split(Split *self, UNUSED RowRange range, Reader **opened, Error *error) {
    const LinesSource *source = ((LinesSplit *)self)->source;
    size_t size = (size_t)source->file->info.size;
    LinesReader *reader;
    TRY_ALLOC(reader = memory_alloc(source->budget, sizeof *reader));
    char *text = memory_alloc(source->budget, size);
    *reader = (LinesReader){{next_batch, load_column, close_reader}, text, .rest = {text, size}};
    Status status =
        text ? source->file->read_at(source->file, 0, size, text, error) : STATUS_NO_MEMORY;
    if (status) {
        close_reader(&reader->base);
        return status;
    }
    *opened = &reader->base;
    return STATUS_OK;
}

// ---- From a file to its splits

static void close_split(Split *self) {
    memory_free(self);
}

static Status next_split(Scan *self, Split **next, UNUSED Error *error) {
    LinesScan *scan = (LinesScan *)self;
    LinesSplit *split = NULL;
    if (scan->source) {
        TRY_ALLOC(split = memory_alloc(scan->source->budget, sizeof *split));
        *split = (LinesSplit){
            {.statistics = {.rows = COUNT_UNKNOWN}, .read = read_split, .close = close_split},
            scan->source};
        scan->source = NULL;
    }
    *next = (Split *)split;
    return STATUS_OK;
}

static void close_scan(Scan *self) {
    memory_free(self);
}

static Status start_scan(Source *self, UNUSED const ScanRequest *request, Scan **started,
                         UNUSED Error *error) {
    const LinesSource *source = (LinesSource *)self;
    LinesScan *scan;
    TRY_ALLOC(scan = memory_alloc(source->budget, sizeof *scan));
    *scan = (LinesScan){{.next_split = next_split, .close = close_scan}, source};
    *started = &scan->base;
    return STATUS_OK;
}

static void close_source(Source *self) {
    memory_free(self);
}

static Status open_source(const SourceConfig *config, InputFile *file, Source **opened,
                          Error *error) {
    if (!file->read_at) {
        return FAIL(error, STATUS_BAD_DATA, "the format lines needs a file, not a pipe");
    }
    LinesSource *source;
    TRY_ALLOC(source = memory_alloc(config->context->budget, sizeof *source));
    *source = (LinesSource){.base = {.schema = {source->fields, COUNT_OF(source->fields)},
                                     .scan = start_scan,
                                     .close = close_source},
                            .fields = {[COLUMN_NUMBER] = {.name = STR("number"), .type = TYPE_LONG},
                                       [COLUMN_LINE] = {.name = STR("line"), .type = TYPE_KEYWORD}},
                            .budget = config->context->budget,
                            .file = file};
    *opened = &source->base;
    return STATUS_OK;
}

static const char *const no_options[] = {NULL};
static const FormatReader lines_format = {
    .name = "lines", .options = no_options, .open = open_source};
static const FormatReader *const formats[] = {&lines_format, NULL};

ESQLAKE_PLUGIN = {.abi = ESQLAKE_PLUGIN_ABI, .formats = formats};
