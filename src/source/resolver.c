#include "source/resolver.h"

#include "source/table.h"

typedef struct {
    Span place;
    Source *source;
} Resolved;

struct Resolver {
    Context *context;
    Registry *registry;
    const Catalog *catalog;
    Arena arena;
    LIST(Resolved) tables;
};

Status resolver_create(Context *context, Registry *registry, const Catalog *catalog,
                       Resolver **resolver) {
    TRY_ALLOC(*resolver = memory_alloc(context->budget, sizeof **resolver));
    **resolver = (Resolver){context, registry, catalog, .arena.budget = context->budget};
    return STATUS_OK;
}

void resolver_destroy(Resolver *resolver) {
    if (resolver) {
        arena_free(&resolver->arena);
        memory_free(resolver);
    }
}

static void close_source(void *source) {
    ((Source *)source)->close(source);
}

Status resolver_open(Resolver *resolver, const SourceRequest *request, Source **source,
                     Error *error) {
    for (size_t i = 0; i < resolver->tables.count; i++) {
        Resolved table = resolver->tables.items[i];
        if (table.place.offset == request->place.offset &&
            table.place.length == request->place.length) {
            *source = table.source;
            return STATUS_OK;
        }
    }
    TRY(table_open(resolver->context, resolver->registry, resolver->catalog, request, source,
                   error));
    TRY(arena_defer(&resolver->arena, close_source, *source));
    return LIST_PUSH(&resolver->arena, &resolver->tables, (Resolved){request->place, *source});
}

Status resolver_settle_guesses(Resolver *resolver, Error *error) {
    for (size_t i = 0; i < resolver->tables.count; i++) {
        Source *source = resolver->tables.items[i].source;
        TRY(source->settle ? source->settle(source, error) : STATUS_OK);
    }
    return STATUS_OK;
}

Status resolver_settle(Resolver *resolver, bool *changed, Error *error) {
    *changed = false;
    for (size_t i = 0; i < resolver->tables.count; i++) {
        TRY(table_complete(resolver->tables.items[i].source, changed, error));
    }
    return STATUS_OK;
}
