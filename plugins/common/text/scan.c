// The scan of a text file: a split for each block, whose columns are converted on demand.
#include "base/utf8.h"
#include "common/text/feed.h"
#include "common/text/source.h"

enum {
    LONGEST_QUOTED_VALUE = 60,
    // A large file among few is better shared between threads.
    ONE_SPLIT_BYTES_PER_FILE = 32 << 20
};

typedef struct {
    Scan scan;
    TextSource *source;
    Arena arena;
    Feed *feed;
    bool exhausted;
    bool is_one_split;
    FaultLog faults;
    ScanGoal goal;
    // Under skip_row, the columns whose misfits drop a row, whether or not the query loads them.
    LIST(uint32_t) checked;

    pthread_mutex_t lock; // for the rest
    RowScanner *idle;     // kept for what they have learnt and allocated
    size_t unfinished;    // splits; and one for the feed, while it may have more
    int64_t rows;
} TextScan;

// A split is read once, so it is its own reader.
typedef struct {
    Split split;
    Reader reader;
    TextScan *scan;
    Block block;
    RowScanner *scanner;
    int64_t rows;
    bool finished;
    Arena check_arena;
    const uint32_t *kept_rows; // of the scanner's batch; NULL for all
} TextSplit;

static TextSplit *split_of(Reader *reader) {
    return (TextSplit *)((char *)reader - offsetof(TextSplit, reader));
}

// ---- Misfits

static Status report(TextSplit *self, FaultKind kind, uint32_t row, Error *error) {
    size_t position = self->scanner->locate(self->scanner, row);
    return fault_report(&self->scan->faults, kind, &self->block, position, error);
}

static void describe_misfit(const TextColumn *column, Str text, Error *error) {
    Str shown = str_slice(text, 0, utf8_forward(text, 0, LONGEST_QUOTED_VALUE));
    const char *advice = "";
    if (!column->is_declared) {
        advice = ", as the first rows were; " PIPE_ADVICE;
    } else if (column->format) {
        advice = " in its declared format";
    } else if (type_in(column->reading.type, TYPES_INSTANT)) {
        advice = "; \"datetime_format\" gives a pattern";
    }
    error_set(error, "column [%.*s]: [%.*s%s] is not of type %s%s", STR_ARGS(column->name),
              STR_ARGS(shown), shown.length < text.length ? "..." : "",
              type_name(column->reading.type), advice);
}

static Status reject_multivalue(TextSplit *self, const TextColumn *column, const Cells *cells,
                                Selection selection, Error *error) {
    if (self->scan->source->source.settle) {
        return STATUS_SCHEMA_CHANGED;
    }
    uint32_t row = 0;
    while (row + 1 < cells->rows && cells->offsets[row + 1] - cells->offsets[row] < 2) {
        row++;
    }
    error_set(error, "column [%.*s]: several values, where the first rows had one; " PIPE_ADVICE,
              STR_ARGS(column->name));
    return report(self, FAULT_FATAL, selection_row(selection, row), error);
}

// Leaves in `kept_rows` the rows whose checked columns all fit.
static Status drop_misfit_rows(TextSplit *self, uint32_t *rows, Error *error) {
    const TextSource *source = self->scan->source;
    Arena *arena = &self->check_arena;
    arena_reset(arena);
    uint8_t *keep;
    TRY_ALLOC(keep = ARENA_ARRAY(arena, uint8_t, *rows));
    memset(keep, 1, *rows);
    for (size_t i = 0; i < self->scan->checked.count; i++) {
        uint32_t position = self->scan->checked.items[i];
        const TextColumn *column = &source->columns.list.items[position];
        Cells cells;
        Misfits misfits = {0};
        const Vector *vector;
        TRY(self->scanner->cells(self->scanner, position, (Selection){.count = *rows}, arena,
                                 &cells));
        TRY(cells_convert(&cells, column, &source->format->rules, arena, &vector, &misfits));
        for (size_t j = 0; j < misfits.count; j++) {
            uint32_t row = cells_row(&cells, misfits.items[j]);
            if (keep[row]) {
                keep[row] = 0;
                describe_misfit(column, cells.texts[misfits.items[j]], error);
                TRY(report(self, FAULT_ROW_SKIPPED, row, error));
            }
        }
    }
    Selection kept;
    TRY(selection_from_mask(keep, *rows, arena, &kept));
    self->kept_rows = kept.rows;
    *rows = kept.count;
    return STATUS_OK;
}

// ---- Reading a split

static Status finish_part(TextScan *scan, int64_t rows, Error *error) {
    pthread_mutex_lock(&scan->lock);
    scan->rows += rows;
    bool all_read = --scan->unfinished == 0;
    pthread_mutex_unlock(&scan->lock);
    return all_read ? fault_log_check_ratio(&scan->faults, scan->rows, error) : STATUS_OK;
}

