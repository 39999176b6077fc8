#include "cursor.h"

// ---- Opening

typedef struct {
    Coding data;
    Coding detail;
} Codings;

static const Codings codings[KIND_COUNT] = {
    [KIND_BOOLEAN] = {.data = CODING_BITS},
    [KIND_BYTE] = {.data = CODING_BYTES},
    [KIND_SHORT] = {.data = CODING_SIGNED},
    [KIND_INT] = {.data = CODING_SIGNED},
    [KIND_LONG] = {.data = CODING_SIGNED},
    [KIND_DATE] = {.data = CODING_SIGNED},
    [KIND_FLOAT] = {.data = CODING_RAW},
    [KIND_DOUBLE] = {.data = CODING_RAW},
    [KIND_DECIMAL] = {CODING_RAW, CODING_SIGNED},
    [KIND_STRING] = {CODING_RAW, CODING_UNSIGNED},
    [KIND_CHAR] = {CODING_RAW, CODING_UNSIGNED},
    [KIND_BINARY] = {CODING_RAW, CODING_UNSIGNED},
    [KIND_TIMESTAMP] = {CODING_SIGNED, CODING_UNSIGNED},
    [KIND_INSTANT] = {CODING_SIGNED, CODING_UNSIGNED},
    [KIND_LIST] = {.data = CODING_UNSIGNED},
    [KIND_MAP] = {.data = CODING_UNSIGNED},
    [KIND_UNION] = {.data = CODING_BYTES},
};

static bool holds_items(const Node *node) {
    return node->kind == KIND_LIST || node->kind == KIND_MAP;
}

// A stream that a writer left out is an empty one.
Status cursor_open_stream(const Cursor *cursor, StreamKind kind, Coding coding, Decoder *decoder) {
    Stripe *stripe = cursor->stripe;
    uint32_t id = cursor->node->id;
    if (coding == CODING_NONE) {
        return STATUS_OK;
    }
    return decoder_open(decoder, stream_over(&stripe->chunks, stripe->columns[id].streams[kind]),
                        coding, stripe->footer->encodings[id]->kind & ENCODING_RLE_V2,
                        &stripe->arena);
}

static Status open_streams(Cursor *cursor, Error *error) {
    Stripe *stripe = cursor->stripe;
    const Node *node = cursor->node;
    uint32_t encoding = stripe->footer->encodings[node->id]->kind;
    cursor->has_dictionary = encoding & ENCODING_DICTIONARY;
    if (encoding >= ENCODING_COUNT || (cursor->has_dictionary && !node_holds_strings(node))) {
        return FAIL_DAMAGED(error, "encoding %u is unknown for its type", encoding);
    }
    if (stripe_has_stream(stripe, node, STREAM_PRESENT)) {
        cursor->may_be_null = true;
        TRY(cursor_open_stream(cursor, STREAM_PRESENT, CODING_BITS, &cursor->present));
    }
    if (node_is_timestamp(node)) {
        Str zone = str_from(node->kind == KIND_TIMESTAMP ? stripe->footer->time_zone : "");
        TRY(writer_clock_open(&cursor->clock, zone, stripe->file->hybrid_calendar, &stripe->arena,
                              error));
    }
    Codings coding =
        cursor->has_dictionary ? (Codings){.data = CODING_UNSIGNED} : codings[node->kind];
    TRY(cursor_open_stream(cursor, holds_items(node) ? STREAM_LENGTH : STREAM_DATA, coding.data,
                           &cursor->data));
    return cursor_open_stream(cursor, node_holds_strings(node) ? STREAM_LENGTH : STREAM_SECONDARY,
                              coding.detail, &cursor->detail);
}

// Nodes are numbered from the top down, so those above the target have lower numbers.
static Status open_tree(Cursor *cursor, const Node *target, Error *error) {
    TRY(open_streams(cursor, error));
    Stripe *stripe = cursor->stripe;
    const Node *node = cursor->node;
    bool is_above = node->id < target->id;
    const Node *toward = target;
    while (is_above && toward->parent != node) {
        toward = toward->parent;
    }
    cursor->child_count = is_above ? 1 : node->stored->n_children;
    TRY_ALLOC(cursor->children = ARENA_ARRAY(&stripe->arena, Cursor, cursor->child_count));
    for (size_t i = 0; i < cursor->child_count; i++) {
        cursor->children[i] = (Cursor){
            .stripe = stripe,
            .node = is_above ? toward : &stripe->file->layout.nodes[node->stored->children[i]],
            .may_be_null = cursor->may_be_null};
        TRY(open_tree(&cursor->children[i], target, error));
    }
    return STATUS_OK;
}

Status cursor_open(Stripe *stripe, const Node *target, Cursor **root, Error *error) {
    TRY_ALLOC(*root = ARENA_NEW(&stripe->arena, Cursor));
    **root = (Cursor){.stripe = stripe, .node = stripe->file->layout.nodes};
    return open_tree(*root, target, error);
}

// ---- Seeking

// Visits the tree twice: first to see that every position is there, then to move.
static Status seek_tree(Cursor *cursor, size_t group, bool move, bool *possible, Error *error) {
    Decoder *decoders[] = {&cursor->present, &cursor->data, &cursor->detail};
    size_t size = 0;
    for (size_t i = 0; i < COUNT_OF(decoders); i++) {
        size += decoder_position_size(decoders[i]);
    }
    const StoredIndex *index = NULL;
    if (size) {
        TRY(stripe_index(cursor->stripe, cursor->node, &index, error));
        *possible &= index && index->entries[group]->n_positions == size;
    }
    for (size_t i = 0, used = 0; move && index && i < COUNT_OF(decoders); i++) {
        TRY(decoder_seek(decoders[i], index->entries[group]->positions + used, error));
        used += decoder_position_size(decoders[i]);
    }
    for (size_t i = 0; i < cursor->child_count; i++) {
        TRY(seek_tree(&cursor->children[i], group, move, possible, error));
    }
    return STATUS_OK;
}

