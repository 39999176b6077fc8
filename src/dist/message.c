#include "dist/message.h"

void wire_report(Wire *wire, Report *report) {
    Error *error = &report->error;
    Str message = str_from(error->message);
    WIRE_NUMBER(wire, report->status, STATUS_SCHEMA_CHANGED);
    wire_text(wire, &message);
    if (wire_is_reading(wire)) {
        error_set(error, "%.*s", (int)MIN(message.length, sizeof error->message), message.data);
    }
    WIRE_FLAG(wire, error->has_place);
    WIRE_NUMBER(wire, error->place.offset, INT32_MAX);
    WIRE_NUMBER(wire, error->place.length, INT32_MAX);
    WIRE_NUMBER(wire, report->row_messages, UINT64_MAX);
    WIRE_NUMBER(wire, report->parcels, UINT64_MAX);
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        WIRE_NUMBER(wire, report->counters[i], UINT64_MAX);
    }
    WIRE_FLAG(wire, report->is_partial);
    WIRE_LIST(wire, &report->warnings, wire_text);
}

// The coordinator has counted the files while it divided them.
static bool is_counted_at_home(Counter counter) {
    return counter == COUNTER_FILES_TOTAL || counter == COUNTER_FILES_SKIPPED_BY_PARTITION ||
           counter == COUNTER_FILES_SKIPPED_BY_STATISTICS;
}

void report_apply(const Report *report, Context *context) {
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++) {
        context_count(context, counter,
                      is_counted_at_home(counter) ? 0 : report->counters[counter]);
    }
    for (size_t i = 0; i < MIN(report->warnings.count, MAX_WARNINGS); i++) {
        Str warning = report->warnings.items[i];
        context_warn(context, "%.*s", (int)MIN(warning.length, sizeof(Warning)), warning.data);
    }
    if (report->is_partial) {
        context->is_partial = true;
    }
}
