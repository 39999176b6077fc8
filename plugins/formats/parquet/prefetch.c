#include "prefetch.h"

enum {
    RANGES_PER_CHUNK = 4,
    USUAL_PAGE_SIZE = 1 << 20,
    // Bloom filters that are larger are probed in place.
    LARGEST_SIDE_RANGE = 64 << 10,
};

// Where the first rows are likely to end. A wrong guess costs a request.
static int64_t leading_bytes(const RowGroup *group, const ColumnChunk *chunk, int64_t rows) {
    int64_t size = chunk->pages.size;
    int64_t dictionary =
        MIN(MAX(chunk->first_data_page, chunk->pages.offset) - chunk->pages.offset, size);
    double share = (double)MIN(rows, group->rows) / (double)group->rows;
    return MIN(size, dictionary + (int64_t)(share * (double)(size - dictionary)) + USUAL_PAGE_SIZE);
}

static size_t add_chunk(const RowGroup *group, const Leaf *leaf, int64_t rows, bool wants_indexes,
                        ByteRange *ranges) {
    ColumnChunk chunk;
    Error ignored;
    // Damage is for a reader to report, should it come this far.
    if (row_group_chunk(group, leaf, &chunk, &ignored)) {
        return 0;
    }
    size_t count = 0;
    ranges[count++] = (ByteRange){chunk.pages.offset, leading_bytes(group, &chunk, rows)};
    const Extent sides[] = {chunk.offset_index, chunk.column_index, chunk.bloom_filter};
    for (size_t i = 0; i < RANGES_PER_CHUNK - 1 && wants_indexes; i++) {
        if (sides[i].offset && sides[i].size <= LARGEST_SIDE_RANGE) {
            ranges[count++] = (ByteRange){sides[i].offset, sides[i].size};
        }
    }
    return count;
}

Status row_group_prefetch(const RowGroup *group, Demand demand, bool is_filtered,
                          Prefetch **prefetch, Error *error) {
    const ParquetFile *file = group->file;
    const Layout *layout = &file->layout;
    size_t leaves = 0, count = 0;
    for (size_t i = 0; i < demand.column_count; i++) {
        leaves += layout->columns.items[demand.columns[i]]->leaf_count;
    }
    ByteRange *ranges;
    TRY_ALLOC(ranges = memory_alloc(file->context->budget,
                                    array_bytes(leaves, RANGES_PER_CHUNK * sizeof *ranges)));
    for (size_t i = 0; i < demand.column_count; i++) {
        const Node *node = layout->columns.items[demand.columns[i]];
        for (uint32_t leaf = 0; leaf < node->leaf_count; leaf++) {
            count += add_chunk(group, &layout->leaves[node->first_leaf + leaf], demand.rows,
                               is_filtered || demand.rows < group->rows, ranges + count);
        }
    }
    Status status = file->input->prefetch(file->input, ranges, count, prefetch, error);
    memory_free(ranges);
    return status;
}
