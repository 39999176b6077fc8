#include "group_encoder.h"

// A run of rows that fills this much of a group gets one of its own.
#define WORTH_A_GROUP 0.25

typedef struct {
    Encoder base;
    const WriterSettings *settings;
    Workshop workshop;
    RowGroup *group; // or NULL

    // After a run that was worth a group, the next is taken to be so too, which saves copying it.
    bool expects_long_run;
} GroupEncoder;

static Status flush_group(Encoder *self, Chunk **chunk, Error *error) {
    GroupEncoder *encoder = (GroupEncoder *)self;
    RowGroup *group = encoder->group;
    if (!group) {
        return STATUS_OK;
    }
    encoder->expects_long_run = group->columns && row_group_fullness(group) >= WORTH_A_GROUP;
    for (size_t i = 0; group->columns && i < encoder->settings->config->schema.count; i++) {
        arena_reset(&encoder->workshop.scratch);
        TRY(column_writer_finish(&group->columns[i], &encoder->workshop.compressor,
                                 &encoder->workshop.scratch, error));
    }
    group->base.size = row_group_size(group);
    *chunk = &group->base;
    encoder->group = NULL;
    return STATUS_OK;
}

static Status encode_page(GroupEncoder *encoder, const Vector *const *columns, uint32_t rows,
                          Error *error) {
    RowGroup *group = encoder->group;
    Workshop *workshop = &encoder->workshop;
    bool starting = !group->columns;
    TRY(starting ? row_group_start_encoding(group) : STATUS_OK);
    for (size_t i = 0; i < encoder->settings->config->schema.count; i++) {
        TRY(row_group_catch_up(group, i, workshop, error));
        arena_reset(&workshop->scratch);
        TRY(column_writer_add(&group->columns[i], columns[i], &workshop->compressor,
                              &workshop->scratch, error));
    }
    if (starting) {
        row_group_drop_kept(group);
    }
    group->rows += rows;
    return STATUS_OK;
}

static Status add_rows(Encoder *self, const Vector *const *columns, uint32_t rows, Chunk **chunk,
                       Error *error) {
    GroupEncoder *encoder = (GroupEncoder *)self;
    if (!encoder->group) {
        TRY_ALLOC(encoder->group = row_group_new(encoder->settings));
    }
    RowGroup *group = encoder->group;
    if (!group->columns && !encoder->expects_long_run &&
        row_group_fullness(group) < WORTH_A_GROUP) {
        return row_group_keep(group, columns, rows);
    }
    TRY(encode_page(encoder, columns, rows, error));
    return row_group_fullness(group) >= 1 ? flush_group(self, chunk, error) : STATUS_OK;
}

static void close_encoder(Encoder *self) {
    GroupEncoder *encoder = (GroupEncoder *)self;
    row_group_free(encoder->group);
    workshop_free(&encoder->workshop);
    memory_free(encoder);
}

Status group_encoder_open(const WriterSettings *settings, Encoder **opened) {
    GroupEncoder *encoder;
    TRY_ALLOC(encoder = memory_alloc(settings->config->context->budget, sizeof *encoder));
    *encoder = (GroupEncoder){.base = {add_rows, flush_group, close_encoder}, .settings = settings};
    workshop_init(&encoder->workshop, settings);
    *opened = &encoder->base;
    return STATUS_OK;
}
