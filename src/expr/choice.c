// CASE and COALESCE. Each branch is evaluated on the rows that reach it; the branches' values are
// then laid end to end, and every row is given the position of its own.
#include "base/cpu.h"
#include "expr/term.h"

typedef struct {
    Page *page;
    Selection open; // the rows with no value yet
    LIST(const Vector *) parts;
    uint32_t value_count;
    uint32_t *positions;
} Choice;

static Status choice_start(Choice *choice, Page *page) {
    *choice = (Choice){.page = page, .open = {NULL, page->rows}};
    TRY_ALLOC(choice->positions = ARENA_ARRAY(page->arena, uint32_t, page->rows));
    return STATUS_OK;
}

// The page itself when the selection is all of it.
static Status view_of(Page *page, Selection selection, Page *room, Page **view) {
    *view = selection.count == page->rows ? page : room;
    return *view == page ? STATUS_OK : page_view(page, selection, page->arena, room);
}

static Status evaluate_on(Evaluator *evaluator, Term *term, Page *page, Selection selection,
                          const Vector **values) {
    Page room;
    TRY(view_of(page, selection, &room, &page));
    return term_evaluate(evaluator, term, page, values);
}

// Gives the selected rows these values, one for each.
static Status choice_assign(Choice *choice, Selection selection, const Vector *values) {
    uint32_t first = choice->value_count;
    uint32_t step = values->form != VECTOR_CONSTANT;
    uint32_t *positions = choice->positions;
    if (selection.rows) {
        for (uint32_t i = 0; i < selection.count; i++) {
            positions[selection.rows[i]] = first + i * step;
        }
    } else {
        for (uint32_t i = 0; i < selection.count; i++) {
            positions[i] = first + i * step;
        }
    }
    if (!step) {
        TRY_ALLOC(values = vector_repeat(values, 1, choice->page->arena));
    }
    choice->value_count += values->rows;
    return LIST_PUSH(choice->page->arena, &choice->parts, values);
}

// The open rows whose byte of `mask` is `wanted`.
static Status open_rows_where(const Choice *choice, const uint8_t *mask, uint8_t wanted,
                              Selection *rows) {
    Arena *arena = choice->page->arena;
    Selection open = choice->open;
    if (!wanted) {
        uint8_t *flipped;
        TRY_ALLOC(flipped = ARENA_ARRAY(arena, uint8_t, open.count));
        for (uint32_t i = 0; i < open.count; i++) {
            flipped[i] = mask[i] ^ 1;
        }
        mask = flipped;
    }
    TRY(selection_from_mask(mask, open.count, arena, rows));
    return selection_compose(open, *rows, arena, rows);
}

static Status choice_finish(Choice *choice, Type type, const Vector **result) {
    Page *page = choice->page;
    Vector *values;
    TRY_ALLOC(values =
                  (Vector *)vector_concat(choice->parts.items, choice->parts.count, page->arena));
    values->type = type; // some branches may be text
    TRY_ALLOC(*result = vector_dictionary(values, choice->positions, page->rows, page->arena));
    if (values->rows > page->rows / 4) {
        TRY_ALLOC(*result = vector_flatten(*result, page->arena));
    }
    return STATUS_OK;
}

// ---- Two ready values

// A column or constant cannot warn and costs nothing, so it is simply taken for every row.
static bool is_ready(const Term *term, Type type) {
    return !term || (term->expr->kind != EXPR_CALL && term->expr->type == type);
}

typedef uint64_t __attribute__((may_alias)) Word;

#define BLEND(T)                                                                               \
    for (size_t row = 0; row < rows; row++) {                                                  \
        T chosen = (T)0 - mask[row];                                                           \
        ((T *)out)[row] = (((const T *)on)[row] & chosen) | (((const T *)off)[row] & ~chosen); \
    }

