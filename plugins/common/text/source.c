// Opens a text file: its header, a sample, and the schema that follows from them.
#include "common/text/source.h"

#include <stdlib.h>

#include "common/text/feed.h"

enum {
    // A wrong guess about a file only costs a second pass. About a pipe, it fails the query.
    FILE_SAMPLE_BYTES = 64 << 10,
    LEAST_SAMPLE_BYTES = 12 << 10,
    PIPE_SAMPLE_BYTES = 16 << 20,
    LARGEST_SAMPLE_BYTES = 1 << 30,
    HEAD_BYTES = 16 << 10,

    // Blocks grow from the first size to the second, so as to hold this many rows.
    SMALLEST_BLOCK = 240 << 10,
    LARGEST_BLOCK = 960 << 10,
    ROWS_PER_BLOCK = 512,
    LARGEST_CHOSEN_BLOCK = 256 << 20,
};

// ---- The schema

static char file_decimal_mark(const TextSource *self) {
    const ValueRules *rules = &self->format->rules;
    bool points = rules->decimal_mark == '.';
    bool commas = rules->decimal_mark == ',';
    for (size_t i = 0; i < self->columns.list.count; i++) {
        char mark = readings_decimal_mark(self->columns.list.items[i].evidence.readings, rules);
        points |= mark == '.';
        commas |= mark == ',';
    }
    if (points == commas) {
        return 0;
    }
    return points ? '.' : ',';
}

static void decide_reading(const TextSource *self, TextColumn *column, char decimal_mark) {
    const ValueRules *rules = &self->format->rules;
    Evidence evidence = column->evidence;
    Reading reading = {.type = evidence.has_blank ? TYPE_KEYWORD : TYPE_NULL};
    if (evidence.has_value) {
        reading = reading_choose(evidence.readings, decimal_mark, rules);
    } else if (!self->is_surveyed) {
        reading.type = self->source.settle ? TYPE_NULL : TYPE_KEYWORD;
    }
    if (column->is_declared) {
        reading.type = column->declared;
        reading.doubt = NULL;
        if (rules->decimal_mark == ',') {
            reading.notation = NOTATION_DECIMAL_COMMA;
        }
    }
    column->reading = reading;
    column->may_change = self->source.settle && !column->is_declared &&
                         (reading.type != TYPE_KEYWORD || reading.doubt || !evidence.has_value);
}

static bool is_named_as_date(Str name) {
    Str end = str_slice(name, name.length - MIN(name.length, strlen("date")), name.length);
    return str_is(end, "date") || str_is(name, "day");
}

static Status describe_doubt(TextSource *self, TextColumn *column) {
    column->doubt = column->reading.doubt;
    if (!column->doubt && column->evidence.intruder[0] && !column->is_declared) {
        TRY_ALLOC(
            column->doubt = arena_printf(
                &self->arena,
                "is read as text because it holds [%s]; set \"null_value\", or declare its type",
                column->evidence.intruder));
    }
    if (!column->doubt && column->evidence.has_unit && !column->is_declared) {
        column->doubt = "is read as text because of its currency or percent signs; "
                        "REPLACE and TO_DOUBLE make numbers of it";
    }
    if (!column->doubt && column->evidence.may_count_days && !column->is_declared &&
        type_in(column->reading.type, TYPES_NUMERIC) && is_named_as_date(column->name)) {
        column->doubt = "is read as numbers; if they are a spreadsheet's dates, "
                        "TO_DATETIME(ROUND((x - 25569) * 86400000.0)) converts them";
    }
    return STATUS_OK;
}

static int compare_first_seen(const void *a, const void *b, void *columns) {
    uint32_t left = *(const uint32_t *)a;
    uint32_t right = *(const uint32_t *)b;
    const TextColumn *items = columns;
    int order = COMPARE(items[left].evidence.first_seen, items[right].evidence.first_seen);
    return order ? order : COMPARE(left, right);
}

// A key that only skipped rows hold is no column; nor is one that is null or an object.
static bool is_listed(const TextSource *self, const TextColumn *column, bool is_parent) {
    return !self->format->records_name_columns || column->is_declared ||
           (column->evidence.first_seen != NEVER_SEEN &&
            (column->evidence.has_value || !is_parent));
}

