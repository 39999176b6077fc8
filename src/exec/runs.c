// Cutting sorted runs into parts by their fences, and writing merged runs to disk.
#include "exec/runs.h"

enum {
    MEMORY_BLOCK_ROWS = 256,
    MIN_BLOCK_ROWS = 8,
    PART_ROWS = 64 * 1024,
    // A part has a slice of every run, so with many runs it must grow for slices to be worth it.
    PART_ROWS_PER_RUN = 256
};

// A part starts at this fence.
typedef struct MergeCut {
    uint32_t place;
    uint32_t run;
    uint32_t block;
} MergeCut;

static uint32_t block_rows(const Run *run, size_t block) {
    uint64_t end = block + 1 < run->block_count ? run->blocks[block + 1].first_row : run->rows;
    return (uint32_t)(end - run->blocks[block].first_row);
}

// The key columns of every `step`th row, which share nothing with the rows.
static Status take_fences(const SortLayout *layout, Piece rows, uint32_t step, Arena *arena,
                          Piece *fences) {
    uint32_t count = (rows.rows + step - 1) / step;
    uint32_t *firsts;
    const Vector **columns;
    TRY_ALLOC(firsts = ARENA_ARRAY(arena, uint32_t, count));
    TRY_ALLOC(columns = ARENA_ZEROED(arena, const Vector *, layout->width));
    for (uint32_t i = 0; i < count; i++) {
        firsts[i] = i * step;
    }
    for (size_t i = 0; i < layout->ordering.count; i++) {
        uint32_t key = layout->ordering.keys[i].column;
        TRY_ALLOC(columns[key] = vector_take(rows.columns[key], (Selection){firsts, count}, arena));
        TRY_ALLOC(columns[key] = vector_copy(columns[key], arena));
    }
    *fences = (Piece){columns, count};
    return STATUS_OK;
}

static Status join_fences(const SortLayout *layout, const PieceList *fences, Arena *arena,
                          const Vector ***joined) {
    TRY_ALLOC(*joined = ARENA_ZEROED(arena, const Vector *, layout->width));
    for (size_t i = 0; i < layout->ordering.count; i++) {
        uint32_t key = layout->ordering.keys[i].column;
        TRY_ALLOC((*joined)[key] = pieces_column(fences, key, arena));
    }
    return STATUS_OK;
}

// About how much memory some rows take to merge. Their strings' bytes stay where they are.
static uint64_t arrays_size(const SortLayout *layout, const Vector *const *columns, uint64_t first,
                            uint64_t rows) {
    uint64_t values = rows * layout->width;
    for (size_t i = 0; columns && i < layout->width; i++) {
        const uint32_t *offsets = columns[i]->offsets;
        values += offsets ? offsets[first + rows] - offsets[first] : 0;
    }
    return values * sizeof(Value);
}

static uint32_t rows_per_block(const SortLayout *layout, uint64_t size, uint32_t rows,
                               uint32_t most) {
    return (uint32_t)MAX(MIN_BLOCK_ROWS, MIN(layout->block_size / (size / rows + 1), most));
}

Status run_from_rows(const SortLayout *layout, Piece sorted, Arena *arena, Run *run) {
    Piece fences;
    uint64_t size = arrays_size(layout, sorted.columns, 0, sorted.rows);
    uint32_t step = rows_per_block(layout, size, sorted.rows, MEMORY_BLOCK_ROWS);
    TRY(take_fences(layout, sorted, step, arena, &fences));
    RunBlock *blocks;
    TRY_ALLOC(blocks = ARENA_ARRAY(arena, RunBlock, fences.rows));
    for (uint32_t i = 0; i < fences.rows; i++) {
        blocks[i] = (RunBlock){.first_row = (uint64_t)i * step};
    }
    *run = (Run){.rows = sorted.rows,
                 .columns = sorted.columns,
                 .blocks = blocks,
                 .block_count = fences.rows,
                 .fences = fences.columns};
    return STATUS_OK;
}

// ---- Planning

static Status cut_parts(Merge *merge, const MergeCut *fences, Selection order, uint32_t *places,
                        Arena *arena) {
    const SortLayout *layout = merge->layout;
    uint64_t most_rows = MAX(PART_ROWS, merge->run_count * PART_ROWS_PER_RUN);
    uint64_t rows = 0;
    uint64_t size = 0;
    for (uint32_t place = 0; place < order.count; place++) {
        MergeCut fence = fences[order.rows[place]];
        fence.place = places[order.rows[place]] = place;
        if (place == 0 || rows >= most_rows || size >= layout->part_size) {
            TRY(LIST_PUSH(arena, &merge->cuts, fence));
            rows = size = 0;
        }
        const Run *run = &merge->runs[fence.run];
        const RunBlock *block = &run->blocks[fence.block];
        uint32_t added = block_rows(run, fence.block);
        rows += added;
        size += arrays_size(layout, run->columns, block->first_row, added) + block->extent.size;
    }
    merge->part_count = merge->cuts.count;
    return LIST_PUSH(arena, &merge->cuts, (MergeCut){.place = order.count});
}

