// Nameless temporary files.
#include "base/temp_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static const char *temp_folder(const Context *context) {
    const char *folder = options_get(&context->pragmas, "temp_directory");
    folder = folder ? folder : getenv("TMPDIR");
    return folder && *folder ? folder : "/var/tmp";
}

static Status fail(const TempFile *file, const char *verb, int cause, Error *error) {
    return FAIL(error, STATUS_IO,
                "cannot %s a spill file in %s: %s; raise the memory limit, or name another folder "
                "with the pragma temp_directory",
                verb, temp_folder(file->context), strerror(cause));
}

void temp_file_init(TempFile *file, Context *context) {
    *file = (TempFile){.context = context, .lock = PTHREAD_MUTEX_INITIALIZER, .descriptor = -1};
}

void temp_file_close(TempFile *file) {
    if (file->descriptor >= 0) {
        close(file->descriptor);
        file->descriptor = -1;
    }
}

static Status reserve(TempFile *file, size_t size, uint64_t *offset, Error *error) {
    if (file->descriptor < 0) {
        file->descriptor =
            open(temp_folder(file->context), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
        if (file->descriptor < 0) {
            return fail(file, "make", errno, error);
        }
    }
    // Writing past this limit would kill the process, which may be someone else's, with SIGXFSZ.
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && file->size + size > limit.rlim_cur) {
        return fail(file, "write", EFBIG, error);
    }
    *offset = file->size;
    file->size += size;
    return STATUS_OK;
}

Status temp_file_append(TempFile *file, const void *bytes, size_t size, uint64_t *offset,
                        Error *error) {
    pthread_mutex_lock(&file->lock);
    Status status = reserve(file, size, offset, error);
    pthread_mutex_unlock(&file->lock);
    TRY(status);
    for (size_t done = 0; done < size;) {
        ssize_t count = pwrite(file->descriptor, (const char *)bytes + done, size - done,
                               (off_t)(*offset + done));
        if (count > 0) {
            done += (size_t)count;
        } else if (count == 0 || errno != EINTR) {
            return fail(file, "write", count ? errno : ENOSPC, error);
        }
    }
    context_count(file->context, COUNTER_BYTES_SPILLED, size);
    return STATUS_OK;
}

Status temp_file_read(TempFile *file, uint64_t offset, size_t size, void *bytes, Error *error) {
    for (size_t done = 0; done < size;) {
        ssize_t count =
            pread(file->descriptor, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (count > 0) {
            done += (size_t)count;
        } else if (count == 0 || errno != EINTR) {
            return fail(file, "read", count ? errno : EIO, error);
        }
    }
    return STATUS_OK;
}
