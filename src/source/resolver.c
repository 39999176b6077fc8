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
    if (!resolver->registry) {
        return FAIL(error, STATUS_IO, "the fragment lacks a source of its query");
    }
    TRY(table_open(resolver->context, resolver->registry, resolver->catalog, request, source,
                   error));
    TRY(arena_defer(&resolver->arena, close_source, *source));
    return resolver_adopt(resolver, request->place, *source);
}

const Source *resolver_table(const Resolver *resolver, size_t index, Span *place) {
    if (index >= resolver->tables.count) {
        return NULL;
    }
    *place = resolver->tables.items[index].place;
    return resolver->tables.items[index].source;
}

Status resolver_adopt(Resolver *resolver, Span place, Source *source) {
    return LIST_PUSH(&resolver->arena, &resolver->tables, (Resolved){place, source});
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
    for (size_t i = 0; resolver->registry && i < resolver->tables.count; i++) {
        TRY(table_complete(resolver->tables.items[i].source, changed, error));
    }
    return STATUS_OK;
}
