// The shape of a scan's requests, and so where in a hit each of its columns lies.
//
// A cluster copies a whole `_source` into its reply as it is stored, but must parse it to send a
// part. So we take it whole and pick here, unless doc values serve or a bulky field is unwanted.
#pragma once

#include "tables/elasticsearch/indices.h"

// A slot is one dotted path in a hit. The first is its sort values.
enum { SORT_SLOT = 0 };

#define NO_SLOT UINT32_MAX

typedef struct {
    Origin origin;
    uint32_t slot;
    bool verdict; // of a search that has no slot
} Placement;

typedef struct {
    Indices *indices;
    json_t *request;       // the members that say what a hit holds
    json_t *named_queries; // which a hit lists if it matches them
    Placement *placements; // by column
    json_t *slots;         // by path
    LIST(bool) takes_objects;
} Layout;

// Only if it `may_probe` does it consider doc values.
MUST_USE Status layout_choose(Indices *indices, const Retrieval *retrieval, bool may_probe,
                              Arena *arena, Layout *layout, Error *error);
