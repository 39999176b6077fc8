#include "dist/coordinator.h"

#include "dist/placement.h"
#include "exec/aggregate_layout.h"
#include "plan/tree.h"
#include "source/registry.h"

enum { MOST_SPLITS_NAMED = 4 }; // for each node, by EXPLAIN

typedef struct {
    Distributor distributor;
    const ClusterSetup *setup;
    Registry *registry;
} Coordinator;

// ---- EXPLAIN

static const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

static Status explain_node(const Placement *placement, size_t node, Explanation *explanation) {
    const DispatchPlan *dispatch = placement->dispatch;
    Arena *arena = placement->arena;
    size_t splits = 0, fragments = 0;
    double bytes = 0;
    const char *names = "", *name, *line;
    for (size_t i = 0; i < dispatch->shipments.count; i++) {
        const Shipment *shipment = &dispatch->shipments.items[i];
        if (shipment->node != node) {
            continue;
        }
        for (size_t k = 0; k < shipment->portions.count && splits + k < MOST_SPLITS_NAMED; k++) {
            TRY_ALLOC(name = division_name_portion(&dispatch->division, shipment->portions.items[k],
                                                   arena));
            TRY_ALLOC(names = arena_printf(arena, "%s%s %s", names, *names ? "," : ":", name));
        }
        splits += shipment->portions.count;
        bytes += (double)shipment->size;
        fragments++;
    }
    TRY_ALLOC(line = arena_printf(arena, "%s: %zu split%s, %.0f bytes, in %zu fragment%s%s%s",
                                  dispatch->setup->cluster.nodes[node], splits, plural(splits),
                                  bytes, fragments, plural(fragments), names,
                                  splits > MOST_SPLITS_NAMED ? ", ..." : ""));
    return explain_line(explanation, 2, line);
}

static Status explain_placement(const Placement *placement, Explanation *explanation) {
    const DispatchPlan *dispatch = placement->dispatch;
    Str label = placement->branch->nodes.items[0]->scan.label;
    size_t splits = dispatch->division.portions.count;
    const char *line;
    TRY_ALLOC(line =
                  placement->why_at_home
                      ? arena_printf(placement->arena, "%.*s: coordinator_only, as %s",
                                     STR_ARGS(label), placement->why_at_home)
                      : arena_printf(placement->arena, "%.*s: %s, %zu split%s", STR_ARGS(label),
                                     strategy_names[placement->strategy], splits, plural(splits)));
    TRY(explain_line(explanation, 1, line));
    if (placement->why_at_home) {
        return STATUS_OK;
    }
    TRY(explain_line(explanation, 2,
                     dispatch->merge ? "the nodes run this, and exchange groups by their keys"
                                     : "the nodes run this"));
    TRY(explain_tree(explanation, placement->remote.root, 3));
    for (size_t node = 0; node < dispatch->setup->node_count; node++) {
        TRY(explain_node(placement, node, explanation));
    }
    return STATUS_OK;
}

// ---- Exchanges

static Status put_in_exchange(const Coordinator *self, const Placement *placement) {
    DispatchPlan *dispatch = placement->dispatch;
    Arena *arena = placement->arena;
    Node *last = placement->remote.root;
    Node exchange = {.kind = NODE_EXCHANGE,
                     .place = last->place,
                     .exchange = {.columns = placement->remote.outputs,
                                  .brings_states = last->kind == NODE_AGGREGATE && !dispatch->merge,
                                  .rests_on_guess = placement->rests_on_guess}};
    Channels channels = {0};
    if (exchange.exchange.brings_states) {
        last->aggregate.phase = AGGREGATE_FINAL;
        TRY(aggregate_channels(&last->aggregate, arena, &channels));
    } else {
        TRY(LIST_PUSH(arena, &channels, placement->remote.schema));
    }
    const FormatReader *arrow;
    TRY(registry_format_named(self->registry, STR("arrow"), &arrow, placement->error));
    TRY(page_codec_init(&dispatch->codec, dispatch->context, &channels, arrow, arena));
    TRY(dispatch_create(dispatch, arena, &exchange.exchange.inbox));
    if (last->kind == NODE_AGGREGATE ? exchange.exchange.brings_states : node_is_repeated(last)) {
        TRY_ALLOC(last->input = node_new(arena, exchange));
    } else {
        *last = exchange;
    }
    return STATUS_OK;
}

static Status distribute(Distributor *distributor, const PlanRequest *request, LogicalPlan *plan,
                         Explanation *explanation, Arena *arena, Error *error) {
    const Coordinator *self = (const Coordinator *)distributor;
    DistributionPragmas pragmas;
    BranchList branches = {0};
    TRY(distribution_pragmas_read(&request->context->pragmas, &pragmas, error));
    TRY(branches_list(plan, arena, &branches));
    if (explanation) {
        size_t nodes = self->setup->node_count;
        const char *title;
        TRY_ALLOC(title = arena_printf(arena, "Distribution: %s, %zu node%s",
                                       strategy_names[pragmas.strategy], nodes, plural(nodes)));
        TRY(explain_line(explanation, 0, title));
    }
    for (uint32_t i = 0; i < branches.count; i++) {
        if (branches.items[i].is_lookup) {
            continue;
        }
        Placement placement = {request, &branches.items[i], i, .arena = arena, .error = error};
        TRY_ALLOC(placement.dispatch = ARENA_NEW(arena, DispatchPlan));
        *placement.dispatch = (DispatchPlan){request->context, self->setup, .pragmas = pragmas};
        TRY(placement_decide(&placement, plan->session));
        TRY(explanation ? explain_placement(&placement, explanation) : STATUS_OK);
        TRY(placement.why_at_home ? STATUS_OK : put_in_exchange(self, &placement));
    }
    return STATUS_OK;
}

Status coordinator_create(const ClusterSetup *setup, Registry *registry, Arena *arena,
                          Distributor **distributor) {
    Coordinator *self;
    TRY_ALLOC(self = ARENA_NEW(arena, Coordinator));
    *self = (Coordinator){{distribute}, setup, registry};
    *distributor = &self->distributor;
    return STATUS_OK;
}
