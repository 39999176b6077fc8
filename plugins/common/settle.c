#include "common/settle.h"

static Status read_batches(Reader *reader, Context *context, uint32_t column, Arena *arena,
                           Error *error) {
    for (;;) {
        Batch batch;
        const Vector *vector;
        TRY(context_check(context));
        TRY(reader->next(reader, &batch, error));
        if (batch.rows == 0) {
            return STATUS_OK;
        }
        TRY(reader->load(reader, column, (Selection){NULL, batch.rows}, arena, &vector, error));
        arena_reset(arena);
    }
}

static Status read_splits(Scan *scan, Context *context, uint32_t column, Arena *arena,
                          Error *error) {
    for (;;) {
        Split *split;
        Reader *reader;
        TRY(scan->next_split(scan, &split, error));
        if (!split) {
            return STATUS_OK;
        }
        Status status = split->read(split, ALL_ROWS, &reader, error);
        if (!status) {
            status = read_batches(reader, context, column, arena, error);
            reader->close(reader);
        }
        split->close(split);
        TRY(status);
    }
}

Status guess_check(Source *source, Context *context, uint32_t column, bool *holds, Error *error) {
    ScanRequest request = {.columns = &column, .column_count = 1, .limit = COUNT_UNKNOWN};
    Scan *scan;
    TRY(source->scan(source, &request, &scan, error));
    Arena arena = {.budget = context->budget};
    Status status = read_splits(scan, context, column, &arena, error);
    arena_free(&arena);
    scan->close(scan);
    *holds = status != STATUS_SCHEMA_CHANGED;
    return *holds ? status : STATUS_OK;
}
