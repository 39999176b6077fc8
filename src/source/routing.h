// Says where each name in a FROM is to be found: in the catalog, among files, or in the cluster.
#pragma once

#include "source/catalog.h"

typedef struct {
    const DatasetDefinition *definition;
    SourceNameList resources;
} Route;

typedef LIST(Route) RouteList;

// Gives at least one route. The paths share one, which stands where the first of them does; so do
// the indices.
MUST_USE Status route_names(const Catalog *catalog, const SourceRequest *request, Arena *arena,
                            RouteList *routes, Error *error);
