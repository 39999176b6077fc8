// Carries filters, statistics and vectors between the merged schema and one file's own.
#pragma once

#include "source/merge.h"

// The filter in the file's columns and types. `*match` is what its constant columns alone say; only
// for MATCH_SOME is `*translated` set.
MUST_USE Status translate_filter(const Merged *merged, const Part *part, const Predicate *filter,
                                 Arena *arena, Predicate *translated, Match *match, Error *error);

// The request in the file's columns, without a filter.
MUST_USE Status translate_request(const FieldBinding *bindings, const ScanRequest *request,
                                  Arena *arena, ScanRequest *own);

// A split's statistics, seen through the merged schema.
void translate_describe(const Merged *merged, const Part *part, const Statistics *own,
                        uint32_t column, ColumnStatistics *known);
MUST_USE Status translate_may_contain(const Merged *merged, const Part *part, const Statistics *own,
                                      uint32_t column, const Value *values, size_t count,
                                      bool *possible, Error *error);

// Converts a stored column to its merged type, or fails: no value is dropped.
MUST_USE Status translate_vector(const Merged *merged, const Part *part, uint32_t column,
                                 Arena *arena, const Vector **vector, Error *error);
