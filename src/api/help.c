// The functions' documentation, for front ends to show.
#include <stdlib.h>

#include "api/failure.h"
#include "functions/reference.h"

static Status describe(const char *name, Buffer *page, char **text, Error *error) {
    bool found = true;
    TRY(name ? reference_describe(str_from(name), page, &found) : reference_write(page));
    if (!found) {
        return FAIL(error, STATUS_BAD_QUERY, "unknown function [%s]", name);
    }
    TRY_ALLOC(*text = strndup(buffer_str(page).data, page->length));
    return STATUS_OK;
}

EsqlakeStatus esqlake_function_help(const char *name, char **text, EsqlakeError *error) {
    *text = NULL;
    Error cause = {0};
    Budget *budget = budget_create(SIZE_MAX);
    Buffer page = {.budget = budget};
    Status status = budget ? describe(name, &page, text, &cause) : STATUS_NO_MEMORY;
    buffer_free(&page);
    budget_destroy(budget);
    return failure_report_usage(status, &cause, NULL, error);
}