static Status list_fields(TextSource *self, size_t *count) {
    ColumnSet *columns = &self->columns;
    bool *parents;
    TRY_ALLOC(parents = ARENA_ZEROED(&self->arena, bool, columns->list.count));
    TRY_ALLOC(self->field_columns = ARENA_ARRAY(&self->arena, uint32_t, columns->list.count));
    column_set_find_parents(columns, false, parents);
    *count = 0;
    for (uint32_t i = 0; i < columns->list.count; i++) {
        TextColumn *column = &columns->list.items[i];
        column->is_listed = is_listed(self, column, parents[i]);
        if (column->is_listed) {
            self->field_columns[(*count)++] = i;
        }
    }
    if (self->format->records_name_columns && !self->config->only_declared) {
        qsort_r(self->field_columns, *count, sizeof(uint32_t), compare_first_seen,
                columns->list.items);
    }
    return STATUS_OK;
}

static Status settle(Source *source, Error *error);

static Status publish_schema(TextSource *self) {
    Source *source = &self->source;
    bool can_settle = !self->is_surveyed && self->input.file->read_at;
    source->settle = can_settle ? settle : NULL;
    source->may_gain_columns =
        !self->is_surveyed && new_columns_in_survey(self) == NEW_COLUMNS_ADDED;
    source->schema = (Schema){0};
    size_t count;
    TRY(list_fields(self, &count));
    char decimal_mark = file_decimal_mark(self);
    for (size_t i = 0; i < count; i++) {
        TextColumn *column = &self->columns.list.items[self->field_columns[i]];
        decide_reading(self, column, decimal_mark);
        TRY(describe_doubt(self, column));
        bool multivalued = column->evidence.multivalued;
        bool may_become_list = can_settle && self->format->has_multivalues && !multivalued;
        TRY(LIST_PUSH(&self->arena, &source->schema,
                      (Field){.name = column->name,
                              .type = column->reading.type,
                              .multivalued = multivalued,
                              .declared = column->is_declared,
                              .misorders = column->reading.doubt ||
                                           (column->doubt && column->evidence.has_unit),
                              .doubt = column->reading.type == TYPE_KEYWORD ? column->doubt : NULL,
                              .provisional = column->may_change || may_become_list}));
    }
    return STATUS_OK;
}

static Status settle(Source *source, Error *error) {
    TextSource *self = (TextSource *)source;
    TRY(survey_file(self, error));
    self->is_surveyed = true;
    return publish_schema(self);
}

static Status declare_columns(TextSource *self, Error *error) {
    const Schema *declared = &self->config->declared;
    for (size_t i = 0; i < declared->count; i++) {
        uint32_t position = column_set_find(&self->columns, declared->items[i].name);
        if (self->format->records_name_columns) {
            TRY(column_set_add(&self->columns, declared->items[i].name, &position, error));
        }
        if (position != NO_COLUMN) {
            self->columns.list.items[position].is_declared = true;
            self->columns.list.items[position].declared = declared->items[i].type;
            self->columns.list.items[position].format = declared->items[i].format;
        }
    }
    return STATUS_OK;
}

// ---- The header and the sample

static Status read_header(TextSource *self, Inflow *inflow, Error *error) {
    TextInput *input = &self->input;
    Head head = {.needs_more = true};
    for (size_t size = HEAD_BYTES; head.needs_more; size *= 4) {
        TRY(inflow_fill(inflow, size, error));
        head = (Head){.text = inflow_available(inflow), .columns = &self->columns};
        head.is_whole = inflow->ended && head.text.length <= size;
        head.text.length = MIN(head.text.length, size);
        TRY(self->format->read_head(self->format, &head, error));
        input->splitter = self->format->splitter;
        if (head.needs_more && size >= input->splitter->longest_record) {
            return fail_overlong_record(input->splitter, 1, error);
        }
    }
    self->doubt = head.doubt;
    input->header_size = head.header_size;
    input->first_line =
        1 + count_byte(str_slice(head.text, 0, head.header_size), input->splitter->newline);
    inflow_consume(inflow, head.header_size);
    input->file_offset = inflow_file_offset(inflow);
    return STATUS_OK;
}

// The size of the first `lines` lines.
static Status measure_lines(const TextSource *self, Inflow *inflow, int64_t lines, size_t *size,
                            Error *error) {
    *size = 0;
    while (lines > 0 && *size < LARGEST_SAMPLE_BYTES) {
        Str text = inflow_available(inflow);
        const char *end =
            memchr(text.data + *size, self->input.splitter->newline, text.length - *size);
        *size = end ? (size_t)(end - text.data) + 1 : text.length;
        lines -= end != NULL;
        if (!end && inflow->ended) {
            break;
        }
        TRY(inflow_fill(inflow, end ? 0 : *size + FILE_SAMPLE_BYTES, error));
    }
    return STATUS_OK;
}

