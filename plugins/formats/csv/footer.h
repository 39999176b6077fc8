// What spreadsheets leave below a table: a row of totals, and rows of bare delimiters.
#pragma once

#include "formats/csv/batch.h"

// For the batch that ends the text. It may take a row out of it.
MUST_USE Status csv_judge_footer(const RowScanner *scanner, CsvBatch *batch, Error *error);
