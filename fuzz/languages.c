// Inputs that are ES|QL, SQL or Query DSL. They are planned and run, over the tests' datasets.
#include <stdio.h>
#include <stdlib.h>

#include "sandbox.h"
#include "target.h"

// The text chooses its own language, so the two targets differ only in their seeds.
static void run_statement(UNUSED const Target *self, Str input) {
    uint64_t choice = choice_of(input);
    EsqlakeQuery *query = sandbox_create_query(input);
    if (memchr(input.data, '?', input.length) && choice / 8 % 2) {
        struct ArrowSchema schema, parameters = {0};
        if (esqlake_query_describe(query, &schema, &parameters, NULL) == ESQLAKE_OK) {
            schema.release(&schema);
        }
        if (parameters.release) {
            parameters.release(&parameters);
        }
        sandbox_free_query(query);
        return;
    }
    if (memchr(input.data, '?', input.length)) {
        REQUIRE(esqlake_query_bind_json(query, "n", "2", NULL) == ESQLAKE_OK);
        REQUIRE(esqlake_query_bind_text(query, "s", "api", NULL) == ESQLAKE_OK);
        REQUIRE(esqlake_query_bind_name(query, "field", "status", false, NULL) == ESQLAKE_OK);
    }
    sandbox_run(query, choice);
}

static void run_filter(UNUSED const Target *self, Str input) {
    char *setting;
    REQUIRE(asprintf(&setting, "filter=%.*s", STR_ARGS(input)) > 0);
    EsqlakeQuery *query = sandbox_create_query(STR("FROM requests, notes | KEEP id"));
    if (esqlake_query_configure(query, (const char *[]){setting, NULL}, NULL) == ESQLAKE_OK) {
        sandbox_run(query, 0);
    } else {
        sandbox_free_query(query);
    }
    free(setting);
}

const Target language_targets[] = {
    {.name = "esql", .run = run_statement},
    {.name = "sql", .run = run_statement},
    {.name = "filter", .run = run_filter},
    {0},
};
