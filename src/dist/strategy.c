#include "dist/strategy.h"

#include <stdlib.h>

const char *const strategy_names[] = {"adaptive", "coordinator_only", "round_robin",
                                      "weighted_round_robin", NULL};

enum {
    DEFAULT_TIMEOUT_MILLIS = 10000,
    MOST_PORTIONS = 1024, // of a shipment
    MOST_BYTES = 1 << 30,
    MOST_BYTES_OF_ROWS = 64 << 20,
};

Status distribution_pragmas_read(const Options *pragmas, DistributionPragmas *read, Error *error) {
    enum { SHORTEST_MILLIS = 50, LONGEST_MILLIS = 86400000 };
    int strategy = STRATEGY_ADAPTIVE;
    *read = (DistributionPragmas){.timeout_millis = DEFAULT_TIMEOUT_MILLIS};
    TRY(options_choice(pragmas, "external_distribution", strategy_names, &strategy, error));
    read->strategy = (Strategy)strategy;
    TRY(options_bool(pragmas, "allow_partial_results", &read->allows_partial_results, error));
    return options_integer(pragmas, "node_timeout_ms", SHORTEST_MILLIS, LONGEST_MILLIS,
                           &read->timeout_millis, error);
}

// Neighbouring portions that go to one node.
typedef struct {
    uint32_t first;
    uint32_t end;
    int64_t size;
    size_t node;
} Run;

typedef LIST(Run) RunList;

static int64_t known_size(const TablePortion *portion) {
    return MIN(MAX(portion->size, 0), (int64_t)1 << 40);
}

// Short runs balance better. Long ones mean fewer files to open, and let a top-N skip more.
static int64_t longest_run(Strategy strategy, OrderNeed order, int64_t bytes_per_node) {
    switch (order) {
    case ORDER_IRRELEVANT:
        return strategy == STRATEGY_ADAPTIVE ? MIN(bytes_per_node / 64, MOST_BYTES) : 0;
    case ORDER_OF_TIES:
        return MIN(bytes_per_node + bytes_per_node / 32, MOST_BYTES);
    case ORDER_OF_FIRST_ROWS:
        return MIN(bytes_per_node / 4, MOST_BYTES);
    default:
        return MIN(bytes_per_node / 4, MOST_BYTES_OF_ROWS);
    }
}

// With no bytes allowed, each portion stands alone.
static Status form_runs(const TableDivision *division, int64_t most_bytes, Arena *arena,
                        RunList *runs) {
    for (uint32_t i = 0; i < division->portions.count; i++) {
        int64_t size = known_size(&division->portions.items[i]);
        Run *last = runs->count ? &runs->items[runs->count - 1] : NULL;
        if (last && most_bytes && last->size + size <= most_bytes &&
            i - last->first < MOST_PORTIONS) {
            last->end++;
            last->size += size;
        } else {
            TRY(LIST_PUSH(arena, runs, (Run){.first = i, .end = i + 1, .size = size}));
        }
    }
    return STATUS_OK;
}

static int compare_largest_first(const void *left, const void *right) {
    const Run *a = left, *b = right;
    return a->size != b->size ? COMPARE(b->size, a->size) : COMPARE(a->first, b->first);
}

static int compare_in_row_order(const void *left, const void *right) {
    return COMPARE(((const Run *)left)->first, ((const Run *)right)->first);
}

static Status assign_by_weight(RunList *runs, size_t node_count, Arena *arena) {
    int64_t *loads;
    TRY_ALLOC(loads = ARENA_ZEROED(arena, int64_t, node_count));
    qsort(runs->items, runs->count, sizeof(Run), compare_largest_first);
    for (size_t i = 0; i < runs->count; i++) {
        size_t lightest = 0;
        for (size_t node = 1; node < node_count; node++) {
            lightest = loads[node] < loads[lightest] ? node : lightest;
        }
        runs->items[i].node = lightest;
        loads[lightest] += runs->items[i].size + 1;
    }
    qsort(runs->items, runs->count, sizeof(Run), compare_in_row_order);
    return STATUS_OK;
}

static Status ship_runs(const RunList *runs, bool may_join, size_t node_count, Arena *arena,
                        ShipmentList *shipments) {
    size_t *open; // for each node: its last shipment, plus one
    TRY_ALLOC(open = ARENA_ZEROED(arena, size_t, node_count));
    for (const Run *run = runs->items; run < runs->items + runs->count; run++) {
        const Shipment *last = open[run->node] ? &shipments->items[open[run->node] - 1] : NULL;
        if (!may_join || !last || last->size + run->size > MOST_BYTES ||
            last->portions.count + run->end - run->first > MOST_PORTIONS) {
            TRY(LIST_PUSH(arena, shipments, (Shipment){.node = run->node}));
            open[run->node] = shipments->count;
        }
        Shipment *shipment = &shipments->items[open[run->node] - 1];
        shipment->size += run->size;
        for (uint32_t portion = run->first; portion < run->end; portion++) {
            TRY(LIST_PUSH(arena, &shipment->portions, portion));
        }
    }
    return STATUS_OK;
}

Status strategy_assign(Strategy strategy, const TableDivision *division, OrderNeed order,
                       size_t node_count, Arena *arena, ShipmentList *shipments, Strategy *used) {
    int64_t total = 0;
    bool knows_sizes = true;
    for (size_t i = 0; i < division->portions.count; i++) {
        knows_sizes &= division->portions.items[i].size >= 0;
        total = MIN(total + known_size(&division->portions.items[i]), INT64_MAX / 2);
    }
    RunList runs = {0};
    TRY(form_runs(division,
                  knows_sizes ? longest_run(strategy, order, total / (int64_t)node_count) : 0,
                  arena, &runs));

    bool is_weighted = knows_sizes && strategy != STRATEGY_ROUND_ROBIN;
    *used = is_weighted ? STRATEGY_WEIGHTED_ROUND_ROBIN : STRATEGY_ROUND_ROBIN;
    for (size_t i = 0; i < runs.count; i++) {
        runs.items[i].node = i % node_count;
    }
    TRY(is_weighted && runs.count ? assign_by_weight(&runs, node_count, arena) : STATUS_OK);
    return ship_runs(&runs, order == ORDER_IRRELEVANT, node_count, arena, shipments);
}
