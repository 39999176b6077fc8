#include "compressor.h"

#include <dlfcn.h>
#include <libdeflate.h>
#include <lz4.h>
#include <pthread.h>
#include <snappy-c.h>
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

enum {
    DEFAULT_ZSTD_LEVEL = 3,
    HIGHEST_ZSTD_LEVEL = 19,
    QUICK_TABLE_BITS = 15,
    QUICK_SHORTEST_MATCH = 5, // level 1 takes 7, and so misses what doubles have in common
    DEFAULT_GZIP_LEVEL = 4,
    HIGHEST_GZIP_LEVEL = 12
};

// libsnappy brings the C++ runtime with it, which would slow the start of every query that reads.
static __typeof__(snappy_compress) *compress_with_snappy;

static void load_snappy(void) {
    void *library = dlopen("libsnappy.so.1", RTLD_LAZY);
    if (library) {
        *(void **)&compress_with_snappy = dlsym(library, "snappy_compress");
    }
}

Status compression_choose(const Options *options, CompressionChoice *choice, Error *error) {
    static const char *const names[] = {"zstd", "snappy", "gzip", "lz4", "none", NULL};
    static const Compression codecs[] = {COMPRESSION_ZSTD, COMPRESSION_SNAPPY, COMPRESSION_GZIP,
                                         COMPRESSION_LZ4_RAW, COMPRESSION_NONE};
    int position = 0;
    TRY(options_choice(options, "compression", names, &position, error));
    bool gzip = codecs[position] == COMPRESSION_GZIP;
    int64_t level = gzip ? DEFAULT_GZIP_LEVEL : DEFAULT_ZSTD_LEVEL;
    TRY(options_integer(options, "compression_level", 1,
                        gzip ? HIGHEST_GZIP_LEVEL : HIGHEST_ZSTD_LEVEL, &level, error));
    *choice = (CompressionChoice){codecs[position], (int)level};
    if (choice->codec != COMPRESSION_SNAPPY) {
        return STATUS_OK;
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_snappy);
    return compress_with_snappy ? STATUS_OK
                                : FAIL(error, STATUS_IO, "the library for snappy is not installed");
}

void compressor_init(Compressor *compressor, CompressionChoice choice, Budget *budget) {
    *compressor =
        (Compressor){.choice = choice, .page = {.budget = budget}, .output = {.budget = budget}};
}

void compressor_free(Compressor *compressor) {
    if (compressor->choice.codec == COMPRESSION_GZIP) {
        libdeflate_free_compressor(compressor->library_state);
    }
    memory_free(compressor->workspace);
    buffer_free(&compressor->page);
    buffer_free(&compressor->output);
}

// These two give the size, or zero when memory runs out.

static size_t run_zstd(Compressor *compressor, Str bytes, bool is_text, char *to, size_t room) {
    if (!compressor->workspace) {
        size_t size = ZSTD_estimateCCtxSize(compressor->choice.level);
        compressor->workspace = memory_alloc(compressor->output.budget, size);
        if (!compressor->workspace) {
            return 0;
        }
        compressor->library_state = ZSTD_initStaticCCtx(compressor->workspace, size);
    }
    ZSTD_CCtx *state = compressor->library_state;
    ZSTD_CCtx_reset(state, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(state, ZSTD_c_compressionLevel, compressor->choice.level);
    // The second table of the usual level finds long phrases, which only text has.
    if (!is_text && compressor->choice.level == DEFAULT_ZSTD_LEVEL) {
        ZSTD_CCtx_setParameter(state, ZSTD_c_strategy, ZSTD_fast);
        ZSTD_CCtx_setParameter(state, ZSTD_c_hashLog, QUICK_TABLE_BITS);
        ZSTD_CCtx_setParameter(state, ZSTD_c_minMatch, QUICK_SHORTEST_MATCH);
    }
    size_t size = ZSTD_compress2(state, to, room, bytes.data, bytes.length);
    return ZSTD_isError(size) ? 0 : size;
}

static size_t run_gzip(Compressor *compressor, Str bytes, char *to, size_t room) {
    if (!compressor->library_state) {
        compressor->library_state = libdeflate_alloc_compressor(compressor->choice.level);
    }
    return compressor->library_state ? libdeflate_gzip_compress(compressor->library_state,
                                                                bytes.data, bytes.length, to, room)
                                     : 0;
}

Status compressor_run(Compressor *compressor, Str bytes, bool is_text, Str *compressed) {
    if (compressor->choice.codec == COMPRESSION_NONE) {
        *compressed = bytes;
        return STATUS_OK;
    }
    // Snappy's worst case, which is the worst of all.
    size_t size = bytes.length + bytes.length / 6 + 128;
    TRY(buffer_reserve(&compressor->output, size));
    char *to = compressor->output.data;
    switch (compressor->choice.codec) {
    case COMPRESSION_ZSTD:
        size = run_zstd(compressor, bytes, is_text, to, size);
        break;
    case COMPRESSION_GZIP:
        size = run_gzip(compressor, bytes, to, size);
        break;
    case COMPRESSION_SNAPPY:
        size = compress_with_snappy(bytes.data, bytes.length, to, &size) == SNAPPY_OK ? size : 0;
        break;
    default:
        size = (size_t)LZ4_compress_default(bytes.data, to, (int)bytes.length, (int)size);
    }
    *compressed = (Str){to, size};
    return size ? STATUS_OK : STATUS_NO_MEMORY;
}
