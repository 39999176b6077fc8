// What keeps a table at home: credentials, which must not travel to other nodes, and names that
// mean something else there.
#pragma once

#include "source/dataset.h"

// A guess from its name, or from a URL in its value.
bool option_is_secret(Option option);

// Whether its location depends on the working folder.
bool member_is_relative(const Member *member);

bool table_has_credentials_in_query(const Source *table);

// Why no other process could read the table; or NULL. Options in the query that say how to connect
// are a reason, unless the nodes trust the query.
const char *table_obstacle(const Source *table, bool nodes_trust_query);
