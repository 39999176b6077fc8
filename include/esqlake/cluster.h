// Running a query on several machines.
//
// The engine that runs the query, the coordinator, cuts it into fragments, gives each to a node,
// and decides what to do when one is lost. A cluster only carries bytes:
//
//     coordinator --EsqlakeCluster.run--> [a cluster] --esqlake_query_run_fragment--> node
//                 <--EsqlakeCall.receive--            <--EsqlakeReply.send--
//
// EsqlakeConfig.nodes sets up a cluster of data nodes; this header is for any other.
#ifndef ESQLAKE_CLUSTER_H
#define ESQLAKE_CLUSTER_H

#include "esqlake/esqlake.h"

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct {
    const void *data;
    size_t size;
} EsqlakeBytes;

// ---- On the coordinator

// Something that a fragment reads: bytes that are at hand, or a parcel that the cluster keeps.
typedef struct {
    EsqlakeBytes bytes;
    uint64_t parcel; // or 0
    bool is_lost;    // the cluster sets this if it no longer has the parcel
} EsqlakeInput;

// One try at one fragment.
typedef struct EsqlakeCall EsqlakeCall;
struct EsqlakeCall {
    size_t node;
    EsqlakeBytes fragment;
    EsqlakeInput *inputs; // only if the cluster keeps parcels
    size_t input_count;

    // Takes what the node has sent, in order, cut anywhere. While nothing comes, call it with no
    // bytes every 50 ms or so. False means: stop the node, and return.
    bool (*receive)(EsqlakeCall *self, const void *bytes, size_t size);

    // The same for a parcel, which the cluster keeps under a number above 0.
    bool (*receive_parcel)(EsqlakeCall *self, uint32_t partition, uint64_t parcel);

    // For the cluster to say why the reply broke off.
    char failure[512];
    bool is_out_of_memory; // here, and so no other node would help
};

typedef struct {
    const char *const *nodes; // their names, then NULL

    // A node is only a place in the queue of a cluster manager: a call may wait for any time
    // before it starts, and one that fails says nothing about the next.
    bool is_managed;

    // Returns when the reply has ended. Each node gets one call at a time, on a thread of its own.
    void (*run)(void *user, EsqlakeCall *call);

    // Set by a cluster that can keep parcels on its nodes and carry them to others. Large STATS are
    // then merged on the nodes. It is called once for each parcel that was received, on any thread.
    void (*drop_parcel)(void *user, uint64_t parcel);
    void *user;
} EsqlakeCluster;

// Has the query use this cluster. The struct and its names are copied; `user` must outlive the run.
EsqlakeStatus esqlake_query_distribute(EsqlakeQuery *query, const EsqlakeCluster *cluster,
                                       EsqlakeError *error);

// ---- On a node

// Calls come one at a time, from any thread, and at least once a second. False cancels the run.
typedef struct {
    bool (*send)(void *user, const void *bytes, size_t size);
    bool (*send_parcel)(void *user, uint32_t partition, const void *bytes, size_t size); // or NULL
    void *user;

    // For a node that has a queue, or NULL. Heartbeats go on while it waits. It returns NULL once
    // the fragment may run, or else why it may not.
    const char *(*await_turn)(void *user);
} EsqlakeReply;

// Runs a fragment in place of the query's own text, which is ignored. The fragment is not trusted,
// and may read only what a query could. A failure also goes into the reply, so the cluster need not
// pass it on.
EsqlakeStatus esqlake_query_run_fragment(EsqlakeQuery *query, EsqlakeBytes fragment,
                                         const EsqlakeBytes *inputs, size_t input_count,
                                         const EsqlakeReply *reply, EsqlakeError *error);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
