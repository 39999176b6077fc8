// A partition is a list of blocks, each with a stretch of bytes for every lane of every column. A
// row is copied once, straight to its place, and read back where it lies.
//
// A string column is kept as codes for as long as it has few distinct values.
#include "exec/grouping/scatter.h"

#include "base/cpu.h"
#include "exec/grouping/key_bits.h"
#include "exec/grouping/lanes.h"

enum {
    SMALLEST_BLOCK = 2 << 10,
    LARGEST_BLOCK = 64 << 10,
    MOST_CODED_STRINGS = 4 << 10,
};

// How a column is held. It only ever changes toward the more general, and then new blocks begin.
struct ColumnForm {
    bool coded;
    LaneShape shape;
};

// Where one lane of each partition's latest block is being written.
typedef struct {
    char *next[PARTITION_COUNT];
    char *end[PARTITION_COUNT];
} LaneWriter;

typedef struct {
    Type type;
    Grouper *coder;
    const Vector *entries; // once closed
} ScatterColumn;

struct Scatter {
    Context *context;
    Partitioning partitioning;
    Feed feed;
    size_t width;
    Arena arena;
    ColumnForm *forms;
    LaneWriter *writers;
    ScatterBlock *first[PARTITION_COUNT];
    ScatterBlock *latest[PARTITION_COUNT];
    ScatterColumn columns[];
};

static Status start_columns(Scatter *scatter, FeedRows rows) {
    TRY_ALLOC(scatter->forms = ARENA_ZEROED(&scatter->arena, ColumnForm, rows.width));
    for (size_t i = 0; i < rows.width; i++) {
        ScatterColumn *column = &scatter->columns[i];
        column->type = rows.columns[i]->type;
        scatter->forms[i].coded = type_storage(column->type) == STORAGE_STR;
        if (scatter->forms[i].coded) {
            TRY(grouper_create(scatter->arena.budget, &column->type, 1, &column->coder));
        }
    }
    return STATUS_OK;
}

Status scatter_create(Context *context, Partitioning partitioning, FeedRows rows,
                      Scatter **created) {
    Scatter *scatter;
    size_t size = sizeof *scatter + rows.width * sizeof(ScatterColumn);
    TRY_ALLOC(scatter = memory_zeroed(context->budget, size));
    scatter->context = context;
    scatter->partitioning = partitioning;
    scatter->feed = rows.feed;
    scatter->width = rows.width;
    scatter->arena.budget = context->budget;
    Status status = start_columns(scatter, rows);
    if (status) {
        scatter_destroy(scatter);
        return status;
    }
    *created = scatter;
    return STATUS_OK;
}

void scatter_destroy(Scatter *scatter) {
    for (size_t i = 0; i < scatter->width; i++) {
        grouper_destroy(scatter->columns[i].coder);
    }
    arena_free(&scatter->arena);
    memory_free(scatter);
}

Feed scatter_feed(const Scatter *scatter) {
    return scatter->feed;
}

size_t scatter_size(const Scatter *scatter) {
    return scatter->arena.size;
}

// ---- From columns to lanes

static Status adapt_forms(Scatter *scatter, FeedRows rows) {
    const ColumnForm *present = scatter->forms;
    for (size_t i = 0; i < scatter->width; i++) {
        LaneShape shape = shape_of(rows.columns[i]);
        ColumnForm form = present[i];
        form.coded = form.coded && shape != SHAPE_MULTIVALUED &&
                     grouper_count(scatter->columns[i].coder) <= MOST_CODED_STRINGS;
        form.shape = form.coded ? SHAPE_PLAIN : MAX(form.shape, shape);
        if (form.coded == present[i].coded && form.shape == present[i].shape) {
            continue;
        }
        if (scatter->forms == present) {
            TRY_ALLOC(scatter->forms = ARENA_ARRAY(&scatter->arena, ColumnForm, scatter->width));
            memcpy(scatter->forms, present, scatter->width * sizeof *present);
            scatter->writers = NULL;
        }
        scatter->forms[i] = form;
    }
    return STATUS_OK;
}

static Status encode(ScatterColumn *column, const Vector *strings, Arena *scratch,
                     const Vector **codes) {
    GroupIds ids;
    Vector *vector;
    TRY(grouper_add(column->coder, &strings, strings->rows, scratch, &ids));
    Value first = {.int32 = (int32_t)ids.group};
    TRY_ALLOC(*codes = vector = vector_constant(TYPE_INTEGER, &first, ids.rows, scratch));
    if (ids.groups) {
        vector->form = VECTOR_FLAT;
        vector->values = ids.groups;
    }
    return STATUS_OK;
}

// A page on its way into the blocks.
typedef struct {
    uint32_t rows;
    const uint8_t *partitions; // of each row
    Lane *lanes;
    size_t lane_count;
    size_t (*bytes)[PARTITION_COUNT]; // that each lane has for each partition
    size_t *lane_bytes;
    size_t total_bytes;
    uint32_t counts[PARTITION_COUNT];
} Delivery;