static Status take_scanner(TextScan *scan, RowScanner **scanner) {
    pthread_mutex_lock(&scan->lock);
    *scanner = scan->idle;
    if (scan->idle) {
        scan->idle = scan->idle->next_idle;
    }
    pthread_mutex_unlock(&scan->lock);
    const TextFormat *format = scan->source->format;
    return *scanner ? STATUS_OK
                    : format->open_scanner(format, &scan->goal, scan->arena.budget, scanner);
}

static Status start_block(TextSplit *self, Error *error) {
    Feed *feed = self->scan->feed;
    TRY(feed->fetch(feed, &self->block, error));
    if (self->block.length) {
        TRY(self->scanner ? STATUS_OK : take_scanner(self->scan, &self->scanner));
        row_scanner_start(self->scanner, &self->block);
    }
    return STATUS_OK;
}

// Moves to a further block if this one is done, and the split has another.
static Status find_text(TextSplit *self, bool *found, Error *error) {
    *found = self->scanner && self->scanner->position < self->block.length;
    if (*found || !self->scan->is_one_split || self->block.is_last) {
        return STATUS_OK;
    }
    Feed *feed = self->scan->feed;
    buffer_free(&self->block.storage);
    TRY(feed->claim(feed, &self->block, found, error));
    return *found ? start_block(self, error) : STATUS_OK;
}

static Status next_batch(Reader *reader, Batch *batch, Error *error) {
    TextSplit *self = split_of(reader);
    *batch = (Batch){.first_row = self->rows};
    while (batch->rows == 0) {
        bool found;
        TRY(context_check(self->scan->source->input.context));
        TRY(find_text(self, &found, error));
        if (!found) {
            break;
        }
        RowScanner *scanner = self->scanner;
        Status status = scanner->next(scanner, &batch->rows, error);
        if (status == STATUS_SCHEMA_CHANGED && !self->scan->source->source.settle) {
            TRY(fault_report(&self->scan->faults, FAULT_FATAL, &self->block, scanner->position,
                             error));
        }
        TRY(status);
        if (batch->rows && self->scan->checked.count) {
            TRY(drop_misfit_rows(self, &batch->rows, error));
        }
    }
    self->rows += batch->rows;
    if (batch->rows == 0 && !self->finished) {
        self->finished = true;
        return finish_part(self->scan, self->rows, error);
    }
    return STATUS_OK;
}

static Status load_column(Reader *reader, uint32_t field, Selection selection, Arena *arena,
                          const Vector **vector, Error *error) {
    TextSplit *self = split_of(reader);
    const TextSource *source = self->scan->source;
    uint32_t position = source->field_columns[field];
    const TextColumn *column = &source->columns.list.items[position];
    if (self->kept_rows) {
        uint32_t *rows;
        TRY_ALLOC(rows = ARENA_ARRAY(arena, uint32_t, selection.count));
        for (uint32_t i = 0; i < selection.count; i++) {
            rows[i] = self->kept_rows[selection_row(selection, i)];
        }
        selection.rows = rows;
    }
    Cells cells;
    TRY(self->scanner->cells(self->scanner, position, selection, arena, &cells));
    if (cells.offsets && !column->evidence.multivalued) {
        return reject_multivalue(self, column, &cells, selection, error);
    }
    Misfits misfits = {0};
    TRY(cells_convert(&cells, column, &source->format->rules, arena, vector, &misfits));
    if (misfits.count && column->may_change) {
        return STATUS_SCHEMA_CHANGED;
    }
    for (size_t i = 0; i < misfits.count; i++) {
        uint32_t row = selection_row(selection, cells_row(&cells, misfits.items[i]));
        describe_misfit(column, cells.texts[misfits.items[i]], error);
        TRY(report(self, FAULT_VALUE_NULLED, row, error));
    }
    return STATUS_OK;
}

static void close_reader(Reader *reader) {
    TextSplit *self = split_of(reader);
    TextScan *scan = self->scan;
    if (self->scanner) {
        pthread_mutex_lock(&scan->lock);
        self->scanner->next_idle = scan->idle;
        scan->idle = self->scanner;
        pthread_mutex_unlock(&scan->lock);
    }
    arena_free(&self->check_arena);
    buffer_free(&self->block.storage);
}

static Status read_split(Split *split, UNUSED RowRange range, Reader **reader, Error *error) {
    TextSplit *self = (TextSplit *)split;
    TRY(self->scan->is_one_split ? STATUS_OK : start_block(self, error));
    *reader = &self->reader;
    return STATUS_OK;
}

static Status prefetch_split(Split *split, UNUSED Demand demand, Prefetch **prefetch,
                             Error *error) {
    TextSplit *self = (TextSplit *)split;
    Feed *feed = self->scan->feed;
    InputFile *file = self->scan->source->input.file;
    if (self->scan->is_one_split) {
        return file->prefetch(file, &(ByteRange){0, REMOTE_READ}, 1, prefetch, error);
    }
    return feed->prefetch(feed, &self->block, prefetch, error);
}

