// Making runs, deciding when they go to disk, and producing their merge.
#include "exec/sorter.h"

#include "base/parallel.h"

enum {
    RUN_ROWS = 128 * 1024,
    MAX_RUN_ROWS = 16 * 1024 * 1024,
    RUN_GROWTH = 64, // a run is at least this fraction of the rows before it, so runs stay few
    MIN_RUN_SIZE = 256 << 10,
    FREE_RUNS = 16,
    LEAST_MEAN_RUN_ROWS = 8 * 1024,
    MAX_SPLIT_RUNS = 512,
    MAX_PART_SIZE = 16 << 20,
    PARTS_PER_SHARE = 32,
    BLOCKS_PER_PART = 128,
    MIN_BLOCK_SIZE = 8 << 10,
    MIN_FAN_IN = 8
};

// One driver's rows.
struct RunMaker {
    RowBuffer unsorted; // the runs in memory point to its dictionaries' entries
    Arena scratch;
    RunList in_memory;
    uint64_t memory_rows;
    Arena memory_arena;
    RunList on_disk;
    Arena disk_arena;
};

static Status find_or_add(ColumnList *columns, Column *column, Arena *arena, uint32_t *position) {
    for (*position = 0; *position < columns->count; ++*position) {
        if (columns->items[*position] == column) {
            return STATUS_OK;
        }
    }
    return LIST_PUSH(arena, columns, column);
}

static Status lay_out_rows(Operator *op, Sorter *sorter) {
    const SortKeyList *sort_keys = &op->step->node->sort.keys;
    TRY(LIST_APPEND(&op->arena, &sorter->columns, &op->step->carried));
    OrderKey *keys;
    TRY_ALLOC(keys = ARENA_ARRAY(&op->arena, OrderKey, sort_keys->count + 1));
    for (size_t i = 0; i < sort_keys->count; i++) {
        SortKey key = sort_keys->items[i];
        keys[i] = (OrderKey){.descending = key.descending, .nulls_first = key.nulls_first};
        TRY(find_or_add(&sorter->columns, key.column, &op->arena, &keys[i].column));
    }
    keys[sort_keys->count] = (OrderKey){.column = (uint32_t)sorter->columns.count};
    sorter->layout.width = sorter->columns.count + 1;
    sorter->layout.ordering = (Ordering){keys, sort_keys->count + 1};
    return STATUS_OK;
}

Status sorter_create(Operator *op, uint64_t limit) {
    Sorter *sorter = op->state;
    Context *context = op->execution->context;
    sorter->fair_size = budget_limit(context->budget) / context->threads;
    sorter->layout = (SortLayout){
        .context = context,
        .limit = limit,
        .part_size = MIN(MAX_PART_SIZE, sorter->fair_size / PARTS_PER_SHARE),
    };
    sorter->layout.block_size = MAX(MIN_BLOCK_SIZE, sorter->layout.part_size / BLOCKS_PER_PART);
    TRY(lay_out_rows(op, sorter));
    TRY_ALLOC(sorter->makers = ARENA_ARRAY(&op->arena, RunMaker, context->threads));
    Arena empty = {.budget = context->budget};
    for (unsigned i = 0; i < context->threads; i++) {
        sorter->makers[i] = (RunMaker){
            .unsorted = row_buffer_start(context->budget, sorter->layout.width),
            .scratch = empty,
            .memory_arena = empty,
            .disk_arena = empty,
        };
    }
    return spill_create(context, &sorter->layout.file);
}

static void free_memory_runs(RunMaker *maker) {
    row_buffer_free(&maker->unsorted);
    arena_free(&maker->scratch);
    arena_free(&maker->memory_arena);
    maker->in_memory = (RunList){0};
    maker->memory_rows = 0;
}

void sorter_destroy(Operator *op) {
    Sorter *sorter = op->state;
    for (unsigned i = 0; sorter->makers && i < op->execution->context->threads; i++) {
        RunMaker *maker = &sorter->makers[i];
        free_memory_runs(maker);
        for (size_t run = 0; run < maker->on_disk.count; run++) {
            arena_free(&maker->on_disk.items[run].arena);
        }
        arena_free(&maker->disk_arena);
    }
    spill_destroy(sorter->layout.file);
}

// ---- Taking rows

static RunMaker *maker_of(const Stage *stage) {
    return &((Sorter *)stage->op->state)->makers[stage->driver->index];
}

const RunList *sorter_runs(const Stage *stage) {
    return &maker_of(stage)->in_memory;
}

static size_t size_in_memory(const RunMaker *maker) {
    return row_buffer_size(&maker->unsorted) + maker->memory_arena.size;
}