VECTORIZED(void, add_to_marks, (const uint64_t *hashes, size_t rows, Mark *restrict marks),
           (hashes, rows, marks)) {
    for (size_t row = 0; row < rows; row++) {
        marks[row] += (Mark)(hashes[row] >> 16);
    }
}

// `hashes` are of the keys that decide the partition.
static Status mark_rows(Partitioning by, FeedRows rows, const uint64_t *hashes, Arena *scratch,
                        Lane *lane) {
    Mark *marks;
    TRY_ALLOC(marks = ARENA_ZEROED(scratch, Mark, rows.count));
    add_to_marks(hashes, rows.count, marks);
    for (size_t key = 0; key < by.marked_keys; key++) {
        if (key - by.first_key >= by.key_count) {
            uint64_t *more;
            TRY(key_hashes(&rows.columns[key], 1, rows.count, scratch, &more));
            add_to_marks(more, rows.count, marks);
        }
    }
    *lane = (Lane){sizeof *marks, marks};
    return STATUS_OK;
}

static Status split_columns(Scatter *scatter, FeedRows rows, const uint64_t *hashes, Arena *scratch,
                            Delivery *delivery) {
    Lane *next;
    TRY_ALLOC(delivery->lanes = next =
                  ARENA_ARRAY(scratch, Lane, 1 + rows.width * MOST_LANES_OF_A_COLUMN));
    if (scatter->partitioning.marked_keys) {
        TRY(mark_rows(scatter->partitioning, rows, hashes, scratch, next++));
    }
    for (size_t i = 0; i < rows.width; i++) {
        const Vector *vector = rows.columns[i];
        if (scatter->forms[i].coded) {
            TRY(encode(&scatter->columns[i], vector, scratch, &vector));
        }
        TRY(lanes_split(vector, scatter->forms[i].shape, scratch, &next));
    }
    delivery->lane_count = (size_t)(next - delivery->lanes);
    return STATUS_OK;
}

static Status measure(Delivery *delivery, Arena *scratch) {
    const uint8_t *partitions = delivery->partitions;
    uint32_t rows = delivery->rows;
    for (uint32_t row = 0; row < rows; row++) {
        delivery->counts[partitions[row]]++;
    }
    TRY_ALLOC(delivery->bytes =
                  arena_alloc(scratch, delivery->lane_count * sizeof *delivery->bytes));
    TRY_ALLOC(delivery->lane_bytes = ARENA_ZEROED(scratch, size_t, delivery->lane_count));
    for (size_t i = 0; i < delivery->lane_count; i++) {
        size_t *restrict bytes = delivery->bytes[i];
        size_t width = delivery->lanes[i].width;
        for (size_t partition = 0; partition < PARTITION_COUNT; partition++) {
            bytes[partition] = delivery->counts[partition] * width;
        }
        const uint32_t *lengths = width ? NULL : delivery->lanes[i - 1].items;
        for (uint32_t row = 0; lengths && row < rows; row++) {
            bytes[partitions[row]] += lengths[row];
        }
        for (size_t partition = 0; partition < PARTITION_COUNT; partition++) {
            delivery->lane_bytes[i] += bytes[partition];
        }
        delivery->total_bytes += delivery->lane_bytes[i];
    }
    return STATUS_OK;
}

// ---- Writing

// Blocks grow with the scatter, and are divided among the lanes as this page's bytes are.
static Status start_block(Scatter *scatter, const Delivery *delivery, size_t partition) {
    size_t size =
        MIN(MAX(scatter->arena.size / PARTITION_COUNT / 4, SMALLEST_BLOCK), LARGEST_BLOCK);
    size_t rows = MIN(size * delivery->rows / delivery->total_bytes, PAGE_ROWS);
    ScatterBlock *block;
    TRY_ALLOC(block = arena_zeroed(&scatter->arena,
                                   sizeof *block + delivery->lane_count * sizeof(char *)));
    block->forms = scatter->forms;
    for (size_t i = 0; i < delivery->lane_count; i++) {
        size_t room =
            MAX(delivery->lane_bytes[i] * rows / delivery->rows, delivery->bytes[i][partition]);
        // Blobs are written a little past their ends.
        size_t excess = delivery->lanes[i].width ? 0 : MEMORY_PADDING;
        TRY_ALLOC(block->lanes[i] = arena_alloc(&scatter->arena, room + excess));
        scatter->writers[i].next[partition] = block->lanes[i];
        scatter->writers[i].end[partition] = block->lanes[i] + room;
    }
    ScatterBlock **latest = &scatter->latest[partition];
    *(*latest ? &(*latest)->next : &scatter->first[partition]) = block;
    *latest = block;
    return STATUS_OK;
}

