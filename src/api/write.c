// Runs a query into a named format and the user's callback.
#include <errno.h>

#include "api/failure.h"
#include "api/run.h"
#include "output/formats.h"

typedef struct {
    Output base;
    const EsqlakeOutput *user;
    bool closed;
} CallbackOutput;

static Status call_back(Output *self, const void *bytes, size_t size, Error *error) {
    CallbackOutput *output = (CallbackOutput *)self;
    int code = size && !output->closed ? output->user->write(output->user->user, bytes, size) : 0;
    output->closed |= code == EPIPE;
    if (output->closed) {
        return STATUS_ENOUGH;
    }
    return code ? FAIL(error, STATUS_IO, "cannot write the result: %s", strerror(code)) : STATUS_OK;
}

static Status rewind_output(Output *self, Error *error) {
    const EsqlakeOutput *user = ((CallbackOutput *)self)->user;
    int code = user->rewind(user->user);
    return code ? FAIL(error, STATUS_IO, "cannot rewrite the result: %s", strerror(code))
                : STATUS_OK;
}

static Status find_format(Registry *registry, const char *name, const FormatWriter **format,
                          Error *error) {
    for (const FormatWriter *const *known = built_in_formats; *known; known++) {
        if (strcmp((*known)->name, name) == 0) {
            *format = *known;
            return STATUS_OK;
        }
    }
    TRY(registry_find_writer(registry, name, format, error));
    if (*format) {
        return STATUS_OK;
    }
    return FAIL(error, STATUS_BAD_QUERY,
                "unknown output format [%s]: use table, json, ndjson, csv, tsv, arrow, arrow_file "
                "or, with its plugin, parquet",
                name);
}

// Opening a writer without columns checks the values of its options before any work is done.
static Status check_options(const FormatWriter *format, const WriterConfig *config, Error *error) {
    TRY(options_check_known(&config->options, &format->options, 1, error));
    Writer *writer;
    TRY(format->open(config, &writer, error));
    writer->close(writer);
    return STATUS_OK;
}

static Status prepare(EsqlakeQuery *query, const EsqlakeOutput *output, const FormatWriter **format,
                      WriterConfig *config, Error *error) {
    if (!output->write) {
        return FAIL(error, STATUS_BAD_QUERY, "the output has no write callback");
    }
    TRY(find_format(query->engine->registry, output->format ? output->format : "csv", format,
                    error));
    TRY(settings_parse(output->options, &query->arena, &config->options, error));
    TRY(error_prefix(error, check_options(*format, config, error), "%s output", (*format)->name));
    return query_start(query, error);
}

EsqlakeStatus esqlake_query_write(EsqlakeQuery *query, const EsqlakeOutput *output,
                                  EsqlakeError *error) {
    CallbackOutput callback = {.base = {call_back, output->rewind ? rewind_output : NULL},
                               .user = output};
    WriterConfig config = {.context = &query->context, .output = &callback.base};
    const FormatWriter *format = NULL;
    Error cause = {0};
    Status status = prepare(query, output, &format, &config, &cause);
    if (status) {
        return failure_report_usage(status, &cause, &query->context, error);
    }
    status = run_query(query, format, &config, &cause);
    return failure_report(status, &cause, &query->context, error);
}
