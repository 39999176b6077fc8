// Runs one fragment on a node.
#pragma once

#include "esqlake/cluster.h"
#include "source/resolver.h"

typedef struct {
    Context *context; // gets the fragment's text and pragmas
    Registry *registry;
    const Catalog *catalog; // or NULL
    Arena *arena;           // outlives the context's use
    EsqlakeBytes fragment;
    const EsqlakeBytes *inputs;
    size_t input_count;
    const EsqlakeReply *reply;
} NodeRequest;

// The outcome also goes into the reply.
MUST_USE Status node_run(const NodeRequest *request, Error *error);