static Status make_room(Scatter *scatter, const Delivery *delivery) {
    if (!scatter->writers) {
        TRY_ALLOC(scatter->writers =
                      ARENA_ZEROED(&scatter->arena, LaneWriter, delivery->lane_count));
    }
    for (size_t partition = 0; partition < PARTITION_COUNT; partition++) {
        bool full = false;
        for (size_t i = 0; i < delivery->lane_count; i++) {
            const LaneWriter *writer = &scatter->writers[i];
            full |= delivery->bytes[i][partition] >
                    (size_t)(writer->end[partition] - writer->next[partition]);
        }
        if (full) {
            TRY(start_block(scatter, delivery, partition));
        }
        if (delivery->counts[partition]) {
            scatter->latest[partition]->rows += delivery->counts[partition];
        }
    }
    return STATUS_OK;
}

// The processor cannot follow so many streams, so each write asks for the memory ahead of it.
enum { WRITE_AHEAD = 128 };

static ALWAYS_INLINE void write_items(char **restrict next, const uint8_t *partitions,
                                      const char *items, size_t width, size_t rows) {
    for (size_t row = 0; row < rows; row++) {
        char *to = next[partitions[row]];
        next[partitions[row]] = to + width;
        memcpy(to, items + row * width, width);
        __builtin_prefetch(to + WRITE_AHEAD, 1);
    }
}

VECTORIZED(void, write_blobs,
           (char **restrict next, const uint8_t *partitions, const Str *blobs, size_t rows),
           (next, partitions, blobs, rows)) {
    for (size_t row = 0; row < rows; row++) {
        Str blob = blobs[row];
        char *to = next[partitions[row]];
        next[partitions[row]] = to + blob.length;
        if (blob.length <= MEMORY_PADDING) {
            memcpy(to, blob.data, MEMORY_PADDING);
        } else {
            memcpy(to, blob.data, blob.length);
        }
        __builtin_prefetch(to + MEMORY_PADDING + WRITE_AHEAD, 1);
    }
}

static void write_lane(char **next, const uint8_t *partitions, Lane lane, size_t rows) {
    switch (lane.width) {
    case 0:
        write_blobs(next, partitions, lane.items, rows);
        break;
    case 1:
        write_items(next, partitions, lane.items, 1, rows);
        break;
    case 2:
        write_items(next, partitions, lane.items, 2, rows);
        break;
    case 4:
        write_items(next, partitions, lane.items, 4, rows);
        break;
    default:
        write_items(next, partitions, lane.items, 8, rows);
    }
}

VECTORIZED(void, take_hash_bits,
           (const uint64_t *hashes, unsigned shift, size_t rows, uint8_t *restrict partitions),
           (hashes, shift, rows, partitions)) {
    for (size_t row = 0; row < rows; row++) {
        partitions[row] = hashes[row] >> shift & (PARTITION_COUNT - 1);
    }
}

Status scatter_add(Scatter *scatter, FeedRows rows, Arena *scratch) {
    Partitioning by = scatter->partitioning;
    uint64_t *hashes;
    uint8_t *partitions;
    TRY(key_hashes(rows.columns + by.first_key, by.key_count, rows.count, scratch, &hashes));
    TRY_ALLOC(partitions = ARENA_ARRAY(scratch, uint8_t, rows.count));
    take_hash_bits(hashes, 64 - (by.level + 1) * PARTITION_BITS, rows.count, partitions);

    Delivery delivery = {.rows = rows.count, .partitions = partitions};
    TRY(adapt_forms(scatter, rows));
    TRY(split_columns(scatter, rows, hashes, scratch, &delivery));
    TRY(measure(&delivery, scratch));
    TRY(make_room(scatter, &delivery));
    for (size_t i = 0; i < delivery.lane_count; i++) {
        write_lane(scatter->writers[i].next, partitions, delivery.lanes[i], rows.count);
    }
    return STATUS_OK;
}

// ---- Reading

Status scatter_close(Scatter *scatter) {
    for (size_t i = 0; i < scatter->width; i++) {
        ScatterColumn *column = &scatter->columns[i];
        if (column->coder) {
            TRY(grouper_keys(column->coder, 0, grouper_count(column->coder), &scatter->arena,
                             &column->entries));
            ((Vector *)column->entries)->identity = context_new_identity(scatter->context);
        }
    }
    return STATUS_OK;
}

const ScatterBlock *scatter_first_block(const Scatter *scatter, size_t partition) {
    return scatter->first[partition];
}

Status scatter_read(const Scatter *scatter, const ScatterBlock *block, Arena *arena,
                    FeedRows *rows) {
    *rows = (FeedRows){.feed = scatter->feed, .count = block->rows, .width = scatter->width};
    TRY_ALLOC(rows->columns = ARENA_ARRAY(arena, const Vector *, scatter->width));
    char *const *lanes = block->lanes + (scatter->partitioning.marked_keys > 0);
    for (size_t i = 0; i < scatter->width; i++) {
        const ScatterColumn *column = &scatter->columns[i];
        if (block->forms[i].coded) {
            const uint32_t *codes = (const uint32_t *)*lanes++;
            TRY_ALLOC(rows->columns[i] =
                          vector_dictionary(column->entries, codes, block->rows, arena));
        } else {
            TRY(lanes_join(column->type, block->forms[i].shape, block->rows, &lanes, arena,
                           &rows->columns[i]));
        }
    }
    return STATUS_OK;
}
