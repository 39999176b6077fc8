#include "puffin.h"

#include <inttypes.h>
#include <libdeflate.h>

#include "roaring.h"

// A blob is its length, a magic, the number of bitmaps, each behind the high half of its positions,
// and a checksum. The length and the checksum are big-endian.
#define VECTOR_MAGIC "\xD1\xD3\x39\x64"
enum { WORD = 4, HEADER_SIZE = 4 * WORD };

static Status damaged(ByteRange blob, Error *error) {
    return FAIL(error, STATUS_BAD_DATA, "the deletion vector at byte %" PRId64 " is damaged",
                blob.offset);
}

Status puffin_check_blob(const InputFile *file, ByteRange blob, Error *error) {
    bool fits = blob.offset >= 0 && blob.size >= HEADER_SIZE + WORD &&
                blob.size <= file->info.size - blob.offset;
    return fits ? STATUS_OK : damaged(blob, error);
}

Status puffin_read_vector(InputFile *file, ByteRange blob, int64_t count, Arena *arena,
                          const uint32_t **positions, Error *error) {
    char *bytes;
    TRY_ALLOC(bytes = arena_alloc(arena, (size_t)blob.size));
    TRY(file->read_at(file, blob.offset, (size_t)blob.size, bytes, error));
    Str body = {bytes + WORD, (size_t)blob.size - WORD - WORD};
    if (__builtin_bswap32(load_u32(bytes)) != body.length ||
        !str_starts_with(body, STR(VECTOR_MAGIC)) ||
        __builtin_bswap32(load_u32(body.data + body.length)) !=
            libdeflate_crc32(0, body.data, body.length)) {
        return damaged(blob, error);
    }
    Str bitmap = str_slice(body, HEADER_SIZE - WORD, body.length);
    uint32_t *decoded;
    TRY_ALLOC(*positions = decoded = ARENA_ARRAY(arena, uint32_t, (size_t)count));
    uint64_t bitmap_count = load_u64(body.data + WORD);
    if (bitmap_count == 0) {
        return count == 0 ? STATUS_OK : damaged(blob, error);
    }
    if (bitmap_count != 1 || bitmap.length < WORD || load_u32(bitmap.data) != 0) {
        return FAIL(error, STATUS_BAD_DATA,
                    "deletes in a file of over 4 billion rows are not supported");
    }
    Status status = roaring_decode(str_slice(bitmap, WORD, bitmap.length), decoded, (size_t)count);
    return status ? damaged(blob, error) : STATUS_OK;
}
