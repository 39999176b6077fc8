#include "cli/arguments.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/complaints.h"

const char usage_text[] =
    "Usage: esqlake [options] 'QUERY'\n"
    "       esqlake [options] -f FILE\n"
    "       esqlake [options]            an interactive session\n"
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
    Request *request = &arguments->request;
    const Flag flags[] = {
        {"file", 'f', .text = &arguments->query_file},
        {"output", 'o', .text = &request->output_file},
        {"format", .text = &request->format},
        {"format-option", .list = &request->format_options},
        {"param", .list = &request->parameters},
        {0},
    };
    const CommandLine *line = &arguments->line;
    int exit_status = command_line_parse(&arguments->line, flags, count, words);
    if (exit_status || line->wants_help || line->wants_version) {
        return exit_status;
    }
    int queries = line->operand_count + (arguments->query_file != NULL);
    arguments->is_interactive = !queries && !request->output_file && isatty(STDIN_FILENO);
    if (queries != 1 && !arguments->is_interactive) {
        return complain(EXIT_WRONG_USAGE, "%s; see esqlake --help",
                        queries ? "expected one query: put all of it in single quotes"
                                : "expected a query, or -f FILE");
    }
    if (request->output_file && strcmp(request->output_file, "-") == 0) {
        request->output_file = NULL;
    }
    exit_status = request_check_parameters(request);
    return exit_status ? exit_status : request_choose_format(request);
}