static void close_split(Split *split) {
    buffer_free(&((TextSplit *)split)->block.storage);
    memory_free(split);
}

// ---- The scan

static Status next_split(Scan *base, Split **split, Error *error) {
    TextScan *scan = (TextScan *)base;
    *split = NULL;
    if (scan->exhausted) {
        return STATUS_OK;
    }
    TextSplit *self;
    TRY_ALLOC(self = memory_alloc(scan->arena.budget, sizeof *self));
    *self = (TextSplit){
        .split = {.statistics = {.rows = COUNT_UNKNOWN}, .read = read_split, .close = close_split},
        .reader = {.next = next_batch, .load = load_column, .close = close_reader},
        .scan = scan,
        .check_arena = {.budget = scan->arena.budget},
    };
    if (scan->is_one_split ? scan->source->input.file->prefetch != NULL
                           : scan->feed->prefetch != NULL) {
        self->split.prefetch = prefetch_split;
    }
    bool found = scan->is_one_split;
    Status status = found ? STATUS_OK : scan->feed->claim(scan->feed, &self->block, &found, error);
    scan->exhausted = scan->is_one_split || status || !found;
    if (status || !found) {
        close_split(&self->split);
        return status ? status : finish_part(scan, 0, error);
    }
    pthread_mutex_lock(&scan->lock);
    scan->unfinished += !scan->is_one_split;
    pthread_mutex_unlock(&scan->lock);
    *split = &self->split;
    return STATUS_OK;
}

static void warn_of_doubts(const TextScan *scan) {
    if (scan->source->doubt) {
        text_warn(&scan->source->input, "%s", scan->source->doubt);
    }
    for (size_t i = 0; i < scan->goal.wanted_count; i++) {
        const TextColumn *column = &scan->source->columns.list.items[scan->goal.wanted[i]];
        if (column->doubt) {
            text_warn(&scan->source->input, "column [%.*s] %s", STR_ARGS(column->name),
                      column->doubt);
        }
    }
}

static void close_scan(Scan *base) {
    TextScan *scan = (TextScan *)base;
    warn_of_doubts(scan);
    fault_log_warn(&scan->faults);
    while (scan->idle) {
        RowScanner *scanner = scan->idle;
        scan->idle = scanner->next_idle;
        scanner->close(scanner);
    }
    if (scan->feed) {
        scan->feed->close(scan->feed);
    }
    arena_free(&scan->arena);
    memory_free(scan);
}

static Status set_goal(TextScan *scan, const ScanRequest *request) {
    TextSource *source = scan->source;
    LIST(uint32_t) wanted = {0};
    size_t requested = 0;
    for (uint32_t field = 0; field < source->source.schema.count; field++) {
        uint32_t position = source->field_columns[field];
        const TextColumn *column = &source->columns.list.items[position];
        bool is_requested =
            requested < request->column_count && request->columns[requested] == field;
        bool can_misfit = column->is_declared || (!column->may_change && !source->is_surveyed);
        bool is_checked = source->policy.mode == ERRORS_SKIP_ROW && can_misfit &&
                          !type_in(column->reading.type, TYPES_STRING);
        requested += is_requested;
        if (is_requested || is_checked) {
            TRY(LIST_PUSH(&scan->arena, &wanted, position));
        }
        if (is_checked) {
            TRY(LIST_PUSH(&scan->arena, &scan->checked, position));
        }
    }
    bool watches = request->wants_every_column && source->source.may_gain_columns;
    scan->goal = (ScanGoal){
        .columns = &source->columns,
        .wanted = wanted.items,
        .wanted_count = wanted.count,
        .new_columns = watches ? NEW_COLUMNS_REPORTED : NEW_COLUMNS_IGNORED,
        .faults = &scan->faults,
    };
    return STATUS_OK;
}

// Splits are handed out one at a time over all files, so several files are decoded at once only if
// that is left to their readers.
static bool is_one_split(const TextSource *source) {
    const TextInput *input = &source->input;
    size_t files = source->config->file_count;
    return input->file_offset == COUNT_UNKNOWN && input->file->read_at && files > 1 &&
           (size_t)input->file->info.size / files < ONE_SPLIT_BYTES_PER_FILE;
}

Status text_scan_open(Source *base, const ScanRequest *request, Scan **result, Error *error) {
    TextSource *source = (TextSource *)base;
    TextScan *scan;
    TRY_ALLOC(scan = memory_alloc(source->arena.budget, sizeof *scan));
    *scan = (TextScan){
        .scan = {.next_split = next_split, .close = close_scan},
        .source = source,
        .arena = {.budget = source->arena.budget},
        .faults = fault_log(&source->input, source->policy),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .unfinished = 1,
        .is_one_split = is_one_split(source),
    };
    Status status = set_goal(scan, request);
    if (!status) {
        status = feed_open(&source->input, &scan->feed, error);
    }
    if (status) {
        close_scan(&scan->scan);
        return status;
    }
    *result = &scan->scan;
    return STATUS_OK;
}
