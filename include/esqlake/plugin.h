// The plugin interface: storage providers, formats and table sources.
//
// A plugin is NAME.so beside a manifest, NAME.plugin, which says what it offers; the shared object
// is loaded when a query first needs it. It links the base and data libraries statically and needs
// no symbol from its host. Each interface is a struct of callbacks that an implementation puts
// first in a struct of its own.
//
//     Source --scan--> Scan --next_split--> Split --read--> Reader --next, load--> vectors
//
// Objects are closed in the reverse order. A message about a file need not name it: the file
// source adds that.
#pragma once

#include "base/buffer.h"
#include "base/context.h"
#include "data/predicate.h"
#include "data/schema.h"
#include "data/vector.h"

enum { ESQLAKE_PLUGIN_ABI = 2 };

// ---- Reading rows

// The next rows of a split: at most PAGE_ROWS, and none at its end.
typedef struct {
    int64_t first_row; // within the split
    uint32_t rows;
    const Selection *kept; // where some are deleted, the others: at least one; else NULL
} Batch;

// Reads one split on one thread.
typedef struct Reader Reader;
struct Reader {
    // Moves to the next batch, past rows that the pushed filter rules out. It decodes as little as
    // it can: a column that is never loaded should cost nothing.
    Status (*next)(Reader *self, Batch *batch, Error *error);

    // Decodes the selected rows, ascending and at least one, of a column of the schema. It is
    // called at most once a column and batch, in any order of columns. The vector must stay valid
    // until `next` is called or `arena` is reset.
    Status (*load)(Reader *self, uint32_t column, Selection selection, Arena *arena,
                   const Vector **vector, Error *error);

    void (*close)(Reader *self);
};

typedef struct {
    int64_t first;
    int64_t end; // exclusive
} RowRange;

#define ALL_ROWS ((RowRange){0, INT64_MAX})

// Bytes of a remote file that are fetched beside the drivers, and kept until this is released.
typedef struct Prefetch Prefetch;
struct Prefetch {
    size_t size;
    void (*release)(Prefetch *self);
};

// What a reader is expected to load: some of the scan's columns, of the first `rows` rows.
typedef struct {
    const uint32_t *columns;
    size_t column_count;
    int64_t rows;
    const int64_t *picks; // where only these few are wanted, ascending; else NULL
    size_t pick_count;
} Demand;

typedef struct ObjectInfo ObjectInfo;

// A unit of work: a row group, a stripe, a block of text.
typedef struct Split Split;
struct Split {
    Statistics statistics; // the engine judges the pushed filter by these before it reads

    // Sets `*reader` to NULL where a bloom filter or dictionary rules the split out. Under random
    // access it may be called many times, on several threads at once; otherwise once, for ALL_ROWS.
    Status (*read)(Split *self, RowRange range, Reader **reader, Error *error);

    // For a split that must wait for a remote file before it can prefetch, as by opening it. It is
    // called at most once, for many splits at a time, and only as a hint: `read` and `prefetch`
    // must work without it. Otherwise NULL.
    Status (*prepare)(Split *self, Error *error);

    // Starts to fetch what such a reader would wait for; to find picks, it may itself wait.
    // Thread-safe. It may leave `*prefetch` NULL; else that is released before the split is closed.
    // NULL unless the file is remote.
    Status (*prefetch)(Split *self, Demand demand, Prefetch **prefetch, Error *error);

    // The file that holds the split, in a source that `has_files`; otherwise NULL.
    Status (*locate)(const Split *self, Arena *arena, ObjectInfo *file);

    void (*close)(Split *self);
};

typedef struct Scan Scan;
struct Scan {
    // Splits are cheap to list and to hold, know their row counts, and can start at any row.
    bool random_access;

    // Gives the splits in row order, then NULL. One thread calls at a time, while others read
    // earlier splits, so this is the place for work that must be sequential. Every split that is
    // handed out is closed, but one may be closed unread.
    Status (*next_split)(Scan *self, Split **split, Error *error);

    void (*close)(Scan *self);
};

// The ways to skip rows, each of which can be switched off.
typedef enum {
    SKIP_BY_PARTITION = 1 << 0,
    SKIP_BY_STATISTICS = 1 << 1,
    SKIP_BY_PAGE_INDEX = 1 << 2,
    SKIP_BY_DICTIONARY = 1 << 3,
    SKIP_BY_BLOOM_FILTER = 1 << 4,
    SKIP_BY_QUERY = 1 << 5, // that a service is sent
} SkipMethod;