static Status measure_sample(const TextSource *self, Inflow *inflow, size_t *length, Error *error) {
    size_t least = PIPE_SAMPLE_BYTES;
    if (self->input.file->read_at) {
        least =
            MAX(FILE_SAMPLE_BYTES / MAX(self->config->file_count, 1), (size_t)LEAST_SAMPLE_BYTES);
    }
    int64_t lines = 0;
    TRY(options_integer(&self->config->options, "schema_sample_size", 1, INT64_MAX, &lines, error));
    if (lines) {
        TRY(measure_lines(self, inflow, lines, &least, error));
    }
    return measure_records(inflow, self->input.splitter, MAX(least, 1), self->input.first_line,
                           length, error);
}

static Status choose_block_size(TextSource *self, Str sample, Error *error) {
    TextInput *input = &self->input;
    size_t line_length = sample.length / (size_t)(count_byte(sample, input->splitter->newline) + 1);
    size_t size =
        MIN(round_up(line_length * ROWS_PER_BLOCK + 1, SMALLEST_BLOCK), (size_t)LARGEST_BLOCK);
    if (input->file_offset == COUNT_UNKNOWN) {
        size = LARGEST_BLOCK; // decoding pauses whenever it passes to another thread
    } else if (input->file->prefetch) {
        size = REMOTE_READ;
    }
    TRY(options_size(&self->config->options, "target_split_size", &size, error));
    input->block_size = MIN(MAX(size, 1), (size_t)LARGEST_CHOSEN_BLOCK);
    return STATUS_OK;
}

// The sample stays in the inflow, for a pipe's scan to begin with.
static Status read_sample(TextSource *self, Inflow *inflow, Error *error) {
    size_t length;
    TRY(measure_sample(self, inflow, &length, error));
    self->is_surveyed = length == inflow_available(inflow).length;
    TRY(choose_block_size(self, str_slice(inflow_available(inflow), 0, length), error));
    if (length == 0) {
        return STATUS_OK;
    }
    Block sample = {
        .storage = inflow->buffer, .line = self->input.first_line, .is_last = self->is_surveyed};
    block_set_text(&sample, inflow->start, inflow->start + length, self->input.splitter->newline);
    char following = sample.data[sample.length];
    Status status = survey_sample(self, &sample, error);
    sample.data[sample.length] = following;
    return status;
}

static void close_source(Source *source) {
    TextSource *self = (TextSource *)source;
    inflow_close(self->input.pipe);
    arena_free(&self->arena);
    memory_free(self);
}

static Status read_schema(TextSource *self, TextFormatFactory factory, Error *error) {
    TextInput *input = &self->input;
    TRY(error_policy_read(&self->config->options, &self->policy, error));
    TRY(factory(self->config, &self->arena, &self->format, error));
    const char *pattern = options_get(&self->config->options, "datetime_format");
    if (pattern) {
        TRY(value_rules_set_pattern(&self->format->rules, pattern, &self->arena, error));
    }
    self->columns =
        (ColumnSet){.arena = &self->arena, .possible = readings_possible(&self->format->rules)};
    TRY(inflow_open(input->file, input->encoding, self->arena.budget, &input->pipe, error));
    TRY(read_header(self, input->pipe, error));
    TRY(declare_columns(self, error));
    TRY(read_sample(self, input->pipe, error));
    // A split of quoted text must find its start, and a budget of errors is for the whole file.
    bool splits_stand_alone = input->file_offset != COUNT_UNKNOWN &&
                              input->splitter->guess_is_certain &&
                              self->policy.mode == ERRORS_FAIL_FAST;
    self->source.split_size = splits_stand_alone ? input->block_size : 0;
    if (input->file->read_at) {
        inflow_close(input->pipe);
        input->pipe = NULL;
    }
    return publish_schema(self);
}

Status text_source_open(const SourceConfig *config, InputFile *file, TextFormatFactory factory,
                        Source **source, Error *error) {
    Budget *budget = config->context->budget;
    TextSource *self;
    TRY_ALLOC(self = memory_alloc(budget, sizeof *self));
    *self = (TextSource){
        .source = {.scan = text_scan_open, .close = close_source},
        .arena = {.budget = budget},
        .config = config,
        .input = {.context = config->context,
                  .file = file,
                  .encoding = options_get(&config->options, "encoding")},
    };
    Status status = read_schema(self, factory, error);
    if (status) {
        close_source(&self->source);
        return status;
    }
    *source = &self->source;
    return STATUS_OK;
}
