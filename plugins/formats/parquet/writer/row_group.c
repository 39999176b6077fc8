#include "row_group.h"

// A smaller group is copied, since most of its memory is slack.
enum { LEAST_BYTES_ADOPTED = 256 << 10 };

void workshop_init(Workshop *workshop, const WriterSettings *settings) {
    Budget *budget = settings->config->context->budget;
    compressor_init(&workshop->compressor, settings->compression, budget);
    workshop->scratch = (Arena){.budget = budget};
}

void workshop_free(Workshop *workshop) {
    compressor_free(&workshop->compressor);
    arena_free(&workshop->scratch);
}

static size_t column_count(const RowGroup *group) {
    return group->settings->config->schema.count;
}

static void release_chunk(Chunk *self) {
    row_group_free(self);
}

RowGroup *row_group_new(const WriterSettings *settings) {
    Budget *budget = settings->config->context->budget;
    RowGroup *group = memory_alloc(budget, sizeof *group);
    if (group) {
        *group = (RowGroup){
            .base = {.release = release_chunk}, .settings = settings, .arena = {.budget = budget}};
    }
    return group;
}

void row_group_free(void *object) {
    RowGroup *group = object;
    if (!group) {
        return;
    }
    for (size_t i = 0; group->columns && i < column_count(group); i++) {
        column_writer_free(&group->columns[i]);
    }
    memory_free(group->columns);
    arena_free(&group->arena);
    memory_free(group);
}

size_t row_group_size(const RowGroup *group) {
    size_t size = group->arena.size + group->adopted_bytes;
    for (size_t i = 0; group->columns && i < column_count(group); i++) {
        size += column_writer_size(&group->columns[i]);
    }
    return size;
}

double row_group_fullness(const RowGroup *group) {
    double by_rows = (double)group->rows / (double)group->settings->group_rows;
    double by_bytes = (double)row_group_size(group) / (double)group->settings->group_bytes;
    return MAX(by_rows, by_bytes);
}

Status row_group_keep(RowGroup *group, const Vector *const *columns, uint32_t rows) {
    const Vector **copies;
    TRY_ALLOC(copies = ARENA_ARRAY(&group->arena, const Vector *, column_count(group)));
    for (size_t i = 0; i < column_count(group); i++) {
        TRY_ALLOC(copies[i] = vector_copy(columns[i], &group->arena));
    }
    group->rows += rows;
    return LIST_PUSH(&group->arena, &group->kept, copies);
}

Status row_group_adopt(RowGroup *group, RowGroup *other) {
    bool copy = row_group_size(other) < LEAST_BYTES_ADOPTED;
    group->rows += other->rows;
    if (!copy) {
        group->adopted_bytes += row_group_size(other);
        TRY(arena_defer(&group->arena, row_group_free, other));
    }
    Status status = STATUS_OK;
    for (size_t i = 0; !status && i < other->kept.count; i++) {
        status = copy ? row_group_keep(group, other->kept.items[i], 0)
                      : LIST_PUSH(&group->arena, &group->kept, other->kept.items[i]);
    }
    row_group_free(copy ? other : NULL);
    return status;
}

Status row_group_start_encoding(RowGroup *group) {
    const Schema *schema = &group->settings->config->schema;
    Budget *budget = group->arena.budget;
    TRY_ALLOC(group->columns = memory_alloc(budget, schema->count * sizeof(ColumnWriter)));
    for (size_t i = 0; i < schema->count; i++) {
        column_writer_init(&group->columns[i], schema->items[i], budget);
    }
    return STATUS_OK;
}

Status row_group_catch_up(RowGroup *group, size_t column, Workshop *workshop, Error *error) {
    for (size_t i = 0; i < group->kept.count; i++) {
        arena_reset(&workshop->scratch);
        TRY(column_writer_add(&group->columns[column], group->kept.items[i][column],
                              &workshop->compressor, &workshop->scratch, error));
    }
    return STATUS_OK;
}

void row_group_drop_kept(RowGroup *group) {
    Budget *budget = group->arena.budget;
    arena_free(&group->arena);
    group->arena = (Arena){.budget = budget};
    memset(&group->kept, 0, sizeof group->kept);
    group->adopted_bytes = 0;
}