typedef struct {
    uint32_t column;
    bool descending;
    bool nulls_first;
} ScanKey;

// It outlives the scan. The filter and limit are hints: a source may return more rows.
typedef struct {
    const uint32_t *columns; // the only ones that will be loaded, ascending
    size_t column_count;
    bool wants_every_column; // so one that turns up later is a schema change
    const Predicate *filter; // or NULL
    unsigned skip_methods;
    int64_t limit; // only this many first rows are wanted; or COUNT_UNKNOWN

    int64_t rows_to_pass; // the query stops once this many have passed its filter; or 0
    const ScanKey *order; // no hint: see Delegate.can_order
    size_t order_count;

    // Raised once no more rows are wanted, as past a LIMIT. A reader that waits may then return
    // STATUS_ENOUGH. Or NULL.
    const atomic_bool *unwanted;
} ScanRequest;

// Rows of a table that another process can read by themselves: a data file, a slice, an endpoint.
typedef struct {
    Str token;    // the table's own way to name them
    int64_t size; // in stored bytes; or COUNT_UNKNOWN
} Portion;

// A table as one query sees it, for the nodes of a cluster. Nothing in it may be a secret.
typedef struct {
    Str view;               // what all portions share, such as a snapshot or a point in time
    LIST(Portion) portions; // in row order
} Division;

// A table: one file, many files, an index. It may be scanned several times.
typedef struct Source Source;
typedef struct Delegate Delegate;
struct Source {
    Schema schema;
    bool may_gain_columns;   // the schema comes from a sample
    bool random_access;      // every scan of it will have random access
    bool has_files;          // it is a table, whose splits can name their files
    bool reads_once;         // a pipe, so a query on it cannot be run again
    bool guesses_only_lists; // its names and types are final, so no error waits for it to settle

    const Delegate *delegate; // of a query service, see delegate.h; else NULL

    Status (*scan)(Source *self, const ScanRequest *request, Scan **scan, Error *error);

    // For a source with guesses in its schema, whose readers return STATUS_SCHEMA_CHANGED on a
    // value that overturns one. Reads as much as it takes to make the schema final. It is called
    // while no scan is open. NULL if there is no guess, or the input cannot be read twice: then a
    // misfit is STATUS_BAD_DATA, naming the row and the option that helps.
    Status (*settle)(Source *self, Error *error);

    // For a source whose factory can `reopen`: lists the portions that the request's filter leaves.
    // They must stay readable, any number of times, until this source is closed. Leaving
    // `view.data` NULL keeps the scan in this process.
    Status (*divide)(Source *self, const ScanRequest *request, Arena *arena, Division *division,
                     Error *error);

    // A file may be shared out by the numbers of its splits, which must not depend on the request,
    // if it has random access; or if it gives this size, which all its splits but the last have.
    size_t split_size;

    void (*close)(Source *self);
};

// ---- Storage

struct ObjectInfo {
    const char *location; // a path or URL
    bool is_folder;
    int64_t size;     // or COUNT_UNKNOWN, for a pipe
    int64_t modified; // milliseconds since the epoch, or COUNT_UNKNOWN
    void *record;     // what the store that found it knows of it, such as its version; or NULL
    Str version;      // once a remote file is open, its tag; given to `open`, the only one to read
};

typedef LIST(ObjectInfo) ObjectList;

typedef struct {
    int64_t offset;
    int64_t size;
} ByteRange;

// One version of one object. It holds no descriptor or connection between reads beyond a bounded
// cache, so a query may keep any number open. It counts its own bytes and requests.
typedef struct InputFile InputFile;
struct InputFile {
    ObjectInfo info;

    // Reads exactly `size` bytes, or fails; also when the object has changed. Thread-safe. NULL
    // for a pipe.
    Status (*read_at)(InputFile *self, int64_t offset, size_t size, void *bytes, Error *error);

    // For a pipe: reads up to `capacity` further bytes, and none at the end.
    Status (*read_next)(InputFile *self, size_t capacity, void *bytes, size_t *size, Error *error);

    // For a pipe whose next `size` bytes may lie in counted memory already, 8-byte aligned: hands
    // them over to the arena if so, and else sets `*bytes` to NULL. Optional.
    Status (*take_next)(InputFile *self, size_t size, Arena *arena, const char **bytes);

