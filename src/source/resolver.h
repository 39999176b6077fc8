// Turns the names in FROM into open sources, and keeps them for when the query is planned again.
#pragma once

#include "esqlake/plugin.h"

// The plugins and the catalog. They outlive queries and are thread-safe.
typedef struct Registry Registry;
typedef struct Catalog Catalog;

// `folders` is a colon-separated list of places to find manifests in. Nothing is read until a
// query needs a plugin.
MUST_USE Status registry_create(const char *folders, Registry **registry);
void registry_destroy(Registry *registry);

// `*writer` is NULL when no plugin writes the format.
MUST_USE Status registry_find_writer(Registry *registry, const char *format,
                                     const FormatWriter **writer, Error *error);

// A NULL path gives an empty catalog.
MUST_USE Status catalog_load(const char *path, Catalog **catalog, Error *error);

// Makes an empty catalog if there is none. What the cluster points to must outlive it.
MUST_USE Status catalog_set_cluster(Catalog **catalog, IndexCluster cluster);
void catalog_destroy(Catalog *catalog);

typedef struct {
    Str text;
    bool quoted; // a path, glob or URL, rather than a dataset's name or pattern
    Span place;
} SourceName;

typedef LIST(SourceName) SourceNameList;
typedef LIST(Str) StrList;

// Conditions that the query puts on its source's rows, known before any type is. They let a
// listing leave out partition folders. A predicate's `column` is a position in `names`, and its
// `type` is that of its literals.
typedef struct {
    const Predicate *filter; // or NULL
    StrList names;
} ListingHint;

// One FROM, or the right side of a join. All the names together make one table.
typedef struct {
    SourceNameList names;
    SourceNameList metadata; // the columns asked for after METADATA
    Options options;
    ListingHint hint;
    Span place; // identifies the request among those of the query
} SourceRequest;

typedef struct Resolver Resolver;

// `catalog` may be NULL.
MUST_USE Status resolver_create(Context *context, Registry *registry, const Catalog *catalog,
                                Resolver **resolver);
void resolver_destroy(Resolver *resolver);

// The same place gives the same source, which the resolver owns. The request is copied.
MUST_USE Status resolver_open(Resolver *resolver, const SourceRequest *request, Source **source,
                              Error *error);

// The sources that are open, in turn; NULL past the last.
const Source *resolver_table(const Resolver *resolver, size_t index, Span *place);

// For a resolver without a registry, which opens and settles nothing. The source stays the
// caller's.
MUST_USE Status resolver_adopt(Resolver *resolver, Span place, Source *source);

// Makes the schemas final for the files that are listed. Earlier plans become invalid.
MUST_USE Status resolver_settle_guesses(Resolver *resolver, Error *error);

// Makes the schemas complete and final: lists again without hints and settles every guess.
// `*changed` says whether planning again could give another outcome. Earlier plans become invalid.
MUST_USE Status resolver_settle(Resolver *resolver, bool *changed, Error *error);
