// Inputs that are files. Each is read whole, and then by one of some queries that skip, fetch late,
// answer from statistics or set options. The seeds share the columns that those name.
#include <glob.h>
#include <libdeflate.h>
#include <stdio.h>
#include <stdlib.h>

#include "sandbox.h"
#include "target.h"

static const char *const columnar_queries[] = {
    "| WHERE s == \"text 4\" AND n > 5",
    "| WHERE n IN (4, 9) OR x < 2.5 OR ts < \"1970-01-02\" OR b",
    "| WHERE n == 25 | KEEP s, l, m",
    "| WHERE n % 3 == 1",
    "| WHERE s LIKE \"text 1*\" AND n IS NOT NULL | STATS COUNT(*)",
    "| STATS COUNT(*), COUNT(l), MIN(n), MAX(x), MAX(s), MIN(ts)",
    "| STATS COUNT(*), SUM(x) BY s, b",
    "| SORT n DESC | LIMIT 3",
    "WITH {\"binary_as_string\": true} | LIMIT 5",
    NULL,
};

#define TEXT_QUERIES                                                                        \
    "| WHERE n > 5 | KEEP s", "| STATS COUNT(*)", "WITH {\"error_mode\": \"skip_row\"}",    \
        "WITH {\"error_mode\": \"null_field\", \"schema_sample_size\": 2} | KEEP n, x, ts", \
        "WITH {\"schema_sample_size\": 1, \"target_split_size\": \"64b\"}",                 \
        "WITH {\"error_mode\": \"skip_row\", \"target_split_size\": \"100b\"} | KEEP s",    \
        "WITH {\"encoding\": \"windows-1252\", \"datetime_format\": \"d/M/yyyy\"}"

static const char *const csv_queries[] = {
    TEXT_QUERIES,
    "WITH {\"format\": \"tsv\"}",
    "WITH {\"mode\": \"escaped\", \"comment\": \"#\", \"error_mode\": \"skip_row\"}",
    "WITH {\"escape\": \"\\\\\", \"trim_spaces\": true, \"pad_short_rows\": true}",
    "WITH {\"multi_value_syntax\": \"brackets\", \"null_value\": \"NA\", \"skip_rows\": 1}",
    "WITH {\"header_row\": false, \"max_field_size\": \"16b\", \"skip_empty_rows\": true}",
    NULL,
};

static const char *const ndjson_queries[] = {TEXT_QUERIES, NULL};

static const char *const iceberg_queries[] = {
    "| WHERE n > 5 AND part == 1 AND ts > \"1970-01-02\"",
    "| WHERE s == \"text 4\"",
    "| STATS COUNT(*), MIN(n), MAX(x), MAX(s)",
    "| SORT n DESC | LIMIT 3",
    "WITH {\"snapshot_id\": 1}",
    NULL,
};

static EsqlakeStatus run_from(const char *source, const char *rest, uint64_t choice) {
    char text[256];
    REQUIRE((size_t)snprintf(text, sizeof text, "FROM \"%s\" %s", source, rest) < sizeof text);
    return sandbox_run(sandbox_create_query(str_from(text)), choice);
}

static void run_queries(const Target *target, uint64_t choice) {
    size_t count = 1;
    while (target->queries[count]) {
        count++;
    }
    if (run_from(target->file, "", choice / count) != ESQLAKE_CANCELLED) {
        run_from(target->file, target->queries[choice % count], 0);
    }
}

static void run_file(const Target *self, Str input) {
    write_file(self->file, input);
    run_queries(self, choice_of(input));
}

// The checksum of a Puffin file's first blob would keep every change from the bitmap's decoder.
static void mend_checksum(char *file, size_t size) {
    enum { WORD = 4, BODY = 2 * WORD };
    if (size > BODY + WORD && memcmp(file, "PFA1", WORD) == 0) {
        size_t length = MIN(__builtin_bswap32(load_u32(file + WORD)), size - BODY - WORD);
        uint32_t checksum = __builtin_bswap32(libdeflate_crc32(0, file + BODY, length));
        memcpy(file + BODY + length, &checksum, WORD);
    }
}

// The first byte says which of a table's files, in the order of their names, the rest stands for.
static void run_table(const Target *self, Str input) {
    static glob_t files;
    REQUIRE(files.gl_pathc || glob("table/*/*", 0, NULL, &files) == 0);
    if (input.length < 2) {
        return;
    }
    const char *path = files.gl_pathv[(uint8_t)input.data[0] % files.gl_pathc];
    Str original = read_file(path);
    size_t size = input.length - 1;
    char *changed = malloc(size);
    REQUIRE(changed);
    mend_checksum(memcpy(changed, input.data + 1, size), size);
    write_file(path, (Str){changed, size});
    run_queries(self, choice_of(input));
    write_file(path, original);
    free(changed);
    free((void *)original.data);
}

const Target format_targets[] = {
    {.name = "parquet", .run = run_file, .file = "input.parquet", .queries = columnar_queries},
    {.name = "orc", .run = run_file, .file = "input.orc", .queries = columnar_queries},
    {.name = "arrow", .run = run_file, .file = "input.arrow", .queries = columnar_queries},
    {.name = "csv", .run = run_file, .file = "input.csv", .queries = csv_queries},
    {.name = "ndjson", .run = run_file, .file = "input.ndjson", .queries = ndjson_queries},
    {.name = "iceberg", .run = run_table, .file = "table", .queries = iceberg_queries},
    {0},
};