// The fences of all the runs in turn, and the first `limit` of them in order.
static Status order_fences(const SortLayout *layout, const Run *runs, size_t count, uint64_t limit,
                           Arena *arena, const Vector ***keys, Selection *order) {
    uint32_t rows = 0;
    PieceList pieces = {0};
    for (const Run *run = runs; run < runs + count; run++) {
        TRY(LIST_PUSH(arena, &pieces, (Piece){run->fences, (uint32_t)run->block_count}));
        rows += (uint32_t)run->block_count;
    }
    TRY(join_fences(layout, &pieces, arena, keys));
    return order_rows(layout->ordering, *keys, rows, limit, arena, order);
}

Status runs_find_cutoff(const SortLayout *layout, const Run *runs, size_t count, Arena *arena,
                        const Vector *const **cutoff, uint32_t *row) {
    // All but one of each run's fences before it stand for a whole block before it.
    uint32_t least_rows = MEMORY_BLOCK_ROWS;
    for (const Run *run = runs; run < runs + count; run++) {
        least_rows = run->block_count > 1 ? MIN(least_rows, block_rows(run, 0)) : least_rows;
    }
    uint64_t place = layout->limit / least_rows + 1 + count;
    const Vector **keys;
    Selection order;
    TRY(order_fences(layout, runs, count, place + 1, arena, &keys, &order));
    *cutoff = order.count > place ? keys : NULL;
    *row = order.rows[order.count - 1];
    return STATUS_OK;
}

static Status plan_parts(Merge *merge, Arena *scratch, Arena *arena) {
    const Vector **keys;
    Selection order;
    TRY(order_fences(merge->layout, merge->runs, merge->run_count, UINT64_MAX, scratch, &keys,
                     &order));
    MergeCut *fences;
    uint32_t *places;
    TRY_ALLOC(fences = ARENA_ARRAY(scratch, MergeCut, order.count));
    TRY_ALLOC(places = ARENA_ARRAY(arena, uint32_t, order.count));
    TRY_ALLOC(merge->places = ARENA_ARRAY(arena, const uint32_t *, merge->run_count));
    for (uint32_t run = 0, fence = 0; run < merge->run_count; run++) {
        merge->places[run] = places + fence;
        for (uint32_t block = 0; block < merge->runs[run].block_count; block++) {
            fences[fence++] = (MergeCut){.run = run, .block = block};
        }
    }
    return cut_parts(merge, fences, order, places, arena);
}

Status merge_plan(const SortLayout *layout, const Run *runs, size_t count, Arena *arena,
                  Merge *merge) {
    *merge = (Merge){.layout = layout, .runs = runs, .run_count = count};
    Arena scratch = {.budget = arena->budget};
    Status status = count ? plan_parts(merge, &scratch, arena) : STATUS_OK;
    arena_free(&scratch);
    return status;
}

// ---- Reading a part

