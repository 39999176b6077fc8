// A row's verdict is -1 when it comes before the cutoff, 0 while it ties, and 1 when it comes
// after.
#include "exec/cutoff.h"

#include "base/cpu.h"

// Each new cutoff voids the verdicts on a dictionary's entries, so only a small one is worth them.
enum { MAX_ENTRIES_PER_ROW = 16 };

Cutoff cutoff_start(const Sorter *sorter) {
    Budget *budget = sorter->layout.context->budget;
    return (Cutoff){
        .sorter = sorter, .arena = {.budget = budget}, .entry_verdicts = {.budget = budget}};
}

void cutoff_free(Cutoff *cutoff) {
    arena_free(&cutoff->arena);
    buffer_free(&cutoff->entry_verdicts);
}

Status cutoff_set(Cutoff *cutoff, const Vector *const *columns, uint32_t row) {
    const SortLayout *layout = &cutoff->sorter->layout;
    Arena *arena = &cutoff->arena;
    arena_reset(arena);
    cutoff->identity = 0;
    TRY_ALLOC(cutoff->keys = ARENA_ZEROED(arena, const Vector *, layout->width));
    for (size_t i = 0; i < layout->ordering.count; i++) {
        uint32_t key = layout->ordering.keys[i].column;
        const Vector *one_row;
        TRY_ALLOC(one_row = vector_slice(columns[key], row, 1, arena));
        TRY_ALLOC(cutoff->keys[key] = vector_copy(one_row, arena));
    }
    return STATUS_OK;
}

#define DEFINE_COMPARE(storage, suffix, T)                                                     \
    VECTORIZED(void, compare_##suffix,                                                         \
               (const T *restrict values, uint32_t rows, T cutoff, int8_t *restrict verdicts), \
               (values, rows, cutoff, verdicts)) {                                             \
        for (uint32_t row = 0; row < rows; row++) {                                            \
            T value = values[row];                                                             \
            verdicts[row] =                                                                    \
                (int8_t)((storage) == STORAGE_DOUBLE                                           \
                             ? COMPARE(value, cutoff) + __builtin_isnan((double)value) -       \
                                   __builtin_isnan((double)cutoff)                             \
                             : COMPARE(value, cutoff));                                        \
        }                                                                                      \
    }
FOR_EACH_SCALAR_STORAGE(DEFINE_COMPARE)

static void compare_strings(const Str *values, uint32_t rows, Str cutoff, int8_t *verdicts) {
    uint64_t prefix = order_string(cutoff, 0);
    for (uint32_t row = 0; row < rows; row++) {
        uint64_t word = order_string(values[row], 0);
        verdicts[row] =
            (int8_t)(word == prefix ? order_strings(values[row], cutoff) : COMPARE(word, prefix));
    }
}

static void compare_values(const Vector *flat, Value cutoff, int8_t *verdicts) {
    switch (type_storage(flat->type)) {
#define CALL_COMPARE(storage, suffix, T)                             \
    case storage: {                                                  \
        T value;                                                     \
        memcpy(&value, &cutoff, sizeof value);                       \
        compare_##suffix(flat->values, flat->rows, value, verdicts); \
        break;                                                       \
    }
        FOR_EACH_SCALAR_STORAGE(CALL_COMPARE)
    default:
        compare_strings(flat->values, flat->rows, cutoff.str, verdicts);
    }
}

static Status judge_rows(const Vector *vector, OrderKey key, Cell cutoff, Arena *arena,
                         int8_t *restrict verdicts) {
    TRY_ALLOC(vector = order_values(vector, key.descending, arena));
    uint32_t rows = vector->rows;
    int8_t null_verdict = key.nulls_first ? -1 : 1;
    if (cutoff.count == 0) {
        memset(verdicts, -null_verdict, rows);
        null_verdict = 0;
    } else {
        compare_values(vector, order_value(cutoff, key.descending), verdicts);
        for (uint32_t row = 0; key.descending && row < rows; row++) {
            verdicts[row] = (int8_t)-verdicts[row];
        }
    }
    const uint8_t *nulls = vector->nulls;
    for (uint32_t row = 0; nulls && row < rows; row++) {
        verdicts[row] = (int8_t)(nulls[row] ? null_verdict : verdicts[row]);
    }
    return STATUS_OK;
}

