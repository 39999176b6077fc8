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

// A NULL path is standard output.
int destination_open(Destination *destination, const char *path);

// As EsqlakeOutput.write.
int destination_write(void *destination, const void *bytes, size_t size);

// Each of these closes it.
int destination_commit(Destination *destination);
void destination_discard(Destination *destination);
