// Finds the groups that hold a good part of a page's rows.
#pragma once

#include "functions/aggregate.h"

enum { MOST_CROWDS = 4 };

typedef struct {
    size_t count;
    uint32_t groups[MOST_CROWDS];
    Selection rows[MOST_CROWDS];
    Selection rest;
} Crowds;

// Goes by a sample, and finds none unless they have most of the rows between them.
MUST_USE Status crowds_find(GroupIds ids, Arena *scratch, Crowds *crowds);
