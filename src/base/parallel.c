#include "base/parallel.h"

#include <sched.h>

typedef struct {
    Context *context;
    Task task;
    void *shared;
    size_t count;
    atomic_size_t next;
    cpu_set_t cores; // that the caller may run on

    pthread_mutex_t lock;
    Status status;
    size_t failure_rank;
    Error *error;
} Team;

static void record_failure(Team *team, size_t index, Status status, const Error *error) {
    team->next = team->count;
    size_t rank = status == STATUS_CANCELLED ? SIZE_MAX : index;
    pthread_mutex_lock(&team->lock);
    if (!team->status || rank < team->failure_rank) {
        team->status = status;
        team->failure_rank = rank;
        *team->error = *error;
    }
    pthread_mutex_unlock(&team->lock);
}

static void *work(void *argument) {
    Team *team = argument;
    Error error = {0};
    for (size_t index; (index = team->next++) < team->count;) {
        Status status = context_check(team->context);
        if (!status) {
            status = team->task(team->shared, index, &error);
        }
        if (status) {
            record_failure(team, index, status, &error);
        }
    }
    return NULL;
}

static void *help(void *argument) {
    const Team *team = argument;
    sched_setaffinity(0, sizeof team->cores, &team->cores);
    return work(argument);
}

// A new thread may be queued behind its maker for milliseconds, though other cores are idle. So it
// starts on another core, and is then free to move.
static void start_elsewhere(Team *team, pthread_attr_t *attributes) {
    int here = sched_getcpu();
    if (here >= 0 && sched_getaffinity(0, sizeof team->cores, &team->cores) == 0 &&
        CPU_COUNT(&team->cores) > 1) {
        cpu_set_t others = team->cores;
        CPU_CLR(here, &others);
        pthread_attr_setaffinity_np(attributes, sizeof others, &others);
    }
}

Status parallel_for(Context *context, unsigned threads, size_t count, Task task, void *shared,
                    Error *error) {
    Team team = {.context = context,
                 .task = task,
                 .shared = shared,
                 .count = count,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .error = error};
    size_t wanted = MIN(MIN(threads, count), MAX_THREADS);
    pthread_t helpers[MAX_THREADS];
    size_t started = 0;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
    if (wanted > 1) {
        start_elsewhere(&team, &attributes);
    }
    // Where the system refuses a thread, the others do its share.
    while (started + 1 < wanted &&
           pthread_create(&helpers[started], &attributes, help, &team) == 0) {
        started++;
    }
    pthread_attr_destroy(&attributes);
    work(&team);
    while (started) {
        pthread_join(helpers[--started], NULL);
    }
    return team.status;
}

unsigned parallel_core_count(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)CPU_COUNT(&cores) : 1;
}