    // Starts to fetch ranges that read_at() will want, and does not wait. It reorders and clips
    // them as it likes. Thread-safe. NULL for a local file.
    Status (*prefetch)(InputFile *self, ByteRange *ranges, size_t count, Prefetch **prefetch,
                       Error *error);

    void (*close)(InputFile *self);
};

// Whoever lends a store secrets that expire. Thread-safe.
typedef struct Lender Lender;
struct Lender {
    // All the store's options, which live as long as the lender. `*expires` is when those in use
    // do, or 0 at first; it becomes when these do, or 0 for never.
    Status (*lend)(Lender *self, Options *options, int64_t *expires, Error *error);
};

// A connection to one store, for one query. Thread-safe.
typedef struct Store Store;
struct Store {
    // Where calls mostly wait, how many threads should make them at once; otherwise 0.
    unsigned concurrency;

    Status (*stat)(Store *self, const char *location, Arena *arena, ObjectInfo *info, bool *exists,
                   Error *error);

    // Appends the objects and folders directly in `folder` whose names start with `prefix`.
    Status (*list)(Store *self, const char *folder, Str prefix, Arena *arena, ObjectList *objects,
                   Error *error);

    // The same for the objects at any depth, with no folders. It appends nothing, and clears
    // `*listed`, where there are so many that a walk is faster. NULL where a walk always is.
    Status (*list_tree)(Store *self, const char *folder, Str prefix, Arena *arena,
                        ObjectList *objects, bool *listed, Error *error);

    Status (*open)(Store *self, const ObjectInfo *info, InputFile **file, Error *error);

    // From now on the store asks the lender for its options, and again before they expire. NULL
    // where there are no secrets.
    void (*borrow_from)(Store *self, Lender *lender);

    void (*close)(Store *self);
};

typedef struct {
    const char *const *schemes; // lists of names end with NULL
    const char *const *options;
    Status (*connect)(Context *context, const char *location, const Options *options, Store **store,
                      Error *error);
} StorageProvider;

// ---- Formats and tables

// Which of the readings that a stored type allows is wanted. One that does not suit it is ignored.
typedef enum {
    READ_AS_STORED,
    READ_AS_TEXT, // these three are for strings of bytes
    READ_AS_BASE64,
    READ_AS_UUID,
    READ_AS_MICROS, // these two for timestamps whose unit would be a guess
    READ_AS_NANOS,
    READ_AS_TIME, // a bare long is microseconds since midnight
} ReadAs;

// What a table's schema says of a map, or of a part of one.
typedef struct Shape Shape;
struct Shape {
    int32_t id;
    Str name;
    LIST(Str) aliases; // its names in files without ids
    Str absent;        // its JSON text where a file lacks it; with NULL data, that is an error
    ReadAs read_as;
    bool is_struct;
    LIST(Shape) children; // a struct's members, a list's element, or a map's key and value
};

typedef struct Host Host;

// The engine's own cluster, which serves the names that the catalog lacks. No query can change it.
typedef struct {
    const char *url;
    Options options;
} IndexCluster;

// What the user said of a source. It outlives the source.
typedef struct SourceConfig SourceConfig;
struct SourceConfig {
    Context *context;
    Options options;
    // Types from the catalog. A text format parses these columns as declared; for any other
    // mismatch the file source converts.
    Schema declared;
    bool only_declared; // no other column is wanted
    size_t file_count;  // opened together; a format that samples shares one sample among them
    Host *host;

    Schema metadata;             // asked for after METADATA; a source may have some of them itself
    const IndexCluster *cluster; // if set, the location is names and patterns between commas
    bool may_be_empty;           // other sources stand beside it, so a pattern need match nothing

    // Set by a table whose own schema overrules its files. They look at the name and id only.
    ReadAs (*read_as)(const SourceConfig *self, const Field *field);
    const Shape *(*shape_of)(const SourceConfig *self, const Field *field); // NULL for no map
};

typedef struct {
    const char *name;
    const char *const *options;
    // Reads the schema. Many files are opened at once. The file outlives the source.
    Status (*open)(const SourceConfig *config, InputFile *file, Source **source, Error *error);
} FormatReader;

// Where a table's column comes from, in one of its files.
typedef struct {
    bool is_stored;
    uint32_t column;       // of the file
    const Value *constant; // otherwise; NULL for a null
} ColumnOrigin;

