#include "dist/placement.h"

#include "plan/pushdown.h"
#include "source/table.h"

enum {
    // Less than this is read at home in about the time that it takes to reach the nodes.
    SMALL_BYTES = 64 << 20,
    MOST_LOOKUP_PORTIONS = 4096, // since every fragment names them all
};

static Node *node_at(const Placement *placement, size_t position) {
    const NodeList *nodes = &placement->branch->nodes;
    return position < nodes->count ? nodes->items[position] : NULL;
}

// The number of sources if it is none of the query's own, but one that a service has derived.
static size_t source_position(const Placement *placement, const Source *source) {
    size_t position = 0;
    for (const Source *table;
         (table = resolver_table(placement->request->resolver, position, &(Span){0})) &&
         table != source;) {
        position++;
    }
    return position;
}

// Each fragment has the whole text of the query, so one source's credentials keep all at home.
static const char *find_obstacle(const Placement *placement, const ScanNode *scan) {
    const Resolver *resolver = placement->request->resolver;
    bool nodes_trust_query = placement->dispatch->setup->cluster.run != NULL;
    bool is_own = false;
    const Source *table;
    for (size_t i = 0; (table = resolver_table(resolver, i, &(Span){0})); i++) {
        if (table_has_credentials_in_query(table)) {
            return "the query holds credentials";
        }
        is_own |= table == scan->source;
    }
    return !is_own || scan->order_count ? "the source does the work itself"
                                        : table_obstacle(scan->source, nodes_trust_query);
}

// What the scan would take over from the node after it, and from a STATS after that.
static Status push_down(const Placement *placement, const Node *scan, const Node *next,
                        const Node *after, const ScanStep **pushed) {
    bool is_filtered = next && next->kind == NODE_FILTER;
    const Node *reader = is_filtered ? after : next;
    bool is_stats = reader && reader->kind == NODE_AGGREGATE;
    Step *steps;
    TRY_ALLOC(steps = ARENA_ZEROED(placement->arena, Step, 2));
    steps[0] = (Step){.kind = STEP_SCAN, .node = scan};
    steps[1] = (Step){.kind = is_stats ? STEP_AGGREGATE : STEP_RESULT, .node = reader};
    *pushed = &steps[0].scan;
    return push_into_scan(&(StepList){(Step *[]){&steps[0], &steps[1]}, 2, 2},
                          is_filtered ? &next->filter : NULL, placement->request->context,
                          placement->arena);
}

// ---- What the adaptive strategy keeps at home

static bool only_limits(const Placement *placement) {
    for (size_t i = 1; node_at(placement, i); i++) {
        NodeKind kind = node_at(placement, i)->kind;
        if (kind == NODE_LIMIT || kind == NODE_FILTER || kind == NODE_SORT ||
            node_is_repeated(node_at(placement, i))) {
            return kind == NODE_LIMIT;
        }
    }
    return false;
}

static const char *judge_undivided(const Placement *placement, const ScanStep *pushed) {
    const Source *table = node_at(placement, 0)->scan.source;
    int64_t size = table_stored_size(table);
    if (size != COUNT_UNKNOWN && size < SMALL_BYTES) {
        return "it is small";
    }
    if (pushed->answers && !pushed->conditions.count && table->random_access &&
        !pushed->answers->node->aggregate.keys.count) {
        return "its statistics may answer";
    }
    if (only_limits(placement)) {
        return "only its first rows are wanted";
    }
    // Columns are as quickly decoded from their file as from a reply.
    bool only_scans = table->random_access && branch_reach(placement->branch, 0, SIZE_MAX) == 0;
    return only_scans ? "every row would come back" : NULL;
}

static const char *judge_divided(const TableDivision *division) {
    int64_t size = 0;
    for (size_t i = 0; i < division->portions.count && size < SMALL_BYTES; i++) {
        int64_t more = division->portions.items[i].size;
        size += more < 0 ? SMALL_BYTES : MIN(more, SMALL_BYTES);
    }
    return division->portions.count == 1 ? "it has one split"
           : size < SMALL_BYTES          ? "little is left of it to read"
                                         : NULL;
}

// ---- Fragments

