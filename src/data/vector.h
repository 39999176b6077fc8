// A vector is one column of one page. It is immutable once built, and lives in the page's arena
// or longer.
//
//   flat        row i is values[i], or null where nulls[i] is 1.
//               With offsets, row i is values[offsets[i] .. offsets[i + 1]), null when that is
//               empty, and `nulls` is NULL.
//   constant    every row is row 0 of the same fields.
//   dictionary  row i is row codes[i] of a flat vector. Null is an entry like any other.
//
// Two promises let loops run without branches. The slot of a null holds some harmless value: any
// number, 0 or 1, or a readable string. Every array, and every string's bytes, can be read
// MEMORY_PADDING bytes past its end, as all counted memory can; so no C literal goes in a vector.
#pragma once

#include "base/arena.h"
#include "data/type.h"

// The most rows in a page: a few columns of this many stay in a core's cache. A dictionary may
// have more.
enum { PAGE_ROWS = 4096 };

typedef enum {
    VECTOR_FLAT,
    VECTOR_CONSTANT,
    VECTOR_DICTIONARY,
} VectorForm;

typedef struct Vector Vector;
struct Vector {
    Type type;
    VectorForm form;
    uint32_t rows;

    const void *values;
    const uint8_t *nulls;    // NULL when no row is null
    const uint32_t *offsets; // NULL when no row has several values

    const uint32_t *codes;
    const Vector *dictionary;

    // On a dictionary's flat vector: equal identities mean equal entries, so that work on them can
    // be kept from page to page. From context_new_identity(); zero when nothing is promised.
    uint64_t identity;

    // The strings of the values lie in this order in one block of memory, not far apart, so that
    // one search can cover them all.
    bool contiguous;
};

// Which rows of a vector or page. Without `rows`, the first `count`.
typedef struct {
    const uint32_t *rows;
    uint32_t count;
} Selection;

static inline uint32_t selection_row(Selection selection, uint32_t index) {
    return selection.rows ? selection.rows[index] : index;
}

// The positions of the bytes of `mask` that are 1; the others must be 0.
MUST_USE Status selection_from_mask(const uint8_t *mask, uint32_t rows, Arena *arena,
                                    Selection *selection);

// The rows that `inner` chooses among those that `outer` chose.
MUST_USE Status selection_compose(Selection outer, Selection inner, Arena *arena, Selection *both);

// Where one row's values are, in any form: `count` of them from index `first` of `owner->values`.
typedef struct {
    const Vector *owner;
    uint32_t first;
    uint32_t count;
} Cell;

static inline Cell vector_cell(const Vector *vector, uint32_t row) {
    if (vector->form == VECTOR_DICTIONARY) {
        row = vector->codes[row];
        vector = vector->dictionary;
    } else if (vector->form == VECTOR_CONSTANT) {
        row = 0;
    }
    if (vector->offsets) {
        return (Cell){vector, vector->offsets[row],
                      vector->offsets[row + 1] - vector->offsets[row]};
    }
    return (Cell){vector, row, !(vector->nulls && vector->nulls[row])};
}

// What the slot of a null may hold.
static inline Value harmless_value(Type type) {
    return type_storage(type) == STORAGE_STR ? (Value){.str = STR_EMPTY} : (Value){.uint64 = 0};
}

static inline Value values_get(Type type, const void *values, size_t index) {
    switch (type_width(type)) {
    case 1:
        return (Value){.boolean = ((const uint8_t *)values)[index]};
    case 4:
        return (Value){.int32 = ((const int32_t *)values)[index]};
    case 8:
        return (Value){.uint64 = load_u64((const char *)values + index * 8)};
    default:
        return (Value){.str = ((const Str *)values)[index]};
    }
}

static inline void values_set(Type type, void *values, size_t index, Value value) {
    switch (type_width(type)) {
    case 1:
        ((uint8_t *)values)[index] = value.boolean;
        break;
    case 4:
        ((int32_t *)values)[index] = value.int32;
        break;
    case 8:
        memcpy((char *)values + index * 8, &value, 8);
        break;
    default:
        ((Str *)values)[index] = value.str;
    }
}

static inline Value cell_value(Cell cell, uint32_t index) {
    return values_get(cell.owner->type, cell.owner->values, cell.first + index);
}

// The flat or constant vector that holds the values.
static inline const Vector *vector_owner(const Vector *vector) {
    return vector->form == VECTOR_DICTIONARY ? vector->dictionary : vector;
}

// The length of a flat vector's `values`.
static inline uint32_t vector_value_count(const Vector *flat) {
    return flat->offsets ? flat->offsets[flat->rows] : flat->rows;
}

// A byte for each row of a vector of any form, 1 where it is null. May be NULL if none is.
MUST_USE Status vector_null_mask(const Vector *vector, Arena *arena, const uint8_t **nulls);

// The functions below return NULL when memory runs out. Their results may share memory with their
// inputs, unless they say otherwise. `offsets[0]` is always 0.

// A flat vector whose values, in `*values`, the caller fills in.
MUST_USE Vector *vector_new(Type type, uint32_t rows, Arena *arena, void *values);

// Copies the value, string bytes too. A NULL `value` makes every row null.
MUST_USE Vector *vector_constant(Type type, const Value *value, uint32_t rows, Arena *arena);

// Row 0 of any vector, repeated.
MUST_USE const Vector *vector_repeat(const Vector *vector, uint32_t rows, Arena *arena);

MUST_USE Vector *vector_dictionary(const Vector *entries, const uint32_t *codes, uint32_t rows,
                                   Arena *arena);

MUST_USE const Vector *vector_flatten(const Vector *vector, Arena *arena);

// The selected rows, in any order and with repeats. Constants and dictionaries keep their form.
MUST_USE const Vector *vector_take(const Vector *vector, Selection selection, Arena *arena);

// `count` rows from `first` on.
MUST_USE const Vector *vector_slice(const Vector *vector, uint32_t first, uint32_t count,
                                    Arena *arena);

// A flat or constant copy that shares nothing, for rows that must outlive their page.
MUST_USE const Vector *vector_copy(const Vector *vector, Arena *arena);

// The rows of `count` vectors of one type, one after another, flat. There must be at least one.
MUST_USE const Vector *vector_concat(const Vector *const *parts, size_t count, Arena *arena);

// The values of a flat vector, one a row. `sources[i]` is the row that value i came from; its
// `rows` is NULL when nothing changed. A null row gives one null if `keep_nulls`, else nothing.
MUST_USE const Vector *vector_expand(const Vector *flat, bool keep_nulls, Arena *arena,
                                     Selection *sources);

// Makes a vector's strings point to copies of their bytes.
MUST_USE Status strings_own(Str *strings, size_t count, Arena *arena);

// out[i] = values[rows[i]], for items of 1, 4, 8 or 16 bytes.
void gather(void *out, const void *values, size_t width, const uint32_t *rows, size_t count);

// The same, faster when there are few entries to take from.
void gather_entries(void *out, const void *entries, size_t entry_count, size_t width,
                    const uint32_t *codes, size_t count);