Status cursor_seek(Cursor *cursor, size_t group, bool *moved, Error *error) {
    *moved = true;
    TRY(seek_tree(cursor, group, false, moved, error));
    return *moved ? seek_tree(cursor, group, true, moved, error) : STATUS_OK;
}

// ---- Skipping

static Status skip_varints(Stream *stream, uint64_t count, Error *error) {
    while (count) {
        TRY(stream_want(stream, 1, error));
        if (!stream_in_hand(stream)) {
            return stream_ended_early(error);
        }
        while (count && stream->at < stream->end) {
            count -= *stream->at++ < 0x80;
        }
    }
    return STATUS_OK;
}

static Status skip_members(Cursor *cursor, uint64_t count, Error *error) {
    uint64_t counts[MAX_UNION_MEMBERS] = {0};
    uint8_t tags[256];
    for (size_t step; count; count -= step) {
        step = MIN(count, sizeof tags);
        TRY(decoder_read_bytes(&cursor->data, step, tags, error));
        for (size_t i = 0; i < step; i++) {
            counts[tags[i]]++;
        }
    }
    for (size_t i = 0; i < cursor->child_count; i++) {
        TRY(cursor_skip(&cursor->children[i], counts[i], error));
    }
    return STATUS_OK;
}

static Status skip_values(Cursor *cursor, uint64_t count, Error *error) {
    Stream *stream = &cursor->data.stream;
    uint64_t size = 0;
    if (cursor->detail.coding) {
        TRY(decoder_skip(&cursor->detail, count, &size, error));
    }
    if (cursor->data.coding != CODING_RAW) {
        return decoder_skip(&cursor->data, count, NULL, error);
    }
    switch (cursor->node->kind) {
    case KIND_FLOAT:
        return stream_skip(stream, array_bytes(count, sizeof(float)), error);
    case KIND_DOUBLE:
        return stream_skip(stream, array_bytes(count, sizeof(double)), error);
    case KIND_DECIMAL:
        return skip_varints(stream, count, error);
    default:
        return stream_skip(stream, size, error);
    }
}

Status cursor_skip(Cursor *cursor, uint64_t count, Error *error) {
    const Node *node = cursor->node;
    if (cursor->present.coding) {
        size_t filled;
        TRY(decoder_read_bits(&cursor->present, count, true, NULL, &filled, error));
        count = filled;
    }
    if (node->kind == KIND_UNION) {
        return skip_members(cursor, count, error);
    }
    if (holds_items(node)) {
        TRY(decoder_skip(&cursor->data, count, &count, error));
    } else if (node->kind != KIND_STRUCT) {
        return skip_values(cursor, count, error);
    }
    for (size_t i = 0; i < cursor->child_count; i++) {
        TRY(cursor_skip(&cursor->children[i], count, error));
    }
    return STATUS_OK;
}

// ---- Reading the structure

Status cursor_read_nulls(Cursor *cursor, Slots *slots, Arena *arena, Error *error) {
    if (!cursor->present.coding) {
        return STATUS_OK;
    }
    uint8_t *own;
    size_t filled;
    TRY_ALLOC(own = ARENA_ARRAY(arena, uint8_t, slots->filled + BITS_SLACK));
    TRY(decoder_read_bits(&cursor->present, slots->filled, false, own, &filled, error));
    if (filled == slots->filled) {
        return STATUS_OK;
    }
    if (slots->nulls) {
        uint8_t *both;
        TRY_ALLOC(both = ARENA_ARRAY(arena, uint8_t, slots->count));
        for (size_t i = 0, next = 0; i < slots->count; i++) {
            both[i] = (slots->nulls[i] | own[next]) & 1;
            next += slots->nulls[i] ^ 1;
        }
        own = both;
    }
    slots->filled = (uint32_t)filled;
    slots->nulls = own;
    return STATUS_OK;
}

Status cursor_read_scratch(const Cursor *cursor, Decoder *decoder, size_t count, int64_t **values,
                           Error *error) {
    Buffer *scratch = &cursor->stripe->scratch;
    TRY(buffer_reserve(scratch, (count + RUN_SLACK) * sizeof **values));
    *values = (int64_t *)scratch->data;
    return decoder_read_integers(decoder, count, *values, error);
}

Status cursor_read_offsets(Cursor *cursor, Slots slots, Arena *arena, uint32_t **offsets,
                           Error *error) {
    int64_t *lengths;
    TRY(cursor_read_scratch(cursor, &cursor->data, slots.filled, &lengths, error));
    if (sum_lengths(lengths, slots.filled) > MAX_VALUES) {
        return FAIL_DAMAGED(error, "the lists or maps of one batch hold more than %d items",
                            MAX_VALUES);
    }
    uint32_t *ends;
    TRY_ALLOC(*offsets = ends = ARENA_ARRAY(arena, uint32_t, slots.count + 1));
    uint32_t total = *ends++ = 0;
    for (size_t i = 0; i < slots.count; i++) {
        uint32_t filled = !slot_is_null(slots, i);
        ends[i] = total += (uint32_t)*lengths * filled;
        lengths += filled;
    }
    return STATUS_OK;
}
