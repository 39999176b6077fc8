#include "source/division.h"

#include "source/table.h"
#include "source/table_scan.h"
#include "source/translate.h"

enum { TEXT_PORTION_BYTES = 16 << 20 };

#define ALL_SPLITS ((SplitRange){0, UINT32_MAX})

Outline table_outline(const Source *table) {
    return (Outline){table->schema, table->may_gain_columns, table->delegate != NULL};
}

int64_t table_stored_size(const Source *table) {
    const Merged *merged = table_merged(table);
    int64_t total = 0;
    for (size_t i = 0; i < merged->parts.count; i++) {
        int64_t size = merged->parts.items[i].member->info.size;
        if (size < 0 || __builtin_add_overflow(total, size, &total)) {
            return COUNT_UNKNOWN;
        }
    }
    return total;
}

typedef struct {
    TableDivision *division;
    Arena *arena;
    Arena scratch;
    Context *context;
    uint32_t index;
    const Part *part;
    Error *error;
} Cutter;

static Status add_portion(Cutter *cutter, SplitRange splits, int64_t size) {
    return LIST_PUSH(cutter->arena, &cutter->division->portions,
                     (TablePortion){cutter->index, splits, size});
}

// A portion's size is its number of rows, for now.
static Status add_useful_splits(Cutter *cutter, Scan *scan, double *rows_in_file) {
    const ScanRequest *request = cutter->division->request;
    for (uint32_t number = 0;; number++) {
        Split *split;
        TRY(scan->next_split(scan, &split, cutter->error));
        if (!split) {
            return STATUS_OK;
        }
        Match match = MATCH_SOME;
        Status status = STATUS_OK;
        if (request->filter && request->skip_methods & SKIP_BY_STATISTICS) {
            status = predicate_judge(request->filter, &split->statistics, &match, cutter->error);
        }
        int64_t rows = split->statistics.rows;
        split->close(split);
        TRY(status);
        *rows_in_file += (double)rows;
        context_count(cutter->context, COUNTER_ROW_GROUPS_TOTAL, match == MATCH_NONE);
        context_count(cutter->context, COUNTER_ROW_GROUPS_SKIPPED_BY_STATISTICS,
                      match == MATCH_NONE);
        TRY(match == MATCH_NONE ? STATUS_OK
                                : add_portion(cutter, (SplitRange){number, number + 1}, rows));
    }
}

static Status divide_by_splits(Cutter *cutter) {
    TableDivision *division = cutter->division;
    Merged one_file = *division->merged;
    one_file.parts.items += cutter->index;
    one_file.parts.count = 1;
    size_t first = division->portions.count;
    double rows = 0;
    Scan *scan;
    TRY(table_scan_open(cutter->context, &one_file, division->request, &scan));
    Status status = add_useful_splits(cutter, scan, &rows);
    scan->close(scan);
    double bytes_per_row = (double)cutter->part->member->info.size / MAX(rows, 1);
    for (size_t i = first; i < division->portions.count; i++) {
        int64_t *size = &division->portions.items[i].size;
        *size = (int64_t)((double)*size * bytes_per_row);
    }
    return status;
}

static Status divide_by_size(Cutter *cutter, int64_t split_size) {
    int64_t step = (TEXT_PORTION_BYTES + split_size - 1) / split_size;
    int64_t left = cutter->part->member->info.size;
    uint32_t first = 0;
    for (; left > step * split_size * 3 / 2; left -= step * split_size, first += (uint32_t)step) {
        TRY(add_portion(cutter, (SplitRange){first, first + (uint32_t)step}, step * split_size));
    }
    return add_portion(cutter, (SplitRange){first, ALL_SPLITS.end}, left);
}

static Status divide_table(Cutter *cutter, const Predicate *filter) {
    const Member *member = cutter->part->member;
    Division *own = &cutter->division->divisions[cutter->index];
    ScanRequest request;
    TRY(translate_request(cutter->part->bindings, cutter->division->request, &cutter->scratch,
                          &request));
    request.filter = filter;
    Status status =
        member->source->divide(member->source, &request, cutter->arena, own, cutter->error);
    TRY(member_blame(member, status, cutter->error));
    cutter->division->is_declined |= !own->view.data;
    for (uint32_t i = 0; i < own->portions.count; i++) {
        TRY(add_portion(cutter, (SplitRange){i, i + 1}, own->portions.items[i].size));
    }
    return STATUS_OK;
}

static Status divide_part(Cutter *cutter) {
    const ScanRequest *request = cutter->division->request;
    const Member *member = cutter->part->member;
    Predicate filter;
    Match match = MATCH_ALL;
    if (request->filter) {
        TRY(translate_filter(cutter->division->merged, cutter->part, request->filter,
                             &cutter->scratch, &filter, &match, cutter->error));
    }
    if (match == MATCH_NONE && request->skip_methods & SKIP_BY_PARTITION) {
        context_count(cutter->context, COUNTER_FILES_SKIPPED_BY_PARTITION, 1);
        return STATUS_OK;
    }
    if (member->factory) {
        return divide_table(cutter, match == MATCH_SOME ? &filter : NULL);
    }
    // A node must settle such a file again, which takes all of it.
    if (member->settled || !(member->source->random_access || member->source->split_size)) {
        return add_portion(cutter, ALL_SPLITS, member->info.size);
    }
    return member->source->random_access
               ? divide_by_splits(cutter)
               : divide_by_size(cutter, (int64_t)member->source->split_size);
}

Status table_divide(Source *table, const ScanRequest *request, Arena *arena,
                    TableDivision *division, Error *error) {
    const Merged *merged = table_merged(table);
    *division = (TableDivision){.merged = merged, .request = request};
    TRY_ALLOC(division->divisions = ARENA_ZEROED(arena, Division, merged->parts.count));
    Cutter cutter = {division, arena, {.budget = arena->budget}, .error = error};
    Status status = STATUS_OK;
    for (; cutter.index < merged->parts.count && !status; cutter.index++) {
        cutter.part = &merged->parts.items[cutter.index];
        cutter.context = cutter.part->member->dataset->config.context;
        arena_reset(&cutter.scratch);
        status = divide_part(&cutter);
    }
    arena_free(&cutter.scratch);
    return status;
}

const char *division_name_portion(const TableDivision *division, uint32_t position, Arena *arena) {
    const TablePortion *portion = &division->portions.items[position];
    const char *file = division->merged->parts.items[portion->part].member->shown;
    SplitRange splits = portion->splits;
    if (splits.end == ALL_SPLITS.end) {
        return splits.first ? arena_printf(arena, "%s from split %u", file, splits.first) : file;
    }
    return splits.end == splits.first + 1
               ? arena_printf(arena, "%s split %u", file, splits.first)
               : arena_printf(arena, "%s splits %u-%u", file, splits.first, splits.end - 1);
}
