// The patterns of LIKE and RLIKE as regular expressions over code points, with intersection and
// complement. Terms are simplified and interned as they are made, so equal terms are one object.
#pragma once

#include "base/arena.h"

typedef enum {
    TERM_EMPTY, // the empty string
    TERM_RANGE, // one code point from `low` to `high`
    TERM_CONCAT,
    TERM_REPEAT, // its part, from `low` to `high` times
    TERM_OR,     // with no parts, it matches nothing
    TERM_AND,
    TERM_NOT,
} TermKind;

#define REPEAT_UNBOUNDED UINT32_MAX

typedef struct Term Term;
struct Term {
    TermKind kind;
    bool nullable; // it matches the empty string
    uint32_t id;   // 0 and up, in the order of making
    uint32_t low;
    uint32_t high;
    uint32_t count;
    const Term *parts[]; // of a concatenation, a head and a tail
};

typedef LIST(const Term *) TermList;

// A store may lie on a `base`, which it only reads; so threads can share one.
typedef struct TermStore TermStore;
struct TermStore {
    Arena *arena;
    const TermStore *base;
    const Term **table;
    size_t capacity;
    uint32_t first_id;
    uint32_t next_id;

    const Term *empty;
    const Term *nothing;
    const Term *any_character;
    const Term *anything;

    // Once memory has run out, the functions below give `nothing`. Check this after a run of them.
    Status status;
};

MUST_USE Status term_store_start(TermStore *store, const TermStore *base, Arena *arena);

const Term *term_range(TermStore *store, uint32_t low, uint32_t high);
const Term *term_concat(TermStore *store, const Term *head, const Term *tail);
const Term *term_repeat(TermStore *store, const Term *part, uint32_t least, uint32_t most);
const Term *term_not(TermStore *store, const Term *part);

// The concatenation, union or intersection of the parts, which it may reorder.
const Term *term_join(TermStore *store, TermKind kind, const Term **parts, size_t count);

// The same term in another store that has the same base.
const Term *term_copy(TermStore *store, const Term *term);

void term_list_push(TermStore *store, TermList *list, const Term *term);
