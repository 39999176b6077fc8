#include "common/command_line.h"

#include <assert.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>

#include "common/complaints.h"

const char engine_options_help[] =
    "      --catalog FILE         named datasets\n"
    "      --es URL               the cluster for bare names that the catalog lacks\n"
    "      --es-option KEY=VALUE  for its indices, such as api_key=... or ca_file=ca.pem\n"
    "      --nodes URL,...        data nodes, such as grpc://host:8815\n"
    "      --node-option KEY=VALUE\n"
    "                             ca_file=ca.pem; token_file=FILE, in place of $ESQLAKE_TOKEN\n"
    "      --threads N            by default, one for each core\n"
    "      --memory-limit SIZE    such as 512MB; by default, 80% of the memory\n"
    "      --pragma KEY=VALUE     such as disable=all or temp_directory=/scratch\n"
    "      --profile              report each query's times and counts, as a line of JSON\n"
    "      --version\n";

enum { MAX_FLAGS = 64, FIRST_LONG_CODE = 256 };

// The flags, and the same as getopt wants them.
typedef struct {
    Flag flags[MAX_FLAGS];
    struct option options[MAX_FLAGS + 1];
    char letters[2 * MAX_FLAGS + 1];
    size_t count;
    size_t letter_count;
    size_t list_count;
} FlagTable;

static void add_flags(FlagTable *table, const Flag *flags) {
    for (const Flag *flag = flags; flag->name; flag++) {
        assert(table->count < MAX_FLAGS);
        table->flags[table->count] = *flag;
        table->options[table->count] = (struct option){
            .name = flag->name,
            .has_arg = flag->is_given ? no_argument : required_argument,
            .val = flag->letter ? flag->letter : FIRST_LONG_CODE + (int)table->count};
        table->count++;
        table->list_count += flag->list != NULL;
        if (flag->letter) {
            table->letters[table->letter_count++] = flag->letter;
        }
        if (flag->letter && !flag->is_given) {
            table->letters[table->letter_count++] = ':';
        }
    }
}

static void add_engine_flags(FlagTable *table, CommandLine *line) {
    EsqlakeConfig *config = &line->config;
    const Flag flags[] = {
        {"catalog", .text = &config->catalog},
        {"es", .text = &config->es},
        {"es-option", .list = &line->es_options},
        {"nodes", .text = &config->nodes},
        {"node-option", .list = &line->node_options},
        {"threads", .number = &config->threads},
        {"memory-limit", .text = &config->memory_limit},
        {"pragma", .list = &line->pragmas},
        {"profile", .is_given = &config->profile},
        {"help", 'h', .is_given = &line->wants_help},
        {"version", .is_given = &line->wants_version},
        {0},
    };
    add_flags(table, flags);
}

// Each list gets room for all the words.
static bool allocate_lists(CommandLine *line, const FlagTable *table, size_t word_count) {
    const char **next = line->list_items =
        calloc(table->list_count * (word_count + 1), sizeof(char *));
    for (size_t i = 0; next && i < table->count; i++) {
        if (table->flags[i].list) {
            *table->flags[i].list = (TextList){.items = next};
            next += word_count + 1;
        }
    }
    return next != NULL;
}

static int take_value(const Flag *flag, const char *value) {
    if (flag->is_given) {
        *flag->is_given = true;
    } else if (flag->text) {
        *flag->text = value;
    } else if (flag->list) {
        flag->list->items[flag->list->count++] = value;
    } else {
        char *end;
        long number = strtol(value, &end, 10);
        if (*end || number < 1 || number > INT_MAX) {
            return complain(EXIT_WRONG_USAGE, "--%s takes a positive number, not [%s]", flag->name,
                            value);
        }
        *flag->number = (unsigned)number;
    }
    return EXIT_SUCCESS;
}

static int take_option(const FlagTable *table, int code, const char *value) {
    for (size_t i = 0; i < table->count; i++) {
        if (table->options[i].val == code) {
            return take_value(&table->flags[i], value);
        }
    }
    return complain(EXIT_WRONG_USAGE, "see --help"); // getopt has said what is wrong
}

int command_line_parse(CommandLine *line, const Flag *own_flags, int count, char **words) {
    *line = (CommandLine){0};
    FlagTable table = {0};
    add_engine_flags(&table, line);
    add_flags(&table, own_flags);
    if (!allocate_lists(line, &table, (size_t)count)) {
        return complain(EXIT_FAILURE, "out of memory");
    }
    line->config.pragmas = line->pragmas.items;
    line->config.node_options = line->node_options.items;
    line->config.es_options = line->es_options.items;
    for (int code; (code = getopt_long(count, words, table.letters, table.options, NULL)) != -1;) {
        int exit_status = take_option(&table, code, optarg);
        if (exit_status) {
            return exit_status;
        }
    }
    line->operands = words + optind;
    line->operand_count = count - optind;
    return EXIT_SUCCESS;
}

void command_line_free(CommandLine *line) {
    free(line->list_items);
}
