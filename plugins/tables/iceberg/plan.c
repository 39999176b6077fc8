#include "plan.h"

#include <inttypes.h>

#include "base/number.h"
#include "division.h"
#include "pruning.h"
#include "tally.h"

// One manifest, and the files of it that are left.
typedef struct {
    Manifest manifest;
    Arena arena;
    PlannedFiles files;
    FilePlace place; // of the entry in hand
} Harvest;

typedef struct {
    const Table *table;
    const ScanRequest *request;
    WantedMetrics wanted;
    LIST(Harvest) harvests;
    Tally tally;
} Planner;

static Status start_pruner(const Planner *planner, Arena *arena, Pruner *pruner) {
    *pruner = (Pruner){.request = planner->request, .wanted = &planner->wanted, .arena = arena};
    TRY_ALLOC(pruner->known = ARENA_ARRAY(arena, ColumnStatistics, planner->wanted.count));
    return STATUS_OK;
}

static Status find_spec(const Table *table, int64_t id, const Spec **spec, Error *error) {
    *spec = table_find_spec(table, id);
    return *spec ? STATUS_OK
                 : FAIL(error, STATUS_BAD_DATA, "the table has no partition spec %" PRId64, id);
}

// ---- One manifest

static Status keep_file(const Pruner *pruner, const Entry *entry, Harvest *harvest) {
    Arena *arena = &harvest->arena;
    size_t count = entry->content == CONTENT_DATA ? pruner->request->column_count : 0;
    PlannedFile *file;
    ColumnStatistics *known;
    TRY_ALLOC(file = ARENA_NEW(arena, PlannedFile));
    TRY_ALLOC(known = ARENA_ARRAY(arena, ColumnStatistics, count));
    *file = (PlannedFile){*entry, pruner->spec, known, harvest->place};
    TRY(entry_keep(&file->entry, arena));
    for (size_t i = 0; i < count; i++) {
        known[i] = pruner->known[i];
        Type type = pruner->wanted->columns->schema.items[pruner->request->columns[i]].type;
        if (known[i].has_bounds && type == TYPE_KEYWORD) {
            TRY(arena_copy_str(arena, known[i].min.str, &known[i].min.str));
            TRY(arena_copy_str(arena, known[i].max.str, &known[i].max.str));
        }
    }
    return LIST_PUSH(arena, &harvest->files, file);
}

// A delete file goes with its partition. Its metrics say nothing of the rows that it leaves, and
// some writers do not count its own.
static Status sift_file(Context *context, Pruner *pruner, const Entry *entry,
                        const Metrics *metrics, Harvest *harvest, Error *error) {
    bool by_partition, by_metrics = false;
    int64_t rows = entry->content == CONTENT_DATA ? entry->rows : MAX(entry->rows, 1);
    TRY(prune_by_partition(pruner, &entry->partition, rows, &by_partition, error));
    if (entry->content == CONTENT_DATA) {
        TRY(by_partition ? STATUS_OK
                         : prune_by_metrics(pruner, entry, metrics, &by_metrics, error));
        context_count(context, COUNTER_FILES_TOTAL, 1);
        if (by_partition || by_metrics) {
            context_count(context,
                          by_partition ? COUNTER_FILES_SKIPPED_BY_PARTITION
                                       : COUNTER_FILES_SKIPPED_BY_STATISTICS,
                          1);
        }
    }
    return by_partition || by_metrics || !rows ? STATUS_OK : keep_file(pruner, entry, harvest);
}

// A manifest that was cut between two blocks is good Avro still. Its stated length may be stale, so
// that decides only where there is no count.
static Status check_whole(const Manifest *manifest, size_t length, int64_t files, Error *error) {
    if (files < manifest->live_files) {
        return FAIL(error, STATUS_BAD_DATA,
                    "it names %" PRId64 " files, but the manifest list counts %" PRId64, files,
                    manifest->live_files);
    }
    if (manifest->live_files == COUNT_UNKNOWN && (int64_t)length < manifest->size) {
        return FAIL(error, STATUS_BAD_DATA,
                    "it has %zu bytes, but the manifest list gives it %" PRId64, length,
                    manifest->size);
    }
    return STATUS_OK;
}

