// Runs the fragments of one exchange on a cluster, and is the inbox of what they give.
#pragma once

#include "dist/fragment.h"
#include "dist/pages.h"
#include "dist/strategy.h"
#include "esqlake/cluster.h"

typedef struct {
    EsqlakeCluster cluster; // without `run`, its nodes are data nodes
    size_t node_count;
    Options options; // for connecting to data nodes
} ClusterSetup;

typedef struct {
    Context *context;
    const ClusterSetup *setup;
    DistributionPragmas pragmas;
    Fragment fragment; // but for the share of:
    size_t source;
    TableDivision division;
    ShipmentList shipments;
    const Fragment *merge; // or NULL, if the coordinator takes what `fragment` gives
    PageCodec codec;
} DispatchPlan;

// Nothing is sent until the inbox is read. It is stopped with the arena, at the latest.
MUST_USE Status dispatch_create(const DispatchPlan *plan, Arena *arena, Inbox **inbox);
