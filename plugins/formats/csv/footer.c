#include "formats/csv/footer.h"

#include <ctype.h>

#include "formats/csv/field.h"

// A row's fields, by kind.
typedef struct {
    Str label; // the first that is filled
    uint32_t label_column;
    uint32_t figures;
    uint32_t others;
} RowShape;

// A number in any spelling, with any sign of a currency.
static bool is_figure(Str text) {
    bool has_digit = false;
    for (size_t i = 0; i < text.length; i++) {
        if (isalpha((uint8_t)text.data[i]) && !parse_double(text, &(double){0})) {
            return false;
        }
        has_digit |= is_digit(text.data[i]);
    }
    return has_digit &&
           !parse_instant(text, DATES_DAY_FIRST, &(ValueRules){.is_table = true}, &(Instant){0});
}

static Str text_at(const CsvBatch *batch, uint32_t row, uint32_t column) {
    if (column >= batch->widths[row]) {
        return STR_EMPTY;
    }
    const char *start = batch->text.data + batch_field_start(batch, batch->firsts[row] + column);
    return str_trim(
        csv_scan_field(batch->dialect, start, batch->text.data + batch->text.length).content);
}

static RowShape shape_of(const CsvBatch *batch, uint32_t row) {
    RowShape shape = {.label = STR_EMPTY};
    for (uint32_t i = 0; i < batch->width; i++) {
        Str text = text_at(batch, row, i);
        if (text.length && !shape.label.length) {
            shape.label = text;
            shape.label_column = i;
        } else if (text.length) {
            ++*(is_figure(text) ? &shape.figures : &shape.others);
        }
    }
    return shape;
}

static bool looks_like_totals(RowShape shape) {
    Str label = shape.label;
    label.length -= str_ends_with(label, STR(":"));
    return shape.figures && !shape.others &&
           (str_is(label, "total") || str_is(label, "totals") || str_is(label, "grand total"));
}

// Then the label is a value like any other, or the table has subtotals as well.
static bool label_recurs(const CsvBatch *batch, uint32_t last, RowShape shape) {
    for (uint32_t row = 0; row < last; row++) {
        if (str_equal(text_at(batch, row, shape.label_column), shape.label)) {
            return true;
        }
    }
    return false;
}

// Whether it has a blank in a column that two thirds of the labelled rows above it fill. With
// none of those in its batch, any value that a survey has met in the column must do.
static bool has_telling_blank(const ScanGoal *goal, const CsvBatch *batch, uint32_t last,
                              RowShape shape) {
    for (uint32_t column = 0; column < batch->width; column++) {
        if (text_at(batch, last, column).length) {
            continue;
        }
        uint32_t filled = 0;
        uint32_t blank = 0;
        for (uint32_t row = 0; row < last; row++) {
            if (text_at(batch, row, column).length) {
                filled++;
            } else {
                blank += text_at(batch, row, shape.label_column).length > 0;
            }
        }
        bool may_be_filled =
            filled || goal->is_survey || goal->columns->list.items[column].evidence.has_value;
        if (may_be_filled && filled >= 2 * blank) {
            return true;
        }
    }
    return false;
}

static Status judge_totals(const RowScanner *scanner, CsvBatch *batch, uint32_t row, RowShape shape,
                           Error *error) {
    FaultLog *faults = scanner->goal->faults;
    TotalsChoice choice = batch->dialect->totals;
    size_t start = batch_field_start(batch, batch->firsts[row]);
    bool is_first = !start && !scanner->block->offset;
    if (choice == TOTALS_KEPT || is_first || !looks_like_totals(shape)) {
        return STATUS_OK;
    }
    if (choice == TOTALS_INFERRED && label_recurs(batch, row, shape)) {
        if (!scanner->goal->is_survey) {
            text_warn(faults->input,
                      "the rows of [%.*s] are read like any others; WHERE can leave them out",
                      STR_ARGS(shape.label));
        }
        return STATUS_OK;
    }
    // Totals leave some columns blank. Any other row could as well be that of a firm named Total.
    if (choice == TOTALS_INFERRED && !has_telling_blank(scanner->goal, batch, row, shape)) {
        error_set(error,
                  "the last row, [%.*s], may be data or the sum of the others; set \"total_row\" "
                  "to \"keep\" or \"skip\"",
                  STR_ARGS(shape.label));
        TRY(fault_report(faults, FAULT_ROW_SKIPPED, scanner->block, start, error));
    } else if (choice == TOTALS_INFERRED && !scanner->goal->is_survey) {
        text_warn(faults->input,
                  "the last row, [%.*s], is left out as totals; \"total_row\" says whether to "
                  "\"keep\" or \"skip\" it",
                  STR_ARGS(shape.label));
    }
    size_t below = --batch->rows - row;
    memmove(&batch->firsts[row], &batch->firsts[row + 1], below * sizeof *batch->firsts);
    memmove(&batch->widths[row], &batch->widths[row + 1], below * sizeof *batch->widths);
    return STATUS_OK;
}

Status csv_judge_footer(const RowScanner *scanner, CsvBatch *batch, Error *error) {
    if (batch->width < 2) {
        return STATUS_OK;
    }
    for (uint32_t row = batch->rows; row--;) {
        RowShape shape = shape_of(batch, row);
        if (shape.label.length) {
            TRY(judge_totals(scanner, batch, row, shape, error));
            break;
        }
    }
    // Nothing tells these apart from the rows of nulls that a program writes.
    if (batch->rows && !scanner->goal->is_survey &&
        !shape_of(batch, batch->rows - 1).label.length) {
        text_warn(scanner->goal->faults->input,
                  "the table ends in rows of bare delimiters, which are read as rows of nulls; "
                  "\"skip_empty_rows\": true leaves them out");
    }
    return STATUS_OK;
}
