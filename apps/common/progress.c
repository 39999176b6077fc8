#include "common/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/thread.h"

static const double QUIET_SECONDS = 0.5;
static const double FRAME_SECONDS = 0.1;
enum { BAR_WIDTH = 20 };

typedef struct {
    char text[32];
} Words;

double clock_seconds(void) {
    return (double)monotonic_nanos() / 1e9;
}

static Words spell_count(double count) {
    static const char *const prefixes[] = {"", "k", "M", "G", "T"};
    size_t prefix = 0;
    for (; count >= 999.5 && prefix + 1 < COUNT_OF(prefixes); prefix++) {
        count /= 1000;
    }
    Words words;
    (void)snprintf(words.text, sizeof words.text, "%.*f%s", prefix ? 1 : 0, count,
                   prefixes[prefix]);
    return words;
}

static Words spell_time(double seconds) {
    long whole = (long)(seconds + 0.5);
    Words words;
    if (whole < 3600) {
        (void)snprintf(words.text, sizeof words.text, "%ld:%02ld", whole / 60, whole % 60);
    } else {
        (void)snprintf(words.text, sizeof words.text, "%ld:%02ld:%02ld", whole / 3600,
                       whole / 60 % 60, whole % 60);
    }
    return words;
}

// A query that is planned again starts over, so time left is reckoned from the start of its pass.
typedef struct {
    double started;
    double pass_started;
    double done;
} Pace;

static void compose(char *line, size_t size, EsqlakeProgress now, Pace *pace) {
    double time = clock_seconds();
    pace->pass_started = now.done < pace->done ? time - FRAME_SECONDS : pace->pass_started;
    pace->done = now.done;

    char bar[BAR_WIDTH + 16] = "";
    if (now.done >= 0) {
        int filled = (int)(now.done * BAR_WIDTH);
        (void)snprintf(bar, sizeof bar, "[%-*.*s] %3.0f%%  ", BAR_WIDTH, filled,
                       "####################", now.done * 100);
    }
    // Once the input is read, nothing says how long sorting and writing will take.
    bool can_tell = now.done >= 0.001 && now.done < 1;
    double seconds =
        can_tell ? (time - pace->pass_started) * (1 - now.done) / now.done : time - pace->started;
    (void)snprintf(line, size, "%s%s rows  %s rows/s  %s %s", bar,
                   spell_count((double)now.rows_read).text,
                   spell_count((double)now.rows_read / (time - pace->started)).text,
                   spell_time(seconds).text, can_tell ? "left" : "so far");
}

// A line that wrapped could not be erased. A job in the background leaves the screen alone.
static bool draw(const char *line) {
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (foreground >= 0 && foreground != getpgrp()) {
        return false;
    }
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    (void)fprintf(stderr, "\r%.*s\033[K", (size.ws_col ? size.ws_col : 80) - 1, line);
    return true;
}

// False once it is stopped.
static bool wait_for(Progress *progress, double seconds) {
    uint64_t deadline = monotonic_nanos() + (uint64_t)(seconds * 1e9);
    pthread_mutex_lock(&progress->lock);
    while (!progress->is_stopped &&
           condition_wait_until(&progress->stopping, &progress->lock, deadline)) {
    }
    bool goes_on = !progress->is_stopped;
    pthread_mutex_unlock(&progress->lock);
    return goes_on;
}

static void *show(void *argument) {
    Progress *progress = argument;
    Pace pace = {.started = clock_seconds(), .pass_started = clock_seconds(), .done = -1};
    bool has_drawn = false;
    for (bool goes_on = wait_for(progress, QUIET_SECONDS); goes_on;
         goes_on = wait_for(progress, FRAME_SECONDS)) {
        char line[160];
        compose(line, sizeof line, esqlake_query_progress(progress->query), &pace);
        has_drawn |= draw(line);
    }
    if (has_drawn) {
        draw("");
    }
    return NULL;
}

void progress_start(Progress *progress, const EsqlakeQuery *query) {
    *progress = (Progress){
        .query = query, .lock = PTHREAD_MUTEX_INITIALIZER, .stopping = PTHREAD_COND_INITIALIZER};
    const char *terminal = getenv("TERM");
    if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0)) {
        return;
    }
    progress->has_thread = pthread_create(&progress->thread, NULL, show, progress) == 0;
}

void progress_stop(Progress *progress) {
    if (!progress->has_thread) {
        return;
    }
    pthread_mutex_lock(&progress->lock);
    progress->is_stopped = true;
    pthread_cond_signal(&progress->stopping);
    pthread_mutex_unlock(&progress->lock);
    pthread_join(progress->thread, NULL);
    progress->has_thread = false;
}