static Status read_entries(const Planner *planner, Harvest *harvest, Arena *arena, Arena *scratch,
                           Error *error) {
    const Table *table = planner->table;
    Manifest *manifest = &harvest->manifest;
    Str bytes;
    AvroFile file;
    TRY(storage_read(&table->storage, manifest->path, manifest->size, arena, &bytes, error));
    TRY(avro_open(&file, bytes, arena, error));
    if (manifest->spec_id == COUNT_UNKNOWN && !parse_int64(file.spec_id, &manifest->spec_id)) {
        manifest->spec_id = 0;
    }
    Pruner pruner;
    Metrics *metrics;
    TRY(start_pruner(planner, arena, &pruner));
    TRY(find_spec(table, manifest->spec_id, &pruner.spec, error));
    TRY_ALLOC(metrics = ARENA_ARRAY(arena, Metrics, planner->wanted.count));
    pruner.arena = scratch;
    int64_t live_files = 0, live_rows = 0;
    for (bool found;; harvest->place++) {
        TRY(context_check(table->context));
        TRY(avro_next(&file, &found, error));
        if (!found) {
            break;
        }
        Entry entry;
        arena_reset(scratch);
        TRY(entry_decode(&file, manifest, &planner->wanted, scratch, &entry, metrics, error));
        live_files += entry.is_live;
        live_rows = count_add(live_rows, entry.is_live ? entry.rows : 0);
        bool is_wanted = entry.is_live && (entry.content != CONTENT_DATA ||
                                           table_reads_any(table, harvest->place, harvest->place));
        TRY(is_wanted ? sift_file(table->context, &pruner, &entry, metrics, harvest, error)
                      : STATUS_OK);
    }
    TRY(check_whole(manifest, bytes.length, live_files, error));
    manifest->live_files = live_files;
    manifest->live_rows = live_rows;
    return STATUS_OK;
}

static Status read_manifest(void *shared, size_t index, Error *error) {
    const Planner *planner = shared;
    Harvest *harvest = &planner->harvests.items[index];
    Arena arena = {.budget = harvest->arena.budget}, scratch = arena;
    Status status = read_entries(planner, harvest, &arena, &scratch, error);
    arena_free(&scratch);
    arena_free(&arena);
    return storage_blame(&planner->table->storage, harvest->manifest.path, status, error);
}

// ---- The manifest list

static Status add_manifest(Planner *planner, Manifest manifest, uint32_t number, Arena *arena) {
    FilePlace first = file_place(number, 0);
    if (!manifest.has_deletes &&
        !table_reads_any(planner->table, first, file_place(number, UINT32_MAX))) {
        return STATUS_OK;
    }
    TRY(arena_copy_str(arena, manifest.path, &manifest.path));
    manifest.partition = (PartitionRanges){0};
    return LIST_PUSH(
        arena, &planner->harvests,
        (Harvest){.manifest = manifest, .arena.budget = arena->budget, .place = first});
}

static Status read_manifest_list(Planner *planner, Str path, Arena *arena, Error *error) {
    const Table *table = planner->table;
    Str bytes;
    AvroFile list;
    Pruner pruner;
    TRY(storage_read(&table->storage, path, COUNT_UNKNOWN, arena, &bytes, error));
    TRY(avro_open(&list, bytes, arena, error));
    TRY(start_pruner(planner, arena, &pruner));
    for (uint32_t number = 0;; number++) {
        bool found, ruled_out;
        TRY(avro_next(&list, &found, error));
        if (!found) {
            return STATUS_OK;
        }
        Manifest manifest;
        TRY(manifest_decode(&list, arena, &manifest, error));
        TRY(find_spec(table, manifest.spec_id, &pruner.spec, error));
        TRY(prune_by_partition(&pruner, &manifest.partition, COUNT_UNKNOWN, &ruled_out, error));
        if (!ruled_out && manifest.live_files != 0) {
            TRY(add_manifest(planner, manifest, number, arena));
            continue;
        }
        tally_add(&planner->tally, &manifest);
        if (!manifest.has_deletes && manifest.live_files > 0) {
            context_count(table->context, COUNTER_FILES_TOTAL, (uint64_t)manifest.live_files);
            context_count(table->context, COUNTER_FILES_SKIPPED_BY_PARTITION,
                          (uint64_t)manifest.live_files);
        }
    }
}

