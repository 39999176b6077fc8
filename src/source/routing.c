#include "source/routing.h"

// The definition of the paths and URLs in a query.
static const DatasetDefinition unnamed = {.name = {"", 0}, .base = {"", 0}};

typedef struct {
    const Catalog *catalog;
    Arena *arena;
    DatasetDefinitionList selected;
    SourceNameList paths;
    SourceName indices; // names and patterns, between commas
} Router;

static Status add_path(Router *router, SourceName name) {
    TRY(router->paths.count ? STATUS_OK : LIST_PUSH(router->arena, &router->selected, &unnamed));
    TRY(arena_copy_str(router->arena, name.text, &name.text));
    return LIST_PUSH(router->arena, &router->paths, name);
}

static Status add_index(Router *router, Str item, Span place) {
    Str earlier = router->indices.text;
    if (!earlier.length) {
        TRY(LIST_PUSH(router->arena, &router->selected, catalog_indices(router->catalog)));
        router->indices.place = place;
    }
    const char *names;
    TRY_ALLOC(names = arena_printf(router->arena, "%.*s%s%.*s", STR_ARGS(earlier),
                                   earlier.length ? "," : "", STR_ARGS(item)));
    router->indices.text = str_from(names);
    return STATUS_OK;
}

// A pattern stands for the datasets and the indices that it matches; a name for one or the other.
static Status add_name(Router *router, Str item, Span place, Error *error) {
    bool excludes = str_starts_with(item, STR("-"));
    bool is_pattern = str_contains(item, '*');
    bool is_dataset = catalog_has(router->catalog, str_slice(item, excludes, item.length));
    if (catalog_indices(router->catalog) && item.length && (is_pattern || !is_dataset)) {
        TRY(excludes && !router->indices.text.length ? STATUS_OK : add_index(router, item, place));
        if (!is_pattern) {
            return STATUS_OK;
        }
    }
    return error_locate(
        error, catalog_select(router->catalog, item, router->arena, &router->selected, error),
        place);
}

static Status add_names(Router *router, const SourceNameList *names, Error *error) {
    for (size_t i = 0; i < names->count; i++) {
        SourceName name = names->items[i];
        // Elasticsearch allows quotes around a name, so a dataset comes before a file of that name.
        if (name.quoted && !catalog_has(router->catalog, name.text)) {
            TRY(add_path(router, name));
            continue;
        }
        Str rest = name.text;
        for (Str item; str_split(&rest, ',', &item);) {
            TRY(add_name(router, str_trim(item), name.place, error));
        }
    }
    return STATUS_OK;
}

Status route_names(const Catalog *catalog, const SourceRequest *request, Arena *arena,
                   RouteList *routes, Error *error) {
    Router router = {.catalog = catalog, .arena = arena, .indices.text = STR_EMPTY};
    TRY(add_names(&router, &request->names, error));
    SourceName first = request->names.items[0];
    if (!router.selected.count && !catalog_has(catalog, first.text)) {
        return error_locate(error, catalog_refuse(catalog, first.text, error), first.place);
    }
    if (!router.selected.count) {
        return FAIL_AT(error, request->place, "every dataset is excluded");
    }
    for (size_t i = 0; i < router.selected.count; i++) {
        Route route = {router.selected.items[i], router.paths};
        if (route.definition != &unnamed) {
            SourceName resource = {route.definition->resource, true, request->place};
            route.resources = (SourceNameList){0};
            TRY(LIST_PUSH(arena, &route.resources,
                          route.definition->cluster ? router.indices : resource));
        }
        TRY(LIST_PUSH(arena, routes, route));
    }
    return STATUS_OK;
}
