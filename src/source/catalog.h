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
} DatasetDefinition;

typedef LIST(const DatasetDefinition *) DefinitionList;

// Adds the datasets that a name or `*` pattern stands for, unless the list has them; a leading `-`
// takes them out instead. `catalog` may be NULL.
MUST_USE Status catalog_select(const Catalog *catalog, Str pattern, Arena *arena,
                               DefinitionList *selected, Error *error);

bool catalog_has(const Catalog *catalog, Str name);
