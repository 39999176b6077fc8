// The source behind one FROM: all the files of all its names, under one schema.
#pragma once

#include "source/resolver.h"

// The request is needed only during the call.
MUST_USE Status table_open(Context *context, Registry *registry, const Catalog *catalog,
                           const SourceRequest *request, Source **source, Error *error);

// Lists again what a hint had cut short, and settles every guess. Sets `*changed` if there was any
// of either.
MUST_USE Status table_complete(Source *source, bool *changed, Error *error);
