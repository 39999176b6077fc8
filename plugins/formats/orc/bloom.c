// A filter holds the hashes of stored values, so a value is first turned back into one.
#include "bloom.h"

#include "base/calendar.h"
#include "moments.h"

enum {
    BLOOM_ENCODING_UTC = 1,
    MAX_HASHES = 64,
    MURMUR_SEED = 104729,
};

// ---- Which filters to trust

// The C++ writer hashed numbers wrongly up to 1.6.11 and in 1.7.0. Before 1.6.11 it gave no
// version.
static bool hashes_are_sound(const StoredFooter *footer) {
    if (footer->writer != WRITER_CPP || !footer->software_version) {
        return footer->writer == WRITER_JAVA;
    }
    Str rest = str_from(footer->software_version);
    Str release = rest;
    str_split(&rest, '-', &release);
    return !str_equal(release, STR("1.6.11")) && !str_equal(release, STR("1.7.0"));
}

// The older kind of stream hashed strings in the writer's character set, and times in its zone.
// Writers disagree on floats, decimals and bytes.
static bool can_hash(const Node *node, bool is_portable) {
    switch (node->kind) {
    case KIND_SHORT:
    case KIND_INT:
    case KIND_LONG:
    case KIND_DOUBLE:
    case KIND_DATE:
        return node->type != TYPE_TIME;
    case KIND_STRING:
        return is_portable && node->reading == READ_AS_TEXT;
    case KIND_TIMESTAMP:
    case KIND_INSTANT:
        return is_portable;
    default:
        return false;
    }
}

Status bloom_read(Stripe *stripe, const Node *node, Arena *arena, const StoredList **filters,
                  Error *error) {
    bool is_portable = stripe_has_stream(stripe, node, STREAM_BLOOM_FILTER_UTF8) &&
                       stripe->footer->encodings[node->id]->bloom_encoding == BLOOM_ENCODING_UTC;
    StreamKind kind = is_portable ? STREAM_BLOOM_FILTER_UTF8 : STREAM_BLOOM_FILTER;
    *filters = NULL;
    if (!stripe_has_stream(stripe, node, kind) || !hashes_are_sound(stripe->file->footer) ||
        !can_hash(node, is_portable)) {
        return STATUS_OK;
    }
    const StoredList *list;
    TRY(message_read(MESSAGE(list, "a bloom filter"), &stripe->chunks,
                     stripe->columns[node->id].streams[kind], arena, &list, error));
    *filters = list->n_items == stripe->group_count ? list : NULL;
    return STATUS_OK;
}

// ---- Hashes

static uint64_t rotate(uint64_t word, unsigned bits) {
    return word << bits | word >> (64 - bits);
}

// One lane of Murmur3's 128-bit hash.
static uint64_t hash_bytes(Str bytes) {
    uint64_t hash = MURMUR_SEED;
    for (size_t done = 0; done < bytes.length; done += sizeof hash) {
        uint64_t word = 0;
        size_t size = MIN(bytes.length - done, sizeof word);
        memcpy(&word, bytes.data + done, size);
        hash ^= rotate(word * 0x87C37B91114253D5, 31) * 0x4CF5AD432745937F;
        hash = size == sizeof word ? rotate(hash, 27) * 5 + 0x52DCE729 : hash;
    }
    hash ^= bytes.length;
    hash = (hash ^ hash >> 33) * 0xFF51AFD7ED558CCD;
    hash = (hash ^ hash >> 33) * 0xC4CEB9FE1A85EC53;
    return hash ^ hash >> 33;
}

static uint64_t fold_signed(uint64_t word, unsigned bits) {
    return word ^ (uint64_t)((int64_t)word >> bits);
}

// Thomas Wang's hash, with Java's signed shifts.
static uint64_t hash_number(int64_t number) {
    uint64_t hash = fold_signed((uint64_t)number * ((1U << 21) - 1) - 1, 24);
    hash = fold_signed(hash * 265, 14);
    return fold_signed(hash * 21, 28) * ((1U << 31) + 1);
}

// False for a value that may be stored in more than one way.
static bool hash_value(Type type, Value value, uint64_t *hash) {
    switch (type) {
    case TYPE_KEYWORD:
        *hash = hash_bytes(value.str);
        return true;
    case TYPE_INTEGER:
        *hash = hash_number(value.int32);
        return true;
    case TYPE_DATE:
        *hash = hash_number(value.int64 / 1000 / SECONDS_PER_DAY);
        return value.int64 / 1000 / SECONDS_PER_DAY >= FIRST_GREGORIAN_DAY;
    case TYPE_DATE_MICROS:
    case TYPE_DATE_NANOS:
        *hash = hash_number(value.int64 / (type_ticks_per_second(type) / 1000));
        return value.int64 / type_ticks_per_second(type) >= SECONDS_PER_DAY;
    default:
        *hash = hash_number(value.int64);
        return type == TYPE_LONG || value.real != 0;
    }
}

static bool bits_hold(Str bits, uint32_t hash_count, uint64_t hash) {
    uint32_t mixed = (uint32_t)hash;
    for (uint32_t i = 0; i < hash_count; i++) {
        mixed += (uint32_t)(hash >> 32);
        size_t bit = (mixed >> 31 ? ~mixed : mixed) % (bits.length * 8);
        if (!((uint8_t)bits.data[bit / 8] >> bit % 8 & 1)) {
            return false;
        }
    }
    return true;
}

Status bloom_probe(Str packed, const Node *node, const Value *values, size_t count, Arena *arena,
                   bool *possible, Error *error) {
    StoredBloomFilter *filter;
    Status status =
        message_unpack(MESSAGE(bloom_filter, "a bloom filter"), packed, arena, &filter, error);
    if (status) {
        // The first writers used a layout that was never specified.
        return status == STATUS_BAD_DATA ? STATUS_OK : status;
    }
    Str bits = filter->n_words
                   ? (Str){(const char *)filter->words, filter->n_words * sizeof *filter->words}
                   : proto_str(filter->bits);
    bool found = bits.length == 0;
    for (size_t i = 0; i < count && !found; i++) {
        uint64_t hash;
        found = !hash_value(node->type, values[i], &hash) ||
                bits_hold(bits, MIN(filter->hash_count, MAX_HASHES), hash);
    }
    *possible = found;
    return STATUS_OK;
}