// What the engine lends to a table that is made of files. Thread-safe.
struct Host {
    // The store of a location, which lasts as long as the table. Locations on one host share it if
    // they give the same `options` pointer.
    Status (*connect)(Host *self, const char *location, const Options *options, Store **store,
                      Error *error);

    Status (*find_format)(Host *self, const char *name, const FormatReader **format, Error *error);

    // A location as a message may spell it, without secrets. NULL when memory runs out.
    const char *(*name_location)(const char *location, Arena *arena);

    // Shows the source of a file under a table's schema, with an origin for each column. Filters,
    // statistics and values are converted, and messages name the file. The view lives in the
    // arena, needs no closing, and copies none of the arguments.
    Status (*view)(Host *self, InputFile *file, Source *stored, Schema schema,
                   const ColumnOrigin *origins, Arena *arena, Source **view, Error *error);
};

// A source that is not a set of like files, such as a service or a table with metadata of its own.
typedef struct {
    const char *name; // of a table that claims folders or files; else NULL
    const char *const *schemes;
    const char *const *options;
    const char *const *harmless_options; // those that a server's clients may set; or NULL
    Status (*open)(const SourceConfig *config, const char *location, Source **source, Error *error);

    // On a node: opens what `divide` saw, with the same schema, so that scans give just these
    // portions. The division outlives the source and is not trusted. Closing the source must leave
    // the view usable by others. The options are the node's own where they are secrets. Optional.
    Status (*reopen)(const SourceConfig *config, const char *location, const Division *division,
                     Source **source, Error *error);

    // Appends a line for each name that the config's cluster has. Optional.
    Status (*list)(const SourceConfig *config, Buffer *names, Error *error);
} SourceFactory;

// ---- Writing rows

// A piece of the encoded result: lines of text, an Arrow batch, a row group.
typedef struct Chunk Chunk;
struct Chunk {
    size_t size; // the memory that it holds
    void (*release)(Chunk *self);
};

// Turns rows into chunks, on one thread.
typedef struct Encoder Encoder;
struct Encoder {
    // Takes one vector, of any form, for each field of the result. Sets `*chunk`, which starts
    // NULL, when it has gathered enough.
    Status (*add)(Encoder *self, const Vector *const *columns, uint32_t rows, Chunk **chunk,
                  Error *error);

    // Gives up the rows that it holds, if any: the next ones will not follow on from them.
    Status (*flush)(Encoder *self, Chunk **chunk, Error *error);

    void (*close)(Encoder *self);
};

// Where a writer's bytes go. STATUS_ENOUGH means that nobody reads them any more.
typedef struct Output Output;
struct Output {
    Status (*write)(Output *self, const void *bytes, size_t size, Error *error);
    Status (*rewind)(Output *self, Error *error); // takes back all that was written; or NULL
};

// Writes one result. Nothing reaches the output before the first `write` or `finish`, so a query
// that fails early, or is planned again, leaves no trace.
typedef struct Writer Writer;
struct Writer {
    bool writes_at_end; // nothing before `finish`, so the query can be planned again until then

    // Thread-safe. An encoder is closed before its writer, but its chunks may outlive it.
    Status (*open_encoder)(Writer *self, Encoder **encoder, Error *error);

    // Takes the chunks in row order, one at a time. Owns the chunk, even on failure.
    Status (*write)(Writer *self, Chunk *chunk, Error *error);

    Status (*finish)(Writer *self, Error *error);
    void (*close)(Writer *self);
};

// It outlives the writer.
typedef struct {
    Context *context;
    Options options;
    Schema schema;
    Output *output;
    uint64_t started; // when the query began, by monotonic_nanos()
} WriterConfig;

typedef struct {
    const char *name;
    const char *const *options;
    Status (*open)(const WriterConfig *config, Writer **writer, Error *error);
    bool is_text; // so it need not know beforehand which columns hold lists
} FormatWriter;

// ---- The plugin

// Each list ends with NULL, or is NULL.
typedef struct {
    int abi;
    const StorageProvider *const *storage;
    const FormatReader *const *formats;
    const SourceFactory *const *sources;
    const FormatWriter *const *writers;
} Plugin;

// The one symbol that a plugin exports: `ESQLAKE_PLUGIN = {.abi = ESQLAKE_PLUGIN_ABI, ...};`.
#define ESQLAKE_PLUGIN __attribute__((visibility("default"))) const Plugin esqlake_plugin
