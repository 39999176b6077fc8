#include "common/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/compiler.h"

static const struct {
    const char *extension;
    const char *format;
} extensions[] = {
    {".csv", "csv"},       {".tsv", "tsv"},          {".json", "json"},
    {".ndjson", "ndjson"}, {".jsonl", "ndjson"},     {".parquet", "parquet"},
    {".arrows", "arrow"},  {".arrow", "arrow_file"}, {".feather", "arrow_file"},
};

const char destination_extensions[] = ".csv, .tsv, .json, .ndjson, .parquet, .arrow or .arrows";

const char *destination_format(const char *path) {
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < COUNT_OF(extensions); i++) {
        if (strcasecmp(extension, extensions[i].extension) == 0) {
            return extensions[i].format;
        }
    }
    return NULL;
}

// Not mkstemp: its file would need the umask, which cannot be read while other threads run.
static int create_draft(Destination *destination, mode_t mode) {
    uint64_t unique;
    if (getentropy(&unique, sizeof unique)) {
        return -1;
    }
    // The dot keeps the draft out of globs, even those of the query that writes it.
    const char *target = destination->target;
    const char *slash = strrchr(target, '/');
    int length = snprintf(destination->draft, sizeof destination->draft, "%.*s.esqlake-%016" PRIx64,
                          slash ? (int)(slash - target + 1) : 0, target, unique);
    if (length >= (int)sizeof destination->draft) {
        errno = ENAMETOOLONG;
        return -1;
    }
    return open(destination->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

// Where the group cannot be kept, the new one gets no more than everyone had.
static void inherit_access(int descriptor, const struct stat *old) {
    mode_t mode = old->st_mode & 0777;
    if (fchown(descriptor, old->st_uid, old->st_gid) &&
        fchown(descriptor, (uid_t)-1, old->st_gid)) {
        mode &= ~(mode_t)S_IRWXG | mode << 3;
    }
    (void)fchmod(descriptor, mode); // where this fails, the file system has no modes
}

int destination_open(Destination *destination, const char *path) {
    *destination = (Destination){.descriptor = STDOUT_FILENO};
    if (!path || strcmp(path, "/dev/stdout") == 0) {
        // If it is a pipe, a larger one saves most of the switches to its reader.
        (void)fcntl(STDOUT_FILENO, F_SETPIPE_SZ, 1 << 20);
        return 0;
    }
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
        destination->descriptor = open(path, O_WRONLY | O_CLOEXEC);
        return destination->descriptor < 0 ? errno : 0;
    }
    if (exists && access(path, W_OK)) {
        return errno;
    }
    // A link stays, and the file behind it is replaced.
    destination->target = exists ? realpath(path, NULL) : strdup(path);
    int descriptor = destination->target ? create_draft(destination, exists ? 0600 : 0666) : -1;
    if (descriptor < 0) {
        int code = errno;
        free(destination->target);
        return code;
    }
    if (exists) {
        inherit_access(descriptor, &old);
    }
    destination->descriptor = descriptor;
    return 0;
}

int destination_write(void *destination, const void *bytes, size_t size) {
    int descriptor = ((Destination *)destination)->descriptor;
    for (size_t done = 0; done < size;) {
        ssize_t written = write(descriptor, (const char *)bytes + done, size - done);
        if (written >= 0) {
            done += (size_t)written;
        } else if (errno == EAGAIN) { // the parent left its pipe non-blocking
            poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

int destination_rewind(void *destination) {
    int descriptor = ((Destination *)destination)->descriptor;
    return ftruncate(descriptor, 0) || lseek(descriptor, 0, SEEK_SET) ? errno : 0;
}

static int close_unless_shared(int descriptor) {
    return descriptor != STDOUT_FILENO && close(descriptor) ? errno : 0;
}

int destination_commit(Destination *destination) {
    int code = close_unless_shared(destination->descriptor);
    if (destination->target && (code || rename(destination->draft, destination->target))) {
        code = errno;
        unlink(destination->draft);
    }
    free(destination->target);
    return code;
}

void destination_discard(Destination *destination) {
    close_unless_shared(destination->descriptor);
    if (destination->target) {
        unlink(destination->draft);
    }
    free(destination->target);
}
