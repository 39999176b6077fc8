// The table of date functions.
#include "functions/function.h"

static Status now(Call *call) {
    FOR_EACH_ROW(call, row) {
        ((int64_t *)call->values)[row] = call->session->now;
    }
    return STATUS_OK;
}

static const Function functions[] = {
    {
        .name = "now",
        .usage = "NOW()",
        .doc = "The moment when the query started.",
        SIGNATURES({.returns = TYPE_DATE, .kernel = now}),
    },
};

const FunctionFamily date_functions = FUNCTION_FAMILY("Dates", functions);
