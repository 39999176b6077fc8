#include "arguments.h"

#include <getopt.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char usage_text[] =
    "Usage: esqlake [options] 'QUERY'\n"
    "       esqlake [options] -f FILE\n"
    "\n"
    "Runs an ES|QL query over data files:\n"
    "  esqlake 'FROM \"logs/**/*.parquet\" | STATS n = COUNT(*) BY service | SORT n DESC'\n"
    "\n"
    "  -f, --file FILE            read the query from a file; - is standard input\n"
    "  -o, --output FILE          write the result to a file, in the format of its extension\n"
    "      --format NAME          table, json, ndjson, csv, tsv, arrow, arrow_file or parquet;\n"
    "                             by default a table on a terminal, and csv elsewhere\n"
    "      --format-option K=V    such as max_rows=500, header=false or compression=snappy\n"
    "      --catalog FILE         named datasets\n"
    "      --param NAME=VALUE     the value of ?NAME: JSON, or else text\n"
    "      --threads N            by default, one for each core\n"
    "      --memory-limit SIZE    such as 512MB; by default, 80% of the memory\n"
    "      --pragma KEY=VALUE     such as disable=all or temp_directory=/scratch\n"
    "      --profile              end standard error with a line of JSON: times and counts\n"
    "  -h, --help [FUNCTION]      this text, or a function's; `--help functions` lists them all\n"
    "      --version\n";

enum {
    OPTION_FORMAT = 256,
    OPTION_FORMAT_OPTION,
    OPTION_CATALOG,
    OPTION_PARAM,
    OPTION_THREADS,
    OPTION_MEMORY_LIMIT,
    OPTION_PRAGMA,
    OPTION_PROFILE,
    OPTION_VERSION,
};

static const struct option long_options[] = {
    {"file", required_argument, NULL, 'f'},
    {"output", required_argument, NULL, 'o'},
    {"format", required_argument, NULL, OPTION_FORMAT},
    {"format-option", required_argument, NULL, OPTION_FORMAT_OPTION},
    {"catalog", required_argument, NULL, OPTION_CATALOG},
    {"param", required_argument, NULL, OPTION_PARAM},
    {"threads", required_argument, NULL, OPTION_THREADS},
    {"memory-limit", required_argument, NULL, OPTION_MEMORY_LIMIT},
    {"pragma", required_argument, NULL, OPTION_PRAGMA},
    {"profile", no_argument, NULL, OPTION_PROFILE},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, OPTION_VERSION},
    {0},
};

static const struct {
    const char *extension;
    const char *format;
} extensions[] = {
    {".csv", "csv"},       {".tsv", "tsv"},          {".json", "json"},
    {".ndjson", "ndjson"}, {".jsonl", "ndjson"},     {".parquet", "parquet"},
    {".arrows", "arrow"},  {".arrow", "arrow_file"}, {".feather", "arrow_file"},
};

int complain(int exit_status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)fputs("error: ", stderr);
    (void)vfprintf(stderr, format, arguments);
    (void)fputc('\n', stderr);
    va_end(arguments);
    return exit_status;
}

static int parse_threads(const char *text, unsigned *threads) {
    char *end;
    long number = strtol(text, &end, 10);
    if (*end || number < 1 || number > INT_MAX) {
        return complain(EXIT_WRONG_USAGE, "--threads takes a positive number, not [%s]", text);
    }
    *threads = (unsigned)number;
    return EXIT_SUCCESS;
}

static int take_option(Arguments *arguments, int option, const char *value) {
    switch (option) {
    case 'f':
        arguments->query_file = value;
        break;
    case 'o':
        arguments->output_file = strcmp(value, "-") ? value : NULL;
        break;
    case OPTION_FORMAT:
        arguments->format = value;
        break;
    case OPTION_FORMAT_OPTION:
        arguments->format_options.items[arguments->format_options.count++] = value;
        break;
    case OPTION_CATALOG:
        arguments->config.catalog = value;
        break;
    case OPTION_PARAM:
        arguments->parameters.items[arguments->parameters.count++] = value;
        return strchr(value, '=') ? EXIT_SUCCESS
                                  : complain(EXIT_WRONG_USAGE, "--param takes NAME=VALUE");
    case OPTION_THREADS:
        return parse_threads(value, &arguments->config.threads);
    case OPTION_MEMORY_LIMIT:
        arguments->config.memory_limit = value;
        break;
    case OPTION_PRAGMA:
        arguments->pragmas.items[arguments->pragmas.count++] = value;
        break;
    case OPTION_PROFILE:
        arguments->config.profile = true;
        break;
    case 'h':
        arguments->wants_help = true;
        break;
    case OPTION_VERSION:
        arguments->wants_version = true;
        break;
    default: // getopt has said what is wrong
        return complain(EXIT_WRONG_USAGE, "see esqlake --help");
    }
    return EXIT_SUCCESS;
}

static int choose_format_by_extension(Arguments *arguments) {
    const char *extension = strrchr(arguments->output_file, '.');
    for (size_t i = 0; extension && i < sizeof extensions / sizeof *extensions; i++) {
        if (strcasecmp(extension, extensions[i].extension) == 0) {
            arguments->format = extensions[i].format;
            return EXIT_SUCCESS;
        }
    }
    return complain(EXIT_WRONG_USAGE,
                    "the extension of [%s] names no format: give --format, or use .csv, .tsv, "
                    ".json, .ndjson, .parquet, .arrow or .arrows",
                    arguments->output_file);
}

int arguments_parse(Arguments *arguments, int count, char **words) {
    *arguments = (Arguments){0};
    TextList *lists[] = {&arguments->parameters, &arguments->pragmas, &arguments->format_options};
    for (size_t i = 0; i < sizeof lists / sizeof(TextList *); i++) {
        lists[i]->items = calloc((size_t)count + 1, sizeof(char *));
        if (!lists[i]->items) {
            return complain(EXIT_FAILURE, "out of memory");
        }
    }
    arguments->config.pragmas = arguments->pragmas.items;
    for (int option; (option = getopt_long(count, words, "f:o:h", long_options, NULL)) != -1;) {
        int exit_status = take_option(arguments, option, optarg);
        if (exit_status) {
            return exit_status;
        }
    }
    if (arguments->wants_help || arguments->wants_version) {
        arguments->help_topic = words[optind];
        return EXIT_SUCCESS;
    }
    int queries = count - optind + (arguments->query_file != NULL);
    if (queries != 1) {
        return complain(EXIT_WRONG_USAGE, "%s; see esqlake --help",
                        queries ? "expected one query: put all of it in single quotes"
                                : "expected a query, or -f FILE");
    }
    arguments->query = words[optind];
    return arguments->output_file && !arguments->format ? choose_format_by_extension(arguments)
                                                        : EXIT_SUCCESS;
}

void arguments_free(Arguments *arguments) {
    free(arguments->parameters.items);
    free(arguments->pragmas.items);
    free(arguments->format_options.items);
}
