#include "cli/arguments.h"

#include <stdlib.h>
#include <string.h>

#include "common/complaints.h"
#include "common/destination.h"

const char usage_text[] =
    "Usage: esqlake [options] 'QUERY'\n"
    "       esqlake [options] -f FILE\n"
    "       esqlake serve [options]      the servers; see esqlake serve --help\n"
    "\n"
    "Runs an ES|QL query over data files:\n"
    "  esqlake 'FROM \"logs/**/*.parquet\" | STATS n = COUNT(*) BY service | SORT n DESC'\n"
    "\n"
    "  -f, --file FILE            read the query from a file; - is standard input\n"
    "  -o, --output FILE          write the result to a file, in the format of its extension\n"
    "      --format NAME          table, json, ndjson, csv, tsv, arrow, arrow_file or parquet;\n"
    "                             by default a table on a terminal, and csv elsewhere\n"
    "      --format-option K=V    such as max_rows=500, header=false or compression=snappy\n"
    "      --param NAME=VALUE     the value of ?NAME: JSON, or else text\n"
    "  -h, --help [FUNCTION]      this text, or a function's; `--help functions` lists them all\n";

int arguments_parse(Arguments *arguments, int count, char **words) {
    *arguments = (Arguments){0};
    const Flag flags[] = {
        {"file", 'f', .text = &arguments->query_file},
        {"output", 'o', .text = &arguments->output_file},
        {"format", .text = &arguments->format},
        {"format-option", .list = &arguments->format_options},
        {"param", .list = &arguments->parameters},
        {0},
    };
    const CommandLine *line = &arguments->line;
    int exit_status = command_line_parse(&arguments->line, flags, count, words);
    if (exit_status || line->wants_help || line->wants_version) {
        return exit_status;
    }
    for (size_t i = 0; i < arguments->parameters.count; i++) {
        if (!strchr(arguments->parameters.items[i], '=')) {
            return complain(EXIT_WRONG_USAGE, "--param takes NAME=VALUE");
        }
    }
    int queries = line->operand_count + (arguments->query_file != NULL);
    if (queries != 1) {
        return complain(EXIT_WRONG_USAGE, "%s; see esqlake --help",
                        queries ? "expected one query: put all of it in single quotes"
                                : "expected a query, or -f FILE");
    }
    if (arguments->output_file && strcmp(arguments->output_file, "-") == 0) {
        arguments->output_file = NULL;
    }
    if (arguments->output_file && !arguments->format &&
        !(arguments->format = destination_format(arguments->output_file))) {
        return complain(EXIT_WRONG_USAGE,
                        "the extension of [%s] names no format: give --format, or use %s",
                        arguments->output_file, destination_extensions);
    }
    return EXIT_SUCCESS;
}
