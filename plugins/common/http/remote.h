// The inside of a remote store, shared by its three parts: objects and their requests, the cache
// of byte ranges, and listings.
#pragma once

#include <sys/queue.h>

#include "common/http/credentials.h"
#include "common/http/service.h"

typedef struct RemoteStore RemoteStore;
typedef struct Piece Piece;
typedef TAILQ_HEAD(PieceList, Piece) PieceList;

// It lives as long as its store.
typedef struct {
    RemoteStore *store;
    const char *location;
    int64_t size;
    int64_t modified;
    Str version;      // empty until a listing or a reply tells; under the store's lock
    PieceList pieces; // by offset, never overlapping; under the store's lock
    TempFile *copy;   // all of it, where the server has no ranges
    bool is_denied;   // its first request was
} RemoteObject;

struct RemoteStore {
    Store store;
    Context *context;
    HttpClient *client;
    Service *_Atomic service; // made anew for each loan of secrets
    ServiceFactory factory;
    const char *location;
    Options options;
    Lender *_Atomic lender; // or NULL
    CredentialCache loan;
    atomic_bool denies_listing;

    pthread_mutex_t lock;
    Arena arena;
    Arena copies; // freed after the client, which may still be writing to one
    // A table lists again the folder by which it was recognized.
    Arena latest_arena;
    const char *latest_folder; // or NULL
    ObjectList latest_listing;

    PieceList idle; // that nobody holds, oldest first
    size_t idle_bytes;
};

// An object this small is fetched whole: a second request would cost more than its bytes.
enum { SMALL_OBJECT = 256 << 10 };

// How often a service may ask for a request to be made anew.
enum { MAX_RECOVERIES = 2 };

// ---- remote_store.c

// The service to make a request with now.
MUST_USE Status remote_service(RemoteStore *store, Service **service, Error *error);

// ---- remote_object.c

MUST_USE Status object_create(RemoteStore *store, const ObjectInfo *info, Str version,
                              RemoteObject **object);

// Finds its size and version, and keeps the bytes that came with them.
MUST_USE Status object_probe(RemoteObject *object, bool *exists, Error *error);

MUST_USE Status object_start(RemoteObject *object, ByteRange range, HttpCall **call, Error *error);

// Waits, perhaps for a new call, and checks that the bytes are that range of that version.
MUST_USE Status object_finish(RemoteObject *object, ByteRange range, HttpCall **call, Str *bytes,
                              Error *error);

Status remote_fail(const RemoteStore *store, const HttpResponse *response, Error *error);
bool remote_recover(const RemoteStore *store, const HttpResponse *response);

// ---- range_cache.c

MUST_USE Status cache_read(RemoteObject *object, ByteRange range, void *bytes, Error *error);
MUST_USE Status cache_prefetch(RemoteObject *object, ByteRange *ranges, size_t count,
                               Prefetch **prefetch, Error *error);

// Takes over a finished call, even on failure. The object must have no pieces yet.
MUST_USE Status cache_adopt(RemoteObject *object, int64_t offset, Str bytes, HttpCall *call);
void cache_clear(RemoteStore *store);

// ---- remote_listing.c

MUST_USE Status remote_has_folder(RemoteStore *store, const char *folder, bool *exists,
                                  Error *error);

// Lists one level where `listed` is NULL; otherwise as Store.list_tree.
MUST_USE Status remote_list(RemoteStore *store, const char *folder, Str prefix, Arena *arena,
                            ObjectList *objects, bool *listed, Error *error);