static Status end_run(const SortLayout *layout, RunMaker *maker) {
    if (maker->unsorted.rows == 0) {
        return STATUS_OK;
    }
    Piece sorted;
    Run run;
    TRY(row_buffer_move_sorted(&maker->unsorted, layout->ordering, layout->limit, &maker->scratch,
                               &maker->memory_arena, &sorted));
    TRY(run_from_rows(layout, sorted, &maker->memory_arena, &run));
    maker->memory_rows += run.rows;
    return LIST_PUSH(&maker->memory_arena, &maker->in_memory, run);
}

// Reading a part takes a block or two of every run on disk, so only this many are merged at once.
static size_t fan_in(const SortLayout *layout) {
    return MAX(MIN_FAN_IN, layout->part_size / layout->block_size);
}

static Status merge_last_runs(const SortLayout *layout, RunList *runs, size_t count, Error *error) {
    Run merged;
    Status status = run_write(layout, runs->items + runs->count - count, count, &merged, error);
    for (size_t i = 0; i < count; i++) {
        arena_free(&runs->items[--runs->count].arena);
    }
    runs->items[runs->count++] = merged;
    return status;
}

static Status spill_runs(Sorter *sorter, RunMaker *maker, Error *error) {
    const SortLayout *layout = &sorter->layout;
    TRY(end_run(layout, maker));
    if (maker->in_memory.count == 0) {
        return STATUS_OK;
    }
    atomic_store(&sorter->has_spilled, true);
    arena_free(&maker->unsorted.arrays);
    arena_free(&maker->scratch);
    RunList *runs = &maker->on_disk;
    TRY(LIST_PUSH(&maker->disk_arena, runs, (Run){0}));
    TRY(run_write(layout, maker->in_memory.items, maker->in_memory.count,
                  &runs->items[runs->count - 1], error));
    free_memory_runs(maker);
    size_t most = fan_in(layout);
    while (runs->count >= most &&
           runs->items[runs->count - most].level == runs->items[runs->count - 1].level) {
        TRY(merge_last_runs(layout, runs, most, error));
    }
    return STATUS_OK;
}

Status sorter_load_page(Stage *stage, Page *page, Piece *rows) {
    const ColumnList *list = &((const Sorter *)stage->op->state)->columns;
    const Vector **columns;
    TRY_ALLOC(columns = ARENA_ARRAY(page->arena, const Vector *, list->count + 1));
    for (size_t i = 0; i < list->count; i++) {
        TRY(page_get(page, list->items[i]->slot, &columns[i], stage->driver->error));
    }
    Value rank = {.uint64 = stage->driver->rank};
    TRY_ALLOC(columns[list->count] =
                  vector_constant(TYPE_UNSIGNED_LONG, &rank, page->rows, page->arena));
    *rows = (Piece){columns, page->rows};
    return STATUS_OK;
}

Status sorter_add(Stage *stage, Piece rows) {
    Sorter *sorter = stage->op->state;
    const SortLayout *layout = &sorter->layout;
    RunMaker *maker = maker_of(stage);
    TRY(row_buffer_append(&maker->unsorted, rows));
    size_t count = maker->unsorted.rows;
    size_t most_bytes = MAX(MIN_RUN_SIZE, sorter->fair_size / PARTS_PER_SHARE);
    if (count >= MIN(MAX_RUN_ROWS, MAX(RUN_ROWS, maker->memory_rows / RUN_GROWTH)) ||
        maker->unsorted.values * sizeof(Value) + maker->unsorted.text.size >= most_bytes) {
        TRY(end_run(layout, maker));
    }
    if (size_in_memory(maker) >= 2 * layout->part_size &&
        budget_is_tight(layout->context->budget)) {
        return spill_runs(sorter, maker, stage->driver->error);
    }
    return STATUS_OK;
}

// A run of one split has a constant rank, which costs nothing to keep or to sort by. So a split
// ends its run, unless that makes too many small ones.
Status sorter_end_split(Stage *stage) {
    const Sorter *sorter = stage->op->state;
    RunMaker *maker = maker_of(stage);
    uint64_t rows = maker->memory_rows + maker->unsorted.rows;
    bool affordable = maker->in_memory.count < FREE_RUNS + rows / LEAST_MEAN_RUN_ROWS &&
                      maker->in_memory.count < MAX_SPLIT_RUNS;
    return affordable ? end_run(&sorter->layout, maker) : STATUS_OK;
}

Status sorter_drain(Stage *stage) {
    Sorter *sorter = stage->op->state;
    RunMaker *maker = maker_of(stage);
    TRY(end_run(&sorter->layout, maker));
    arena_free(&maker->unsorted.arrays);
    arena_free(&maker->scratch);
    return STATUS_OK;
}

