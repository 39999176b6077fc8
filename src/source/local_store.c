#include "source/local_store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "source/location.h"

enum {
    // Few, and not just for low limits: when a process with threads outgrows its first 64
    // descriptors, Linux stalls it for milliseconds.
    CACHED_DESCRIPTORS = 8,
    PIPE_POLL_MILLIS = 100,
    PIPE_BYTES = 1 << 20,
};

typedef struct LocalFile LocalFile;

typedef struct {
    const LocalFile *file; // NULL when the slot is free
    int descriptor;
    unsigned users;
    uint64_t last_use;
} Slot;

typedef struct {
    Store store;
    Context *context;
    const Access *access; // or NULL
    pthread_mutex_t lock; // for the slots
    Slot slots[CACHED_DESCRIPTORS];
    uint64_t clock;
} LocalStore;

struct LocalFile {
    InputFile file;
    LocalStore *store;
    int pipe;                 // or -1
    _Atomic uint64_t version; // what the first read saw, finer than the listing; zero before that
};

static bool is_standard_input(const char *location) {
    return strcmp(location, "-") == 0;
}

static const char *path_of(const char *location) {
    Str scheme = location_scheme(str_from(location));
    if (scheme.length) {
        return location + scheme.length + strlen("://");
    }
    return is_standard_input(location) ? "/dev/stdin" : *location ? location : ".";
}

static ObjectInfo describe(const char *location, const struct stat *facts) {
    return (ObjectInfo){
        .location = location,
        .is_folder = S_ISDIR(facts->st_mode),
        .size = S_ISREG(facts->st_mode) ? facts->st_size : COUNT_UNKNOWN,
        .modified = facts->st_mtim.tv_sec * 1000 + facts->st_mtim.tv_nsec / 1000000,
    };
}

// ---- Descriptors

// The slot that has the file, else the idle one that was used longest ago, else NULL.
static Slot *find_slot(LocalStore *store, const LocalFile *file) {
    Slot *idle = NULL;
    for (Slot *slot = store->slots; slot < store->slots + CACHED_DESCRIPTORS; slot++) {
        if (slot->file == file) {
            return slot;
        }
        if (!slot->users && (!idle || slot->last_use < idle->last_use)) {
            idle = slot;
        }
    }
    return idle;
}

// A link may have been put on the way since the path was checked, so what counts is where the
// descriptor leads. Negative on failure.
static int open_permitted(const LocalStore *store, const char *location, int flags) {
    int descriptor = open(path_of(location), O_RDONLY | O_CLOEXEC | flags);
    if (descriptor < 0 || !store->access) {
        return descriptor;
    }
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    if (store->access->permits(store->access, link)) {
        return descriptor;
    }
    close(descriptor);
    errno = EACCES;
    return -1;
}

// Negative on failure. No system call is made under the lock.
static int borrow_descriptor(LocalFile *file) {
    LocalStore *store = file->store;
    int descriptor = -1;
    pthread_mutex_lock(&store->lock);
    Slot *slot = find_slot(store, file);
    if (slot && slot->file == file) {
        slot->users++;
        descriptor = slot->descriptor;
    }
    pthread_mutex_unlock(&store->lock);
    return descriptor >= 0 ? descriptor : open_permitted(store, file->file.info.location, 0);
}

static void return_descriptor(LocalFile *file, int descriptor) {
    LocalStore *store = file->store;
    int surplus = descriptor;
    pthread_mutex_lock(&store->lock);
    Slot *slot = find_slot(store, file);
    if (slot && slot->file != file) {
        surplus = slot->file ? slot->descriptor : -1;
        *slot = (Slot){.file = file, .descriptor = descriptor, .last_use = ++store->clock};
    } else if (slot && slot->descriptor == descriptor) {
        surplus = -1;
        slot->users--;
        slot->last_use = ++store->clock;
    }
    pthread_mutex_unlock(&store->lock);
    if (surplus >= 0) {
        close(surplus);
    }
}

// ---- Files

static bool is_unchanged(LocalFile *file, int descriptor) {
    struct stat facts;
    if (fstat(descriptor, &facts) != 0) {
        return false;
    }
    ObjectInfo now = describe(NULL, &facts);
    uint64_t version = ((uint64_t)facts.st_ino << 31) + (uint64_t)facts.st_mtim.tv_nsec + 1;
    uint64_t first = 0;
    return now.size == file->file.info.size && now.modified == file->file.info.modified &&
           (atomic_compare_exchange_strong(&file->version, &first, version) || first == version);
}