// Every node reads all of a lookup table.
static Status share_lookup(Placement *placement, const Node *scan, bool *is_shared) {
    const ScanStep *pushed;
    TableDivision *division;
    Positions all = {0};
    *is_shared = !find_obstacle(placement, &scan->scan);
    if (!*is_shared) {
        return STATUS_OK;
    }
    TRY(push_down(placement, scan, NULL, NULL, &pushed));
    TRY_ALLOC(division = ARENA_NEW(placement->arena, TableDivision));
    TRY(table_divide(scan->scan.source, &pushed->request, placement->arena, division,
                     placement->error));
    *is_shared = !division->is_declined && division->portions.count <= MOST_LOOKUP_PORTIONS;
    for (uint32_t i = 0; *is_shared && i < division->portions.count; i++) {
        TRY(LIST_PUSH(placement->arena, &all, i));
    }
    FragmentSource *source =
        &placement->dispatch->fragment.sources.items[source_position(placement, scan->scan.source)];
    source->is_read = *is_shared;
    placement->rests_on_guess |= *is_shared && scan_rests_on_guess(&scan->scan);
    return division_share(division, all.items, all.count, placement->arena, &source->share);
}

static Status find_last(Placement *placement) {
    placement->last = branch_reach(placement->branch, 0, SIZE_MAX);
    for (size_t i = 1; i <= placement->last; i++) {
        const Node *lookup = lookup_scan(node_at(placement, i));
        bool is_shared = true;
        TRY(lookup ? share_lookup(placement, lookup, &is_shared) : STATUS_OK);
        placement->last = is_shared ? placement->last : i - 1;
    }
    return STATUS_OK;
}

// Also tries the fragment as a node will, so that what cannot be shipped stays at home.
static Status cut_fragment(Placement *placement, FragmentKind kind, Fragment *fragment) {
    Arena *arena = placement->arena;
    Error refusal = {0};
    fragment->kind = kind;
    fragment->branch = placement->branch_number;
    fragment->last = (uint32_t)placement->last;
    fragment->outputs = (Positions){0};
    if (kind != FRAGMENT_STATES) {
        TRY(branch_find_outputs(placement->branch, placement->last, arena, &fragment->outputs));
    }
    Source **outlines;
    TRY_ALLOC(outlines = ARENA_ARRAY(arena, Source *, fragment->sources.count));
    for (size_t i = 0; i < fragment->sources.count; i++) {
        TRY(outline_open(&fragment->sources.items[i].outline, arena, &outlines[i]));
    }
    Buffer bytes = {.budget = arena->budget};
    LogicalPlan again;
    Status status = branch_as_plan(placement->branch, placement->last, &fragment->outputs, arena,
                                   &placement->remote, &refusal);
    status = status ? status : plan_fingerprint(&placement->remote, arena, &fragment->fingerprint);
    status = status ? status : fragment_encode(fragment, &bytes, &refusal);
    status = status ? status
                    : fragment_plan(fragment, outlines, placement->request->context, arena, &again,
                                    &refusal);
    if (status || bytes.length > MAX_FRAGMENT_BYTES / 2) {
        placement->why_at_home = "the nodes could not make the same plan";
    }
    buffer_free(&bytes);
    return status == STATUS_NO_MEMORY || status == STATUS_CANCELLED ? status : STATUS_OK;
}

// The nodes also merge the states, and run what can follow on a part of the groups.
static Status add_merge(Placement *placement) {
    DispatchPlan *dispatch = placement->dispatch;
    size_t stats = placement->last;
    size_t last = branch_reach(placement->branch, stats, 0);
    placement->last = last - (last > stats && node_at(placement, last)->kind == NODE_AGGREGATE);
    Fragment *merge;
    TRY_ALLOC(dispatch->merge = merge = ARENA_NEW(placement->arena, Fragment));
    TRY(fragment_start(placement->request, placement->arena, merge));
    merge->partitions = 1;
    merge->heartbeat_millis = dispatch->fragment.heartbeat_millis;
    dispatch->fragment.partitions = (uint32_t)MIN(dispatch->setup->node_count, MAX_PARTITIONS);
    return cut_fragment(placement, FRAGMENT_MERGE, merge);
}

