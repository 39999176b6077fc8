#include "prefetch.h"

#include "pages.h"

enum {
    USUAL_PAGE_SIZE = 1 << 20,
    // Bloom filters that are larger are probed in place.
    LARGEST_SIDE_RANGE = 64 << 10,
    // A shorter chunk comes sooner whole than after a wait for its index.
    SMALLEST_PICKED_CHUNK = 1 << 20,
    // A reader looks this far past a page.
    PAGE_OVERSHOOT = 65 << 10,
};

typedef struct {
    const RowGroup *group;
    Demand demand;
    bool wants_indexes;
    Arena arena;
    LIST(ByteRange) ranges;
} Gathering;

// Where the first rows are likely to end. A wrong guess costs a request.
static int64_t leading_bytes(const RowGroup *group, const ColumnChunk *chunk, int64_t rows) {
    int64_t size = chunk->pages.size;
    int64_t dictionary =
        MIN(MAX(chunk->first_data_page, chunk->pages.offset) - chunk->pages.offset, size);
    double share = (double)MIN(rows, group->rows) / (double)group->rows;
    return MIN(size, dictionary + (int64_t)(share * (double)(size - dictionary)) + USUAL_PAGE_SIZE);
}

static Status add_range(Gathering *gathering, int64_t offset, int64_t size) {
    return LIST_PUSH(&gathering->arena, &gathering->ranges, (ByteRange){offset, size});
}

// The dictionary and the pages of the picks. A reader walks, rather than jumps, to a row that is
// less than a batch away.
static Status add_picked_pages(Gathering *gathering, const PageReader *pages) {
    const OffsetIndex *index = &pages->index;
    const int64_t *pick = gathering->demand.picks, *end = pick + gathering->demand.pick_count;
    Extent chunk = pages->chunk.pages;
    TRY(add_range(gathering, chunk.offset,
                  index->pages[0].extent.offset - chunk.offset + PAGE_OVERSHOOT));
    for (size_t i = 0; i < index->count && pick < end; i++) {
        PageLocation page = index->pages[i];
        PageLocation next = i + 1 < index->count
                                ? index->pages[i + 1]
                                : (PageLocation){{.offset = chunk.offset + chunk.size}, INT64_MAX};
        if (*pick - PAGE_ROWS < next.first_row) {
            TRY(add_range(gathering, page.extent.offset,
                          next.extent.offset - page.extent.offset + PAGE_OVERSHOOT));
        }
        while (pick < end && *pick < next.first_row) {
            pick++;
        }
    }
    return STATUS_OK;
}

static Status add_pages(Gathering *gathering, PageReader *pages, Error *error) {
    const ColumnChunk *chunk = &pages->chunk;
    Demand demand = gathering->demand;
    if (demand.picks && chunk->offset_index.offset && chunk->pages.size >= SMALLEST_PICKED_CHUNK) {
        TRY(pages_load_index(pages, &gathering->arena, error));
        return add_picked_pages(gathering, pages);
    }
    TRY(add_range(gathering, chunk->pages.offset,
                  leading_bytes(gathering->group, chunk, demand.rows)));
    const Extent sides[] = {chunk->offset_index, chunk->column_index, chunk->bloom_filter};
    for (size_t i = 0; i < COUNT_OF(sides) && gathering->wants_indexes; i++) {
        if (sides[i].offset && sides[i].size <= LARGEST_SIDE_RANGE) {
            TRY(add_range(gathering, sides[i].offset, sides[i].size));
        }
    }
    return STATUS_OK;
}

static Status add_column(Gathering *gathering, uint32_t column, Error *error) {
    const Layout *layout = &gathering->group->file->layout;
    const Node *node = layout->columns.items[column];
    for (uint32_t i = 0; i < node->leaf_count; i++) {
        PageReader pages = {0};
        Status status =
            pages_start(&pages, gathering->group, &layout->leaves[node->first_leaf + i], error);
        status = status ? status : add_pages(gathering, &pages, error);
        pages_close(&pages);
        // Damage is for a reader to report, should it come this far.
        TRY(status == STATUS_BAD_DATA ? STATUS_OK : status);
    }
    return STATUS_OK;
}

Status row_group_prefetch(const RowGroup *group, Demand demand, bool is_filtered,
                          Prefetch **prefetch, Error *error) {
    InputFile *input = group->file->input;
    Gathering gathering = {group, demand, is_filtered || demand.rows < group->rows,
                           .arena.budget = group->file->context->budget};
    Status status = STATUS_OK;
    for (size_t i = 0; i < demand.column_count && !status; i++) {
        status = add_column(&gathering, demand.columns[i], error);
    }
    if (!status) {
        status =
            input->prefetch(input, gathering.ranges.items, gathering.ranges.count, prefetch, error);
    }
    arena_free(&gathering.arena);
    return status;
}