// How many of a run's fences come before a cut.
static size_t fences_before(const Merge *merge, size_t run, MergeCut cut) {
    size_t low = 0;
    size_t high = merge->runs[run].block_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (merge->places[run][middle] < cut.place) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

// The first of rows [low, high) of a run that does not come before a cut.
static uint32_t find_cut(const Merge *merge, size_t run, const Vector *const *columns, uint32_t low,
                         uint32_t high, MergeCut cut) {
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        int order = order_compare(merge->layout->ordering, columns, middle,
                                  merge->runs[cut.run].fences, cut.block);
        if (order < 0 || (order == 0 && run <= cut.run)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

typedef struct {
    const Merge *merge;
    size_t part;
    PieceList slices;
    uint64_t rows_before; // in all earlier parts
    Arena *arena;
    Error *error;
} PartReader;

// Adds what the part holds of some consecutive blocks. Only the first may start before the part,
// and only the last may end after it.
static Status add_blocks(PartReader *reader, size_t index, size_t first, size_t last,
                         bool ends_part) {
    const Merge *merge = reader->merge;
    const Run *run = &merge->runs[index];
    Piece rows = {run->columns, 0};
    uint32_t begin = 0;
    uint32_t last_begin = 0;
    if (run->columns) {
        begin = (uint32_t)run->blocks[first].first_row;
        last_begin = (uint32_t)run->blocks[last].first_row;
    } else {
        const Vector **columns;
        TRY_ALLOC(rows.columns = columns =
                      ARENA_ARRAY(reader->arena, const Vector *, merge->layout->width));
        TRY(spill_read(merge->layout->file, run->blocks[first].extent, reader->arena, columns,
                       merge->layout->width, reader->error));
    }
    uint32_t end = last_begin + block_rows(run, last);
    const MergeCut *cuts = &merge->cuts.items[reader->part];
    if (merge->places[index][first] < cuts[0].place) {
        uint32_t cut =
            find_cut(merge, index, rows.columns, begin, begin + block_rows(run, first), cuts[0]);
        reader->rows_before += run->blocks[first].first_row + (cut - begin);
        begin = cut;
    }
    if (ends_part && reader->part + 1 < merge->part_count) {
        end = find_cut(merge, index, rows.columns, MAX(begin, last_begin), end, cuts[1]);
    }
    if (begin == end) {
        return STATUS_OK;
    }
    TRY(piece_slice(rows, merge->layout->width, begin, end - begin, reader->arena, &rows));
    return LIST_PUSH(reader->arena, &reader->slices, rows);
}

static Status add_run(PartReader *reader, size_t run) {
    const Merge *merge = reader->merge;
    size_t first = fences_before(merge, run, merge->cuts.items[reader->part]);
    size_t end = fences_before(merge, run, merge->cuts.items[reader->part + 1]);
    first -= first > 0;
    if (merge->runs[run].columns && first < end) {
        return add_blocks(reader, run, first, end - 1, true);
    }
    for (size_t block = first; block < end; block++) {
        TRY(add_blocks(reader, run, block, block, block + 1 == end));
    }
    return STATUS_OK;
}

Status merge_part(const Merge *merge, size_t part, Arena *scratch, Arena *arena, Piece *rows,
                  Error *error) {
    const SortLayout *layout = merge->layout;
    TRY(context_check(layout->context));
    PartReader reader = {.merge = merge, .part = part, .arena = arena, .error = error};
    for (size_t run = 0; run < merge->run_count; run++) {
        TRY(add_run(&reader, run));
    }
    if (reader.rows_before >= layout->limit) {
        *rows = (Piece){0};
        return STATUS_OK;
    }
    return pieces_sort(&reader.slices, layout->width, layout->ordering,
                       layout->limit - reader.rows_before, scratch, arena, rows);
}

// ---- Writing

static size_t piece_size(Piece piece, size_t width) {
    size_t size = 0;
    for (size_t i = 0; i < width; i++) {
        const Vector *column = piece.columns[i];
        uint32_t count = column->form == VECTOR_FLAT ? vector_value_count(column) : 0;
        size += count * type_width(column->type);
        for (uint32_t j = 0; type_storage(column->type) == STORAGE_STR && j < count; j++) {
            size += ((const Str *)column->values)[j].length;
        }
    }
    return size;
}

typedef struct {
    Run *run;
    LIST(RunBlock) blocks;
    PieceList fences;
    Arena plan;
    Arena part;
    Arena scratch;
} RunWriter;

static Status write_rows(const SortLayout *layout, RunWriter *writer, Piece rows, Error *error) {
    uint32_t step = rows_per_block(layout, piece_size(rows, layout->width), rows.rows, PAGE_ROWS);
    Piece fences;
    TRY(take_fences(layout, rows, step, &writer->plan, &fences));
    TRY(LIST_PUSH(&writer->plan, &writer->fences, fences));
    for (uint32_t first = 0; first < rows.rows; first += step) {
        Piece slice;
        RunBlock block = {.first_row = writer->run->rows};
        TRY(piece_slice(rows, layout->width, first, MIN(step, rows.rows - first), &writer->part,
                        &slice));
        TRY(spill_write(layout->file, slice.columns, layout->width, &block.extent, error));
        TRY(LIST_PUSH(&writer->plan, &writer->blocks, block));
        writer->run->rows += slice.rows;
    }
    return STATUS_OK;
}

// Moves the blocks and fences to the run's arena, where they take no more room than they need.
static Status keep_index(const SortLayout *layout, RunWriter *writer) {
    Run *run = writer->run;
    RunBlock *blocks;
    const Vector **fences;
    run->block_count = writer->blocks.count;
    TRY_ALLOC(run->blocks = blocks = ARENA_ARRAY(&run->arena, RunBlock, run->block_count));
    for (size_t i = 0; i < writer->blocks.count; i++) {
        blocks[i] = writer->blocks.items[i];
    }
    TRY(join_fences(layout, &writer->fences, &writer->plan, &fences));
    const Vector **kept;
    TRY_ALLOC(run->fences = kept = ARENA_ZEROED(&run->arena, const Vector *, layout->width));
    for (size_t i = 0; i < layout->width; i++) {
        if (fences[i]) {
            TRY_ALLOC(kept[i] = vector_copy(fences[i], &run->arena));
        }
    }
    return STATUS_OK;
}

static Status write_merged(const SortLayout *layout, const Run *runs, size_t count,
                           RunWriter *writer, Error *error) {
    Merge merge;
    TRY(merge_plan(layout, runs, count, &writer->plan, &merge));
    for (size_t part = 0; part < merge.part_count && writer->run->rows < layout->limit; part++) {
        Piece rows;
        arena_reset(&writer->part);
        TRY(merge_part(&merge, part, &writer->scratch, &writer->part, &rows, error));
        TRY(write_rows(layout, writer, rows, error));
    }
    return keep_index(layout, writer);
}

Status run_write(const SortLayout *layout, const Run *runs, size_t count, Run *run, Error *error) {
    Arena empty = {.budget = layout->context->budget};
    *run = (Run){.level = runs[0].level + 1, .arena = empty};
    RunWriter writer = {.run = run, .plan = empty, .part = empty, .scratch = empty};
    Status status = write_merged(layout, runs, count, &writer, error);
    arena_free(&writer.plan);
    arena_free(&writer.part);
    arena_free(&writer.scratch);
    return status;
}
