// Reads the top of a table: its dialect, and the names and any types of its columns.
#pragma once

#include "formats/csv/dialect.h"

MUST_USE Status csv_read_head(TextFormat *format, Head *head, Error *error);
