// The server's command line.
#pragma once

#include "common/command_line.h"
#include "server/server.h"

typedef struct {
    CommandLine line;
    const char *addresses[PROTOCOL_COUNT]; // NULL for a protocol that is off
    TextList allow;
    char *token;
} Settings;

extern const char server_options_help[];

// Also fills in the server's limits, token and TLS files. Prints what is wrong, and returns an exit
// status. Free the settings either way, once the server has stopped.
int settings_read(Settings *settings, Server *server, int count, char **words);
void settings_free(Settings *settings);

// A time as Elasticsearch spells it, such as 500ms, 30s or 5d.
bool parse_duration(Str text, uint64_t *nanos);