VECTORIZED(void, blend_items,
           (void *restrict out, const uint8_t *mask, const void *on, const void *off, size_t width,
            size_t rows),
           (out, mask, on, off, width, rows)) {
    if (width == 1) {
        BLEND(uint8_t)
    } else if (width == 4) {
        BLEND(uint32_t)
    } else if (width == 8) {
        BLEND(Word)
    } else {
        for (size_t row = 0; row < rows; row++) {
            ((Str *)out)[row] = ((const Str *)(mask[row] ? on : off))[row];
        }
    }
}

// Each row from `on` where the mask is set, and else from `off`.
static Status blend(const uint8_t *mask, const Vector *on, const Vector *off, Arena *arena,
                    const Vector **result) {
    uint32_t rows = on->rows;
    bool off_is_null = off->form == VECTOR_CONSTANT && vector_cell(off, 0).count == 0;
    Vector *blended;
    void *values;
    TRY_ALLOC(on = vector_flatten(on, arena));
    TRY_ALLOC(off = vector_flatten(off, arena));
    TRY_ALLOC(*result = blended = vector_new(on->type, rows, arena, &values));
    if (off_is_null) {
        blended->values = on->values;
    } else {
        blend_items(values, mask, on->values, off->values, type_width(on->type), rows);
    }
    if (on->nulls || off->nulls) {
        uint8_t *none;
        uint8_t *nulls;
        TRY_ALLOC(none = ARENA_ZEROED(arena, uint8_t, rows));
        TRY_ALLOC(nulls = ARENA_ARRAY(arena, uint8_t, rows));
        blend_items(nulls, mask, on->nulls ? on->nulls : none, off->nulls ? off->nulls : none, 1,
                    rows);
        blended->nulls = memchr(nulls, 1, rows) ? nulls : NULL;
    }
    return STATUS_OK;
}

// ---- CASE

// The value for condition `index`; past the last condition, the default, or NULL if there is none.
static Term *branch_value(Term *term, size_t index) {
    size_t position = 2 * index + (index < term->arg_count / 2);
    return position < term->arg_count ? &term->args[position] : NULL;
}

static bool has_constant_values(Term *term) {
    for (size_t i = 0; i <= term->arg_count / 2; i++) {
        const Term *value = branch_value(term, i);
        if (value && value->expr->kind != EXPR_CONSTANT) {
            return false;
        }
    }
    return true;
}

static Status list_choices(Evaluator *evaluator, Term *term) {
    size_t count = term->arg_count / 2 + 1;
    Arena *arena = evaluator->arena;
    const Vector **parts;
    TRY_ALLOC(parts = ARENA_ARRAY(arena, const Vector *, count));
    for (size_t i = 0; i < count; i++) {
        const Term *value = branch_value(term, i);
        TRY_ALLOC(parts[i] = value ? value->expr->constant
                                   : vector_constant(term->expr->type, NULL, 1, arena));
    }
    Vector *choices;
    TRY_ALLOC(term->choices = choices = (Vector *)vector_concat(parts, count, arena));
    choices->type = term->expr->type;
    choices->identity = context_new_identity(evaluator->session->context);
    return STATUS_OK;
}

static Status test_open_rows(Evaluator *evaluator, Term *condition, const Choice *choice,
                             const uint8_t **mask) {
    Page room;
    Page *view;
    TRY(view_of(choice->page, choice->open, &room, &view));
    return term_test(evaluator, condition, view, mask);
}

// The result is a dictionary of the constants, coded by how many conditions each row failed.
static Status choose_constants(Evaluator *evaluator, Term *term, Choice *choice,
                               const Vector **result) {
    if (!term->choices) {
        TRY(list_choices(evaluator, term));
    }
    uint32_t *restrict codes = choice->positions;
    size_t conditions = term->arg_count / 2;
    for (uint32_t i = 0; i < conditions && choice->open.count; i++) {
        const uint8_t *mask;
        Selection open = choice->open;
        TRY(test_open_rows(evaluator, &term->args[2 * (size_t)i], choice, &mask));
        if (open.rows) {
            for (uint32_t k = 0; k < open.count; k++) {
                codes[open.rows[k]] = i + 1 - mask[k];
            }
        } else {
            for (uint32_t k = 0; k < open.count; k++) {
                codes[k] = i + 1 - mask[k];
            }
        }
        if (i + 1 < conditions) {
            TRY(open_rows_where(choice, mask, 0, &choice->open));
        }
    }
    Page *page = choice->page;
    TRY_ALLOC(*result = vector_dictionary(term->choices, codes, page->rows, page->arena));
    return STATUS_OK;
}

