// One reply's hits, as a split. They are scanned once, to find where each value lies in the reply;
// a column is converted only when it is loaded.
#pragma once

#include "common/text/json_scanner.h"
#include "tables/elasticsearch/layout.h"

// For one thread, from reply to reply.
typedef struct {
    const Layout *layout;
    JsonScanner scanner;
    JsonColumn *columns; // by slot
} HitScanner;

// It is freed with the arena, and must stay at its address.
MUST_USE Status hit_scanner_init(HitScanner *scanner, const Layout *layout, Arena *arena);

typedef struct {
    JsonColumn *columns; // by slot
    uint32_t rows;
} HitBatch;

typedef struct Hits Hits;
struct Hits {
    Split split;
    Reader reader;
    Arena arena;
    const Layout *layout;
    HttpCall *call; // which holds the text
    Str text;
    json_t *envelope; // the reply without its hits
    LIST(HitBatch) batches;
    size_t next_batch;
    int64_t rows;

    Hits *next; // these two are for the queue
    void *owner;
};

// Without rows. hits_free() is its split's `close`. NULL when memory runs out.
MUST_USE Hits *hits_new(const Layout *layout);
void hits_free(Hits *hits);

// Takes over the call.
MUST_USE Status hits_parse(Hits *hits, HitScanner *scanner, HttpCall **call, Str body,
                           Error *error);

// The sort values of the last hit, as the reply spells them between their brackets. Empty if it has
// none.
Str hits_cursor(const Hits *hits);

// Drops the last hits, as far back as they have the same sort values.
void hits_drop_last_ties(Hits *hits);

bool hits_have_list(const Hits *hits, uint32_t column);