// ---- Finishing

// Leaves one driver's rows on disk, in its share of the runs that the last merge can take.
static Status spill_the_rest(void *shared, size_t index, Error *error) {
    Sorter *sorter = shared;
    const SortLayout *layout = &sorter->layout;
    RunList *runs = &sorter->makers[index].on_disk;
    TRY(spill_runs(sorter, &sorter->makers[index], error));
    size_t share = MAX(1, fan_in(layout) / layout->context->threads);
    while (runs->count > share) {
        TRY(merge_last_runs(layout, runs, MIN(fan_in(layout), runs->count - share + 1), error));
    }
    return STATUS_OK;
}

// Where each run is of one split, putting the runs in order does the work of the rank.
static Status drop_rank_if_constant(SortLayout *layout, RunList *runs, Arena *arena) {
    size_t column = layout->width - 1;
    uint64_t *ranks;
    const Vector *vector;
    TRY_ALLOC(vector = vector_new(TYPE_UNSIGNED_LONG, (uint32_t)runs->count, arena, &ranks));
    for (size_t i = 0; i < runs->count; i++) {
        if (!runs->items[i].columns || runs->items[i].columns[column]->form != VECTOR_CONSTANT) {
            return STATUS_OK;
        }
        ranks[i] = load_u64(runs->items[i].columns[column]->values);
    }
    Selection order;
    RunList ranked = {0};
    TRY(order_rows(ASCENDING, &vector, vector->rows, UINT64_MAX, arena, &order));
    for (uint32_t i = 0; i < order.count; i++) {
        TRY(LIST_PUSH(arena, &ranked, runs->items[order.rows[i]]));
    }
    *runs = ranked;
    layout->width--;
    layout->ordering.count--;
    return STATUS_OK;
}

Status sorter_finish(Operator *op, Error *error) {
    Sorter *sorter = op->state;
    Context *context = op->execution->context;
    size_t size = 0;
    for (unsigned i = 0; i < context->threads; i++) {
        size += size_in_memory(&sorter->makers[i]);
    }
    // The merge and the steps after it need room too.
    if (atomic_load(&sorter->has_spilled) || size > budget_limit(context->budget) / 8 * 3) {
        TRY(parallel_for(context, context->threads, context->threads, spill_the_rest, sorter,
                         error));
    }
    RunList runs = {0};
    for (unsigned i = 0; i < context->threads; i++) {
        TRY(LIST_APPEND(&op->arena, &runs, &sorter->makers[i].on_disk));
        TRY(LIST_APPEND(&op->arena, &runs, &sorter->makers[i].in_memory));
    }
    if (runs.items) {
        TRY(drop_rank_if_constant(&sorter->layout, &runs, &op->arena));
    }
    return merge_plan(&sorter->layout, runs.items, runs.count, &op->arena, &sorter->merge);
}

// ---- Producing

size_t sorter_split_count(Operator *op) {
    return ((const Sorter *)op->state)->merge.part_count;
}

Status sorter_open_producer(Stage *stage) {
    SorterOutput *output = stage->state;
    output->arena = output->scratch = (Arena){.budget = stage->op->execution->context->budget};
    return STATUS_OK;
}

Status sorter_claim(Stage *stage, bool *claimed) {
    Sorter *sorter = stage->op->state;
    *claimed = sorter->claimed_parts < sorter->merge.part_count;
    ((SorterOutput *)stage->state)->part = sorter->claimed_parts;
    sorter->claimed_parts += *claimed;
    return STATUS_OK;
}

Status sorter_produce(Stage *stage) {
    const Sorter *sorter = stage->op->state;
    const ColumnList *carried = &stage->op->step->carried;
    SorterOutput *output = stage->state;
    Piece part;
    arena_reset(&output->arena);
    TRY(merge_part(&sorter->merge, output->part, &output->scratch, &output->arena, &part,
                   stage->driver->error));
    for (uint32_t first = 0; first < part.rows; first += PAGE_ROWS) {
        Page page;
        Piece rows;
        TRY(driver_start_page(stage->driver, MIN(PAGE_ROWS, part.rows - first), &page));
        TRY(piece_slice(part, carried->count, first, page.rows, page.arena, &rows));
        page_set_columns(&page, carried, rows.columns);
        TRY(stage_emit(stage, &page));
    }
    return STATUS_OK;
}

void sorter_close_producer(Stage *stage) {
    SorterOutput *output = stage->state;
    arena_free(&output->arena);
    arena_free(&output->scratch);
}