// Leaves `*result` NULL unless there is one condition and both values are ready.
static Status choose_ready(Evaluator *evaluator, Term *term, Page *page, const Vector **result) {
    Type type = term->expr->type;
    *result = NULL;
    if (term->arg_count > 3 || !is_ready(branch_value(term, 0), type) ||
        !is_ready(branch_value(term, 1), type)) {
        return STATUS_OK;
    }
    const Vector *values[2];
    for (size_t i = 0; i < 2; i++) {
        if (branch_value(term, i)) {
            TRY(term_evaluate(evaluator, branch_value(term, i), page, &values[i]));
        } else {
            TRY_ALLOC(values[i] = vector_constant(type, NULL, page->rows, page->arena));
        }
        if (vector_owner(values[i])->offsets) {
            return STATUS_OK;
        }
    }
    const uint8_t *mask;
    TRY(term_test(evaluator, &term->args[0], page, &mask));
    return blend(mask, values[0], values[1], page->arena, result);
}

Status evaluate_case(Evaluator *evaluator, Term *term, Page *page, const Vector **result) {
    Choice choice;
    TRY(choice_start(&choice, page));
    if (term->choices || has_constant_values(term)) {
        return choose_constants(evaluator, term, &choice, result);
    }
    TRY(choose_ready(evaluator, term, page, result));
    if (*result) {
        return STATUS_OK;
    }
    for (size_t i = 0; choice.open.count; i++) {
        Selection taken = choice.open;
        if (i < term->arg_count / 2) {
            const uint8_t *mask;
            TRY(test_open_rows(evaluator, &term->args[2 * i], &choice, &mask));
            TRY(open_rows_where(&choice, mask, 1, &taken));
            TRY(open_rows_where(&choice, mask, 0, &choice.open));
        } else {
            choice.open.count = 0;
        }
        if (!taken.count) {
            continue;
        }
        Term *value = branch_value(term, i);
        if (value) {
            TRY(evaluate_on(evaluator, value, page, taken, result));
        } else {
            TRY_ALLOC(*result = vector_constant(term->expr->type, NULL, taken.count, page->arena));
        }
        if (taken.count == page->rows && (*result)->type == term->expr->type) {
            return STATUS_OK;
        }
        TRY(choice_assign(&choice, taken, *result));
    }
    return choice_finish(&choice, term->expr->type, result);
}

// ---- COALESCE

Status evaluate_coalesce(Evaluator *evaluator, Term *term, Page *page, const Vector **result) {
    Choice choice;
    TRY(choice_start(&choice, page));
    for (size_t i = 0; i < term->arg_count && choice.open.count; i++) {
        Selection reached = choice.open;
        const uint8_t *nulls;
        TRY(evaluate_on(evaluator, &term->args[i], page, reached, result));
        TRY(vector_null_mask(*result, page->arena, &nulls));
        if (nulls && i == 0 && term->arg_count == 2 && (*result)->form == VECTOR_FLAT &&
            !(*result)->offsets && (*result)->type == term->expr->type &&
            is_ready(&term->args[1], (*result)->type)) {
            const Vector *fallback;
            TRY(term_evaluate(evaluator, &term->args[1], page, &fallback));
            if (!vector_owner(fallback)->offsets) {
                return blend(nulls, fallback, *result, page->arena, result);
            }
        }
        if (nulls) {
            TRY(open_rows_where(&choice, nulls, 1, &choice.open));
        } else {
            choice.open.count = 0;
        }
        if (reached.count == page->rows && !choice.open.count &&
            (*result)->type == term->expr->type) {
            return STATUS_OK;
        }
        TRY(choice_assign(&choice, reached, *result));
    }
    return choice_finish(&choice, term->expr->type, result);
}
