// Flight SQL's metadata commands. Datasets and indices are tables, in no catalog and no schema.
#pragma once

#include "server/flight/table.h"

typedef struct {
    const struct ArrowSchema *schema; // NULL if the command is not one of these
    Status (*fill)(Request *request, Str command, Column *columns); // NULL if there are no rows
} Listing;

MUST_USE Status metadata_find(Request *request, const char *type, Str command, Listing *listing);

typedef LIST(Str) Names;

// Sorted.
MUST_USE Status metadata_table_names(Request *request, Names *names);

// An empty schema, and a warning, for a table that cannot be read just now.
MUST_USE Status metadata_table_schema(Request *request, Str name, Str *schema);

// capabilities.c
extern const Listing sql_info_listing, type_info_listing;
