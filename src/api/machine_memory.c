#include "api/machine_memory.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/number.h"

// Empty when the file cannot be read.
static Str read_small_file(const char *path, char *bytes, size_t capacity) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return STR_EMPTY;
    }
    ssize_t size = read(descriptor, bytes, capacity);
    close(descriptor);
    return size > 0 ? (Str){bytes, (size_t)size} : STR_EMPTY;
}

// A group is bound by its ancestors too. In a container, only the root of the mount may exist.
static size_t lowest_limit(const char *mount, Str group, const char *file) {
    size_t lowest = SIZE_MAX;
    for (;;) {
        char path[PATH_MAX];
        char text[NUMBER_TEXT_MAX];
        uint64_t limit;
        (void)snprintf(path, sizeof path, "%s%.*s/%s", mount, STR_ARGS(group), file);
        if (parse_uint64(str_trim(read_small_file(path, text, sizeof text)), &limit)) {
            lowest = MIN(lowest, limit);
        }
        const char *slash = group.length > 1 ? memrchr(group.data, '/', group.length) : NULL;
        if (!slash) {
            return lowest;
        }
        group.length = (size_t)(slash - group.data);
    }
}

size_t machine_memory(void) {
    size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    char text[4096];
    Str lines = read_small_file("/proc/self/cgroup", text, sizeof text);
    for (Str line; str_split(&lines, '\n', &line);) {
        Str hierarchy;
        Str controllers;
        Str group;
        if (!str_split(&line, ':', &hierarchy) || !str_split(&line, ':', &controllers) ||
            !str_split(&line, '\n', &group)) {
            continue;
        }
        size_t limit = SIZE_MAX;
        if (controllers.length == 0) {
            limit = lowest_limit("/sys/fs/cgroup", group, "memory.max");
        } else if (str_is(controllers, "memory")) {
            limit = lowest_limit("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes");
        }
        memory = MIN(memory, limit);
    }
    return memory;
}
