#include "division.h"

#include <stdlib.h>

#include "base/wire.h"
#include "plan.h"

static void wire_view(Wire *wire, TableView *view) {
    WIRE_SIGNED(wire, view->snapshot_id);
    WIRE_SIGNED(wire, view->schema_id);
    wire_c_string(wire, &view->metadata_name);
}

static Status list_portions(const Plan *plan, Arena *arena, Division *division) {
    for (size_t i = 0; i < plan->data.count; i++) {
        const PlannedFile *file = plan->data.items[i];
        Portion portion = {.size = file->entry.size};
        TRY(arena_copy_str(arena, (Str){(const char *)&file->place, sizeof(FilePlace)},
                           &portion.token));
        TRY(LIST_PUSH(arena, &division->portions, portion));
    }
    return STATUS_OK;
}

Status table_divide(Source *source, const ScanRequest *request, Arena *arena, Division *division,
                    Error *error) {
    Table *table = (Table *)source;
    Arena scratch = {.budget = arena->budget};
    Buffer view = {.budget = arena->budget};
    Wire wire = {.out = &view};
    Plan plan;
    wire_view(&wire, &table->view);
    Status status = wire.status ? wire.status : plan_scan(table, request, &scratch, &plan, error);
    status = status ? status : list_portions(&plan, arena, division);
    status = status ? status : arena_copy_str(arena, buffer_str(&view), &division->view);
    buffer_free(&view);
    arena_free(&scratch);
    return status;
}

static int compare_places(const void *a, const void *b) {
    return COMPARE(*(const FilePlace *)a, *(const FilePlace *)b);
}

Status table_take_division(Table *table, const Division *division, Error *error) {
    Wire wire = {.in = division->view, .arena = &table->arena};
    size_t count = table->chosen_count = division->portions.count;
    wire_view(&wire, &table->view);
    TRY_ALLOC(table->chosen = ARENA_ARRAY(&table->arena, FilePlace, count));
    for (size_t i = 0; i < count; i++) {
        Str token = division->portions.items[i].token;
        table->chosen[i] =
            wire_expect(&wire, token.length == sizeof(FilePlace)) ? load_u64(token.data) : 0;
    }
    qsort(table->chosen, count, sizeof(FilePlace), compare_places);
    Status status = wire_finish(&wire);
    return status == STATUS_BAD_DATA ? FAIL(error, status, "the fragment is damaged") : status;
}

bool table_reads_any(const Table *table, FilePlace first, FilePlace last) {
    size_t low = 0, high = table->chosen_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table->chosen[middle] < first) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return !table->chosen || (low < table->chosen_count && table->chosen[low] <= last);
}
