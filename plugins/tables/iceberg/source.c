#include "source.h"

#include "division.h"
#include "scan.h"
#include "snapshots.h"

static Status scan_rows(Source *self, const ScanRequest *request, Scan **scan, Error *error) {
    return scan_open((const Table *)self, request, scan, error);
}

static Status scan_snapshots(Source *self, UNUSED const ScanRequest *request, Scan **scan,
                             UNUSED Error *error) {
    return snapshots_scan((const Table *)self, scan);
}

static void close_source(Source *self) {
    arena_free(&((Table *)self)->arena);
    memory_free(self);
}

Status source_open(const SourceConfig *config, const char *location, const Division *division,
                   TableFinder find, Source **source, Error *error) {
    static const char *const metadata_tables[] = {"snapshots", NULL};
    int metadata_table = -1;
    TRY(options_choice(&config->options, "metadata_table", metadata_tables, &metadata_table,
                       error));
    Table *table;
    TRY_ALLOC(table = memory_alloc(config->context->budget, sizeof *table));
    *table = (Table){.context = config->context,
                     .arena.budget = config->context->budget,
                     .storage.config = config};
    Status status = division ? table_take_division(table, division, error) : STATUS_OK;
    status = status ? status : find(table, location, error);
    if (status) {
        close_source(&table->source);
        return status;
    }
    table->source = metadata_table < 0
                        ? (Source){.schema = table->columns.schema,
                                   .random_access = true,
                                   .has_files = true,
                                   .scan = scan_rows,
                                   .divide = table_divide}
                        : (Source){.schema = snapshots_schema(), .scan = scan_snapshots};
    table->source.close = close_source;
    *source = &table->source;
    return STATUS_OK;
}
