// Where the result goes. A file is written beside its place and renamed once it is whole.
// The functions return 0 or an errno value.
#pragma once

#include <limits.h>
#include <stddef.h>

typedef struct {
    int descriptor;
    char *target; // NULL for standard output, a pipe or a device, which are written in place
    char draft[PATH_MAX]; // empty for those
} Destination;

// The format that the extension of a path names, or NULL; and the extensions, for a message.
const char *destination_format(const char *path);
extern const char destination_extensions[];

// A NULL path is standard output.
int destination_open(Destination *destination, const char *path);

// As EsqlakeOutput.write.
int destination_write(void *destination, const void *bytes, size_t size);

// As EsqlakeOutput.rewind, for one that has a target.
int destination_rewind(void *destination);

// Each of these closes it, unless it is standard output.
int destination_commit(Destination *destination);
void destination_discard(Destination *destination);
