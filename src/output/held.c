#include "output/held.h"

#include "output/cells.h"

typedef struct {
    Writer base;
    const WriterConfig *config;
    HeldFinish finish;
    WriterOpener open;
    bool drops_nulls;
    Arena arena;
    HeldPage *first;
    HeldPage **end;
} HeldWriter;

typedef struct {
    Encoder base;
    const WriterConfig *config;
} HeldEncoder;

static void release_page(Chunk *self) {
    arena_free(&((HeldPage *)self)->arena);
    memory_free(self);
}

static Status copy_columns(HeldPage *page, const Vector *const *columns, size_t count) {
    TRY_ALLOC(page->columns = ARENA_ARRAY(&page->arena, const Vector *, count));
    for (size_t i = 0; i < count; i++) {
        TRY_ALLOC(page->columns[i] = vector_copy(columns[i], &page->arena));
    }
    page->base.size = page->arena.size;
    return STATUS_OK;
}

static Status add_rows(Encoder *self, const Vector *const *columns, uint32_t rows, Chunk **chunk,
                       UNUSED Error *error) {
    const WriterConfig *config = ((HeldEncoder *)self)->config;
    HeldPage *page;
    TRY_ALLOC(page = memory_alloc(config->context->budget, sizeof *page));
    *page = (HeldPage){.base = {.release = release_page},
                       .arena = {.budget = config->context->budget},
                       .rows = rows};
    Status status = copy_columns(page, columns, config->schema.count);
    if (status) {
        release_page(&page->base);
    } else {
        *chunk = &page->base;
    }
    return status;
}

Status encoder_flush_nothing(UNUSED Encoder *self, UNUSED Chunk **chunk, UNUSED Error *error) {
    return STATUS_OK;
}

static void close_encoder(Encoder *self) {
    memory_free(self);
}

static Status open_encoder(Writer *self, Encoder **opened, UNUSED Error *error) {
    const WriterConfig *config = ((HeldWriter *)self)->config;
    HeldEncoder *encoder;
    TRY_ALLOC(encoder = memory_alloc(config->context->budget, sizeof *encoder));
    *encoder = (HeldEncoder){{add_rows, encoder_flush_nothing, close_encoder}, config};
    *opened = &encoder->base;
    return STATUS_OK;
}

static Status keep_page(Writer *self, Chunk *chunk, UNUSED Error *error) {
    HeldWriter *writer = (HeldWriter *)self;
    *writer->end = (HeldPage *)chunk;
    writer->end = &(*writer->end)->next;
    return STATUS_OK;
}

static bool has_a_value(const HeldPage *page, size_t column) {
    while (page && !cells_have_value(page->columns[column], page->rows)) {
        page = page->next;
    }
    return page;
}

static Status drop_null_columns(HeldWriter *writer, Schema *kept) {
    const Schema *all = &writer->config->schema;
    *kept = (Schema){0};
    for (size_t i = 0; i < all->count; i++) {
        if (has_a_value(writer->first, i)) {
            for (HeldPage *page = writer->first; page; page = page->next) {
                page->columns[kept->count] = page->columns[i];
            }
            TRY(LIST_PUSH(&writer->arena, kept, all->items[i]));
        }
    }
    return STATUS_OK;
}

static Status finish_holding(Writer *self, Error *error) {
    HeldWriter *writer = (HeldWriter *)self;
    HeldRows rows = {.config = *writer->config, .pages = writer->first};
    if (writer->drops_nulls) {
        rows.all_columns = &writer->config->schema;
        TRY(drop_null_columns(writer, &rows.config.schema));
    }
    return writer->finish(&rows, writer->open, error);
}

static void close_writer(Writer *self) {
    HeldWriter *writer = (HeldWriter *)self;
    while (writer->first) {
        HeldPage *page = writer->first;
        writer->first = page->next;
        release_page(&page->base);
    }
    arena_free(&writer->arena);
    memory_free(writer);
}

Status held_open(const WriterConfig *config, HeldFinish finish, WriterOpener open, Writer **opened,
                 Error *error) {
    bool drops_nulls = false;
    TRY(options_bool(&config->options, "drop_null_columns", &drops_nulls, error));
    // A wrong option shows now, rather than after all the work.
    Writer *trial;
    TRY(open(config, &trial, error));
    trial->close(trial);

    HeldWriter *writer;
    TRY_ALLOC(writer = memory_alloc(config->context->budget, sizeof *writer));
    *writer = (HeldWriter){.base = {.writes_at_end = true,
                                    .open_encoder = open_encoder,
                                    .write = keep_page,
                                    .finish = finish_holding,
                                    .close = close_writer},
                           .config = config,
                           .finish = finish,
                           .open = open,
                           .drops_nulls = drops_nulls,
                           .arena = {.budget = config->context->budget},
                           .end = &writer->first};
    *opened = &writer->base;
    return STATUS_OK;
}

static Status pass_pages(const HeldRows *rows, Encoder *encoder, Writer *writer, Error *error) {
    for (const HeldPage *page = rows->pages; page; page = page->next) {
        TRY(context_check(rows->config.context));
        Chunk *chunk = NULL;
        TRY(encoder->add(encoder, page->columns, page->rows, &chunk, error));
        TRY(chunk ? writer->write(writer, chunk, error) : STATUS_OK);
    }
    Chunk *rest = NULL;
    TRY(encoder->flush(encoder, &rest, error));
    return rest ? writer->write(writer, rest, error) : STATUS_OK;
}

Status held_write(const HeldRows *rows, WriterOpener open, Error *error) {
    Writer *writer;
    TRY(open(&rows->config, &writer, error));
    Encoder *encoder;
    Status status = writer->open_encoder(writer, &encoder, error);
    if (!status) {
        status = pass_pages(rows, encoder, writer, error);
        encoder->close(encoder);
    }
    if (!status) {
        status = writer->finish(writer, error);
    }
    writer->close(writer);
    return status;
}

Status held_open_if_dropping(const WriterConfig *config, WriterOpener open, Writer **writer,
                             Error *error) {
    bool drops_nulls = false;
    TRY(options_bool(&config->options, "drop_null_columns", &drops_nulls, error));
    return drops_nulls ? held_open(config, held_write, open, writer, error)
                       : open(config, writer, error);
}
