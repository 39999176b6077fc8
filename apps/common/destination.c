#include "common/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int create_draft(Destination *destination) {
    // The dot keeps the draft out of globs, even those of the query that writes it.
    const char *target = destination->target;
    const char *slash = strrchr(target, '/');
    int length = snprintf(destination->draft, sizeof destination->draft, "%.*s.esqlake-XXXXXX",
                          slash ? (int)(slash - target + 1) : 0, target);
    if (length >= (int)sizeof destination->draft) {
        errno = ENAMETOOLONG;
        return -1;
    }
    return mkostemp(destination->draft, O_CLOEXEC);
}

static mode_t new_file_mode(void) {
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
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
    int descriptor = destination->target ? create_draft(destination) : -1;
    if (descriptor < 0) {
        int code = errno;
        free(destination->target);
        return code;
    }
    // Where this fails, the file system has no modes.
    (void)fchmod(descriptor, exists ? old.st_mode & 0777 : new_file_mode());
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

int destination_commit(Destination *destination) {
    int code = close(destination->descriptor) ? errno : 0;
    if (destination->target && (code || rename(destination->draft, destination->target))) {
        code = errno;
        unlink(destination->draft);
    }
    free(destination->target);
    return code;
}

void destination_discard(Destination *destination) {
    close(destination->descriptor);
    if (destination->target) {
        unlink(destination->draft);
    }
    free(destination->target);
}
