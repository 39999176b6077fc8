// The catalog file: datasets by name, in the shape of Elasticsearch's dataset API.
#pragma once

#include "source/resolver.h"

typedef struct {
    Str name; // empty for the paths and URLs that a query gives itself
    Str resource;
    Str base; // the folder in which a relative path starts
    Options settings;
    Schema declared; // by the names that the files use
    StrList renamed; // what the query calls each declared field
    bool only_declared;
    const IndexCluster *cluster; // for the names that a query leaves to it; else NULL
} DatasetDefinition;

typedef LIST(const DatasetDefinition *) DatasetDefinitionList;

// Adds the datasets that a name or `*` pattern stands for, unless the list has them; a leading `-`
// takes them out instead. A pattern may match none. `catalog` may be NULL.
MUST_USE Status catalog_select(const Catalog *catalog, Str pattern, Arena *arena,
                               DatasetDefinitionList *selected, Error *error);

// Whether the first of some names or patterns, between commas, stands for a dataset. One that
// starts with `*` is taken to be about files.
bool catalog_has(const Catalog *catalog, Str patterns);

// The definition of all that the catalog's cluster has; or NULL.
const DatasetDefinition *catalog_indices(const Catalog *catalog);

// Fails with the message for a name that it lacks.
MUST_USE Status catalog_refuse(const Catalog *catalog, Str name, Error *error);

// In the order of the file; NULL past the last. `catalog` may be NULL.
const DatasetDefinition *catalog_dataset(const Catalog *catalog, size_t index);