static Status judge_first_key(Cutoff *cutoff, const Vector *vector, Arena *arena,
                              int8_t *verdicts) {
    OrderKey key = cutoff->sorter->layout.ordering.keys[0];
    Cell cell = vector_cell(cutoff->keys[key.column], 0);
    const Vector *entries = vector->dictionary;
    if (vector->form != VECTOR_DICTIONARY || !entries->identity) {
        return judge_rows(vector, key, cell, arena, verdicts);
    }
    if (cutoff->identity != entries->identity) {
        if (entries->rows > vector->rows * MAX_ENTRIES_PER_ROW) {
            return judge_rows(vector, key, cell, arena, verdicts);
        }
        TRY(buffer_reserve(&cutoff->entry_verdicts, entries->rows));
        TRY(judge_rows(entries, key, cell, arena, (int8_t *)cutoff->entry_verdicts.data));
        cutoff->identity = entries->identity;
    }
    gather(verdicts, cutoff->entry_verdicts.data, 1, vector->codes, vector->rows);
    return STATUS_OK;
}

static Status break_ties(const Cutoff *cutoff, OrderKey key, const Vector *vector, Arena *arena,
                         int8_t *restrict verdicts) {
    int8_t *later;
    TRY_ALLOC(later = arena_alloc(arena, vector->rows));
    TRY(judge_rows(vector, key, vector_cell(cutoff->keys[key.column], 0), arena, later));
    for (uint32_t row = 0; row < vector->rows; row++) {
        verdicts[row] = (int8_t)(verdicts[row] ? verdicts[row] : later[row]);
    }
    return STATUS_OK;
}

// Keeps the rows whose verdict is at most `worst`, and their verdicts.
static Status narrow_by_verdict(Page *page, int8_t *verdicts, int8_t worst) {
    uint32_t rows = page->rows;
    uint8_t *restrict keep;
    TRY_ALLOC(keep = arena_alloc(page->arena, rows));
    for (uint32_t row = 0; row < rows; row++) {
        keep[row] = verdicts[row] <= worst;
    }
    Selection kept;
    TRY(selection_from_mask(keep, rows, page->arena, &kept));
    for (uint32_t i = 0; kept.rows && i < kept.count; i++) {
        verdicts[i] = verdicts[kept.rows[i]];
    }
    return page_narrow(page, kept);
}

Status cutoff_narrow_by_bound(const SortKey *key, Value bound, Page *page, Error *error) {
    const Vector *values, *worst;
    int8_t *verdicts;
    OrderKey order = {.descending = key->descending, .nulls_first = key->nulls_first};
    TRY(page_get(page, key->column->slot, &values, error));
    TRY_ALLOC(worst = vector_constant(key->column->type, &bound, 1, page->arena));
    TRY_ALLOC(verdicts = arena_alloc(page->arena, page->rows));
    TRY(judge_rows(values, order, vector_cell(worst, 0), page->arena, verdicts));
    return narrow_by_verdict(page, verdicts, 0);
}

Status cutoff_narrow(Cutoff *cutoff, const Driver *driver, Page *page) {
    Ordering ordering = cutoff->sorter->layout.ordering;
    size_t key_count = ordering.count - 1;
    Cell rank = vector_cell(cutoff->keys[ordering.keys[key_count].column], 0);
    bool wins_ties = driver->rank < cell_value(rank, 0).uint64;
    int8_t *verdicts;
    TRY_ALLOC(verdicts = arena_alloc(page->arena, page->rows));
    for (size_t i = 0; i < key_count && (i == 0 || memchr(verdicts, 0, page->rows)); i++) {
        OrderKey key = ordering.keys[i];
        const Vector *vector;
        TRY(page_get(page, cutoff->sorter->columns.items[key.column]->slot, &vector,
                     driver->error));
        TRY(i == 0 ? judge_first_key(cutoff, vector, page->arena, verdicts)
                   : break_ties(cutoff, key, vector, page->arena, verdicts));
        TRY(narrow_by_verdict(page, verdicts, i + 1 < key_count || wins_ties ? 0 : -1));
    }
    return STATUS_OK;
}
