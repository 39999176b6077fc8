#include "server/http/outcomes.h"

#include <stdlib.h>

#include "server/http/reply.h"

enum { OUTCOMES_KEPT = 1024 };

typedef struct {
    char id[ID_LENGTH];
    Fault fault;
    json_t *json;
} Outcome;

struct Outcomes {
    pthread_mutex_t lock;
    size_t count; // ever recorded
    Outcome ring[OUTCOMES_KEPT];
};

Outcomes *outcomes_create(void) {
    Outcomes *outcomes = calloc(1, sizeof *outcomes);
    if (outcomes) {
        pthread_mutex_init(&outcomes->lock, NULL);
    }
    return outcomes;
}

void outcomes_destroy(Outcomes *outcomes) {
    for (size_t i = 0; outcomes && i < OUTCOMES_KEPT; i++) {
        json_decref(outcomes->ring[i].json);
    }
    free(outcomes);
}

void outcomes_record(Outcomes *outcomes, const char *id, Fault fault, json_t *json) {
    pthread_mutex_lock(&outcomes->lock);
    Outcome *oldest = &outcomes->ring[outcomes->count++ % OUTCOMES_KEPT];
    json_decref(oldest->json);
    *oldest = (Outcome){.fault = fault, .json = json};
    memcpy(oldest->id, id, ID_LENGTH);
    pthread_mutex_unlock(&outcomes->lock);
}

Fault handle_outcome(Request *request) {
    Outcomes *outcomes = request->http->outcomes;
    Outcome found = {0};
    pthread_mutex_lock(&outcomes->lock);
    for (const Outcome *kept = outcomes->ring; kept < outcomes->ring + OUTCOMES_KEPT; kept++) {
        if (str_equal(request->id, (Str){kept->id, ID_LENGTH})) {
            found = (Outcome){.fault = kept->fault, .json = json_deep_copy(kept->json)};
        }
    }
    pthread_mutex_unlock(&outcomes->lock);
    if (!found.json) {
        return REFUSE(&request->error, FAULT_NOT_FOUND,
                      "no outcome [%.*s] is known: its reply has not ended, or did so long ago",
                      STR_ARGS(request->id));
    }
    return reply_send(request, fault_status(found.fault), response_of_json(found.json));
}
