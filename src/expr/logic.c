// Three-valued logic: tests, AND and OR.
#include "base/cpu.h"
#include "expr/term.h"
#include "functions/apply.h"

// So ordered that AND is the minimum and OR the maximum.
enum { IS_FALSE, IS_UNKNOWN, IS_TRUE };

VECTORIZED(void, encode_truth,
           (uint8_t *restrict truth, const uint8_t *values, const uint8_t *nulls, uint32_t rows),
           (truth, values, nulls, rows)) {
    for (uint32_t row = 0; row < rows; row++) {
        truth[row] = values[row] * IS_TRUE;
    }
    for (uint32_t row = 0; nulls && row < rows; row++) {
        truth[row] = nulls[row] ? IS_UNKNOWN : truth[row];
    }
}

VECTORIZED(void, mark_equal,
           (uint8_t *restrict mask, const uint8_t *restrict truth, uint8_t wanted, uint8_t flip,
            uint32_t rows),
           (mask, truth, wanted, flip, rows)) {
    for (uint32_t row = 0; row < rows; row++) {
        mask[row] = (truth[row] == wanted) ^ flip;
    }
}

VECTORIZED(void, combine,
           (uint8_t *restrict truth, const uint8_t *restrict other, bool is_and, uint32_t rows),
           (truth, other, is_and, rows)) {
    for (uint32_t row = 0; row < rows; row++) {
        truth[row] = is_and ? MIN(truth[row], other[row]) : MAX(truth[row], other[row]);
    }
}

static Status mask_of(const uint8_t *truth, uint8_t wanted, bool flip, Page *page,
                      const uint8_t **mask) {
    uint8_t *bytes;
    TRY_ALLOC(*mask = bytes = ARENA_ARRAY(page->arena, uint8_t, page->rows));
    mark_equal(bytes, truth, wanted, flip, page->rows);
    return STATUS_OK;
}

static Status truth_of(Evaluator *evaluator, Term *term, const Vector *booleans, Arena *arena,
                       uint8_t **truth) {
    uint32_t rows = booleans->rows;
    TRY_ALLOC(*truth = ARENA_ARRAY(arena, uint8_t, rows));
    const Vector *owner = vector_owner(booleans);
    if (owner->offsets) {
        for (uint32_t row = 0; row < rows; row++) {
            Cell cell = vector_cell(booleans, row);
            if (cell.count > 1) {
                term_warn(evaluator, term, MULTIVALUE_PROBLEM);
            }
            (*truth)[row] = cell.count == 1 ? cell_value(cell, 0).boolean * IS_TRUE : IS_UNKNOWN;
        }
    } else if (booleans->form == VECTOR_DICTIONARY && owner->rows <= 8 * rows) {
        uint8_t *of_entries;
        TRY(truth_of(evaluator, term, owner, arena, &of_entries));
        gather_entries(*truth, of_entries, owner->rows, 1, booleans->codes, rows);
    } else {
        TRY_ALLOC(booleans = vector_flatten(booleans, arena));
        encode_truth(*truth, booleans->values, booleans->nulls, rows);
    }
    return STATUS_OK;
}

static Status evaluate_truth(Evaluator *evaluator, Term *term, Page *page, uint8_t **truth) {
    const Vector *booleans;
    TRY(term_evaluate(evaluator, term, page, &booleans));
    return truth_of(evaluator, term, booleans, page->arena, truth);
}

Status term_test(Evaluator *evaluator, Term *term, Page *page, const uint8_t **mask) {
    const Vector *booleans;
    TRY(term_evaluate(evaluator, term, page, &booleans));
    if (booleans->form == VECTOR_FLAT && !booleans->nulls && !booleans->offsets) {
        *mask = booleans->values;
        return STATUS_OK;
    }
    uint8_t *truth;
    TRY(truth_of(evaluator, term, booleans, page->arena, &truth));
    return mask_of(truth, IS_TRUE, false, page, mask);
}

static uint32_t count_ones(const uint8_t *mask, uint32_t rows) {
    uint32_t count = 0;
    for (uint32_t row = 0; row < rows; row++) {
        count += mask[row];
    }
    return count;
}

// Brings one more operand into `truth`.
static Status add_operand(Evaluator *evaluator, Term *operand, Page *page, bool is_and,
                          uint8_t *truth) {
    const uint8_t *open;
    uint8_t *other;
    TRY(mask_of(truth, is_and ? IS_FALSE : IS_TRUE, true, page, &open));
    uint32_t open_count = count_ones(open, page->rows);
    if (open_count > page->rows / 4) {
        // Picking out so many rows would cost more than it saves.
        TRY(evaluate_truth(evaluator, operand, page, &other));
        combine(truth, other, is_and, page->rows);
    } else if (open_count) {
        Selection selection;
        Page view;
        TRY(selection_from_mask(open, page->rows, page->arena, &selection));
        TRY(page_view(page, selection, page->arena, &view));
        TRY(evaluate_truth(evaluator, operand, &view, &other));
        for (uint32_t i = 0; i < selection.count; i++) {
            uint8_t *known = &truth[selection.rows[i]];
            *known = is_and ? MIN(*known, other[i]) : MAX(*known, other[i]);
        }
    }
    return STATUS_OK;
}

Status evaluate_connective(Evaluator *evaluator, Term *term, Page *page, const Vector **result) {
    uint8_t *truth;
    TRY(evaluate_truth(evaluator, &term->args[0], page, &truth));
    for (size_t i = 1; i < term->arg_count; i++) {
        TRY(add_operand(evaluator, &term->args[i], page, expr_role(term->expr) == ROLE_AND, truth));
    }
    uint8_t *values;
    Vector *booleans;
    TRY_ALLOC(*result = booleans = vector_new(TYPE_BOOLEAN, page->rows, page->arena, &values));
    mark_equal(values, truth, IS_TRUE, false, page->rows);
    if (memchr(truth, IS_UNKNOWN, page->rows)) {
        TRY(mask_of(truth, IS_UNKNOWN, false, page, &booleans->nulls));
    }
    return STATUS_OK;
}
