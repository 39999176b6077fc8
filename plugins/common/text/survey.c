// Reads rows for what they show of the schema: those of a sample, or all of them in parallel.
#include "base/parallel.h"
#include "common/text/feed.h"
#include "common/text/source.h"

// One thread's part.
typedef struct {
    const TextSource *source;
    FaultLog faults; // never shown: the scan meets the same faults
    ScanGoal goal;
    RowScanner *scanner;
    Arena batch_arena;
} Surveyor;

typedef struct {
    TextSource *source;
    Feed *feed;
    pthread_mutex_t feed_lock;
    pthread_mutex_t columns_lock;
    bool stopped;
} Survey;

static Status surveyor_open(Surveyor *self, const TextSource *source, ColumnSet *columns) {
    Budget *budget = source->input.context->budget;
    *self = (Surveyor){
        .source = source,
        .faults = fault_log(&source->input, source->policy),
        .goal = {.columns = columns,
                 .is_survey = true,
                 .new_columns = new_columns_in_survey(source),
                 .faults = &self->faults},
        .batch_arena = {.budget = budget},
    };
    return source->format->open_scanner(source->format, &self->goal, budget, &self->scanner);
}

static void surveyor_close(Surveyor *self) {
    if (self->scanner) {
        self->scanner->close(self->scanner);
    }
    arena_free(&self->batch_arena);
}

static Status survey_batch(Surveyor *self) {
    const ValueRules *rules = &self->source->format->rules;
    ColumnSet *columns = self->goal.columns;
    for (uint32_t i = 0; i < columns->list.count; i++) {
        TextColumn *column = &columns->list.items[i];
        // In a table, even a declared type leaves the spelling to be found.
        if (column->evidence.readings && (!column->is_declared || rules->is_table)) {
            Cells cells;
            TRY(self->scanner->texts(self->scanner, i, &self->batch_arena, &cells));
            TRY(cells_examine(&cells, rules, &self->batch_arena, &column->evidence));
            arena_reset(&self->batch_arena);
        }
    }
    return STATUS_OK;
}

static Status survey_block(Surveyor *self, const Block *block, Error *error) {
    if (block->length == 0) {
        return STATUS_OK;
    }
    row_scanner_start(self->scanner, block);
    while (self->scanner->position < block->length) {
        uint32_t rows;
        TRY(context_check(self->source->input.context));
        TRY(self->scanner->next(self->scanner, &rows, error));
        TRY(survey_batch(self));
    }
    return STATUS_OK;
}

Status survey_sample(TextSource *source, const Block *sample, Error *error) {
    Surveyor surveyor;
    Status status = surveyor_open(&surveyor, source, &source->columns);
    if (!status) {
        status = survey_block(&surveyor, sample, error);
    }
    surveyor_close(&surveyor);
    return status;
}

static Status survey_blocks(Survey *survey, Surveyor *surveyor, Error *error) {
    Status status = STATUS_OK;
    for (bool found = true; found;) {
        Block block = {0};
        pthread_mutex_lock(&survey->feed_lock);
        if (!status && !survey->stopped) {
            status = survey->feed->claim(survey->feed, &block, &found, error);
        }
        survey->stopped |= status || !found;
        found = !survey->stopped;
        pthread_mutex_unlock(&survey->feed_lock);
        if (found) {
            status = survey->feed->fetch(survey->feed, &block, error);
        }
        if (found && !status) {
            status = survey_block(surveyor, &block, error);
        }
        buffer_free(&block.storage);
    }
    return status;
}

static Status merge_columns(Survey *survey, ColumnSet *set, const ColumnSet *other, Error *error) {
    pthread_mutex_lock(&survey->columns_lock);
    Status status = column_set_merge(set, other, error);
    pthread_mutex_unlock(&survey->columns_lock);
    return status;
}

static Status survey_task(void *shared, UNUSED size_t index, Error *error) {
    Survey *survey = shared;
    TextSource *source = survey->source;
    Arena arena = {.budget = source->input.context->budget};
    ColumnSet columns = {.arena = &arena, .possible = source->columns.possible};
    Surveyor surveyor = {0};
    Status status = merge_columns(survey, &columns, &source->columns, error);
    if (!status) {
        status = surveyor_open(&surveyor, source, &columns);
    }
    if (!status) {
        status = survey_blocks(survey, &surveyor, error);
    }
    if (!status) {
        status = merge_columns(survey, &source->columns, &columns, error);
    }
    surveyor_close(&surveyor);
    arena_free(&arena);
    return status;
}

Status survey_file(TextSource *source, Error *error) {
    TextInput *input = &source->input;
    Survey survey = {.source = source,
                     .feed_lock = PTHREAD_MUTEX_INITIALIZER,
                     .columns_lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(feed_open(input, &survey.feed, error));
    // Files that were opened together are settled together.
    size_t threads = (input->context->threads - 1) / MAX(source->config->file_count, 1) + 1;
    threads = MIN(threads, (size_t)input->file->info.size / input->block_size + 1);
    Status status =
        parallel_for(input->context, (unsigned)threads, threads, survey_task, &survey, error);
    survey.feed->close(survey.feed);
    return status;
}
