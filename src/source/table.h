// The source behind one FROM: all the files of all its names, under one schema.
#pragma once

#include "source/merge.h"

// The request is needed only during the call.
MUST_USE Status table_open(Context *context, Registry *registry, const Catalog *catalog,
                           const SourceRequest *request, Source **source, Error *error);

// Lists again what a hint had cut short, and settles every guess. Sets `*changed` if there was any
// of either.
MUST_USE Status table_complete(Source *source, bool *changed, Error *error);

const Merged *table_merged(const Source *source);

// Tells the profile of its files, as a scan does.
void table_count_files(Source *source);