static Status read_range(LocalFile *file, int descriptor, int64_t offset, size_t size, char *bytes,
                         Error *error) {
    size_t done = 0;
    while (done < size) {
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(descriptor, bytes + done, size - done, offset + (int64_t)done));
        if (got < 0) {
            return FAIL(error, STATUS_IO, "cannot read: %m");
        }
        if (got == 0) {
            break;
        }
        done += (size_t)got;
    }
    if (!is_unchanged(file, descriptor)) {
        return FAIL(error, STATUS_IO, "the file changed while it was being read");
    }
    return done == size ? STATUS_OK : FAIL(error, STATUS_BAD_DATA, "the file ends too early");
}

static void count_read(const LocalFile *file, size_t size) {
    context_count(file->store->context, COUNTER_BYTES_READ, size);
    context_count(file->store->context, COUNTER_REQUESTS, 1);
}

static Status file_read_at(InputFile *self, int64_t offset, size_t size, void *bytes,
                           Error *error) {
    LocalFile *file = (LocalFile *)self;
    int descriptor = borrow_descriptor(file);
    if (descriptor < 0) {
        return FAIL(error, STATUS_IO, "cannot open: %m");
    }
    Status status = read_range(file, descriptor, offset, size, bytes, error);
    return_descriptor(file, descriptor);
    count_read(file, size);
    return status;
}

// Waits in short spells, so that a silent writer cannot hold up a cancellation.
static Status pipe_read_next(InputFile *self, size_t capacity, void *bytes, size_t *size,
                             Error *error) {
    LocalFile *file = (LocalFile *)self;
    for (;;) {
        TRY(context_check(file->store->context));
        struct pollfd wait = {.fd = file->pipe, .events = POLLIN};
        if (poll(&wait, 1, PIPE_POLL_MILLIS) <= 0) {
            continue;
        }
        ssize_t got = read(file->pipe, bytes, capacity);
        if (got >= 0) {
            *size = (size_t)got;
            count_read(file, *size);
            return STATUS_OK;
        }
        if (errno != EAGAIN && errno != EINTR) {
            return FAIL(error, STATUS_IO, "cannot read: %m");
        }
    }
}

static void file_close(InputFile *self) {
    LocalFile *file = (LocalFile *)self;
    int descriptor = file->pipe;
    pthread_mutex_lock(&file->store->lock);
    Slot *slot = find_slot(file->store, file);
    if (slot && slot->file == file) {
        descriptor = slot->descriptor;
        *slot = (Slot){0};
    }
    pthread_mutex_unlock(&file->store->lock);
    if (descriptor >= 0) {
        close(descriptor);
    }
    memory_free(file);
}

static Status store_open(Store *self, const ObjectInfo *info, InputFile **opened, Error *error) {
    LocalStore *store = (LocalStore *)self;
    LocalFile *file;
    TRY_ALLOC(file = memory_alloc(store->context->budget, sizeof *file));
    *file = (LocalFile){.file = {.info = *info, .close = file_close}, .store = store, .pipe = -1};
    if (info->size != COUNT_UNKNOWN) {
        file->file.read_at = file_read_at;
    } else {
        file->file.read_next = pipe_read_next;
        file->pipe = is_standard_input(info->location)
                         ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                         : open_permitted(store, info->location, O_NONBLOCK);
        if (file->pipe < 0) {
            error_set(error, "cannot open: %m");
            memory_free(file);
            return STATUS_IO;
        }
        // Only a wish: a larger pipe halves the time spent taking turns with its writer.
        fcntl(file->pipe, F_SETPIPE_SZ, PIPE_BYTES);
    }
    *opened = &file->file;
    return STATUS_OK;
}

// ---- Listing

static bool is_absence(int code) {
    return code == ENOENT || code == ENOTDIR || code == ENAMETOOLONG;
}

// Files such as those in /proc claim to be empty.
static bool hides_its_size(const ObjectInfo *info) {
    int descriptor = info->size == 0 ? open(path_of(info->location), O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0) {
        return false;
    }
    char byte;
    bool has_bytes = read(descriptor, &byte, 1) > 0;
    close(descriptor);
    return has_bytes;
}

