// Turns what a catalog says of a table's stores into their options, and renews what expires.
#pragma once

#include "rest.h"
#include "tables/iceberg/storage.h"

// `reply` is that of catalog_load_table(). The catalog must outlive the storage.
MUST_USE Status vending_grant(RestCatalog *catalog, const json_t *reply, TableStorage *storage);
