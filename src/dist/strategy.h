// Which node gets which portions of a table.
#pragma once

#include "dist/cut.h"
#include "source/division.h"

typedef enum {
    STRATEGY_ADAPTIVE,
    STRATEGY_COORDINATOR_ONLY,
    STRATEGY_ROUND_ROBIN,
    STRATEGY_WEIGHTED_ROUND_ROBIN,
} Strategy;

// By Strategy, then NULL.
extern const char *const strategy_names[];

typedef struct {
    Strategy strategy;
    bool allows_partial_results;
    int64_t timeout_millis; // of a node's silence
} DistributionPragmas;

MUST_USE Status distribution_pragmas_read(const Options *pragmas, DistributionPragmas *read,
                                          Error *error);

// The portions of one fragment, which is also what is run again when a node is lost.
typedef struct {
    size_t node;
    Positions portions; // ascending
    int64_t size;       // as far as it is known
} Shipment;

typedef LIST(Shipment) ShipmentList;

// How the order of rows bears on what the nodes send.
typedef enum {
    ORDER_IRRELEVANT,
    ORDER_OF_TIES,       // in a top-N; a shipment is then a run of neighbouring portions
    ORDER_OF_FIRST_ROWS, // a shorter one, so that a limit is met early
    ORDER_OF_ALL_ROWS,   // and a short one, since its rows wait until it has ended
} OrderNeed;

// The shipments are in the order of their first portions. `*used` is the strategy that made them.
MUST_USE Status strategy_assign(Strategy strategy, const TableDivision *division, OrderNeed order,
                                size_t node_count, Arena *arena, ShipmentList *shipments,
                                Strategy *used);