static Status store_stat(UNUSED Store *self, const char *location, Arena *arena, ObjectInfo *info,
                         bool *exists, Error *error) {
    struct stat facts;
    bool standard_input = is_standard_input(location);
    *exists = (standard_input ? fstat(STDIN_FILENO, &facts) : stat(path_of(location), &facts)) == 0;
    if (!*exists) {
        return is_absence(errno) ? STATUS_OK : FAIL(error, STATUS_IO, "cannot open: %m");
    }
    TRY_ALLOC(location = arena_c_string(arena, str_from(location)));
    *info = describe(location, &facts);
    // A file that the shell has begun to read goes on from there.
    if ((standard_input && lseek(STDIN_FILENO, 0, SEEK_CUR) != 0) || hides_its_size(info)) {
        info->size = COUNT_UNKNOWN;
    }
    return STATUS_OK;
}

// Whether a link leads to, or above, a folder on the way to it: following it would never end.
static bool link_leads_back(const char *link) {
    char target[PATH_MAX], step[PATH_MAX], resolved[PATH_MAX];
    if (!realpath(link, target)) {
        return false;
    }
    size_t length = strcmp(target, "/") == 0 ? 0 : strlen(target);
    for (Str way = location_folder(str_from(link));; way = location_folder(way)) {
        snprintf(step, sizeof step, "%.*s", STR_ARGS(way));
        if (realpath(*step ? step : ".", resolved) && strncmp(resolved, target, length) == 0 &&
            (resolved[length] == '/' || resolved[length] == '\0')) {
            return true;
        }
        if (location_folder(way).length == 0 || str_is(way, "/")) {
            return false;
        }
    }
}

static Status list_entry(const char *folder, int descriptor, const struct dirent64 *entry,
                         Arena *arena, ObjectList *objects) {
    ObjectInfo info = {.is_folder = entry->d_type == DT_DIR, .size = COUNT_UNKNOWN};
    TRY_ALLOC(info.location = location_join(str_from(folder), str_from(entry->d_name), arena));
    struct stat facts;
    // A broken link stays, to fail with its name if it is wanted.
    if (!info.is_folder && fstatat(descriptor, entry->d_name, &facts, 0) == 0) {
        info = describe(info.location, &facts);
        if (info.is_folder ? link_leads_back(path_of(info.location)) : !S_ISREG(facts.st_mode)) {
            return STATUS_OK;
        }
    }
    return LIST_PUSH(arena, objects, info);
}

// By getdents64(), since opendir() adds a system call and an allocation to every folder.
static Status store_list(Store *self, const char *folder, Str prefix, Arena *arena,
                         ObjectList *objects, Error *error) {
    int descriptor = open_permitted((LocalStore *)self, folder, O_DIRECTORY);
    if (descriptor < 0) {
        bool absent = errno == ENOENT || errno == ENOTDIR;
        return absent ? STATUS_OK : FAIL(error, STATUS_IO, "cannot list: %m");
    }
    _Alignas(struct dirent64) char entries[32 * 1024];
    Status status = STATUS_OK;
    ssize_t size = 0;
    while (!status && (size = getdents64(descriptor, entries, sizeof entries)) > 0) {
        for (ssize_t offset = 0; !status && offset < size;) {
            const struct dirent64 *entry = (const void *)(entries + offset);
            Str name = str_from(entry->d_name);
            if (str_starts_with(name, prefix) && !str_is(name, ".") && !str_is(name, "..")) {
                status = list_entry(folder, descriptor, entry, arena, objects);
            }
            offset += entry->d_reclen;
        }
    }
    if (size < 0) {
        status = FAIL(error, STATUS_IO, "cannot list: %m");
    }
    close(descriptor);
    return status;
}

static void store_close(Store *self) {
    memory_free(self);
}

static Status connect_local(Context *context, UNUSED const char *location,
                            UNUSED const Options *options, Store **connected, UNUSED Error *error) {
    LocalStore *store;
    TRY_ALLOC(store = memory_alloc(context->budget, sizeof *store));
    *store = (LocalStore){
        .store = {.stat = store_stat, .list = store_list, .open = store_open, .close = store_close},
        .context = context,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    *connected = &store->store;
    return STATUS_OK;
}

void local_store_restrict(Store *store, const Access *access) {
    ((LocalStore *)store)->access = access;
}

const StorageProvider local_storage = {
    .schemes = (const char *const[]){"", "file", NULL},
    .connect = connect_local,
};