// Version 1 may name the manifests in the snapshot itself.
static Status find_manifests(Planner *planner, Arena *arena, Error *error) {
    const Table *table = planner->table;
    Str list = json_str_at(table->snapshot, "manifest-list");
    if (list.length) {
        return storage_blame(&table->storage, list, read_manifest_list(planner, list, arena, error),
                             error);
    }
    const json_t *paths = json_object_get(table->snapshot, "manifests");
    if (table->snapshot && !json_is_array(paths)) {
        return FAIL(error, STATUS_BAD_DATA, "the snapshot has no manifest list");
    }
    for (size_t i = 0; i < json_array_size(paths); i++) {
        Manifest manifest = {.path = json_str(json_array_get(paths, i)),
                             .size = COUNT_UNKNOWN,
                             .spec_id = COUNT_UNKNOWN,
                             .live_files = COUNT_UNKNOWN};
        TRY(add_manifest(planner, manifest, (uint32_t)i, arena));
    }
    return STATUS_OK;
}

// ---- The plan

static Status read_manifests(Planner *planner, Arena *arena, Error *error) {
    const Table *table = planner->table;
    Harvest *harvests = planner->harvests.items;
    size_t count = planner->harvests.count;
    for (size_t i = 0; i < count; i++) {
        TRY(arena_adopt(arena, &harvests[i].arena));
    }
    TRY(count ? storage_for_each(&table->storage, harvests->manifest.path, count, read_manifest,
                                 planner, error)
              : STATUS_OK);
    for (size_t i = 0; i < count; i++) {
        tally_add(&planner->tally, &harvests[i].manifest);
    }
    Str list = json_str_at(table->snapshot, "manifest-list");
    Status status =
        table->chosen ? STATUS_OK : tally_check(&planner->tally, table->snapshot, error);
    return list.length ? storage_blame(&table->storage, list, status, error)
                       : error_prefix(error, status, "the snapshot's list of manifests");
}

static Status want_metrics(Planner *planner, Arena *arena) {
    const Columns *columns = &planner->table->columns;
    int32_t *slots;
    TRY_ALLOC(slots = ARENA_ARRAY(arena, int32_t, columns->schema.count));
    memset(slots, -1, columns->schema.count * sizeof *slots);
    for (size_t i = 0; i < planner->request->column_count; i++) {
        slots[planner->request->columns[i]] = (int32_t)i;
    }
    planner->wanted = (WantedMetrics){columns, slots, planner->request->column_count};
    return STATUS_OK;
}

Status plan_scan(const Table *table, const ScanRequest *request, Arena *arena, Plan *plan,
                 Error *error) {
    Planner planner = {.table = table, .request = request};
    TRY(want_metrics(&planner, arena));
    *plan = (Plan){.slots = planner.wanted.slots};
    TRY(find_manifests(&planner, arena, error));
    TRY(read_manifests(&planner, arena, error));
    const Harvest *harvests = planner.harvests.items;
    PlannedFiles *lists[] = {[CONTENT_DATA] = &plan->data,
                             [CONTENT_POSITION_DELETES] = &plan->position_deletes,
                             [CONTENT_EQUALITY_DELETES] = &plan->equality_deletes};
    for (size_t i = 0; i < planner.harvests.count; i++) {
        for (size_t f = 0; f < harvests[i].files.count; f++) {
            const PlannedFile *file = harvests[i].files.items[f];
            TRY(LIST_PUSH(arena, lists[file->entry.content], file));
        }
    }
    return STATUS_OK;
}