static Status make_fragments(Placement *placement) {
    enum { HEARTBEATS_PER_TIMEOUT = 5 };
    DispatchPlan *dispatch = placement->dispatch;
    Fragment *fragment = &dispatch->fragment;
    TRY(fragment_start(placement->request, placement->arena, fragment));
    fragment->partitions = 1;
    fragment->heartbeat_millis =
        (uint32_t)(dispatch->pragmas.timeout_millis / HEARTBEATS_PER_TIMEOUT);
    TRY(find_last(placement));
    const Node *last = node_at(placement, placement->last);
    bool is_stats = last->kind == NODE_AGGREGATE;
    OrderNeed order = is_stats                 ? ORDER_IRRELEVANT
                      : last->kind == NODE_TOP ? ORDER_OF_TIES
                      : node_is_repeated(last) ? ORDER_OF_FIRST_ROWS
                                               : ORDER_OF_ALL_ROWS;
    TRY(cut_fragment(placement, is_stats ? FRAGMENT_STATES : FRAGMENT_ROWS, fragment));
    TRY(strategy_assign(dispatch->pragmas.strategy, &dispatch->division, order,
                        dispatch->setup->node_count, placement->arena, &dispatch->shipments,
                        &placement->strategy));
    bool merges_on_nodes = is_stats && last->aggregate.keys.count &&
                           dispatch->setup->cluster.drop_parcel && dispatch->shipments.count > 1;
    return merges_on_nodes ? add_merge(placement) : STATUS_OK;
}

static Status divide_and_cut(Placement *placement, const ScanStep *pushed) {
    DispatchPlan *dispatch = placement->dispatch;
    const ScanNode *scan = &node_at(placement, 0)->scan;
    TableDivision *division = &dispatch->division;
    TRY(table_divide(scan->source, &pushed->request, placement->arena, division, placement->error));
    placement->why_at_home = division->is_declined       ? "it cannot be divided"
                             : !division->portions.count ? "no split is left to read"
                             : dispatch->pragmas.strategy == STRATEGY_ADAPTIVE
                                 ? judge_divided(division)
                                 : NULL;
    dispatch->source = source_position(placement, scan->source);
    placement->rests_on_guess = scan_rests_on_guess(scan);
    return placement->why_at_home ? STATUS_OK : make_fragments(placement);
}

static void count_tables(const Placement *placement) {
    for (size_t i = 0; i <= placement->last; i++) {
        const Node *scan = i ? lookup_scan(node_at(placement, i)) : node_at(placement, 0);
        if (scan) {
            table_count_files(scan->scan.source);
        }
    }
}

Status placement_decide(Placement *placement, Session *session) {
    Context *context = placement->request->context;
    Strategy strategy = placement->dispatch->pragmas.strategy;
    const Node *scan = node_at(placement, 0);
    const ScanStep *pushed;
    placement->remote.session = session;
    placement->why_at_home = strategy == STRATEGY_COORDINATOR_ONLY ? "the pragma says so"
                             : branch_samples_splits(placement->branch)
                                 ? "it is sampled"
                                 : find_obstacle(placement, &scan->scan);
    if (placement->why_at_home) {
        return STATUS_OK;
    }
    TRY(push_down(placement, scan, node_at(placement, 1), node_at(placement, 2), &pushed));
    placement->why_at_home =
        strategy == STRATEGY_ADAPTIVE ? judge_undivided(placement, pushed) : NULL;
    if (placement->why_at_home) {
        return STATUS_OK;
    }

    // A scan at home counts again what it skips.
    uint64_t counters[COUNTER_COUNT];
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++) {
        counters[counter] = context->counters[counter];
    }
    TRY(divide_and_cut(placement, pushed));
    for (Counter counter = 0; placement->why_at_home && counter < COUNTER_COUNT; counter++) {
        if (counter != COUNTER_BYTES_READ && counter != COUNTER_REQUESTS) {
            context->counters[counter] = counters[counter];
        }
    }
    if (!placement->why_at_home) {
        count_tables(placement);
    }
    return STATUS_OK;
}
