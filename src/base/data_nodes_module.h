// The cluster that a list of data nodes makes. It is in a module, since gRPC and TLS take longer to
// load than a small query takes to run.
#pragma once

#include "base/context.h"
#include "esqlake/cluster.h"

// What plugins/data_nodes.so exports as `esqlake_data_nodes`.
typedef struct {
    // Sets the `run` and `user` of a cluster that has its nodes' URLs. Connections are made when
    // they are needed, and closed with the arena. Waits end when the context is cancelled.
    Status (*open)(Context *context, const Options *options, int64_t timeout_millis, Arena *arena,
                   EsqlakeCluster *cluster, Error *error);
} DataNodesModule;
